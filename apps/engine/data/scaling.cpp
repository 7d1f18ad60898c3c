#include "data/scaling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "data/term_values.hpp"

namespace bann {
namespace {

const Value* transform_of(const Value& data, const Term& term, const Frame& frame) {
  if (!term.transformable()) return nullptr;
  const Value* found = nullptr;
  for (const std::string& key : data["transform"].keys()) {
    const Value& entry = data["transform"][key];
    if (frame.columns[frame.numeric(key, entry)].name != term.column) continue;
    if (found != nullptr) entry.fail("the column '" + term.column + "' has two transforms");
    found = &entry;
  }
  return found != nullptr && (*found)["method"].text() != "none" ? found : nullptr;
}

}  // namespace

Scale checked_transform(const Value& data, const Term& term, const Frame& frame,
                        std::span<const double> values, std::span<const std::size_t> rows,
                        bool is_target) {
  const Value* entry = transform_of(data, term, frame);
  if (entry == nullptr) return {};
  const std::string& method = (*entry)["method"].text();
  Scale scale{.transformed = true, .offset = (*entry)["offset"].real()};
  if (method == "sqrt") scale.power = 0.5;
  if (method == "box-cox") {
    scale.power =
        entry->has("power") ? (*entry)["power"].real() : std::numeric_limits<double>::quiet_NaN();
  }

  // A root of zero is fine for an input; a target needs a finite density there.
  const bool zero_allowed = scale.power > 0 && !is_target;
  const auto undefined = [&](std::size_t row) {
    const double shifted = values[row] + scale.offset;
    return shifted < 0 || (shifted == 0 && !zero_allowed);
  };
  const auto first = std::ranges::find_if(rows, undefined);
  if (first == rows.end()) return scale;
  double lowest = values[*first];
  for (const std::size_t row : rows) lowest = std::min(lowest, values[row]);
  const std::string place = place_of(term, frame, *first);
  entry->fail(fmt::format(
      "the {} transform of '{}' needs values above zero, but it is {} at {} ({} such rows); add an "
      "offset, as in transform = {{ {} = {{ method = \"{}\", offset = {} }} }}{}",
      method, term.form == Term::Form::value ? term.column : term.name, values[*first], place,
      std::ranges::count_if(rows, undefined), Value(term.column).toml(), method,
      std::floor(-lowest) + 1,
      lowest < 0 ? ", or list the value under `missing` if it marks a gap" : ""));
}

void standardise(Scale& scale, std::span<const double> values) {
  scale.centre = 0;
  scale.spread = 1;
  const auto count = static_cast<double>(values.size());
  double sum = 0;
  for (const double value : values) sum += scale.to_model(value);
  const double mean = sum / count;
  double squares = 0;
  for (const double value : values) squares += std::pow(scale.to_model(value) - mean, 2);
  scale.centre = mean;
  scale.spread = std::sqrt(squares / (count - 1));
}

double likeliest_power(std::span<const double> values, double offset) {
  double mean_log = 0;
  for (const double value : values) mean_log += std::log(value + offset) / values.size();
  double best_power = 1;
  double best = -std::numeric_limits<double>::infinity();
  for (int twentieths = 0; twentieths <= 20; ++twentieths) {
    Scale scale{.transformed = true, .power = twentieths / 20.0, .offset = offset};
    standardise(scale, values);
    const double profile = ((scale.power - 1) * mean_log) - std::log(scale.spread);
    if (profile > best) {
      best = profile;
      best_power = scale.power;
    }
  }
  return best_power;
}

}  // namespace bann
