// The relative importance of each input, RIᵢ = 100 |cᵢ| / Σ|cₖ|, as a distribution over the draws
// (Kingston 2006, §4.4.4), by the measures that Humphrey et al. (2017) compare. With input weights
// w and output weights v:
//   modified connection weight   cᵢ = Σⱼ tanh(wᵢⱼ) vⱼ
//   connection weight            cᵢ = Σⱼ wᵢⱼ vⱼ
//   Garson                       cᵢ = Σⱼ |wᵢⱼ| |vⱼ| / Σₖ|wₖⱼ|
//   partial derivatives          cᵢ = the root mean square of ∂y/∂xᵢ over the training rows
// The same share is given for each variable, with its response curve.
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <numeric>

#include "bann/diagnostic.hpp"
#include "bann/information.hpp"
#include "bann/plugin.hpp"
#include "bann/support/linear_algebra.hpp"
#include "bann/support/statistics.hpp"
#include "bann/targets.hpp"
#include "categories.hpp"
#include "curves.hpp"
#include "variables.hpp"

namespace bann::importance {
namespace {

using support::Matrix;

struct Measure {
  std::string name;
  Matrix contributions;  ///< a row for each draw, and a column for each input
};

/// The three that read the weights, which are defined for one hidden layer.
std::vector<Measure> weight_measures(const Run& run, std::span<const NamedInput> named) {
  const std::size_t inputs = run.target.rows().inputs();
  const std::vector<Node>& nodes = run.target.layout().nodes;
  if (nodes.empty() || std::ranges::any_of(nodes, [&](const Node& node) {
        return node.layer > 0 || node.incoming.size() != inputs + 1 || node.outgoing.size() != 1;
      })) {
    return {};
  }
  Matrix modified(run.positions.total(), inputs);
  Matrix plain = modified;
  Matrix garson = modified;
  for (std::size_t s = 0; s < modified.rows; ++s) {
    const auto position = run.positions[s];
    for (const Node& node : nodes) {
      const double v = position[node.outgoing.front()];
      double total = 0;
      for (std::size_t i = 0; i < inputs; ++i) total += std::abs(position[node.incoming[i]]);
      for (std::size_t i = 0; i < inputs && total > 0; ++i) {
        const double w = position[node.incoming[i]];
        modified(s, i) += std::tanh(w) * v;
        plain(s, i) += w * v;
        garson(s, i) += std::abs(w * v) / total;
      }
    }
  }
  const auto by_name = [&](const Matrix& of_inputs, auto combine) {
    Matrix result(of_inputs.rows, named.size());
    for (std::size_t s = 0; s < result.rows; ++s) {
      for (std::size_t i = 0; i < named.size(); ++i)
        result(s, i) = (named[i].*combine)(of_inputs.row(s));
    }
    return result;
  };
  return {{"modified-connection-weight", by_name(modified, &NamedInput::slope)},
          {"connection-weight", by_name(plain, &NamedInput::slope)},
          {"garson", by_name(garson, &NamedInput::sum)}};
}

/// By differences, so that it serves any model whose rows stand alone. A category has no slope, and
/// is taken from another row, which moves a standardised input by √2.
Measure derivative_measure(const Run& run, std::span<const NamedInput> named,
                           const Responses& responses, std::size_t most_rows, Rng& rng) {
  const Rows& train = run.target.rows();
  const Rows unmoved = train.select(evenly_spaced(train.size(), most_rows));
  std::vector<Matrix> before;
  before.reserve(responses.draws());
  for (std::size_t s = 0; s < responses.draws(); ++s) before.push_back(responses.of(unmoved, s));

  Matrix slopes(responses.draws(), named.size());
  for (std::size_t i = 0; i < named.size(); ++i) {
    Rows rows = unmoved.slice(0, unmoved.size());
    double step = std::numbers::sqrt2;
    if (named[i].is_category()) {
      rows = with_inputs_of(rows, {.inputs = named[i].inputs}, rows, rng.permutation(rows.size()));
    } else {
      const std::size_t k = named[i].inputs.front();
      const double deviation = std::sqrt(support::variance(rows.input(k)));
      step = 1e-6 * (deviation > 0 ? deviation : 1);
      for (double& x : rows.edit_input(k)) x += step;
    }
    for (std::size_t s = 0; s < responses.draws(); ++s) {
      std::vector<double> change = responses.of(rows, s).values;
      support::add_scaled(-1, before[s].values, change);
      slopes(s, i) = std::sqrt(support::dot(change, change) / rows.size()) / step;
    }
  }
  return {"partial-derivatives", std::move(slopes)};
}

/// Each input's shares, sorted. A draw that uses no input has none to give.
std::vector<std::vector<double>> shares_of(const Matrix& contributions) {
  std::vector<std::vector<double>> shares(contributions.columns);
  for (std::size_t s = 0; s < contributions.rows; ++s) {
    double total = 0;
    for (const double c : contributions.row(s)) total += std::abs(c);
    if (!std::isnormal(total)) continue;
    for (std::size_t i = 0; i < shares.size(); ++i) {
      shares[i].push_back(100 * std::abs(contributions(s, i)) / total);
    }
  }
  for (auto& draws : shares) std::ranges::sort(draws);
  return shares;
}

/// It comes from the data alone, so it has no distribution.
void add_yardstick(const Run& run, std::span<const NamedInput> named, Table& table, Panel& panel) {
  constexpr double none = std::numeric_limits<double>::quiet_NaN();
  Series series{
      .mark = Series::Mark::intervals, .label = "partial-mutual-information", .colour = -1};
  const std::vector<double> shares = partial_information_shares(run.target.rows());
  for (std::size_t i = 0; i < named.size() && !shares.empty(); ++i) {
    series.y.push_back(named[i].sum(shares));
    series.x.push_back(i);
    table.rows.push_back(
        {panel.x.categories[i], series.label, none, none, series.y[i], none, none});
  }
  panel.series.push_back(std::move(series));
}

/// Returns them, the most important first.
std::vector<Variable> add_variables(const std::vector<Variable>& variables, Findings& findings) {
  Matrix effects(variables.front().effects.size(), variables.size());
  for (std::size_t v = 0; v < variables.size(); ++v) {
    for (std::size_t s = 0; s < effects.rows; ++s) effects(s, v) = variables[v].effects[s];
  }
  const auto shares = shares_of(effects);
  std::vector<std::size_t> order(variables.size());
  std::iota(order.begin(), order.end(), 0);
  if (!shares.front().empty()) {
    std::ranges::stable_sort(order, std::greater(),
                             [&](auto v) { return support::mean(shares[v]); });
  }
  Table table{.name = "variables",
              .title = "Relative importance of the variables (%), with 95% intervals",
              .place = Table::Place::run_file,
              .columns = {"variable", "inputs", "lower", "mean", "upper"}};
  Panel panel{.x = {.type = Axis::Type::category},
              .y = {.label = "relative importance (%)"},
              .series = {{.mark = Series::Mark::intervals}}};
  Series& series = panel.series.front();
  std::vector<Variable> ranked;
  for (const std::size_t v : order) {
    const Variable& variable = ranked.emplace_back(variables[v]);
    panel.x.categories.push_back(variable.name);
    series.x.push_back(series.x.size());
    series.y.push_back(support::mean(shares[v]));
    series.lower.push_back(support::sorted_quantile(shares[v], 0.025));
    series.upper.push_back(support::sorted_quantile(shares[v], 0.975));
    table.rows.push_back({variable.name, static_cast<double>(variable.inputs.size()),
                          series.lower.back(), series.y.back(), series.upper.back()});
  }
  findings.tables.push_back(std::move(table));
  const auto has_several = [](const Variable& variable) { return variable.inputs.size() > 1; };
  if (variables.size() > 1 && std::ranges::any_of(variables, has_several)) {
    findings.figures.push_back(
        {"variables",
         "Importance of the variables",
         "How far the predictions move when a variable, with all its lags, is taken from another "
         "row. Posterior means and 95% intervals.",
         {std::move(panel)}});
  }
  return ranked;
}

class Importance final : public Diagnostic {
 public:
  explicit Importance(const Options& options)
      : draws_(options.count("draws")),
        rows_(options.count("rows")),
        yardstick_(options.flag("yardstick")) {}

  Findings diagnose(const Run& run, Rng& rng) override {
    if (run.target.data().input_names.empty()) return {};
    return for_each_target(run, [&](const Run& one) { return of_one_target(one, rng); });
  }

 private:
  Findings of_one_target(const Run& run, Rng& rng) const {
    // Whole variables move the responses far, so that fewer draws and rows measure them as well.
    const Responses responses(run, (draws_ + 1) / 2);
    Findings findings;
    const std::vector<Variable> ranked = add_variables(
        variables_of(run, responses, std::max<std::size_t>(rows_ / 2, 2), rng), findings);
    add_curves(run, responses, ranked, rng, findings);
    add_inputs(run, rng, findings);
    return findings;
  }

  void add_inputs(const Run& run, Rng& rng, Findings& findings) const {
    const std::vector<NamedInput> named = named_inputs(run.target.data());
    std::vector<std::string> names(named.size());
    std::ranges::transform(named, names.begin(), &NamedInput::name);
    std::vector<Measure> measures = weight_measures(run, named);
    measures.push_back(derivative_measure(run, named, Responses(run, draws_), rows_, rng));

    Table table{.name = "importance",
                .title = "Relative importance of the inputs (%), with 95% intervals",
                .place = Table::Place::run_file,
                .columns = {"input", "measure", "min", "lower", "mean", "upper", "max"}};
    Panel panel{.x = {.type = Axis::Type::category, .categories = names},
                .y = {.label = "relative importance (%)"}};
    for (const Measure& measure : measures) {
      Series series{.mark = Series::Mark::intervals,
                    .label = measure.name,
                    .colour = static_cast<int>(panel.series.size())};
      const auto shares = shares_of(measure.contributions);
      for (std::size_t i = 0; i < names.size(); ++i) {
        const auto at = [&](double p) { return support::sorted_quantile(shares[i], p); };
        series.x.push_back(i);
        series.y.push_back(support::mean(shares[i]));
        series.lower.push_back(at(0.025));
        series.upper.push_back(at(0.975));
        table.rows.push_back(
            {names[i], measure.name, at(0), series.lower[i], series.y[i], series.upper[i], at(1)});
      }
      panel.series.push_back(std::move(series));
    }
    // It takes the target for a number, which a place among several classes is not.
    if (names.size() > 1 && yardstick_ && run.target.data().classes.size() <= 2)
      add_yardstick(run, named, table, panel);
    findings.tables.insert(findings.tables.begin(), std::move(table));
    if (names.size() == 1) return;
    findings.figures.push_back({.name = "importance",
                                .title = "Importance of the inputs",
                                .caption = "Posterior means and 95% intervals, by each measure.",
                                .panels = {std::move(panel)}});
  }

  std::size_t draws_;
  std::size_t rows_;
  bool yardstick_;
};

}  // namespace
}  // namespace bann::importance

BANN_PLUGIN(registry) {
  using bann::Option;
  registry.add<bann::importance::Importance>(
      {.name = "importance",
       .summary = "the relative importance of each variable and each input, and response curves",
       .details =
           "Kingston (2006), section 4.4.4. The modified connection weight, the connection weight "
           "and Garson's measure need one hidden layer. Partial derivatives serve any model "
           "without memory, and are on the model's scale. The yardstick is each input's share of "
           "partial mutual information (Sharma 2000), from the data alone. A variable's inputs, "
           "such "
           "as its lags, are also judged together, by how far the predictions move when they are "
           "taken from another row. The nine most "
           "important variables get a curve of partial dependence.",
       .options =
           {
               Option::integer("draws", 400,
                               "most draws for the partial derivatives; variables take half")
                   .at_least(1),
               Option::integer("rows", 2000, "most training rows, likewise").at_least(2),
               Option::flag("yardstick", true, "add the shares of partial mutual information"),
           },
       .needs = {bann::Need::outputs, bann::Need::independent_rows}});
}
