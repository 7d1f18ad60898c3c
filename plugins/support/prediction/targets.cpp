#include "bann/targets.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "bann/error.hpp"
#include "bann/extrapolation.hpp"
#include "bann/predictive.hpp"

namespace bann {
namespace {

using std::size_t;

std::vector<size_t> rows_with_target(const Rows& rows, size_t k) {
  std::vector<size_t> kept;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (!std::isnan(rows.target(k)[i])) kept.push_back(i);
  }
  return kept;
}

const std::string& name_of_target(const Dataset& data, size_t k) {
  return k == 0 ? data.target_name : data.other_targets.at(k - 1).name;
}

/// One target's run of another model's outputs.
class PartOfModel final : public Model {
 public:
  PartOfModel(Model& whole, size_t targets, size_t k)
      : whole_(whole), layout_(whole.layout()), targets_(targets), k_(k) {
    layout_.outputs /= targets;
    layout_.fuses = layout_.has_curvature = false;
  }

  const Layout& layout() const override { return layout_; }

  void predict(std::span<const double> parameters, const Rows& rows,
               std::span<double> outputs) override {
    all_.resize(targets_ * outputs.size());
    whole_.predict(parameters, rows, all_);
    std::ranges::copy(std::span(all_).subspan(k_ * outputs.size(), outputs.size()),
                      outputs.begin());
  }

  void backpropagate(std::span<const double> parameters, const Rows& rows,
                     std::span<const double> weights, std::span<double> gradient) override {
    all_.assign(targets_ * weights.size(), 0);
    std::ranges::copy(weights, std::span(all_).subspan(k_ * weights.size()).begin());
    whole_.backpropagate(parameters, rows, all_, gradient);
  }

 private:
  Model& whole_;
  Layout layout_;
  size_t targets_;
  size_t k_;
  std::vector<double> all_;
};

/// Declares the parts under the names of the methods that they stand for.
Target marginal_target(const Target& whole, size_t k, Registry& registry) {
  Value settings;
  const auto method = [&](const char* key) {
    settings.entry(key).set("method", whole.settings()[key]["method"]);
    return Method{.name = settings[key]["method"].text()};
  };
  registry.add<Model>(method("model"), [&whole, k](const Options&, const Dataset&) {
    return std::make_unique<PartOfModel>(whole.model(), whole.likelihood().targets(), k);
  });
  registry.add<Likelihood>(method("likelihood"), [&whole, k](const Options&, const Dataset&) {
    std::unique_ptr<Likelihood> alone = whole.likelihood().marginal(k);
    if (!alone) throw InputError("the likelihood of several targets defines no marginal()");
    return alone;
  });
  registry.add<Prior>(method("prior"));
  auto data = std::make_shared<const Dataset>(data_of_target(whole.data(), k));
  if (whole.layout().sequential && data->all.size() < whole.data().all.size()) {
    throw InputError("a model that carries a state needs every target on every row");
  }
  return {registry, settings, std::move(data)};
}

void merge(Findings part, size_t k, const std::string& target, Findings& all) {
  for (const auto texts : {&Findings::headlines, &Findings::warnings, &Findings::notes}) {
    for (const std::string& text : part.*texts) (all.*texts).push_back(target + ": " + text);
  }
  for (const auto& [name, value] : part.summary)
    all.summary.emplace_back(name + ':' + target, value);
  for (Table& table : part.tables) add_table_of_target(std::move(table), target, all.tables);
  // Names of files count the targets, whose own names may hold anything.
  const std::string suffix = '-' + std::to_string(k + 1);
  for (Figure& figure : part.figures) {
    figure.name += suffix;
    if (figure.title.find(target) == std::string::npos) figure.title += ": " + target;
    all.figures.push_back(std::move(figure));
  }
  for (StoredArray& array : part.arrays) all.arrays.emplace_back(std::move(array)).name += suffix;
}

}  // namespace

Rows rows_of_target(const Rows& rows, size_t k) {
  const Rows kept = rows.select(rows_with_target(rows, k));
  Rows alone(kept.size(), kept.inputs(), 1, kept.censored());
  for (size_t j = 0; j < kept.inputs(); ++j) {
    std::ranges::copy(kept.input(j), alone.edit_input(j).begin());
  }
  std::ranges::copy(kept.target(k), alone.edit_target().begin());
  if (kept.censored()) std::ranges::copy(kept.censoring(k), alone.edit_censoring().begin());
  std::ranges::copy(kept.follows(), alone.edit_follows().begin());
  return alone;
}

Dataset data_of_target(const Dataset& data, size_t k) {
  Dataset alone = data;
  alone.other_targets.clear();
  if (k > 0) {
    const OtherTarget& own = data.other_targets.at(k - 1);
    alone.target_name = own.name;
    alone.target_scale = own.scale;
    alone.observed = own.observed;
    alone.persistence = own.persistence;
  }
  if (alone.recipe.has("training_by_target")) {
    alone.recipe.set("target", alone.target_name)
        .set("training", data.recipe["training_by_target"].items().at(k));
  }
  const std::vector<size_t> kept = rows_with_target(data.all, k);
  const auto keep = [&](auto&... columns) {
    const auto one = [&](auto& column) {
      if (column.empty()) return;
      for (size_t i = 0; i < kept.size(); ++i) column[i] = column[kept[i]];
      column.resize(kept.size());
    };
    (one(columns), ...);
  };
  keep(alone.split, alone.row_numbers, alone.observed, alone.times, alone.offsets, alone.truth,
       alone.persistence);
  alone.all = rows_of_target(data.all, k);
  alone.train = rows_of_target(data.train, k);
  return alone;
}

MarginalRun::MarginalRun(const Run& whole, size_t k)
    : registry_(std::make_unique<Registry>()), run_(whole) {
  run_.target = marginal_target(whole.target, k, *registry_);
}

void add_table_of_target(Table table, const std::string& target, std::vector<Table>& tables) {
  table.columns.insert(table.columns.begin(), "target");
  for (std::vector<Cell>& row : table.rows) row.emplace(row.begin(), target);
  const auto same = std::ranges::find_if(tables, [&](const Table& other) {
    return other.name == table.name && other.columns == table.columns;
  });
  if (same == tables.end()) {
    tables.push_back(std::move(table));
  } else {
    std::ranges::move(table.rows, std::back_inserter(same->rows));
  }
}

Findings for_each_target(const Run& run, const std::function<Findings(const Run&)>& diagnose) {
  const Dataset& data = run.target.data();
  if (data.other_targets.empty()) return diagnose(run);
  Findings all;
  for (size_t k = 0; k <= data.other_targets.size(); ++k) {
    merge(diagnose(MarginalRun(run, k).run()), k, name_of_target(data, k), all);
  }
  return all;
}

bool censored_in_training(const Dataset& data, char side) {
  const Value& marks = data.recipe["censored"][data.target_name];
  return !marks.empty() && marks.text().find(side) != std::string::npos;
}

std::vector<double> log_jacobians(const Dataset& data) {
  std::vector<double> logs(data.all.size());
  for (size_t k = 0; k <= data.other_targets.size(); ++k) {
    const Scale& scale = k == 0 ? data.target_scale : data.other_targets[k - 1].scale;
    const std::vector<double>& observed =
        k == 0 ? data.observed : data.other_targets[k - 1].observed;
    for (size_t i = 0; i < logs.size(); ++i) {
      // A censored row has a probability, which no change of units alters.
      if (std::isnan(observed[i]) || (data.all.censored() && data.all.censoring(k)[i] != 0))
        continue;
      logs[i] += scale.log_jacobian(observed[i]);
    }
  }
  return logs;
}

std::vector<double> joint_log_densities(const Run& run) {
  const Rows& rows = run.target.data().all;
  std::vector<MarginalRun> marginals;
  std::vector<Extrapolation> extrapolations;
  marginals.reserve(rows.targets());
  for (size_t k = 0; k < rows.targets(); ++k) {
    extrapolations.emplace_back(marginals.emplace_back(run, k).run()).set_rows(rows);
  }
  const Predictive samples(marginals.front().run(), std::min<size_t>(run.positions.total(), 4000));
  std::vector<std::vector<double>> deviates(rows.targets());
  for (size_t k = 0; k < rows.targets(); ++k) deviates[k] = samples.deviates(k);
  std::vector<double> outputs(run.target.layout().outputs * rows.size());
  const size_t width = outputs.size() / rows.targets();
  std::vector<double> densities(rows.size());
  std::vector<double> sums(rows.size(), -HUGE_VAL);
  for (size_t s = 0; s < samples.samples(); ++s) {
    check_interrupt();
    for (size_t k = 0; k < rows.targets(); ++k) {
      extrapolations[k].evaluate(samples.model_parameters(s));
      extrapolations[k].draw(deviates[k][s], std::span(outputs).subspan(k * width, width));
    }
    run.target.likelihood().pointwise(samples.likelihood_parameters(s), rows, outputs, densities);
    for (size_t i = 0; i < sums.size(); ++i) {
      const auto [lower, higher] = std::minmax({sums[i], densities[i]});
      sums[i] = std::isinf(lower) ? higher : higher + std::log1p(std::exp(lower - higher));
    }
  }
  std::vector<double> logs = log_jacobians(run.target.data());
  for (size_t i = 0; i < logs.size(); ++i) logs[i] += sums[i] - std::log(samples.samples());
  return logs;
}

}  // namespace bann
