// What the prior expects, beside the training rows (Gabry et al. 2019): the targets of data sets
// simulated from it, and some of the functions that it draws.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "bann/diagnostic.hpp"
#include "bann/plugin.hpp"
#include "bann/row_selection.hpp"
#include "bann/support/linear_algebra.hpp"
#include "bann/support/series.hpp"
#include "bann/support/statistics.hpp"

namespace bann {
namespace {

using std::size_t;
using Vector = std::vector<double>;

constexpr size_t data_sets = 400;  // which place a 5% limit to about a point of probability
constexpr size_t functions = 20;   // more would hide one another
constexpr size_t most_points = 200;

/// The run's own draws if they are the prior's.
std::vector<Point> prior_draws(const Run& run, Rng& rng) {
  Target target = run.target;
  std::vector<Point> points;
  const bool fresh = target.meets(Need::fitted);
  const size_t count = fresh ? data_sets : std::min(data_sets, run.positions.total());
  points.reserve(count);
  for (size_t s = 0; s < count; ++s) {
    points.push_back(fresh ? target.draw_from_prior(rng)
                           : run.point(s * run.positions.total() / count, target));
  }
  return points;
}

/// The first target of each training row in its own units, sorted, and without gaps.
Vector sorted_targets(const Target& target, std::span<const double> scaled) {
  Vector values;
  for (const double y : scaled.first(target.rows().size())) {
    const double original = target.data().target_scale.to_original(y);
    if (!std::isnan(original)) values.push_back(std::clamp(original, -1e300, 1e300));
  }
  std::ranges::sort(values);
  return values;
}

std::vector<Vector> simulated_targets(const Target& target, std::span<const Point> points,
                                      Rng& rng) {
  RowSelection rows(target.model(), target.data().train);
  Vector drawn(rows.rows().size() * rows.rows().targets());
  std::vector<Vector> sets;
  for (const Point& point : points) {
    check_interrupt();
    target.likelihood().simulate(target.likelihood_parameters(point.position, point.variances),
                                 rows.rows(), rows.predict(target.model_parameters(point.position)),
                                 drawn, rng);
    Vector values = sorted_targets(target, drawn);
    if (!values.empty()) sets.push_back(support::thinned(values, most_points));
  }
  return sets;
}

/// A vague prior reaches so far that the data would be a line, so a figure stops at these limits.
struct Window {
  double lower;
  double upper;

  explicit Window(const Vector& observed) {
    constexpr double ranges = 2;
    const double margin = ranges * (observed.back() - observed.front());
    lower = observed.front() - margin;
    upper = observed.back() + margin;
  }
  double clamped(double value) const { return std::clamp(value, lower, upper); }
};

/// The middle `share` of a statistic over the simulated sets, at each of `places`.
template <class Statistic>
Series middle_of(const std::vector<Vector>& sets, const Vector& places, double share,
                 Statistic statistic) {
  Series series{.mark = Series::Mark::band,
                .label = fmt::format("{:g}% of the prior's data sets", 100 * share),
                .x = places};
  for (const double place : places) {
    Vector values(sets.size());
    std::ranges::transform(sets, values.begin(),
                           [&](const Vector& set) { return statistic(set, place); });
    series.lower.push_back(support::quantile(values, (1 - share) / 2));
    series.upper.push_back(support::quantile(values, (1 + share) / 2));
  }
  return series;
}

Panel quantiles_panel(const Target& target, const std::vector<Vector>& sets,
                      const Vector& observed) {
  constexpr int cells = 40;
  Vector shares;
  for (int cell = 0; cell < cells; ++cell) shares.push_back((cell + 0.5) / cells);
  const Window window(observed);
  const auto quantile = [&](const Vector& set, double share) {
    return window.clamped(support::sorted_quantile(set, share));
  };
  Series data{.label = "training rows", .x = shares, .colour = -1};
  for (const double share : shares) data.y.push_back(quantile(observed, share));
  Series inner = middle_of(sets, shares, 0.5, quantile);
  inner.colour = 2;
  return {.title = "The targets' distribution",
          .x = {.label = "share of the rows below"},
          .y = {.label = target.data().target_name},
          .series = {middle_of(sets, shares, 0.9, quantile), inner, data}};
}

Panel classes_panel(const Target& target, const std::vector<Vector>& sets, const Vector& observed) {
  Vector places(target.data().classes.size());
  std::iota(places.begin(), places.end(), 0.0);
  const auto share = [](const Vector& set, double place) {
    return static_cast<double>(std::ranges::count(set, place)) / static_cast<double>(set.size());
  };
  Series expected = middle_of(sets, places, 0.9, share);
  expected.mark = Series::Mark::intervals;
  Series data{.mark = Series::Mark::points, .label = "training rows", .x = places, .colour = -1};
  for (const double place : places) data.y.push_back(share(observed, place));
  return {.title = "The classes' shares",
          .x = {.type = Axis::Type::category, .categories = target.data().classes},
          .y = {.label = "share of the rows"},
          .series = {expected, data}};
}

/// The one most correlated with the target.
size_t leading_input(const Rows& rows) {
  Vector strengths;
  for (size_t k = 0; k < rows.inputs(); ++k) {
    const double mean = support::mean(rows.input(k));
    double sum = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      if (!std::isnan(rows.target()[i])) sum += (rows.input(k)[i] - mean) * rows.target()[i];
    }
    const double strength = std::abs(sum) / std::sqrt(support::variance(rows.input(k)));
    strengths.push_back(std::isfinite(strength) ? strength : 0);
  }
  return std::ranges::max_element(strengths) - strengths.begin();
}

/// One input across its range, with the others at their medians.
Rows along(const Rows& rows, size_t input) {
  constexpr size_t places = 60;
  Rows grid(places, rows.inputs(), rows.targets());
  for (size_t k = 0; k < rows.inputs(); ++k) {
    const double median = support::quantile({rows.input(k).begin(), rows.input(k).end()}, 0.5);
    std::ranges::fill(grid.edit_input(k), median);
  }
  const auto [least, most] = std::ranges::minmax(rows.input(input));
  for (size_t i = 0; i < places; ++i) {
    grid.edit_input(input)[i] = least + ((most - least) * i / (places - 1));
  }
  return grid;
}

Panel functions_panel(const Target& target, std::span<const Point> points, const Window& window) {
  const Dataset& data = target.data();
  const bool series = target.layout().sequential;
  const size_t input = leading_input(target.rows());
  RowSelection shown(target.model(), series ? data.train : along(target.rows(), input));
  const auto places = [&](const Rows& rows) {
    Vector x(rows.size());
    for (size_t i = 0; i < x.size(); ++i) {
      x[i] = series ? i + 1.0 : data.input_scales[input].to_original(rows.input(input)[i]);
    }
    return support::thinned(x, most_points);
  };
  Panel panel{.title = "Functions drawn from the prior",
              .x = {.label = series ? "training row" : data.input_names[input]},
              .y = {.label = data.target_name}};
  for (const Point& point : points.first(std::min(functions, points.size()))) {
    Vector y =
        support::thinned(shown.locations(target.model_parameters(point.position)), most_points);
    for (double& value : y) {
      value = data.target_scale.to_original(target.likelihood().expected(value));
      if (window.clamped(value) != value) value = NAN;
    }
    panel.series.push_back({.x = places(shown.rows()), .y = y, .colour = 5});
  }
  Vector y = support::thinned(target.rows().target(), most_points);
  for (double& value : y) value = data.target_scale.to_original(value);
  panel.series.push_back(
      {.mark = Series::Mark::points, .x = places(target.rows()), .y = y, .colour = -1});
  return panel;
}

void summarise(const Target& target, const std::vector<Vector>& sets, const Vector& observed,
               Findings& findings) {
  Vector all;
  for (const Vector& set : sets) all.insert(all.end(), set.begin(), set.end());
  const double within = static_cast<double>(std::ranges::count_if(
      all, [&](double y) { return y >= observed.front() && y <= observed.back(); }));
  findings.headlines.push_back(fmt::format(
      "The prior expects 90% of {} between {:.3g} and {:.3g}. The training rows run from {:.3g} to "
      "{:.3g}, where it puts {:.0f}%.",
      target.data().target_name, support::quantile(all, 0.05), support::quantile(all, 0.95),
      observed.front(), observed.back(), 100 * within / all.size()));
}

class PriorPredictive final : public Diagnostic {
 public:
  Findings diagnose(const Run& run, Rng& rng) override {
    const Target& target = run.target;
    if (!target.prior().proper()) return {.notes = {"An improper prior predicts nothing."}};
    const std::vector<Point> points = prior_draws(run, rng);
    const std::vector<Vector> sets = simulated_targets(target, points, rng);
    const Vector observed = sorted_targets(target, target.rows().target());
    if (sets.empty() || observed.empty()) return {};

    Findings findings;
    Figure figure{.name = "prior_predictive",
                  .title = "What the prior expects",
                  .caption =
                      "Each data set is simulated at the training rows' inputs from one draw "
                      "of the prior."};
    const bool classes = target.data().target_kind == TargetKind::classes;
    figure.panels.push_back((classes ? classes_panel : quantiles_panel)(target, sets, observed));
    if (!classes) summarise(target, sets, observed, findings);
    if (target.rows().inputs() > 0 && (!classes || target.layout().outputs == 1)) {
      figure.panels.push_back(functions_panel(target, points, Window(observed)));
      figure.caption += target.layout().sequential
                            ? ""
                            : " The functions have no noise, and hold the other inputs at their "
                              "medians.";
    }
    if (!classes) figure.caption += " What lies over twice the data's range from them is cut off.";
    findings.figures.push_back(std::move(figure));
    return findings;
  }
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  registry.add<bann::PriorPredictive>(
      {.name = "prior-predictive",
       .summary = "data sets and functions drawn from the prior, beside the training rows",
       .details = "Gabry et al. (2019). It runs by itself under `chains.temperature = \"prior\"`, "
                  "and can be added to any other run. With several targets it shows the first.",
       .needs = {bann::Need::outputs}});
}
