// Highway compiles this file once for each instruction set.
#include "kernel.hpp"

#include <cmath>
#include <cstdint>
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

enum class Errors : std::uint8_t { normal, student, shaped };

/// What a Shape adds to the sums, for standardised errors x.
template <class Tag>
class ShapeSums {
 public:
  using Vector = hn::Vec<Tag>;

  HWY_INLINE explicit ShapeSums(Shape shape)
      : shape_(shape), sinh_(std::sinh(shape.skew)), cosh_(std::cosh(shape.skew)) {}

  /// Returns the derivative of the log density with respect to −x.
  HWY_INLINE Vector add(Vector x) {
    const Vector one = all(1);
    const Vector per_power = all(1 / shape_.power);
    const Vector stretch = all(shape_.power * cosh_);
    const Vector u = hn::MulAdd(x, stretch, all(sinh_));
    const Vector root = hn::Sqrt(hn::MulAdd(u, u, one));
    const Vector angle =
        (hn::CopySign(hn::Log(Tag(), hn::Abs(u) + root), u) - all(shape_.skew)) * per_power;
    const Vector rising = hn::Exp(Tag(), angle);
    const Vector cosh = all(0.5) * (rising + (one / rising));
    const Vector z = rising - cosh;
    const Vector per_root = one / root;
    log_slopes_.add(cosh * per_root);
    squares_ = hn::MulAdd(z, z, squares_);

    const Vector by_asinh = ((z / cosh) - (z * cosh)) * per_power;
    const Vector by_u = (by_asinh - (u * per_root)) * per_root;
    by_power_ = by_power_ + (by_u * x * all(cosh_)) - (by_asinh * angle);
    by_skew_ = by_skew_ + (by_u * hn::MulAdd(x, all(shape_.power * sinh_), all(cosh_))) - by_asinh;
    return hn::Neg(by_u * stretch);
  }

  /// Returns −2 times the log density of so many rows, without the normal's constant.
  HWY_INLINE double finish(double count, Sums& sums) const {
    sums.by_power += total(Tag(), by_power_);
    sums.by_skew += total(Tag(), by_skew_) + (count * sinh_ / cosh_);
    return total(Tag(), squares_) - (2 * (log_slopes_.value() + (count * std::log(cosh_))));
  }

 private:
  static HWY_INLINE Vector all(double value) {
    return hn::Set(Tag(), static_cast<hn::TFromD<Tag>>(value));
  }

  Shape shape_;
  double sinh_;
  double cosh_;
  LogSum<Tag> log_slopes_;
  Vector squares_ = hn::Zero(Tag());
  Vector by_power_ = hn::Zero(Tag());
  Vector by_skew_ = hn::Zero(Tag());
};

/// Takes whole vectors of rows from `i` on, and returns the first row that it left.
template <Errors Form, class Tag, class T>
std::size_t add_rows(Tag tag, std::size_t i, const Noise& noise, Columns<T> columns, Sums& sums) {
  constexpr bool heavy = Form == Errors::student;
  const std::size_t first = i;
  const auto all = [tag](double value) HWY_ATTR { return hn::Set(tag, static_cast<T>(value)); };
  const auto one = all(1);
  const auto offset = all(noise.offset);
  const auto least_variance = all(noise.least_variance);
  const auto per_reach = all(noise.per_reach);
  const auto log_limit = all(largest_log_scale<T>);
  const auto error_limit = all(largest_error<T>);
  const auto per_degree = all(heavy ? 1 / noise.degrees : 0);
  LogSum<Tag> log_variances;
  LogSum<Tag> log_tails;
  ShapeSums<Tag> shaped(noise.shape.value_or(Shape()));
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
    if constexpr (Form == Errors::shaped) pull = shaped.add(z);
    if constexpr (heavy) {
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
  double misfit = total(tag, squares);
  // The product with zero lets through a NaN, which LogSum would not notice.
  if constexpr (heavy) misfit = ((noise.degrees + 1) * log_tails.value()) + (0 * misfit);
  if constexpr (Form == Errors::shaped) misfit = shaped.finish(i - first, sums) + (0 * misfit);
  sums.log_density -= ((log_variances.value() + misfit) / 2) + total(tag, excess);
  sums.by_offset += total(tag, by_offset);
  return i;
}

template <Errors Form, class T>
Sums add_all_rows(const Noise& noise, const Columns<T>& columns) {
  Sums sums;
  const std::size_t left = add_rows<Form>(hn::ScalableTag<T>(), 0, noise, columns, sums);
  if (left < columns.count) add_rows<Form>(hn::CappedTag<T, 1>(), left, noise, columns, sums);
  return sums;
}

template <class T>
Sums of_any_form(const Noise& noise, const Columns<T>& columns) {
  if (noise.shape) return add_all_rows<Errors::shaped>(noise, columns);
  return noise.degrees > 0 ? add_all_rows<Errors::student>(noise, columns)
                           : add_all_rows<Errors::normal>(noise, columns);
}

Sums in_double(const Noise& noise, const Columns<double>& columns) {
  return of_any_form(noise, columns);
}

Sums in_single(const Noise& noise, const Columns<float>& columns) {
  return of_any_form(noise, columns);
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
