// The products of linear_algebra.hpp. Highway compiles this file once for each instruction set.
// Nothing need be aligned or padded, and results do not depend on alignment.
#include "vector_kernels.hpp"

#include <algorithm>
#include <array>

#include "bann/support/instruction_sets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "vector_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#define BANN_UNROLL _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace bann::support::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using std::size_t;
constexpr hn::ScalableTag<double> tag;
constexpr size_t lanes = hn::MaxLanes(tag);
using Vector = hn::Vec<decltype(tag)>;

/// The first `count` values, at most a vector's worth, then zeros. Highway's scalar MaskedLoad
/// reads its value even when the mask is clear.
HWY_INLINE Vector load_first(const double* from, size_t count) {
#if HWY_MEM_OPS_MIGHT_FAULT || HWY_TARGET == HWY_SCALAR
  if (count == lanes) return hn::LoadU(tag, from);
  if (count == 0) return hn::Zero(tag);
  const hn::RebindToSigned<decltype(tag)> whole;
  const auto places = hn::IfThenElseZero(hn::FirstN(whole, count), hn::Iota(whole, 0));
  return hn::IfThenElseZero(hn::FirstN(tag, count), hn::GatherIndex(tag, from, places));
#else
  return hn::MaskedLoad(hn::FirstN(tag, count), tag, from);
#endif
}

HWY_INLINE void store_first(Vector vector, double* to, size_t count) {
#if HWY_MEM_OPS_MIGHT_FAULT || HWY_TARGET == HWY_SCALAR
  std::array<double, lanes> copy{};
  hn::StoreU(vector, tag, copy.data());
  BANN_UNROLL for (size_t i = 0; i < lanes; ++i) {
    if (i < count) to[i] = copy[i];
  }
#else
  hn::BlendedStore(vector, hn::FirstN(tag, count), tag, to);
#endif
}

HWY_INLINE double total(Vector vector) { return hn::GetLane(hn::SumOfLanes(tag, vector)); }

/// The dot product of each of M rows with each of N others, all kept in registers.
template <size_t M, size_t N>
HWY_INLINE auto dots(const std::array<const double*, M>& a, const std::array<const double*, N>& b,
                     size_t size) {
  Vector sum[M * N];
  Vector right[N];
  const size_t whole = size - size % lanes;
  BANN_UNROLL for (size_t j = 0; j < N; ++j) right[j] = load_first(b[j] + whole, size - whole);
  BANN_UNROLL for (size_t i = 0; i < M; ++i) {
    const Vector left = load_first(a[i] + whole, size - whole);
    BANN_UNROLL for (size_t j = 0; j < N; ++j) sum[i * N + j] = hn::Mul(left, right[j]);
  }
  for (size_t k = 0; k < whole; k += lanes) {
    BANN_UNROLL for (size_t j = 0; j < N; ++j) right[j] = hn::LoadU(tag, b[j] + k);
    BANN_UNROLL for (size_t i = 0; i < M; ++i) {
      const Vector left = hn::LoadU(tag, a[i] + k);
      BANN_UNROLL for (size_t j = 0; j < N; ++j) {
        sum[i * N + j] = hn::MulAdd(left, right[j], sum[i * N + j]);
      }
    }
  }
  std::array<double, M * N> result{};
  BANN_UNROLL for (size_t i = 0; i < M * N; ++i) result[i] = total(sum[i]);
  return result;
}

/// N rows from `first` on. Past the end the last row is repeated, so that edges need no more code.
template <size_t N>
HWY_INLINE std::array<const double*, N> rows_from(const Block& a, size_t first) {
  std::array<const double*, N> rows{};
  BANN_UNROLL for (size_t i = 0; i < N; ++i) {
    rows[i] = a.values + std::min(first + i, a.rows - 1) * a.stride;
  }
  return rows;
}

double dot(const double* a, const double* b, size_t size) {
  Vector sum[4] = {hn::Zero(tag), hn::Zero(tag), hn::Zero(tag), hn::Zero(tag)};
  size_t k = 0;
  while (k + 4 * lanes <= size) {
    BANN_UNROLL for (Vector& part : sum) {
      part = hn::MulAdd(hn::LoadU(tag, a + k), hn::LoadU(tag, b + k), part);
      k += lanes;
    }
  }
  for (; k + lanes <= size; k += lanes) {
    sum[0] = hn::MulAdd(hn::LoadU(tag, a + k), hn::LoadU(tag, b + k), sum[0]);
  }
  if (k < size)
    sum[1] = hn::MulAdd(load_first(a + k, size - k), load_first(b + k, size - k), sum[1]);
  return total(hn::Add(hn::Add(sum[0], sum[1]), hn::Add(sum[2], sum[3])));
}

HWY_INLINE void add_scaled(double factor, const double* x, double* y, size_t size) {
  const Vector scale = hn::Set(tag, factor);
  size_t k = 0;
  for (; k + lanes <= size; k += lanes) {
    hn::StoreU(hn::MulAdd(scale, hn::LoadU(tag, x + k), hn::LoadU(tag, y + k)), tag, y + k);
  }
  if (const size_t left = size - k; left > 0) {
    store_first(hn::MulAdd(scale, load_first(x + k, left), load_first(y + k, left)), y + k, left);
  }
}

void add_outer(double factor, const double* x, size_t size, bool lower_only, double* out,
               size_t stride) {
  for (size_t i = 0; i < size; ++i) {
    const size_t length = lower_only ? std::min(size, (i / lanes + 1) * lanes) : size;
    add_scaled(factor * x[i], x, out + i * stride, length);
  }
}

void multiply(const Block& a, const double* x, double* out) {
  constexpr size_t height = 4;
  for (size_t i = 0; i < a.rows; i += height) {
    const auto sums = dots<height, 1>(rows_from<height>(a, i), {x}, a.columns);
    for (size_t k = 0; k < height && i + k < a.rows; ++k) out[i + k] = sums[k];
  }
}

void add_gram(double factor, const Block& a, double* out, size_t stride) {
  constexpr size_t side = HWY_MAX_BYTES == 64 ? 4 : 3;
  constexpr size_t most_columns = 512;  // so that rows stay in the cache
  for (size_t first = 0; first < a.columns; first += most_columns) {
    const Block part{a.values + first, a.rows, std::min(most_columns, a.columns - first), a.stride};
    for (size_t top = 0; top < a.rows; top += side) {
      for (size_t left = 0; left <= top; left += side) {
        const auto sums =
            dots(rows_from<side>(part, top), rows_from<side>(part, left), part.columns);
        for (size_t i = top; i < std::min(top + side, a.rows); ++i) {
          for (size_t j = left; j < std::min(left + side, i + 1); ++j) {
            const double term = factor * sums[(i - top) * side + j - left];
            out[i * stride + j] += term;
            if (i != j) out[j * stride + i] += term;
          }
        }
      }
    }
  }
}

/// combine() for N vectors of columns, the last of them holding `last` values.
template <size_t N>
HWY_INLINE void combine_vectors(const Block& a, size_t last, const double* x, double* out) {
  // Rows take turns among several sums, which need not wait for each other.
  constexpr size_t turns = N == 1 ? 4 : 2;
  Vector sum[turns * N];
  BANN_UNROLL for (Vector& part : sum) part = hn::Zero(tag);
  for (size_t first = 0; first < a.rows; first += turns) {
    BANN_UNROLL for (size_t turn = 0; turn < turns; ++turn) {
      if (first + turn == a.rows) break;
      const double* row = a.values + (first + turn) * a.stride;
      const Vector weight = hn::Set(tag, x[first + turn]);
      BANN_UNROLL for (size_t k = 0; k < N; ++k) {
        const Vector part =
            k + 1 < N ? hn::LoadU(tag, row + k * lanes) : load_first(row + k * lanes, last);
        sum[turn * N + k] = hn::MulAdd(weight, part, sum[turn * N + k]);
      }
    }
  }
  BANN_UNROLL for (size_t k = N; k < turns * N; ++k) sum[k % N] = hn::Add(sum[k % N], sum[k]);
  BANN_UNROLL for (size_t k = 0; k + 1 < N; ++k) hn::StoreU(sum[k], tag, out + k * lanes);
  store_first(sum[N - 1], out + (N - 1) * lanes, last);
}

void combine(const Block& a, const double* x, double* out) {
  for (size_t first = 0; first < a.columns; first += 4 * lanes) {
    const Block part{a.values + first, a.rows, std::min(4 * lanes, a.columns - first), a.stride};
    const size_t whole = (part.columns - 1) / lanes;
    const size_t last = part.columns - whole * lanes;
    if (whole == 0) combine_vectors<1>(part, last, x, out + first);
    if (whole == 1) combine_vectors<2>(part, last, x, out + first);
    if (whole == 2) combine_vectors<3>(part, last, x, out + first);
    if (whole == 3) combine_vectors<4>(part, last, x, out + first);
  }
}

}  // namespace
}  // namespace bann::support::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bann::support {
namespace kernels {

HWY_EXPORT(dot);
HWY_EXPORT(add_scaled);
HWY_EXPORT(multiply);
HWY_EXPORT(combine);
HWY_EXPORT(add_gram);
HWY_EXPORT(add_outer);

void combine(const Block& a, const double* x, double* out) {
  HWY_DYNAMIC_DISPATCH(combine)(a, x, out);
}

void add_lower_outer(double factor, std::span<const double> x, Matrix& out) {
  HWY_DYNAMIC_DISPATCH(add_outer)(factor, x.data(), x.size(), true, out.values.data(), out.columns);
}

static Block whole(const Matrix& a) { return {a.values.data(), a.rows, a.columns, a.columns}; }

}  // namespace kernels

using namespace kernels;

double dot(std::span<const double> a, std::span<const double> b) {
  return HWY_DYNAMIC_DISPATCH(dot)(a.data(), b.data(), a.size());
}

void add_scaled(double factor, std::span<const double> x, std::span<double> y) {
  HWY_DYNAMIC_DISPATCH(add_scaled)(factor, x.data(), y.data(), x.size());
}

void multiply(const Matrix& a, std::span<const double> x, std::span<double> out) {
  HWY_DYNAMIC_DISPATCH(multiply)(whole(a), x.data(), out.data());
}

void multiply_transposed(const Matrix& a, std::span<const double> x, std::span<double> out) {
  combine(whole(a), x.data(), out.data());
}

void add_gram(double factor, const Matrix& a, Matrix& out) {
  HWY_DYNAMIC_DISPATCH(add_gram)(factor, whole(a), out.values.data(), out.columns);
}

void add_outer(double factor, std::span<const double> x, Matrix& out) {
  HWY_DYNAMIC_DISPATCH(add_outer)(factor, x.data(), x.size(), false, out.values.data(),
                                  out.columns);
}

}  // namespace bann::support
#endif
