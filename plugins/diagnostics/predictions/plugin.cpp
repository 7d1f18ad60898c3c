// Predictions with their limits for every row, scored beside simpler predictors (Kingston 2006,
// §4.2.3, step 4). The chapter's limits bound the network's output; those that should hold 95% of
// measured values add the noise. Both are given.
#include "bann/plugin.hpp"

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "bann/diagnostic.hpp"
#include "bann/predictive.hpp"
#include "bann/text.hpp"
#include "figures.hpp"
#include "scores.hpp"

namespace bann::predictions {
namespace {

constexpr double blank = std::numeric_limits<double>::quiet_NaN();

struct Predictor {
  std::string name;
  std::vector<double> points;
};

struct LimitScores {
  double coverage = blank;
  double width = blank;
  double log_predictive = blank;
  double crps = blank;
};

/// The true function has no noise, so it is held against the limits of the output alone.
LimitScores score_limits(std::span<const Prediction> predictions, std::span<const double> values,
                         std::span<const std::size_t> rows, bool measured) {
  LimitScores sums{0, 0, 0, 0};
  for (const std::size_t i : rows) {
    const Prediction& p = predictions[i];
    const double lower = measured ? p.lower : p.mean_lower;
    const double upper = measured ? p.upper : p.mean_upper;
    sums.coverage += values[i] >= lower && values[i] <= upper ? 1 : 0;
    sums.width += upper - lower;
    sums.log_predictive += measured ? p.log_density : blank;
    sums.crps += measured ? p.crps : blank;
  }
  const auto count = static_cast<double>(rows.size());
  return {sums.coverage / count, sums.width / count, sums.log_predictive / count,
          sums.crps / count};
}

std::vector<std::size_t> scored_rows(const Run& run, Split split) {
  std::vector<std::size_t> rows = run.target.data().indices(split);
  std::erase_if(rows, [&](std::size_t i) { return i < run.target.layout().spin_up; });
  return rows;
}

Table prediction_table(const Run& run, std::span<const Prediction> predictions) {
  const Dataset& data = run.target.data();
  Table table{"predictions",
              "Predictions",
              Table::Place::run_file,
              {"row", "date", "split", "observed", "mean", "median", "lower", "upper", "mean_lower",
               "mean_upper"}};
  for (std::size_t i = run.target.layout().spin_up; i < predictions.size(); ++i) {
    const Prediction& p = predictions[i];
    table.rows.push_back({std::to_string(data.row_numbers[i]), data.date(i), name_of(data.split[i]),
                          data.observed[i], p.mean, p.median, p.lower, p.upper, p.mean_lower,
                          p.mean_upper});
  }
  return table;
}

Table metric_table(const Run& run, std::span<const Prediction> predictions,
                   const std::vector<Predictor>& predictors) {
  const Dataset& data = run.target.data();
  Table table{"metrics",
              "Metrics, in the units of " + data.target_name,
              Table::Place::study_file,
              {"predictor", "split", "against", "rmse", "mae", "ce", "coverage95", "log_predictive",
               "crps", "kge", "bias", "width95"}};
  for (const Split split : {Split::train, Split::validation, Split::test}) {
    const std::vector<std::size_t> rows = scored_rows(run, split);
    for (const bool measured : {true, false}) {
      const std::vector<double>& values = measured ? data.observed : data.truth;
      for (const auto& [name, points] : predictors) {
        if (rows.empty() || values.empty() || points.empty()) continue;
        const Scores s = score(points, values, rows);
        const LimitScores limits =
            name == "posterior" ? score_limits(predictions, values, rows, measured) : LimitScores{};
        table.rows.push_back({name, name_of(split), measured ? "measured" : "true", s.rmse, s.mae,
                              s.ce, limits.coverage, limits.log_predictive, limits.crps, s.kge,
                              s.bias, limits.width});
      }
    }
  }
  return table;
}

void state_answer(const Dataset& data, std::span<const Prediction> predictions,
                  const std::vector<Predictor>& predictors, std::span<const std::size_t> rows,
                  Findings& findings) {
  const char* split = name_of(data.split[rows.front()]);
  std::string baselines;
  for (const auto& [name, points] : predictors) {
    if (points.empty() || (name != "linear" && name != "persistence")) continue;
    const double mae = score(points, data.observed, rows).mae;
    if (std::isnan(mae)) continue;
    baselines += fmt::format("{}{} {:.4g}", baselines.empty() ? " (" : ", ", name, mae);
  }
  const Scores scores = score(predictors.front().points, data.observed, rows);
  const double coverage = score_limits(predictions, data.observed, rows, true).coverage;
  findings.headlines.push_back(fmt::format(
      "On {} {} rows: MAE {:.4g}{}, CE {:.3f}, and {:.1f}% inside the 95% limits.", rows.size(),
      split, scores.mae, baselines.empty() ? "" : baselines + ")", scores.ce, 100 * coverage));
  if (coverage < 0.9 - (2 * std::sqrt(0.95 * 0.05 / rows.size()))) {
    findings.warnings.push_back(fmt::format(
        "The 95% limits hold only {:.1f}% of the {} rows, so they are too narrow there. "
        "Those rows may differ from the training rows, or the likelihood may not suit.",
        100 * coverage, split));
  }
}

class Predictions final : public Diagnostic {
 public:
  Findings diagnose(const Run& run, Rng& /*rng*/) override {
    if (!run.target.layout().has_outputs) return {};
    const Dataset& data = run.target.data();
    Predictive predictive(run);
    const std::vector<Prediction> predictions = predictive.predict(data.all);
    std::vector<Predictor> predictors{{"posterior"},
                                      {"deterministic", deterministic_predictions(run)},
                                      {"linear", linear_predictions(data)},
                                      {"persistence", data.persistence}};
    std::vector<double>& points = predictors.front().points;
    std::size_t lost = 0;
    for (const Prediction& p : predictions) {
      points.push_back(predictive.has_mean() ? p.mean : p.median);
      if (std::isfinite(points.back())) continue;
      points.back() = std::numeric_limits<double>::infinity();  // NaN would escape the scores
      ++lost;
    }

    Findings findings;
    findings.tables.push_back(metric_table(run, predictions, predictors));
    findings.tables.push_back(prediction_table(run, predictions));
    if (!predictive.has_mean()) {
      findings.notes.push_back(
          "With the transform of " + data.target_name +
          " undone, the likelihood's heavy tails leave no mean and no CRPS. The `mean` column is "
          "empty, and the point metrics score the median.");
    }
    if (lost > 0) {
      findings.warnings.push_back(fmt::format(
          "{} predictions are not finite. Look for inputs far outside the training range.", lost));
    }
    for (const Split split : {Split::test, Split::validation, Split::train}) {
      const std::vector<std::size_t> rows = scored_rows(run, split);
      if (rows.empty()) continue;
      state_answer(data, predictions, predictors, rows, findings);
      if (lost == 0) findings.figures = draw(data, predictions, points, rows);
      break;
    }
    return findings;
  }
};

}  // namespace
}  // namespace bann::predictions

BANN_PLUGIN(registry) {
  registry.add<bann::predictions::Predictions>({
      .name = "predictions",
      .summary = "Predictions with 95% limits, and their metrics beside simple baselines",
      .details = "Writes predictions.csv and metrics.csv, in the target's own units, from at most "
                 "4,000 draws. log_predictive is the mean log density of a row. Against the true "
                 "function, coverage95 and width95 are those of the limits without noise. The "
                 "linear baseline is least squares on the model's own inputs and transforms; "
                 "persistence is the latest target among the inputs, or else the latest known at "
                 "the time of the forecast.",
  });
}
