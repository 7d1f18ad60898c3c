#include "bann/dataset.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "bann/format.hpp"

namespace bann {

const char* name_of(Split split) {
  return std::array{"train", "validation", "test"}.at(static_cast<std::size_t>(split));
}

double Scale::to_model(double original) const {
  double x = original;
  if (transformed) {
    const double log = std::log(original + offset);
    x = power == 0 ? log : std::expm1(power * log) / power;
  }
  return (x - centre) / spread;
}

double Scale::to_original(double scaled) const {
  const double x = (scaled * spread) + centre;
  if (!transformed) return non_negative && x < 0 ? 0 : x;
  // Beyond the transform's range, the nearest end of it.
  const double log = power == 0 ? x : std::log1p(std::max(power * x, -1.0)) / power;
  const double original = std::exp(log) - offset;
  return non_negative && original < 0 ? 0 : original;
}

double Scale::log_jacobian(double original) const {
  const bool curved = transformed && power != 1;
  return (curved ? (power - 1) * std::log(original + offset) : 0) - std::log(spread);
}

std::vector<std::size_t> Dataset::indices(Split which) const {
  std::vector<std::size_t> result;
  for (std::size_t i = 0; i < split.size(); ++i) {
    if (split[i] == which) result.push_back(i);
  }
  return result;
}

std::string Dataset::date(std::size_t row) const { return date_text(times, offsets, row); }

Dataset Dataset::of(const Rows& rows) {
  Dataset data;
  for (std::size_t k = 1; k <= rows.inputs(); ++k) {
    data.input_names.push_back("x" + std::to_string(k));
  }
  data.input_variables = data.input_names;
  data.input_scales.resize(rows.inputs());
  data.target_name = "y";
  data.train = data.all = rows;
  data.split.resize(rows.size(), Split::train);
  for (std::size_t i = 1; i <= rows.size(); ++i) data.row_numbers.push_back(i);
  data.observed.assign(rows.target().begin(), rows.target().end());
  return data;
}

std::shared_ptr<const Dataset> as_series(std::shared_ptr<const Dataset> table) {
  if (table->recipe.empty() || table->all.size() == 0 || !table->persistence.empty()) return table;
  // The model may refer to the table that it was made with.
  const auto both = std::make_shared<std::pair<Dataset, decltype(table)>>(*table, table);
  Dataset& data = both->first;
  data.all = data.all.slice(0, data.all.size());
  data.persistence.assign(data.all.size(), NAN);
  for (std::size_t i = 1; i < data.all.size(); ++i) {
    if (data.row_numbers[i] != data.row_numbers[i - 1] + 1) continue;
    data.all.edit_follows()[i] = 1;
    data.persistence[i] = data.observed[i - 1];
  }
  data.train = data.all.select(data.indices(Split::train));
  return {both, &data};
}

}  // namespace bann
