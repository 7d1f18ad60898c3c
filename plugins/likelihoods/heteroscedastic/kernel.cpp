// Highway compiles this file once for each instruction set.
#include "kernel.hpp"

#include <type_traits>

#include "bann/support/instruction_sets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

#include "../sums-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace bann::location_scale::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using sums::HWY_NAMESPACE::LogSum;
using sums::HWY_NAMESPACE::total;

/// Larger log scales would overflow when doubled and raised, and larger standardised errors when
/// squared and summed.
template <class T>
constexpr T largest_log_scale = std::is_same_v<T, double> ? 300 : 42;
template <class T>
constexpr T largest_error = std::is_same_v<T, double> ? 1e140 : 1e12;

/// Takes whole vectors of rows from `i` on, and returns the first row that it left.
template <bool Heavy, class Tag, class T>
std::size_t add_rows(Tag tag, std::size_t i, const Noise& noise, Columns<T> columns, Sums& sums) {
  const auto all = [tag](double value) HWY_ATTR { return hn::Set(tag, static_cast<T>(value)); };
  const auto one = all(1);
  const auto offset = all(noise.offset);
  const auto least_variance = all(noise.least_variance);
  const auto per_reach = all(noise.per_reach);
  const auto log_limit = all(largest_log_scale<T>);
  const auto error_limit = all(largest_error<T>);
  const auto per_degree = all(Heavy ? 1 / noise.degrees : 0);
  LogSum<Tag> log_variances;
  LogSum<Tag> log_tails;
  auto squares = hn::Zero(tag);
  auto excess = hn::Zero(tag);  // of the log scales over their limit, or NaN if one is
  auto by_offset = hn::Zero(tag);
  for (; i + hn::Lanes(tag) <= columns.count; i += hn::Lanes(tag)) {
    const auto output = hn::LoadU(tag, columns.outputs + columns.stride + i);
    const auto squash = one / hn::Sqrt(hn::MulAdd(output * per_reach, output * per_reach, one));
    const auto log_scale = hn::MulAdd(output, squash, offset);
    const auto bounded = hn::Min(hn::Max(log_scale, hn::Neg(log_limit)), log_limit);
    excess = excess + hn::IfThenZeroElse(log_scale < log_limit, log_scale - log_limit);
    const auto predicted = hn::Exp(tag, bounded + bounded);
    const auto variance = predicted + least_variance;
    log_variances.add(variance);

    const auto per_scale = one / hn::Sqrt(variance);
    const auto error = hn::LoadU(tag, columns.targets + i) - hn::LoadU(tag, columns.outputs + i);
    auto z = error * per_scale;
    z = hn::IfThenElse(hn::Abs(z) > error_limit, hn::CopySignToAbs(error_limit, z), z);
    auto pull = z;
    if constexpr (Heavy) {
      const auto tail = hn::MulAdd(z * per_degree, z, one);
      log_tails.add(tail);
      pull = z * (one + per_degree) / tail;
    }
    squares = hn::MulAdd(pull, z, squares);
    const auto by_log_scale = hn::MulSub(pull, z, one) * (predicted * per_scale * per_scale);
    by_offset = by_offset + by_log_scale;
    if (columns.slopes == nullptr) continue;
    hn::StoreU(pull * per_scale, tag, columns.slopes + i);
    hn::StoreU(by_log_scale * squash * squash * squash, tag, columns.slopes + columns.stride + i);
  }
  // The product with zero lets through a NaN, which LogSum would not notice.
  const double misfit = Heavy
                            ? ((noise.degrees + 1) * log_tails.value()) + (0 * total(tag, squares))
                            : total(tag, squares);
  sums.log_density -= ((log_variances.value() + misfit) / 2) + total(tag, excess);
  sums.by_offset += total(tag, by_offset);
  return i;
}

template <bool Heavy, class T>
Sums add_all_rows(const Noise& noise, const Columns<T>& columns) {
  Sums sums;
  const std::size_t left = add_rows<Heavy>(hn::ScalableTag<T>(), 0, noise, columns, sums);
  if (left < columns.count) add_rows<Heavy>(hn::CappedTag<T, 1>(), left, noise, columns, sums);
  return sums;
}

Sums in_double(const Noise& noise, const Columns<double>& columns) {
  return noise.degrees > 0 ? add_all_rows<true>(noise, columns)
                           : add_all_rows<false>(noise, columns);
}

Sums in_single(const Noise& noise, const Columns<float>& columns) {
  return noise.degrees > 0 ? add_all_rows<true>(noise, columns)
                           : add_all_rows<false>(noise, columns);
}

}  // namespace
}  // namespace bann::location_scale::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bann::location_scale {

HWY_EXPORT(in_double);
HWY_EXPORT(in_single);

Sums sum_rows(const Noise& noise, const Columns<double>& columns) {
  return HWY_DYNAMIC_DISPATCH(in_double)(noise, columns);
}

Sums sum_rows(const Noise& noise, const Columns<float>& columns) {
  return HWY_DYNAMIC_DISPATCH(in_single)(noise, columns);
}

}  // namespace bann::location_scale
#endif
