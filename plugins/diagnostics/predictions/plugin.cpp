// Predictions with their limits for every row, scored beside simpler predictors (Kingston 2006,
// §4.2.3, step 4). The chapter's limits bound the network's output; those that should hold 95% of
// measured values add the noise. Both are given.
#include "bann/plugin.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "bann/diagnostic.hpp"
#include "bann/predictive.hpp"
#include "bann/recipe.hpp"
#include "bann/targets.hpp"
#include "classes.hpp"
#include "figures.hpp"
#include "scores.hpp"
#include "skill.hpp"

namespace bann::predictions {
namespace {

constexpr double blank = std::numeric_limits<double>::quiet_NaN();

/// Errors closer than this ratio are a tie: a linear model and its baseline differ by about as
/// much.
constexpr double tie = 1.02;

struct Predictor {
  std::string name;
  std::vector<double> points;
  std::int64_t ahead = 0;  ///< steps since the target was last seen; 0 if it never is
};

struct LimitScores {
  double coverage = blank;
  double width = blank;
  double log_predictive = blank;
  double crps = blank;
};

/// The true function has no noise, so it is held against the limits of the output alone.
LimitScores score_limits(const Dataset& data, std::span<const Prediction> predictions,
                         std::span<const std::size_t> rows, bool measured) {
  LimitScores sums{0, 0, 0, 0};
  for (const std::size_t i : rows) {
    const Prediction& p = predictions[i];
    const double lower = measured ? p.lower : p.mean_lower;
    const double upper = measured ? p.upper : p.mean_upper;
    sums.coverage += measured ? share_inside(p, data.observed[i], side_of(data, i))
                              : share_inside({.lower = lower, .upper = upper}, data.truth[i], 0);
    sums.width += upper - lower;
    sums.log_predictive += measured ? p.log_density : blank;
    sums.crps += measured ? p.crps : blank;
  }
  const auto count = static_cast<double>(rows.size());
  return {sums.coverage / count, sums.width / count, sums.log_predictive / count,
          sums.crps / count};
}

Table prediction_table(const Run& run, std::span<const Prediction> predictions) {
  const Dataset& data = run.target.data();
  Table table{"predictions",
              "Predictions",
              Table::Place::run_file,
              {"row", "date", "split", "observed", "mean", "median", "lower", "upper", "mean_lower",
               "mean_upper", "outside_range", "log_density"}};
  for (std::size_t i = run.target.layout().spin_up; i < predictions.size(); ++i) {
    const Prediction& p = predictions[i];
    table.rows.push_back({std::to_string(data.row_numbers[i]), data.date(i), name_of(data.split[i]),
                          data.observed[i], p.mean, p.median, p.lower, p.upper, p.mean_lower,
                          p.mean_upper, p.outside_range() ? "true" : "false", p.log_density});
    if (!data.all.censored()) continue;
    const double side = side_of(data, i);
    table.rows.back().emplace_back(side < 0 ? "below" : (side > 0 ? "above" : ""));
  }
  if (data.all.censored()) table.columns.emplace_back("censored");
  return table;
}

Table metric_table(const Run& run, std::span<const Prediction> predictions,
                   const std::vector<Predictor>& predictors) {
  const Dataset& data = run.target.data();
  Table table{"metrics",
              "Metrics, in the units of " + data.target_name,
              Table::Place::study_file,
              {"predictor", "split", "against", "rmse", "mae", "ce", "coverage95", "log_predictive",
               "crps", "kge", "bias", "width95", "ahead"}};
  for (const Split split : {Split::train, Split::validation, Split::test}) {
    const std::vector<std::size_t> rows = scored_rows(run, split);
    for (const bool measured : {true, false}) {
      const std::vector<double>& values = measured ? data.observed : data.truth;
      for (const auto& [name, points, ahead] : predictors) {
        if (rows.empty() || values.empty() || points.empty()) continue;
        const Scores s = score(measured ? held_at_limits(data, points) : points, values, rows);
        const LimitScores limits =
            name == "posterior" ? score_limits(data, predictions, rows, measured) : LimitScores{};
        table.rows.push_back({name, name_of(split), measured ? "measured" : "true", s.rmse, s.mae,
                              s.ce, limits.coverage, limits.log_predictive, limits.crps, s.kge,
                              s.bias, limits.width,
                              ahead > 0 ? static_cast<double>(ahead) : blank});
      }
    }
  }
  return table;
}

/// The model first, and then its baselines.
std::vector<Predictor> predictors_of(const Run& run, const Predictive& predictive) {
  const Dataset& data = run.target.data();
  const Recipe recipe = data.recipe.empty() ? Recipe() : Recipe::from(data.recipe);
  const bool last_error =
      predictive.uses_last_error() && std::ranges::count(data.all.follows(), 1) > 0;
  const std::int64_t lag = recipe.nearest_target_lag();
  const std::int64_t ahead = last_error ? 1 : lag;
  return {
      {"posterior", {}, ahead},
      {"deterministic", deterministic_predictions(run, last_error), ahead},
      {"linear", linear_predictions(data, last_error), ahead},
      {"persistence", data.persistence, lag > 0 ? lag : std::max<std::int64_t>(recipe.lead, 1)}};
}

/// "linear (MAE 7 against 5)", or nothing if the model does as well on the rows that both predict.
std::string loss_to(const Predictor& baseline, const Predictor& model, const Dataset& data,
                    std::vector<std::size_t> rows) {
  std::erase_if(rows, [&](std::size_t i) { return std::isnan(baseline.points[i]); });
  const Scores ours = score(model.points, data.observed, rows);
  const Scores theirs = score(baseline.points, data.observed, rows);
  const bool by_mae = ours.mae > tie * theirs.mae;
  if (!by_mae && !(ours.rmse > tie * theirs.rmse)) return "";
  return fmt::format("{} ({} {:.4g} against {:.4g})",
                     baseline.name == "linear" ? "linear regression" : baseline.name,
                     by_mae ? "MAE" : "RMSE", by_mae ? ours.mae : ours.rmse,
                     by_mae ? theirs.mae : theirs.rmse);
}

void state_answer(const Dataset& data, std::span<const Prediction> predictions,
                  std::vector<Predictor> predictors, const std::vector<std::size_t>& rows,
                  Findings& findings) {
  for (Predictor& predictor : predictors) predictor.points = held_at_limits(data, predictor.points);
  const char* split = name_of(data.split[rows.front()]);
  const Predictor& model = predictors.front();
  std::string baselines;
  std::string losses;
  for (const Predictor& other : predictors) {
    // A simulation never sees the target, so persistence is no baseline for it.
    if (other.points.empty() || other.ahead != model.ahead) continue;
    if (other.name != "linear" && other.name != "persistence") continue;
    const double mae = score(other.points, data.observed, rows).mae;
    if (std::isnan(mae)) continue;
    baselines += fmt::format("{}{} {:.4g}", baselines.empty() ? " (" : ", ", other.name, mae);
    const std::string loss = loss_to(other, model, data, rows);
    if (!loss.empty()) losses += (losses.empty() ? "The model loses to " : " and to ") + loss;
  }
  std::string ahead = model.ahead == 1 ? ", one step ahead" : "";
  if (model.ahead > 1) ahead = fmt::format(", {} steps ahead", model.ahead);
  const Scores scores = score(model.points, data.observed, rows);
  const double coverage = score_limits(data, predictions, rows, true).coverage;
  findings.headlines.push_back(
      fmt::format("{}On {} {} rows{}: MAE {:.4g}{}, CE {:.3f}, and {:.1f}% inside the 95% limits.",
                  losses.empty() ? "" : losses + ". ", rows.size(), split, ahead, scores.mae,
                  baselines.empty() ? "" : baselines + ")", scores.ce, 100 * coverage));
  note_outside(data, predictions, rows, findings);
  if (data.all.censored()) {
    findings.notes.emplace_back(
        "A censored row's error is how far its prediction lies on the wrong side of the limit, and "
        "its log density is that of the probability beyond the limit.");
  }
  if (coverage < 0.9 - (2 * std::sqrt(0.95 * 0.05 / rows.size()))) {
    findings.warnings.push_back(fmt::format(
        "The 95% limits hold only {:.1f}% of the {} rows, so they are too narrow there. "
        "Those rows may differ from the training rows, or the likelihood may not suit.",
        100 * coverage, split));
  }
}

/// Of all the targets together, which is where their correlation tells. These rows come first.
void add_joint_scores(const Run& run, Findings& findings) {
  const std::vector<double> densities = joint_log_densities(run);
  const auto mean_on = [&](const std::vector<std::size_t>& rows) {
    double sum = 0;
    for (const std::size_t i : rows) sum += densities[i];
    return sum / static_cast<double>(rows.size());
  };
  Table& metrics = *std::ranges::find(findings.tables, "metrics", &Table::name);
  metrics.title = "Metrics, in each target's own units";
  for (const Split split : {Split::test, Split::validation, Split::train}) {
    const std::vector<std::size_t> rows = scored_rows(run, split);
    if (rows.empty()) continue;
    std::vector<Cell> row{"(joint)", "posterior", name_of(split), "measured"};
    row.resize(metrics.columns.size(), blank);
    row[std::ranges::find(metrics.columns, "log_predictive") - metrics.columns.begin()] =
        mean_on(rows);
    metrics.rows.insert(metrics.rows.begin(), std::move(row));
  }
  const std::vector<std::size_t> rows = headline_rows(run);
  findings.headlines.push_back(
      fmt::format("The joint log density of the targets is {:.3f} on {} {} rows.", mean_on(rows),
                  rows.size(), name_of(run.target.data().split[rows.front()])));
}

class Predictions final : public Diagnostic {
 public:
  explicit Predictions(const Options& options) : hindcast_(hindcast_request(options)) {}

  Findings diagnose(const Run& run, Rng& /*rng*/) override {
    if (!run.target.data().classes.empty()) return diagnose_classes(run);
    Findings findings = for_each_target(run, [&](const Run& one) { return diagnose_numbers(one); });
    if (!run.target.data().other_targets.empty()) add_joint_scores(run, findings);
    return findings;
  }

 private:
  Findings diagnose_numbers(const Run& run) const {
    const Dataset& data = run.target.data();
    Predictive predictive(run);
    const std::vector<Prediction> predictions = predictive.predict(data.all);
    std::vector<Predictor> predictors = predictors_of(run, predictive);
    std::vector<double>& points = predictors.front().points;
    std::size_t lost = 0;
    std::size_t withheld = 0;
    for (const Prediction& p : predictions) {
      withheld += std::isnan(p.mean) ? 1 : 0;
      points.push_back(std::isnan(p.mean) ? p.median : p.mean);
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
    } else if (withheld > 0) {
      findings.notes.push_back(
          fmt::format("A few samples dominate the mean of {} rows. Their `mean` is empty, and the "
                      "point metrics "
                      "score their median.",
                      withheld));
    }
    if (lost > 0) {
      findings.warnings.push_back(fmt::format(
          "{} predictions are not finite. Look for inputs far outside the training range.", lost));
    }
    for (const Split split : {Split::test, Split::validation, Split::train}) {
      const std::vector<std::size_t> rows = scored_rows(run, split);
      if (rows.empty()) continue;
      state_answer(data, predictions, predictors, rows, findings);
      if (lost > 0) break;
      findings.figures = draw(data, predictions, points, rows);
      add_skill(run, {predictions, rows, predictors.front().ahead}, hindcast_, findings);
      break;
    }
    return findings;
  }

  HindcastRequest hindcast_;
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
                 "the time of the forecast. `ahead` is the steps since a predictor last saw the "
                 "target. Where errors are correlated, the baselines carry their last error over "
                 "too. A row whose mean is withheld is scored by its median. For a series, "
                 "skill.csv has the scores by the level of the prediction, by season and by lead, "
                 "and those of a model that sees the target when it runs free of it.",
      .options = bann::predictions::hindcast_options(),
      .needs = {bann::Need::outputs},
  });
}
