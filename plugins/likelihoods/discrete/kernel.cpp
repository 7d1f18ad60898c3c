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
namespace bann::discrete::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using sums::HWY_NAMESPACE::LogSum;
using sums::HWY_NAMESPACE::total;

/// A smaller probability adds nothing to a sum, and its products would be subnormal and slow.
template <class T>
constexpr T least_log_odds = std::is_same_v<T, double> ? -200 : -30;

// Each pass takes whole vectors of rows from `i` on, and leaves `i` at the first that it left.

template <class Tag, class T>
double bernoulli_rows(Tag tag, std::size_t& i, const Columns<T>& columns) {
  const auto zero = hn::Zero(tag);
  const auto one = hn::Set(tag, T{1});
  LogSum<Tag> logs;
  auto sum = zero;
  for (; i + hn::Lanes(tag) <= columns.count; i += hn::Lanes(tag)) {
    const auto target = hn::LoadU(tag, columns.targets + i);
    const auto logit = hn::LoadU(tag, columns.outputs + i);
    const auto odds =
        hn::Exp(tag, hn::Max(hn::Neg(hn::Abs(logit)), hn::Set(tag, least_log_odds<T>)));
    logs.add(one + odds);
    sum = sum + hn::MulSub(target, logit, hn::Max(logit, zero));
    if (columns.slopes == nullptr) continue;
    const auto lesser = odds / (one + odds);
    hn::StoreU(hn::IfThenElse(logit > zero, target - one + lesser, target - lesser), tag,
               columns.slopes + i);
  }
  return total(tag, sum) - logs.value();
}

template <class Tag, class T>
double categorical_rows(Tag tag, std::size_t& i, const Columns<T>& columns, std::size_t classes) {
  const auto one = hn::Set(tag, T{1});
  LogSum<Tag> logs;
  auto sum = hn::Zero(tag);
  for (; i + hn::Lanes(tag) <= columns.count; i += hn::Lanes(tag)) {
    const auto target = hn::LoadU(tag, columns.targets + i);
    const auto output = [&](std::size_t c) HWY_ATTR {
      return hn::LoadU(tag, columns.outputs + (c * columns.stride) + i);
    };
    const auto observed = [&](std::size_t c) HWY_ATTR {
      return hn::IfThenElseZero(target == hn::Set(tag, static_cast<T>(c)), one);
    };
    auto highest = output(0);
    for (std::size_t c = 1; c < classes; ++c) highest = hn::Max(highest, output(c));
    auto all = hn::Zero(tag);
    for (std::size_t c = 0; c < classes; ++c) {
      const auto below = output(c) - highest;
      sum = hn::MulAdd(observed(c), below, sum);  // A product lets any output's NaN through.
      const auto odds = hn::Exp(tag, hn::Max(below, hn::Set(tag, least_log_odds<T>)));
      all = all + odds;
      if (columns.slopes != nullptr)
        hn::StoreU(odds, tag, columns.slopes + (c * columns.stride) + i);
    }
    logs.add(all);
    const auto share = one / all;
    for (std::size_t c = 0; c < classes && columns.slopes != nullptr; ++c) {
      T* const slopes = columns.slopes + (c * columns.stride) + i;
      hn::StoreU(hn::NegMulAdd(hn::LoadU(tag, slopes), share, observed(c)), tag, slopes);
    }
  }
  return total(tag, sum) - logs.value();
}

template <class Tag>
void count_rows(Tag tag, std::size_t& i, const Columns<double>& columns, double offset,
                double dispersion, CountSums& sums) {
  const auto zero = hn::Zero(tag);
  const auto one = hn::Set(tag, 1.0);
  const auto alpha = hn::Set(tag, dispersion);
  const auto size = hn::Set(tag, dispersion > 0 ? 1 / dispersion : 0);
  auto sum = zero;
  auto by_log_dispersion = zero;
  for (; i + hn::Lanes(tag) <= columns.count; i += hn::Lanes(tag)) {
    const auto target = hn::LoadU(tag, columns.targets + i);
    const auto given = hn::LoadU(tag, columns.outputs + i) + hn::Set(tag, offset);
    const auto log_mean = hn::Min(given, hn::Set(tag, largest_log_mean));
    const auto mean = hn::Exp(tag, hn::Max(log_mean, hn::Set(tag, -largest_log_mean)));
    auto slope = target - mean;
    // What was held back is paid for, and lets a NaN through.
    sum = hn::MulAdd(target, log_mean, sum) - (given - log_mean);
    if (dispersion > 0) {
      const auto log_ratio = hn::Log1p(tag, alpha * mean);
      const auto shrink = one / hn::MulAdd(alpha, mean, one);
      sum = hn::NegMulAdd(target + size, log_ratio, sum);
      by_log_dispersion =
          by_log_dispersion +
          hn::MulSub(size, log_ratio, hn::MulAdd(alpha, target, one) * mean * shrink);
      slope = slope * shrink;
    } else {
      sum = sum - mean;
    }
    if (columns.slopes != nullptr) hn::StoreU(slope, tag, columns.slopes + i);
  }
  sums.log_probability += total(tag, sum);
  sums.by_log_dispersion += total(tag, by_log_dispersion);
}

/// With no classes, the outputs are logits.
template <class T>
double class_rows(const Columns<T>& columns, std::size_t classes) {
  std::size_t i = 0;
  const auto pass = [&](auto tag) HWY_ATTR {
    return classes == 0 ? bernoulli_rows(tag, i, columns)
                        : categorical_rows(tag, i, columns, classes);
  };
  const double sum = pass(hn::ScalableTag<T>());
  return i < columns.count ? sum + pass(hn::CappedTag<T, 1>()) : sum;
}

double classes_in_double(const Columns<double>& columns, std::size_t classes) {
  return class_rows(columns, classes);
}

double classes_in_single(const Columns<float>& columns, std::size_t classes) {
  return class_rows(columns, classes);
}

CountSums counts_in_double(const Columns<double>& columns, double offset, double dispersion) {
  CountSums sums;
  std::size_t i = 0;
  count_rows(hn::ScalableTag<double>(), i, columns, offset, dispersion, sums);
  count_rows(hn::CappedTag<double, 1>(), i, columns, offset, dispersion, sums);
  return sums;
}

}  // namespace
}  // namespace bann::discrete::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bann::discrete {

HWY_EXPORT(classes_in_double);
HWY_EXPORT(classes_in_single);
HWY_EXPORT(counts_in_double);

double sum_categorical(const Columns<double>& columns, std::size_t classes) {
  return HWY_DYNAMIC_DISPATCH(classes_in_double)(columns, classes);
}

double sum_categorical(const Columns<float>& columns, std::size_t classes) {
  return HWY_DYNAMIC_DISPATCH(classes_in_single)(columns, classes);
}

double sum_bernoulli(const Columns<double>& columns) { return sum_categorical(columns, 0); }
double sum_bernoulli(const Columns<float>& columns) { return sum_categorical(columns, 0); }

CountSums sum_counts(const Columns<double>& columns, double offset, double dispersion) {
  return HWY_DYNAMIC_DISPATCH(counts_in_double)(columns, offset, dispersion);
}

}  // namespace bann::discrete
#endif
