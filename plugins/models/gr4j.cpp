// GR4J, a daily rainfall–runoff model of four parameters: Perrin, Michel and Andréassian (2003),
// "Improvement of a parsimonious model for streamflow simulation", Journal of Hydrology 279.
//
// Net rain fills a production store (soil.hpp), and what leaves that is routed (routing.hpp).
// Optionally, precipitation first passes through a snow store of two more parameters.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bann/model.hpp"
#include "bann/plugin.hpp"
#include "bann/support/routing.hpp"
#include "bann/support/snow.hpp"
#include "bann/support/soil.hpp"

namespace bann {
namespace {

/// The flow, in the target's units, of 1 mm a day over the catchment.
double flow_per_depth(const Options& options) {
  const std::string& units = options.text("units");
  if (units == "mm/day") {
    if (options.has("area")) options.fail("area", "give the flow's `units` too, or drop the area");
    return 1;
  }
  if (!options.has("area")) options.fail("units", units + " needs the catchment's `area` in km²");
  const double megalitres = options.real("area");
  const double cubic_metres_a_second = megalitres / 86.4;
  if (units == "m3/s") return cubic_metres_a_second;
  if (units == "L/s") return 1000 * cubic_metres_a_second;
  if (units == "ft3/s") return cubic_metres_a_second / std::pow(0.3048, 3);
  return megalitres;
}

std::size_t first_gap(const Rows& rows) {
  const auto follows = rows.follows();
  return follows.empty() ? 0 : std::find(follows.begin() + 1, follows.end(), 0) - follows.begin();
}

class Gr4j final : public Model {
 public:
  Gr4j(const Options& options, const Dataset& data)
      : input_scales_(data.input_scales),
        flow_scale_(data.target_scale),
        flow_per_depth_(flow_per_depth(options)),
        first_production_(options.real("initial_production")),
        first_routing_(options.real("initial_routing")),
        dated_(!data.times.empty()),
        snow_(options.flag("snow")) {
    for (const char* name : {"x1", "x2", "x3", "x4"}) layout_.add({name});
    if (snow_) {
      for (const char* name : {"snow_threshold", "melt"}) layout_.add({name});
    }
    layout_.sequential = true;
    layout_.spin_up = options.count("spin_up");
    set_bounds(options);
    if (snow_ && input_scales_.size() != 3) {
      throw Refusal(fmt::format(
          "gr4j with snow needs data.inputs to name three columns: precipitation and potential "
          "evaporation in mm/day, and temperature in °C; there are {}",
          input_scales_.size()));
    }
    if (!snow_ && input_scales_.size() != 2) {
      throw Refusal(fmt::format(
          "gr4j needs data.inputs to name two columns, rain and then potential evaporation, in "
          "mm/day; there are {}. With model.snow = true, a third is temperature",
          input_scales_.size()));
    }
    if (data.all.size() > 0) {
      require_consecutive_days(data);
      count_spin_up(options, data);
      require_plausible_depths(options, data);
      if (snow_) require_celsius(data);
    }
  }

  const Layout& layout() const override { return layout_; }

  void predict(std::span<const double> parameters, const Rows& rows,
               std::span<double> outputs) override {
    if (const Rows::Unbroken* series = rows.unbroken(); series != nullptr && rows.size() > 0) {
      flows_.resize(std::ranges::max(series->places) + 1);
      simulate(parameters, series->rows, flows_);
      std::ranges::transform(series->places, outputs.begin(),
                             [&](auto day) { return flows_[day]; });
      return;
    }
    if (const std::size_t gap = first_gap(rows); dated_ && gap < rows.size()) {
      throw InputError(fmt::format("gr4j needs consecutive days: fill the gap after row {}", gap));
    }
    simulate(parameters, rows, outputs);
  }

 private:
  static constexpr double longest_delay = support::Routing::longest_delay;
  static constexpr double day_length = 86'400;

  /// As many of the first days as there are outputs.
  void simulate(std::span<const double> parameters, const Rows& rows, std::span<double> outputs) {
    const double x1 = parameters[0];
    const double x2 = parameters[1];
    const double x3 = parameters[2];
    const double x4 = parameters[3];
    if (!(x1 > 0 && x3 > 0 && x4 > 0 && x4 <= longest_delay)) {
      std::ranges::fill(outputs, NAN);
      return;
    }
    support::SoilStore soil{.capacity = x1, .fill = first_production_};
    support::Router router({.exchange = x2, .capacity = x3, .delay = x4}, 1, first_routing_);
    support::SnowStore snow;
    if (snow_) snow = {.threshold = parameters[4], .melt = parameters[5]};
    for (std::size_t day = 0; day < outputs.size(); ++day) {
      const auto input = [&](std::size_t k) {
        return input_scales_[k].to_original(rows.input(k)[day]);
      };
      const double passing = soil.pass(snow_ ? snow.pass(input(0), input(2)) : input(0), input(1));
      outputs[day] = flow_scale_.to_model(flow_per_depth_ * router.pass(passing));
    }
  }

  void set_bounds(const Options& options) {
    layout_.lower = options.reals("lower");
    layout_.upper = options.reals("upper");
    for (const char* name : {"lower", "upper"}) {
      if (options.reals(name).size() != 4) options.fail(name, "give four values: x1, x2, x3, x4");
    }
    if (!std::ranges::equal(layout_.lower, layout_.upper, std::less())) {
      options.fail("upper", "each upper bound must be above its lower one");
    }
    if (std::min({layout_.lower[0], layout_.lower[2], layout_.lower[3]}) <= 0) {
      options.fail("lower", "x1, x3 and x4 must be above 0");
    }
    if (layout_.upper[3] > longest_delay) options.fail("upper", "x4 is at most 1000 days");
    if (!snow_) return;
    for (const char* name : {"snow_threshold", "melt"}) {
      const std::vector<double> bounds = options.reals(name);
      if (bounds.size() != 2 || bounds[0] >= bounds[1])
        options.fail(name, "give a lower and a higher bound");
      layout_.lower.push_back(bounds[0]);
      layout_.upper.push_back(bounds[1]);
    }
  }

  void require_celsius(const Dataset& data) const {
    for (std::size_t day = 0; day < data.all.size(); ++day) {
      const double degrees = input_scales_[2].to_original(data.all.input(2)[day]);
      if (degrees >= support::SnowStore::coldest && degrees <= support::SnowStore::hottest)
        continue;
      throw Refusal(fmt::format(
          "gr4j takes its third input, {}, as temperature in °C, but it is {:.4g} in row {}: "
          "convert "
          "it, or drop model.snow and give snowmelt(P, T, F) or snowmelt(P, T, K) as the rain",
          data.input_names[2], degrees, data.row_numbers[day]));
    }
  }

  static void require_consecutive_days(const Dataset& data) {
    const Rows::Unbroken* series = data.all.unbroken();
    const std::size_t steps = (series != nullptr ? series->rows : data.all).size() - 1;
    const bool dated = !data.times.empty();
    // Half a day either way allows for a change of the clocks.
    const bool daily =
        dated && std::abs(((data.times.back() - data.times.front()) / day_length) - steps) < 0.5;
    if (!daily && data.recipe.has("first_gap") && (!dated || data.recipe["step"].text() == "1d")) {
      throw Refusal(fmt::format(
          "gr4j needs rain and evaporation on every day, but {}: fill the gap, or leave it out "
          "with data.from or data.to",
          data.recipe["first_gap"].text()));
    }
    if (dated && !daily) {
      throw Refusal(fmt::format("gr4j is a daily model, but there are {} steps from {} to {}",
                                steps, data.date(0), data.date(data.all.size() - 1)));
    }
    if (!std::ranges::is_sorted(data.split)) {
      throw Refusal("gr4j trains on one run of days: split by `train`, with order = \"time\"");
    }
  }

  /// The option counts days, and the layout those of them that have a flow.
  void count_spin_up(const Options& options, const Dataset& data) {
    const std::size_t days = layout_.spin_up;
    if (const Rows::Unbroken* series = data.all.unbroken()) {
      layout_.spin_up = std::ranges::lower_bound(series->places, days) - series->places.begin();
    }
    if (layout_.spin_up >= data.train.size()) {
      options.fail("spin_up",
                   fmt::format("a spin-up of {} days leaves none of the {} training days", days,
                               data.train.size()));
    }
  }

  /// Wrong units or columns would otherwise give a confident fit at the bounds.
  void require_plausible_depths(const Options& options, const Dataset& data) const {
    double rain = 0;
    double flow = 0;
    for (std::size_t day = 0; day < data.train.size(); ++day) {
      const double depth = input_scales_[0].to_original(data.train.input(0)[day]);
      if (depth < -1e-6) {
        throw Refusal(fmt::format(
            "gr4j takes its first input, {}, as rain, but it is {:.4g} in row {}: list that value "
            "in data.missing, or reorder data.inputs",
            data.input_names[0], depth, data.row_numbers[day]));
      }
      rain += depth / data.train.size();
      flow += flow_scale_.to_original(data.train.target()[day]) / data.train.size();
    }
    if (flow / flow_per_depth_ > 3 * rain) {
      options.fail("units", fmt::format("taken as {}, the mean flow is {:.3g} mm/day from {:.3g} "
                                        "mm/day of rain: set model.units and model.area",
                                        options.text("units"), flow / flow_per_depth_, rain));
    }
  }

  Layout layout_;
  std::vector<Scale> input_scales_;
  Scale flow_scale_;
  double flow_per_depth_;
  double first_production_;
  double first_routing_;
  bool dated_;
  bool snow_;
  std::vector<double> flows_;
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  using bann::Option;
  using bann::Value;
  registry.add<bann::Gr4j>({
      .name = "gr4j",
      .summary = "A daily rainfall–runoff model of four parameters, with no gradient",
      .details =
          "Perrin, Michel and Andréassian (2003). The inputs are rain and potential evaporation, "
          "in that order and in mm/day, on consecutive days. A day with no flow is run and not "
          "scored. x1 is the production store's capacity "
          "(mm), x2 the exchange with groundwater (mm/day), x3 the routing store's capacity (mm) "
          "and x4 the unit hydrograph's time base (days). A transform of the flow, such as a log, "
          "applies to the simulated flow too. With `snow`, a third input is temperature in °C, and "
          "precipitation first passes through the store of the `snowmelt` term, whose threshold "
          "and melt are then inferred.",
      .options =
          {Option::text("units", "mm/day", "of the flow")
               .one_of({"mm/day", "ML/day", "m3/s", "L/s", "ft3/s"}),
           Option::real("area", {}, "of the catchment in km², for units other than mm/day")
               .above(0),
           Option::integer("spin_up", 365, "first days, which fill the stores and are not scored")
               .at_least(0),
           Option::reals("lower", Value::list({10.0, -30.0, 1.0, 0.5}), "bounds on x1 to x4"),
           Option::reals("upper", Value::list({5000.0, 10.0, 1000.0, 10.0}), "bounds on x1 to x4"),
           Option::real("initial_production", 0.3, "the production store's first level, over x1")
               .at_least(0)
               .at_most(1),
           Option::real("initial_routing", 0.5, "the routing store's first level, over x3")
               .at_least(0)
               .at_most(1),
           Option::flag("snow", false, "adds a degree-day snow store, and two parameters"),
           Option::reals("snow_threshold", Value::list({-3.0, 3.0}),
                         "bounds on the temperature at which snow falls and melts, in °C"),
           Option::reals("melt", Value::list({0.5, 10.0}),
                         "bounds on the melt, in mm a day for each °C above that")
               .at_least(0)},
      .defaults = "prior = { method = 'uniform' }\n"
                  "data = { scaling = 'none', split = { train = 0.8, order = 'time' } }",
  });
}
