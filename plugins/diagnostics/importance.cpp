// The relative importance of each input, RIᵢ = 100 |cᵢ| / Σ|cₖ|, as a distribution over the draws
// (Kingston 2006, §4.4.4), by the measures that Humphrey et al. (2017) compare. With input weights
// w and output weights v:
//   modified connection weight   cᵢ = Σⱼ tanh(wᵢⱼ) vⱼ
//   connection weight            cᵢ = Σⱼ wᵢⱼ vⱼ
//   Garson                       cᵢ = Σⱼ |wᵢⱼ| |vⱼ| / Σₖ|wₖⱼ|
//   partial derivatives          cᵢ = the root mean square of ∂y/∂xᵢ over the training rows
#include <algorithm>
#include <cmath>
#include <limits>

#include "bann/diagnostic.hpp"
#include "bann/information.hpp"
#include "bann/plugin.hpp"
#include "bann/row_selection.hpp"
#include "bann/support/linear_algebra.hpp"
#include "bann/support/statistics.hpp"

namespace bann {
namespace {

using support::Matrix;

struct Measure {
  std::string name;
  Matrix contributions;  ///< a row for each draw, and a column for each input
};

std::vector<std::size_t> evenly_spaced(std::size_t count, std::size_t most) {
  std::vector<std::size_t> chosen(std::min(count, most));
  for (std::size_t i = 0; i < chosen.size(); ++i) chosen[i] = i * count / chosen.size();
  return chosen;
}

/// The three that read the weights, which are defined for one hidden layer.
std::vector<Measure> weight_measures(const Run& run, std::size_t inputs) {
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
  return {{"modified-connection-weight", std::move(modified)},
          {"connection-weight", std::move(plain)},
          {"garson", std::move(garson)}};
}

/// By differences, so that it serves any model whose rows stand alone. Of the first output.
Measure derivative_measure(const Run& run, std::size_t most_draws, std::size_t most_rows) {
  const Rows& train = run.target.rows();
  const std::vector<std::size_t> chosen = evenly_spaced(train.size(), most_rows);
  const std::vector<std::size_t> draws = evenly_spaced(run.positions.total(), most_draws);
  Model& model = run.target.model();
  const auto parameters = [&](std::size_t s) {
    return run.target.model_parameters(run.positions[draws[s]]);
  };
  RowSelection unmoved(model, train, chosen);
  Matrix outputs(draws.size(), chosen.size());
  for (std::size_t s = 0; s < draws.size(); ++s) {
    std::ranges::copy(unmoved.locations(parameters(s)), outputs.row(s).begin());
  }

  Matrix slopes(draws.size(), train.inputs());
  std::vector<double> moved(model.layout().outputs * chosen.size());
  const std::span<double> change = std::span(moved).first(chosen.size());
  for (std::size_t i = 0; i < train.inputs(); ++i) {
    Rows rows = train.select(chosen);
    const double deviation = std::sqrt(support::variance(rows.input(i)));
    const double step = 1e-6 * (deviation > 0 ? deviation : 1);
    for (double& x : rows.edit_input(i)) x += step;
    for (std::size_t s = 0; s < draws.size(); ++s) {
      check_interrupt();
      model.predict(parameters(s), rows, moved);
      support::add_scaled(-1, outputs.row(s), change);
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
void add_yardstick(const Run& run, Table& table, Panel& panel) {
  constexpr double none = std::numeric_limits<double>::quiet_NaN();
  Series series{.mark = Series::Mark::intervals,
                .label = "partial-mutual-information",
                .y = partial_information_shares(run.target.rows()),
                .colour = -1};
  for (std::size_t i = 0; i < series.y.size(); ++i) {
    series.x.push_back(i);
    table.rows.push_back(
        {panel.x.categories[i], series.label, none, none, series.y[i], none, none});
  }
  panel.series.push_back(std::move(series));
}

class Importance final : public Diagnostic {
 public:
  explicit Importance(const Options& options)
      : draws_(options.count("draws")),
        rows_(options.count("rows")),
        yardstick_(options.flag("yardstick")) {}

  Findings diagnose(const Run& run, Rng& /*rng*/) override {
    const std::vector<std::string>& names = run.target.data().input_names;
    if (names.empty()) return {};
    std::vector<Measure> measures = weight_measures(run, names.size());
    measures.push_back(derivative_measure(run, draws_, rows_));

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
    if (names.size() == 1) return {.tables = {std::move(table)}};
    if (yardstick_) add_yardstick(run, table, panel);
    return {.tables = {std::move(table)},
            .figures = {{.name = "importance",
                         .title = "Importance of the inputs",
                         .caption = "Posterior means and 95% intervals, by each measure.",
                         .panels = {std::move(panel)}}}};
  }

 private:
  std::size_t draws_;
  std::size_t rows_;
  bool yardstick_;
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  using bann::Option;
  registry.add<bann::Importance>(
      {.name = "importance",
       .summary = "the relative importance of each input, by four measures",
       .details =
           "Kingston (2006), section 4.4.4. The modified connection weight, the connection weight "
           "and Garson's measure need one hidden layer. Partial derivatives serve any model "
           "without memory, and are on the model's scale. The yardstick is each input's share of "
           "partial mutual information (Sharma 2000), from the data alone.",
       .options =
           {
               Option::integer("draws", 400, "most draws for the partial derivatives").at_least(1),
               Option::integer("rows", 2000, "most training rows for the partial derivatives")
                   .at_least(2),
               Option::flag("yardstick", true, "add the shares of partial mutual information"),
           },
       .needs = {bann::Need::outputs, bann::Need::independent_rows}});
}
