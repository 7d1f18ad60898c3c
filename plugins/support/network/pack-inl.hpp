// A few Highway vectors that act as one. An activation is a long chain of dependent steps; written
// on a pack, each step is issued for several vectors at once and the processor stays busy.
// Included once per instruction set: see Highway's foreach_target.h.
#if defined(BANN_MLP_PACK_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef BANN_MLP_PACK_INL
#undef BANN_MLP_PACK_INL
#else
#define BANN_MLP_PACK_INL
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <limits>

#define BANN_UNROLL _Pragma("GCC unroll 32")

HWY_BEFORE_NAMESPACE();
namespace bann::mlp::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vector = hn::Vec<Tag<T>>;
template <class T>
constexpr std::size_t lanes = hn::MaxLanes(Tag<T>());

template <class T, std::size_t N>
struct Pack {
  static constexpr std::size_t size = N * lanes<T>;
  Vector<T> part[N];
};

// The body of a function that returns `expression` for each part i of a pack.
#define BANN_EACH_PART(expression)                                             \
  Pack<T, N> result;                                                           \
  BANN_UNROLL for (std::size_t i = 0; i < N; ++i) result.part[i] = expression; \
  return result

template <std::size_t N, class T>
HWY_INLINE Pack<T, N> broadcast(T value) {
  BANN_EACH_PART(hn::Set(Tag<T>(), value));
}

template <std::size_t N, class T>
HWY_INLINE Pack<T, N> load(const T* from) {
  BANN_EACH_PART(hn::Load(Tag<T>(), from + i * lanes<T>));
}

template <class T, std::size_t N>
HWY_INLINE void store(const Pack<T, N>& a, T* to) {
  BANN_UNROLL for (std::size_t i = 0; i < N; ++i) hn::Store(a.part[i], Tag<T>(), to + i * lanes<T>);
}

template <class T, std::size_t N>
HWY_INLINE Pack<T, N> operator+(const Pack<T, N>& a, const Pack<T, N>& b) {
  BANN_EACH_PART(hn::Add(a.part[i], b.part[i]));
}

template <class T, std::size_t N>
HWY_INLINE Pack<T, N> operator-(const Pack<T, N>& a, const Pack<T, N>& b) {
  BANN_EACH_PART(hn::Sub(a.part[i], b.part[i]));
}

template <class T, std::size_t N>
HWY_INLINE Pack<T, N> operator*(const Pack<T, N>& a, const Pack<T, N>& b) {
  BANN_EACH_PART(hn::Mul(a.part[i], b.part[i]));
}

template <class T, std::size_t N>
HWY_INLINE Pack<T, N> operator/(const Pack<T, N>& a, const Pack<T, N>& b) {
  BANN_EACH_PART(hn::Div(a.part[i], b.part[i]));
}

/// a b + c
template <class T, std::size_t N>
HWY_INLINE Pack<T, N> multiply_add(const Pack<T, N>& a, const Pack<T, N>& b, const Pack<T, N>& c) {
  BANN_EACH_PART(hn::MulAdd(a.part[i], b.part[i], c.part[i]));
}

/// c - a b
template <class T, std::size_t N>
HWY_INLINE Pack<T, N> subtract_product(const Pack<T, N>& c, const Pack<T, N>& a,
                                       const Pack<T, N>& b) {
  BANN_EACH_PART(hn::NegMulAdd(a.part[i], b.part[i], c.part[i]));
}

template <class T, std::size_t N>
HWY_INLINE Pack<T, N> magnitude(const Pack<T, N>& a) {
  BANN_EACH_PART(hn::Abs(a.part[i]));
}

/// `positive`, given the sign of `sign`.
template <class T, std::size_t N>
HWY_INLINE Pack<T, N> with_sign(const Pack<T, N>& positive, const Pack<T, N>& sign) {
  BANN_EACH_PART(hn::CopySignToAbs(positive.part[i], sign.part[i]));
}

/// The smaller of the two; a NaN in `a` is kept.
template <class T, std::size_t N>
HWY_INLINE Pack<T, N> at_most(const Pack<T, N>& a, const Pack<T, N>& limit) {
#if HWY_ARCH_X86 && HWY_TARGET < HWY_EMU128
  // x86's minimum returns its second operand if either is NaN; other processors' need not.
  BANN_EACH_PART(hn::Min(limit.part[i], a.part[i]));
#else
  BANN_EACH_PART(hn::IfThenElse(hn::Gt(a.part[i], limit.part[i]), limit.part[i], a.part[i]));
#endif
}

/// The larger of the two; a NaN in `a` is kept.
template <class T, std::size_t N>
HWY_INLINE Pack<T, N> at_least(const Pack<T, N>& a, const Pack<T, N>& limit) {
#if HWY_ARCH_X86 && HWY_TARGET < HWY_EMU128
  BANN_EACH_PART(hn::Max(limit.part[i], a.part[i]));
#else
  BANN_EACH_PART(hn::IfThenElse(hn::Lt(a.part[i], limit.part[i]), limit.part[i], a.part[i]));
#endif
}

/// `yes` where `test` is below zero, `no` elsewhere.
template <class T, std::size_t N>
HWY_INLINE Pack<T, N> if_negative(const Pack<T, N>& test, const Pack<T, N>& yes,
                                  const Pack<T, N>& no) {
  BANN_EACH_PART(hn::IfThenElse(hn::Lt(test.part[i], hn::Zero(Tag<T>())), yes.part[i], no.part[i]));
}

/// `yes` where `test` is above zero, and zero elsewhere.
template <class T, std::size_t N>
HWY_INLINE Pack<T, N> if_positive(const Pack<T, N>& test, const Pack<T, N>& yes) {
  BANN_EACH_PART(hn::IfThenElseZero(hn::Gt(test.part[i], hn::Zero(Tag<T>())), yes.part[i]));
}

/// The number whose exponent field is the lowest bits of `a`.
template <class T, std::size_t N>
HWY_INLINE Pack<T, N> low_bits_as_exponent(const Pack<T, N>& a) {
  constexpr int mantissa_bits = std::numeric_limits<T>::digits - 1;
  const hn::RebindToUnsigned<Tag<T>> bits;
  BANN_EACH_PART(hn::BitCast(Tag<T>(), hn::ShiftLeft<mantissa_bits>(hn::BitCast(bits, a.part[i]))));
}

#undef BANN_EACH_PART

}  // namespace bann::mlp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
