#include "made_up_targets.hpp"

#include <algorithm>
#include <cmath>

namespace bann::check {
namespace {

std::size_t classes_of(Targets kind) {
  if (kind == Targets::three_classes) return 3;
  return kind == Targets::two_classes ? 2 : 0;
}

double target_of(Targets kind, double real, std::size_t row) {
  if (classes_of(kind) > 0) return static_cast<double>(row % classes_of(kind));
  if (kind == Targets::positive) return std::exp(real);
  if (kind == Targets::shares) return 1 / (1 + std::exp(-real));
  return kind == Targets::counts ? std::floor(2 * std::exp(real)) : real;
}

}  // namespace

std::shared_ptr<const Dataset> made_up_data(const Value& problem, Targets kind, bool censored,
                                            Rng rng) {
  const Rows plain = made_up_rows(problem, rng);
  Rows rows(plain.size(), plain.inputs(), kind == Targets::several ? 2 : 1, censored);
  for (std::size_t k = 0; k < rows.inputs(); ++k) {
    std::ranges::copy(plain.input(k), rows.edit_input(k).begin());
  }
  std::ranges::copy(plain.follows(), rows.edit_follows().begin());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows.edit_target()[i] = target_of(kind, plain.target()[i], i);
    if (rows.targets() > 1) rows.edit_target(1)[i] = (plain.target()[i] + rng.normal()) / 2;
    if (censored) rows.edit_censoring()[i] = static_cast<double>((i + 1) % 3) - 1;
  }
  Dataset data = Dataset::of(rows);
  if (kind == Targets::counts) data.target_kind = TargetKind::counts;
  for (std::size_t c = 0; c < classes_of(kind); ++c) {
    data.target_kind = TargetKind::classes;
    data.classes.push_back(std::to_string(c));
  }
  if (data.other_targets.size() + 1 < rows.targets()) {
    data.other_targets.push_back({"y2", {}, {rows.target(1).begin(), rows.target(1).end()}});
  }
  return std::make_shared<const Dataset>(std::move(data));
}

}  // namespace bann::check
