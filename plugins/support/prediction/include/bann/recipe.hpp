// How a model's inputs were made from the columns of a table.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bann/dataset.hpp"
#include "bann/support/routing.hpp"
#include "bann/support/snow.hpp"
#include "bann/support/soil.hpp"
#include "bann/value.hpp"

namespace bann {

inline constexpr std::int64_t longest_lag = 10'000;
inline constexpr std::size_t most_inputs = 10'000;

/// What a lag counts. With neither part set, it counts rows.
struct TimeStep {
  std::int64_t milliseconds = 0;
  std::int64_t months = 0;

  bool operator==(const TimeStep&) const = default;
  std::string text() const;  ///< "15min", "1d", "1mo" or "row"
  static TimeStep parse(const Value& text);
};

/// One input: a column at a lag, a summary of its past, or a function of the date.
struct Term {
  enum class Form : std::uint8_t {
    value,
    sum,
    mean,
    sine,
    cosine,
    max,
    min,
    change,
    decay,
    previous,
    trend,
    category  ///< 1 where the column has `label`, and 0 where it has another
  };
  struct Snow {
    std::string temperature;  ///< a column
    std::string unit = "C";   ///< or "F" or "K"
    support::SnowStore store;
  };
  struct Soil {
    std::string evaporation;  ///< a column of potential evaporation, or of temperature
    std::string unit;         ///< "C", "F" or "K" for a temperature
    /// From a temperature, each day for each °C above −5, in mm: Oudin and others (2005), with the
    /// year's mean radiation at middle latitudes.
    double rate = 0.11;
    support::SoilStore store;
    std::optional<support::Routing> routing;  ///< of what leaves it, to a river
    /// Makes it a `deficit`, with no store: what evaporation has taken since the ground was last
    /// full. It fades in so many days, or in a dry climate it would grow for ever.
    std::optional<double> memory;
    static constexpr double usual_memory = 300;  ///< long enough to carry one summer into the next
  };
  /// The column is precipitation, and passes through these, in order, before anything else.
  struct Stores {
    std::optional<Snow> snow;
    std::optional<Soil> soil;

    explicit operator bool() const { return snow || soil; }
    bool read(const std::string& column) const {
      return (snow && snow->temperature == column) || (soil && soil->evaporation == column);
    }
  };
  struct Decay {
    double steps = 0;  ///< the time constant
    // The rest are found in training.
    double mean = 0;     ///< stands for the steps before the record
    double spacing = 1;  ///< the usual steps between the column's values
  };

  std::string name;
  Form form = Form::value;
  std::string column;  ///< for a wave, "year" or "day"
  /// In steps before the time of the target, so that any lead time is included. A decay and a
  /// previous value have one lag, that of the latest value that they may read.
  std::int64_t nearest = 0;
  std::int64_t farthest = 0;
  double coverage = 1;  ///< the share of a window that must be present
  Stores stores;
  Decay decay;
  Scale transform;  ///< of the two values whose change is taken
  std::string label;

  static constexpr std::array<std::string_view, 12> form_names{
      "value", "sum",    "mean",  "sin",      "cos",   "max",
      "min",   "change", "decay", "previous", "trend", "category"};
  static std::optional<Form> form_named(std::string_view name);

  bool of_date() const { return form == Form::sine || form == Form::cosine || form == Form::trend; }
  /// Whether its column's transform holds for it.
  bool transformable() const {
    return !of_date() && form != Form::category && !(stores.soil && stores.soil->memory);
  }
  /// Whether it reads rows other than the target's.
  bool lagged() const { return nearest != 0 || farthest != 0 || form == Form::decay || stores; }
  bool reads(const std::string& name_of_column) const {
    return !of_date() && (column == name_of_column || stores.read(name_of_column));
  }
};

/// What Dataset::recipe holds.
struct Recipe {
  std::string target;
  std::int64_t lead = 0;
  TimeStep step;
  std::vector<Term> terms;
  /// Each term's range on the training rows, in its own units.
  std::vector<double> lowest;
  std::vector<double> highest;

  /// How many steps back the target's latest value among the inputs lies; 0 if it is not one.
  std::int64_t nearest_target_lag() const;

  Value stored() const;
  static Recipe from(const Value& stored);
};

}  // namespace bann
