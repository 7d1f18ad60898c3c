#include "responses.hpp"

#include <algorithm>

#include "bann/error.hpp"

namespace bann::importance {

std::vector<std::size_t> evenly_spaced(std::size_t count, std::size_t most) {
  std::vector<std::size_t> chosen(std::min(count, most));
  for (std::size_t i = 0; i < chosen.size(); ++i) chosen[i] = i * count / chosen.size();
  return chosen;
}

Responses::Responses(const Run& run, std::size_t most_draws)
    : run_(run),
      classes_(run.target.data().target_kind == TargetKind::classes),
      draws_(evenly_spaced(run.positions.total(), most_draws)) {
  const Dataset& data = run.target.data();
  names_ = classes_ ? data.classes : std::vector{data.target_name};
}

double Responses::in_own_units(double value) const {
  return run_.target.data().target_scale.to_original(value);
}

support::Matrix Responses::of(const Rows& rows, std::size_t draw) const {
  check_interrupt();
  const Target& target = run_.target;
  const auto position = run_.positions[draws_[draw]];
  std::vector<double> outputs(target.layout().outputs * rows.size());
  target.model().predict(target.model_parameters(position), rows, outputs);
  support::Matrix responses(names_.size(), rows.size());
  if (classes_) {
    const auto own = target.likelihood_parameters(position, run_.variances[draws_[draw]]);
    target.likelihood().class_probabilities(own, rows, outputs, responses.values);
    return responses;
  }
  std::ranges::transform(std::span(outputs).first(rows.size()), responses.values.begin(),
                         [&](double output) { return target.likelihood().expected(output); });
  return responses;
}

}  // namespace bann::importance
