// The hidden nodes' functions on packs of vectors, with at most one division. In double precision
// the relative error is a few units in the last place, however small the argument. NaN gives NaN.
// Included once per instruction set: see Highway's foreach_target.h.
#if defined(BANN_MLP_ACTIVATIONS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef BANN_MLP_ACTIVATIONS_INL
#undef BANN_MLP_ACTIVATIONS_INL
#else
#define BANN_MLP_ACTIVATIONS_INL
#endif

#include <hwy/highway.h>

#include <numbers>
#include <type_traits>

#include "pack-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace bann::mlp::HWY_NAMESPACE {

/// exp(2x) = 2 half_scale (even + odd) / (even - odd), left as a fraction so that its user divides
/// only once. With x = r + k ln(2)/2, half_scale is 2^(k-1) and odd / even is tanh(r).
template <class T, std::size_t N>
struct Exponential {
  Pack<T, N> half_scale, even, odd;
};

template <class T, std::size_t N>
HWY_INLINE Exponential<T, N> exponential_of_twice(const Pack<T, N>& x) {
  constexpr bool is_double = std::is_same_v<T, double>;
  constexpr T step = std::numbers::ln2_v<T> / 2;
  // Adding this rounds to a whole number k and leaves the exponent of 2^(k-1) in the lowest bits.
  const auto rounder = broadcast<N>(T(is_double ? 0x1.8p52 + 1022 : 0x1.8p23 + 126));
  const auto rounded = multiply_add(x, broadcast<N>(1 / step), rounder);
  const auto r = subtract_product(x, rounded - rounder, broadcast<N>(step));
  const auto z = r * r;
  if constexpr (is_double) {
    // The [5/4] Padé form, refitted at Chebyshev nodes of |r| <= ln(2)/4: relative error 6e-18.
    const auto constant = broadcast<N>(945.7002311209993);
    const auto odd = multiply_add(z + broadcast<N>(105.06668064664343), z, constant);
    const auto even =
        multiply_add(z, broadcast<N>(15.006666192413327), broadcast<N>(420.30009102030436));
    return {low_bits_as_exponent(rounded), multiply_add(even, z, constant), r * odd};
  } else {
    // The [3/2] Padé form: relative error 2e-8.
    const auto constant = broadcast<N>(15.0F);
    return {low_bits_as_exponent(rounded), multiply_add(z, broadcast<N>(6.0F), constant),
            r * (z + constant)};
  }
}

template <class T>
constexpr T decay_limit = std::is_same_v<T, double> ? 500 : 50;

/// exp(-|x|), held above a floor so that products with it do not become subnormal, which is slow.
template <class T, std::size_t N>
HWY_INLINE Exponential<T, N> decay(const Pack<T, N>& x) {
  const auto limit = broadcast<N>(decay_limit<T>);
  return exponential_of_twice(at_most(magnitude(x), limit) * broadcast<N>(T(-0.5)));
}

/// Beyond this, tanh is nearer to 1 than the error of tanh_over_argument().
constexpr float tanh_reach = 7.2F;

/// tanh(x / Stretch) / (Stretch x), by the minimax [7/6] rational function for tanh, whose relative
/// error is 3e-6. Its whole part is divided out, which saves a multiplication.
template <int Stretch, std::size_t N>
HWY_INLINE Pack<float, N> tanh_over_argument(const Pack<float, N>& x) {
  constexpr float k = Stretch * Stretch;
  const auto z = x * x;
  auto top = multiply_add(z, broadcast<N>(11.9329761F), broadcast<N>(776.970956F * k));
  top = multiply_add(top, z, broadcast<N>(6838.40473F * k * k));
  auto bottom = z + broadcast<N>(148.243397F * k);
  bottom = multiply_add(bottom, z, broadcast<N>(3209.29744F * k * k));
  bottom = multiply_add(bottom, z, broadcast<N>(7032.02203F * k * k * k));
  return top / bottom + broadcast<N>(0.0275336588F / k);
}

// Each unit gives its `value`, and `chain`: `upstream` times its slope, from the value alone.

struct Tanh {
  template <std::size_t N>
  static HWY_INLINE Pack<float, N> value(const Pack<float, N>& unbounded) {
    const auto x =
        at_least(at_most(unbounded, broadcast<N>(tanh_reach)), broadcast<N>(-tanh_reach));
    return x * tanh_over_argument<1>(x);
  }
  template <std::size_t N>
  static HWY_INLINE Pack<double, N> value(const Pack<double, N>& x) {
    const auto e = exponential_of_twice(at_most(magnitude(x), broadcast<N>(20.0)));
    // Near zero half_scale is exactly one half, so nothing cancels.
    const auto top = multiply_add(e.half_scale - broadcast<N>(0.5), e.even + e.odd, e.odd);
    return with_sign(top / (top + (e.even - e.odd)), x);
  }
  template <class T, std::size_t N>
  static HWY_INLINE Pack<T, N> chain(const Pack<T, N>& value, const Pack<T, N>& upstream) {
    return subtract_product(upstream, upstream * value, value);
  }
};

struct Logistic {
  template <class T, std::size_t N>
  static HWY_INLINE Pack<T, N> value(const Pack<T, N>& x) {
    const auto e = decay(x);
    const auto top = (e.half_scale + e.half_scale) * (e.even + e.odd);
    const auto bottom = e.even - e.odd;
    return if_negative(x, top, bottom) / (top + bottom);
  }
  template <class T, std::size_t N>
  static HWY_INLINE Pack<T, N> chain(const Pack<T, N>& value, const Pack<T, N>& upstream) {
    const auto product = upstream * value;
    return subtract_product(product, product, value);
  }
};

struct Softplus {
  /// max(x, 0) + ln(1 + u) with u = exp(-|x|), by the series of 2 atanh(u / (2 + u)).
  template <class T, std::size_t N>
  static HWY_INLINE Pack<T, N> value(const Pack<T, N>& x) {
    const auto e = decay(x);
    const auto top = e.half_scale * (e.even + e.odd);
    const auto ratio = top / (top + (e.even - e.odd));
    const auto square = ratio * ratio;
    constexpr int terms = std::is_same_v<T, double> ? 16 : 7;
    auto series = broadcast<N>(T(2) / (2 * terms - 1));
    BANN_UNROLL for (int n = terms - 2; n >= 0; --n) {
      series = multiply_add(series, square, broadcast<N>(T(2) / T(2 * n + 1)));
    }
    return multiply_add(series, ratio, if_negative(x, broadcast<N>(T(0)), x));
  }
  /// The slope is 1 - exp(-value).
  template <class T, std::size_t N>
  static HWY_INLINE Pack<T, N> chain(const Pack<T, N>& value, const Pack<T, N>& upstream) {
    const auto e = decay(value);
    const auto half = (broadcast<N>(T(0.5)) - e.half_scale) * (e.even + e.odd) - e.odd;
    return upstream * (half + half) / (e.even - e.odd);
  }
};

struct Relu {
  template <class T, std::size_t N>
  static HWY_INLINE Pack<T, N> value(const Pack<T, N>& x) {
    return at_least(x, broadcast<N>(T(0)));
  }
  template <class T, std::size_t N>
  static HWY_INLINE Pack<T, N> chain(const Pack<T, N>& value, const Pack<T, N>& upstream) {
    return if_positive(value, upstream);
  }
};

/// x times its logistic. Two arguments share each negative value, so the slope has to be kept.
struct Silu {
  template <std::size_t N>
  static HWY_INLINE void store_both(const Pack<double, N>& x, double* values, double* slopes) {
    finish(at_least(x, broadcast<N>(-decay_limit<double>)), Logistic::value(x), values, slopes);
  }
  template <std::size_t N>
  static HWY_INLINE void store_both(const Pack<float, N>& unbounded, float* values, float* slopes) {
    // Far below zero, x would magnify the error of tanh.
    const auto x = at_least(unbounded, broadcast<N>(-2 * tanh_reach));
    const auto bounded = at_most(x, broadcast<N>(2 * tanh_reach));
    const auto logistic = multiply_add(bounded, tanh_over_argument<2>(bounded), broadcast<N>(0.5F));
    finish(x, logistic, values, slopes);
  }

 private:
  template <class T, std::size_t N>
  static HWY_INLINE void finish(const Pack<T, N>& x, const Pack<T, N>& logistic, T* values,
                                T* slopes) {
    const auto value = x * logistic;
    store(value, values);
    store(multiply_add(value, broadcast<N>(T(1)) - logistic, logistic), slopes);
  }
};

template <class Unit>
constexpr bool keeps_slope = std::is_same_v<Unit, Silu>;

}  // namespace bann::mlp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
