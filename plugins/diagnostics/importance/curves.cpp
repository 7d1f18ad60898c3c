// To move one lag and hold the others would ask about rows that cannot occur. So a point of a curve
// takes all of the variable's inputs from training rows that are alike in one of them.
#include "curves.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "bann/recipe.hpp"
#include "bann/support/statistics.hpp"

namespace bann::importance {
namespace {

constexpr std::size_t most_curves = 9;    // three rows of panels
constexpr std::size_t rows_a_point = 96;  // whose mean is steady to a tenth of the rows' spread
/// Shares of the training rows at which one point's rows end. Those in the tails are narrow.
constexpr std::array level_ends{0.02, 0.05, 0.1, 0.2, 0.3,  0.4,  0.5,
                                0.6,  0.7,  0.8, 0.9, 0.95, 0.98, 1.0};

/// The places along a curve, each with its training rows.
struct Levels {
  Axis axis;
  std::vector<double> x;
  std::vector<std::vector<std::size_t>> rows;

  void add(double place, std::vector<std::size_t> own) {
    if (own.empty()) return;
    x.push_back(place);
    rows.push_back(std::move(own));
  }
};

bool is_logged(const Scale& scale) {
  return scale.transformed && scale.power == 0 && scale.offset == 0;
}

/// Rows that tie, as dry days do, stay together, and apart from the rest.
Levels by_value(const Dataset& data, std::size_t input) {
  const std::span<const double> values = data.train.input(input);
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return values[i]; });
  const Scale& scale = data.input_scales[input];
  Levels levels{{data.input_names[input], is_logged(scale) ? Axis::Type::log : Axis::Type::linear}};
  std::size_t first = 0;
  for (const double share : level_ends) {
    auto end = static_cast<std::size_t>(std::ceil(share * order.size()));
    if (end <= first) continue;
    while (end < order.size() && values[order[end]] == values[order[end - 1]]) ++end;
    std::vector<std::size_t> rows(order.begin() + first, order.begin() + end);
    double sum = 0;
    for (const std::size_t i : rows) sum += values[i];
    const double place = scale.to_original(sum / rows.size());
    levels.add(place, std::move(rows));
    first = end;
  }
  return levels;
}

/// The sine and cosine of the date are one variable, which is the time of year or of day.
Levels by_time(const Dataset& data, bool of_year) {
  constexpr double day = 86'400;
  constexpr std::size_t parts = 12;
  const double period = of_year ? 365.2425 * day : day;
  const std::vector<std::size_t> train = data.indices(Split::train);
  std::array<std::vector<std::size_t>, parts> rows;
  for (std::size_t i = 0; i < train.size(); ++i) {
    const double offset = data.offsets.empty() ? 0 : data.offsets[train[i]];
    const double turns = (data.times[train[i]] + offset) / period;
    rows.at(static_cast<std::size_t>(parts * (turns - std::floor(turns))) % parts).push_back(i);
  }
  Levels levels{{of_year ? "month" : "hour"}};
  for (std::size_t part = 0; part < parts; ++part) {
    levels.add(of_year ? part + 1.0 : (2.0 * part) + 1, std::move(rows.at(part)));
  }
  return levels;
}

Levels by_category(const Dataset& data, const Variable& variable, const std::vector<Term>& terms) {
  Levels levels{{variable.name, Axis::Type::category}};
  std::vector<std::size_t> others(data.train.size());
  std::iota(others.begin(), others.end(), 0);
  for (const std::size_t k : variable.inputs) {
    if (terms[k].nearest != terms[variable.leading].nearest) continue;
    const auto is_set = [&](std::size_t i) {
      return data.input_scales[k].to_original(data.train.input(k)[i]) > 0.5;
    };
    const auto own = std::ranges::stable_partition(others, std::not_fn(is_set));
    if (!own.empty()) levels.axis.categories.push_back(terms[k].label);
    levels.add(levels.x.size(), {own.begin(), own.end()});
    others.erase(own.begin(), own.end());
  }
  // Of two labels, the first has no indicator.
  const Value& labels = data.recipe["categories"][variable.name];
  if (!others.empty())
    levels.axis.categories.push_back(labels.items().size() == 2 ? labels.items()[0].text()
                                                                : "other");
  levels.add(levels.x.size(), others);
  return levels;
}

Levels levels_of(const Dataset& data, const Variable& variable) {
  if (data.recipe.empty()) return by_value(data, variable.leading);
  const std::vector<Term> terms = Recipe::from(data.recipe).terms;
  const Term& term = terms[variable.leading];
  if (term.form == Term::Form::category) return by_category(data, variable, terms);
  const bool wave = term.form == Term::Form::sine || term.form == Term::Form::cosine;
  return wave ? by_time(data, term.column == "year") : by_value(data, variable.leading);
}

/// For each response: its mean over `background` at each level, with the median and limits of that.
std::vector<Series> curves_of(const Rows& train, const Rows& background, const Responses& responses,
                              const Variable& variable, const Levels& levels) {
  std::vector<Series> curves(responses.names().size(), {.x = levels.x});
  for (const std::vector<std::size_t>& own : levels.rows) {
    std::vector<std::size_t> donors(background.size());
    for (std::size_t i = 0; i < donors.size(); ++i) {
      donors[i] = own[((2 * i) + 1) * own.size() / (2 * donors.size())];
    }
    const Rows rows = with_inputs_of(background, variable, train, donors);
    std::vector<std::vector<double>> means(curves.size());
    for (std::size_t draw = 0; draw < responses.draws(); ++draw) {
      const support::Matrix values = responses.of(rows, draw);
      for (std::size_t r = 0; r < curves.size(); ++r) {
        means[r].push_back(responses.in_own_units(support::mean(values.row(r))));
      }
    }
    for (std::size_t r = 0; r < curves.size(); ++r) {
      curves[r].y.push_back(support::quantile(means[r], 0.5));
      curves[r].lower.push_back(support::quantile(means[r], 0.025));
      curves[r].upper.push_back(support::quantile(means[r], 0.975));
    }
  }
  return curves;
}

void draw_curve(Series curve, const std::string& label, int colour, Panel& panel) {
  curve.colour = colour;
  curve.mark = Series::Mark::intervals;
  if (panel.x.type != Axis::Type::category) {
    panel.series.push_back({Series::Mark::band, "", curve.x, {}, curve.lower, curve.upper, colour});
    curve = {Series::Mark::line, "", curve.x, curve.y, {}, {}, colour};
  }
  curve.label = label;
  panel.series.push_back(std::move(curve));
}

}  // namespace

void add_curves(const Run& run, const Responses& responses, std::span<const Variable> variables,
                Rng& rng, Findings& findings) {
  const Dataset& data = run.target.data();
  const bool classes = data.target_kind == TargetKind::classes;
  std::vector<std::size_t> chosen = rng.permutation(data.train.size());
  // Few rows are each taken several times, to meet several of a level's rows.
  for (std::size_t i = 0; chosen.size() < rows_a_point; ++i) chosen.push_back(chosen[i]);
  chosen.resize(rows_a_point);
  const Rows background = data.train.select(chosen);

  Table table{.name = "responses",
              .place = Table::Place::run_file,
              .columns = {"variable", "along", "value", "response", "lower", "median", "upper"}};
  Figure figure{"responses", "Response to each variable",
                "The mean response of the training rows when a variable, with all its lags, is "
                "taken from rows at each level. The 95% limits are of that mean, without noise."};
  for (const Variable& variable : variables.first(std::min(variables.size(), most_curves))) {
    const Levels levels = levels_of(data, variable);
    const std::vector<Series> curves =
        curves_of(data.train, background, responses, variable, levels);
    for (std::size_t r = 0; r < curves.size(); ++r) {
      const std::string& name = responses.names()[r];
      if (r == 0) {  // Classes share a panel.
        const bool logged = is_logged(data.target_scale);
        figure.panels.push_back(
            {variable.name,
             levels.axis,
             {classes ? "probability" : name, logged ? Axis::Type::log : Axis::Type::linear}});
      }
      draw_curve(curves[r], classes ? name : "", classes ? static_cast<int>(r) : 0,
                 figure.panels.back());
      for (std::size_t i = 0; i < levels.x.size(); ++i) {
        const Cell value =
            levels.axis.categories.empty() ? Cell(levels.x[i]) : levels.axis.categories[i];
        table.rows.push_back({variable.name, levels.axis.label, value, name, curves[r].lower[i],
                              curves[r].y[i], curves[r].upper[i]});
      }
    }
  }
  findings.tables.push_back(std::move(table));
  findings.figures.push_back(std::move(figure));
}

}  // namespace bann::importance
