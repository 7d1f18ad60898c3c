#include "comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "bann/support/comparison.hpp"
#include "bann/support/mixing.hpp"
#include "markup.hpp"
#include "setting.hpp"

namespace bann::report {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::string_view evidence_prefix = "log evidence: ";
constexpr std::string_view own_evidence_prefix = "log evidence, own units: ";

/// A score of metrics.csv that is compared, under its name after the split's.
struct Metric {
  std::string_view name;
  const char* column;
  const char* against = "measured";
  double lowest = -infinity;
  double highest = infinity;
};
constexpr std::array metrics{Metric{" RMSE", "rmse", "measured", 0},
                             Metric{" CE", "ce", "measured", -infinity, 1},
                             Metric{" 95% coverage", "coverage95", "measured", 0, 1},
                             Metric{" accuracy", "accuracy", "measured", 0, 1},
                             Metric{" log predictive", "log_predictive"},
                             Metric{" Brier score", "brier", "measured", 0},
                             Metric{" calibration error", "calibration_error", "measured", 0, 1},
                             Metric{" AUC", "auc", "measured", 0, 1},
                             Metric{" RMSE (true values)", "rmse", "true", 0}};

/// Null for a quantity that is none of them.
const Metric* metric_of(std::string_view quantity) {
  const std::string_view name = quantity.substr(std::min(quantity.find(' '), quantity.size()));
  const auto* found = std::ranges::find(metrics, name, &Metric::name);
  return found == metrics.end() ? nullptr : found;
}

bool on_model_scale(std::string_view quantity) {
  return quantity.starts_with(evidence_prefix) ||
         (quantity.starts_with("elpd") && !quantity.ends_with("_own_units"));
}

}  // namespace

Mean mean_less(const Setting& setting, const std::string& quantity, const Setting* other) {
  if (!setting.measured.contains(quantity)) return {};
  if (other != nullptr && !other->measured.contains(quantity)) return {};
  const bool estimates_skill = metric_of(quantity) != nullptr || quantity.starts_with("elpd");
  const bool of_training_targets =
      quantity.starts_with("log evidence") || quantity.starts_with("elpd");
  std::vector<Replicate> replicates;
  std::vector<double> values;
  for (const auto& [number, value] : setting.measured.at(quantity)) {
    Replicate replicate{value, &setting.rows.at(number)};
    if (other != nullptr) {
      if (!other->measured.at(quantity).contains(number)) continue;
      if (of_training_targets &&
          setting.done.at(number)->training_hash != other->done.at(number)->training_hash) {
        continue;
      }
      replicate.value -= other->measured.at(quantity).at(number);
      replicate.less = &other->rows.at(number);
    }
    replicates.push_back(replicate);
    values.push_back(replicate.value);
  }
  if (!estimates_skill) return mean_of(values);
  const Metric* metric = metric_of(quantity);
  const bool has_rows = metric != nullptr && metric->against == std::string_view("measured");
  return mean_over_rows(replicates, has_rows ? metric->column : "", setting.shares_rows);
}

Mean level(const Setting& setting, const std::string& quantity) {
  return mean_less(setting, quantity, nullptr);
}

Mean difference(const Setting& setting, const std::string& quantity) {
  return setting.baseline == nullptr ? Mean() : mean_less(setting, quantity, setting.baseline);
}

std::pair<double, double> limits_of(const Mean& mean, const std::string& quantity) {
  const Metric* metric = metric_of(quantity);
  const Metric range =
      metric != nullptr ? *metric : Metric{.lowest = quantity.starts_with("ESS") ? 0 : -infinity};
  return {std::max(mean.value - mean.half_width, range.lowest),
          std::min(mean.value + mean.half_width, range.highest)};
}

bool is_skill(const std::string& quantity) {
  const Metric* metric = metric_of(quantity);
  if (metric != nullptr) return metric->against == std::string_view("measured");
  return quantity.starts_with("log evidence") || quantity.starts_with("elpd");
}

std::vector<std::string> leading_scores(const Design& design) {
  std::vector<std::string> scores;
  for (const std::string& name : design.results) {
    if (name.ends_with(" RMSE") || name.ends_with(" log predictive")) scores.push_back(name);
  }
  return scores;
}

bool Setting::unsettled() const {
  constexpr double largest_rhat = 1.05;  // for a run that was stored with no verdict
  return std::ranges::any_of(done, [](const auto& replicate) {
    const std::string mixing = support::mixing_of(*replicate.second);
    return mixing.empty() ? replicate.second->number("rhat_max") > largest_rhat
                          : mixing == "unsettled";
  });
}

std::string Setting::mark() const {
  const bool ensemble = std::ranges::any_of(done, [](const auto& replicate) {
    return support::mixing_of(*replicate.second) == "ensemble";
  });
  return unsettled() ? " †" : (ensemble ? " ‡" : "");
}

std::string source_of(const Setting& setting) {
  Value data = setting.first->settings["data"];
  if (data.empty()) return "";
  for (const char* key : {"inputs", "transform", "scaling", "kind"}) data.erase(key);
  return data.toml();
}

namespace {

ScoredRows scored_rows(const StoredRun& run) {
  std::map<std::string, double> stored;
  std::string split;
  for (const auto& [name, value] : prediction_scores(run)) {
    stored.emplace(metric_of(name)->column, value);  // The measured values' comes first.
    split = name.substr(0, name.find(' '));
  }
  return stored.empty() ? ScoredRows() : read_scored_rows(run, split, stored);
}

std::vector<Score> cost_scores(const StoredRun& run) {
  const double ess = run.number("ess_median");
  return {{"parameters", run.number("parameters")},
          {"CPU seconds", run.number("cpu_seconds")},
          {"evaluations", run.number("evaluations")},
          {"ESS", ess},
          {"ESS per second", ess / run.number("cpu_seconds")},
          {"ESS per evaluation", ess / run.number("evaluations")},
          {"largest R-hat", run.number("rhat_max")}};
}

std::vector<Score> result_scores(const StoredRun& run) {
  std::vector<Score> scores = prediction_scores(run);
  for (const StoredEvidence& evidence : run.evidence) {
    scores.push_back({std::string(evidence_prefix) + evidence.label, evidence.log_evidence});
    scores.push_back(
        {std::string(own_evidence_prefix) + evidence.label,
         evidence.log_evidence + (support::likelihood_weight(run) * run.number("log_jacobian"))});
  }
  const std::set<std::string_view> no_results{
      "train_rows",          "parameters", "cpu_seconds", "evaluations",    "gradients",
      "acceptance",          "rhat_max",   "draws",       "non_finite",     "log_jacobian",
      "mean_log_likelihood", "mixing",     "mc_error",    "mc_error_train", "reference_draws",
      "unseen_mass",         "missed_mass"};
  for (const auto& [name, value] : run.summary) {
    if (!no_results.contains(name) && !name.starts_with("ess_")) scores.push_back({name, value});
  }
  return scores;
}

/// The same sweep point of an earlier variant, or else the first setting; always on the same rows.
void choose_baselines(std::vector<Setting>& settings) {
  std::map<std::string, const Setting*> firsts;
  for (Setting& setting : settings) {
    const std::string source = source_of(setting);
    std::string point = source + '\n';
    for (const auto& [key, value] : setting.first->swept) point += key + '=' + value + '\n';
    const Setting* same_point = firsts.emplace(point, &setting).first->second;
    const Setting* same_source = firsts.emplace(source, &setting).first->second;
    setting.baseline = same_point != &setting ? same_point : same_source;
    if (setting.baseline == &setting) setting.baseline = nullptr;
  }
}

/// Names the best and the worst setting, if all read the same data.
void add_headline(Findings& findings, const std::vector<Setting>& settings,
                  const std::string& quantity, bool higher_is_better) {
  if (std::ranges::count(settings, nullptr, &Setting::baseline) > 1) return;
  std::vector<std::pair<double, const Setting*>> order;
  for (const Setting& setting : settings) {
    const Mean mean = level(setting, quantity);
    if (mean.count > 0) order.emplace_back(mean.value, &setting);
  }
  std::ranges::sort(order);
  if (order.size() < 2 || order.front().first == order.back().first) return;
  if (higher_is_better) std::ranges::reverse(order);
  const auto end = [&](const std::pair<double, const Setting*>& which) {
    const Setting& setting = *which.second;
    return fmt::format("{} ({}{})",
                       to_its_error(which.first, level(setting, quantity).half_width).first,
                       setting.label, setting.mark().empty() ? "" : ", not converged");
  };
  const Mean gap = mean_less(*order.back().second, quantity, order.front().second);
  findings.headlines.push_back(
      fmt::format("The {} ranges from {} to {}{}.", quantity, end(order.front()), end(order.back()),
                  std::abs(gap.value) < gap.half_width ? ", a gap that chance could give" : ""));
}

Table file_of(const Design& design) {
  Table file{.columns = {"setting", "quantity", "replicates", "mean", "lower", "upper", "baseline",
                         "pairs", "difference", "difference_lower", "difference_upper", "std_error",
                         "difference_std_error", "settled"}};
  for (const support::Factor& factor : design.factors) file.columns.push_back(factor.key);
  for (const Setting& setting : design.settings) {
    for (const auto& [quantity, values] : setting.measured) {
      const Mean mean = level(setting, quantity);
      const auto [lower, upper] = limits_of(mean, quantity);
      const Mean paired = difference(setting, quantity);
      file.rows.push_back({setting.name, quantity, mean.count, mean.value, lower, upper,
                           paired.count > 0 ? setting.baseline->name : "", paired.count,
                           paired.value, paired.value - paired.half_width,
                           paired.value + paired.half_width, mean.std_error, paired.std_error,
                           setting.unsettled() ? "false" : "true"});
      for (const support::Factor& factor : design.factors) {
        file.rows.back().emplace_back(factor.labels[factor.level_of(*setting.first)]);
      }
    }
  }
  return file;
}

void find_shared_rows(Setting& setting) {
  std::vector<const ScoredRows*> runs;
  runs.reserve(setting.rows.size());
  for (const auto& [replicate, rows] : setting.rows) runs.push_back(&rows);
  const Value& data = setting.first->settings["data"];
  setting.shares_rows =
      data.has("file") || data.has("seed") || data["split"].has("folds") || overlap(runs);
}

}  // namespace

std::string setting_of(const StoredRun& run) {
  std::string name = run.variant;
  for (const auto& [key, value] : run.swept) {
    name += fmt::format("{}{} = {}", name.empty() ? "" : ", ", key, value);
  }
  return name;
}

std::vector<Score> prediction_scores(const StoredRun& run) {
  const Table* table = run.table("metrics");  // Of several targets, its joint scores come first.
  if (table == nullptr) return {};
  for (const std::string split : {"test", "validation", "train"}) {
    std::vector<Score> scores;
    for (const Metric& metric : metrics) {
      const auto row = std::ranges::find_if(table->rows, [&](const std::vector<Cell>& cells) {
        return text_in(*table, cells, "predictor") == "posterior" &&
               text_in(*table, cells, "split") == split &&
               text_in(*table, cells, "against") == metric.against;
      });
      const double value =
          row == table->rows.end() ? not_a_number : number_in(*table, *row, metric.column);
      if (!std::isnan(value)) scores.push_back({split + std::string(metric.name), value});
    }
    if (!scores.empty()) return scores;
  }
  return {};
}

Comparison compare_settings(const Study& study) {
  Design design{support::factors_of(study)};
  std::vector<Setting>& settings = design.settings;
  std::map<std::string, std::size_t> places;
  const bool scales_differ = support::scales_differ(study);
  bool own_units = false;
  for (const StoredRun& run : study.runs) {
    const std::string name = setting_of(run);
    const auto [place, added] = places.emplace(name, settings.size());
    if (added) {
      const std::string label = support::label_of(run, design.factors);
      const std::string full = name.empty() ? study.name : name;
      settings.push_back({.name = full, .first = &run, .label = label.empty() ? full : label});
    }
    design.replicated = design.replicated || !added;
    if (!run.done()) continue;
    Setting& setting = settings[place->second];
    setting.done[run.replicate] = &run;
    setting.rows[run.replicate] = study.runs.size() > 1 ? scored_rows(run) : ScoredRows();
    own_units = own_units || support::knows_own_units(run);
    const auto record = [&](const std::vector<Score>& scores, std::vector<std::string>& names) {
      for (const Score& score : scores) {
        if (std::isnan(score.value) || (scales_differ && on_model_scale(score.name))) continue;
        setting.measured[score.name][run.replicate] = score.value;
        if (std::ranges::count(names, score.name) == 0) names.push_back(score.name);
      }
    };
    record(result_scores(run), design.results);
    record(cost_scores(run), design.costs);
  }
  choose_baselines(settings);
  std::ranges::for_each(settings, find_shared_rows);
  if (own_units) std::erase_if(design.results, on_model_scale);  // from the page, not the file

  Comparison comparison{.file = file_of(design)};
  Findings& findings = comparison.findings;
  add_figures(design, findings);
  add_tables(design, findings);
  comparison.effects_file = add_effects(design, comparison.effects);
  findings.notes.push_back(fmt::format(
      "Cells are {}± the half-width of a 95% interval. For scores of predictions it "
      "counts the chance in the scored rows, and differences are paired by row.{}",
      design.replicated ? "means over the replicates, " : "",
      design.replicated
          ? " For the rest it counts only what varies between replicates. The table of "
            "standard errors is the exception: each is the replicates' deviation over the "
            "root of their number, as papers give it, and ignores the rows that they share."
          : ""));
  if (scales_differ && !own_units) {
    findings.notes.emplace_back(
        "Evidence and elpd are left out, since these runs stored them on different scales.");
  }
  add_headline(findings, settings, "test RMSE", false);
  add_headline(findings, settings, "test accuracy", true);
  add_headline(findings, settings, "ESS per second", true);
  return comparison;
}

}  // namespace bann::report
