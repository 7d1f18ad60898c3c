#include "categories.hpp"

#include <algorithm>
#include <cmath>

#include "bann/recipe.hpp"
#include "bann/support/statistics.hpp"

namespace bann::importance {

double NamedInput::slope(std::span<const double> slopes) const {
  if (!is_category()) return slopes[inputs.front()];
  double mean = 0;
  double square = 0;
  for (std::size_t j = 0; j < inputs.size(); ++j) {
    mean += shares[j] * slopes[inputs[j]];
    square += shares[j] * slopes[inputs[j]] * slopes[inputs[j]];
  }
  return step * std::sqrt(std::max(square - (mean * mean), 0.0));
}

double NamedInput::sum(std::span<const double> values) const {
  double total = 0;
  for (const std::size_t k : inputs) total += values[k];
  return total;
}

std::vector<NamedInput> named_inputs(const Dataset& data) {
  const std::vector<Term> terms =
      data.recipe.empty() ? std::vector<Term>() : Recipe::from(data.recipe).terms;
  std::vector<NamedInput> named;
  for (std::size_t k = 0; k < data.input_names.size(); ++k) {
    std::string name = data.input_names[k];
    if (terms.size() != data.input_names.size() || terms[k].form != Term::Form::category) {
      named.push_back({name, {k}});
      continue;
    }
    name.resize(name.size() - terms[k].label.size() - 1);  // "soil=clay"
    if (named.empty() || named.back().name != name) named.push_back({name});
    const Scale& scale = data.input_scales[k];
    named.back().inputs.push_back(k);
    named.back().shares.push_back(scale.to_original(support::mean(data.train.input(k))));
    named.back().step = 1 / scale.spread;
  }
  return named;
}

}  // namespace bann::importance
