// Highway compiles this file once for each instruction set.
#include "kernel.hpp"

#include "bann/support/instruction_sets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "../sums-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace bann::student_t::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using sums::HWY_NAMESPACE::LogSum;
using sums::HWY_NAMESPACE::total;

/// Takes whole vectors of rows from `i` on, and returns the first row that it left.
template <class Tag, class T>
std::size_t add_rows(Tag tag, std::size_t i, Columns<T> columns, T precision, T gain, Sums& sums) {
  const auto one = hn::Set(tag, 1);
  LogSum<Tag> logs;
  auto shares = hn::Zero(tag);
  for (; i + hn::Lanes(tag) <= columns.count; i += hn::Lanes(tag)) {
    const auto error = hn::LoadU(tag, columns.targets + i) - hn::LoadU(tag, columns.outputs + i);
    const auto u = hn::Set(tag, precision) * error * error;
    const auto weight = one / (one + u);
    logs.add(one + u);
    shares = hn::MulAdd(u, weight, shares);
    if (columns.slopes == nullptr) continue;
    hn::StoreU(hn::Set(tag, gain) * error * weight, tag, columns.slopes + i);
  }
  sums.logs += logs.value();
  sums.shares += total(tag, shares);
  return i;
}

template <class T>
Sums add_all_rows(const Columns<T>& columns, T precision, T gain) {
  Sums sums;
  const std::size_t left = add_rows(hn::ScalableTag<T>(), 0, columns, precision, gain, sums);
  if (left < columns.count) add_rows(hn::CappedTag<T, 1>(), left, columns, precision, gain, sums);
  return sums;
}

Sums in_double(const Columns<double>& columns, double precision, double gain) {
  return add_all_rows(columns, precision, gain);
}

Sums in_single(const Columns<float>& columns, double precision, double gain) {
  return add_all_rows(columns, static_cast<float>(precision), static_cast<float>(gain));
}

}  // namespace
}  // namespace bann::student_t::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bann::student_t {

HWY_EXPORT(in_double);
HWY_EXPORT(in_single);

Sums sum_rows(const Columns<double>& columns, double precision, double gain) {
  return HWY_DYNAMIC_DISPATCH(in_double)(columns, precision, gain);
}

Sums sum_rows(const Columns<float>& columns, double precision, double gain) {
  return HWY_DYNAMIC_DISPATCH(in_single)(columns, precision, gain);
}

}  // namespace bann::student_t
#endif
