#include "classes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "bann/predictive.hpp"
#include "bann/recipe.hpp"
#include "bann/support/statistics.hpp"
#include "class_scores.hpp"
#include "scores.hpp"

namespace bann::predictions {
namespace {

using std::size_t;
using Indices = std::vector<size_t>;

struct Classifier {
  std::string name;
  std::string in_words;
  Probabilities probabilities;
};

const std::string& label_of(const Dataset& data, size_t row) {
  return data.classes[static_cast<size_t>(data.observed[row])];
}

Table prediction_table(const Run& run, std::span<const Prediction> predictions) {
  const Dataset& data = run.target.data();
  Table table{"predictions",
              "Predictions",
              Table::Place::run_file,
              {"row", "date", "split", "observed", "predicted"}};
  for (const std::string& label : data.classes) table.columns.push_back("p_" + label);
  table.columns.insert(table.columns.end(), {"outside_range", "log_density"});
  for (size_t i = run.target.layout().spin_up; i < predictions.size(); ++i) {
    const Prediction& p = predictions[i];
    auto& row = table.rows.emplace_back(
        std::vector<Cell>{std::to_string(data.row_numbers[i]), data.date(i), name_of(data.split[i]),
                          label_of(data, i), data.classes[likeliest(p.class_probabilities)]});
    row.insert(row.end(), p.class_probabilities.begin(), p.class_probabilities.end());
    row.insert(row.end(), {p.outside_range() ? "true" : "false", p.log_density});
  }
  return table;
}

Table metric_table(const Run& run, std::span<const Classifier> classifiers) {
  const Dataset& data = run.target.data();
  const std::int64_t lag = data.recipe.empty() ? 0 : Recipe::from(data.recipe).nearest_target_lag();
  Table table{"metrics",
              "Metrics of the classes of " + data.target_name,
              Table::Place::study_file,
              {"predictor", "split", "against", "accuracy", "log_predictive", "brier",
               "calibration_error", "auc", "ahead"}};
  for (const Split split : {Split::train, Split::validation, Split::test}) {
    const Indices rows = scored_rows(run, split);
    if (rows.empty()) continue;
    for (const Classifier& classifier : classifiers) {
      const ClassScores s = score_classes(classifier.probabilities, data.observed, rows);
      const bool sees_target = lag > 0 && &classifier != &classifiers.back();
      table.rows.push_back({classifier.name, name_of(split), "measured", s.accuracy,
                            s.log_predictive, s.brier, s.calibration_error, s.auc,
                            sees_target ? static_cast<double>(lag) : NAN});
    }
  }
  return table;
}

Table confusion_table(const Dataset& data, const Probabilities& probabilities,
                      const Indices& rows) {
  Table table{"confusion",
              fmt::format("The {} rows, by observed and predicted class",
                          name_of(data.split[rows.front()])),
              Table::Place::run_file,
              {"observed"}};
  for (const std::string& label : data.classes) {
    table.columns.push_back("predicted " + label);
    table.rows.emplace_back(1 + data.classes.size(), 0.0).front() = label;
  }
  for (const size_t i : rows) {
    ++std::get<double>(
        table.rows[static_cast<size_t>(data.observed[i])][1 + likeliest(probabilities.row(i))]);
  }
  return table;
}

/// With the intervals of Wilson (1927), which hold at shares of 0 and 1 too.
Series reliability_dots(const Reliability& reliability) {
  const double z = support::normal_quantile(0.975);
  Series dots{Series::Mark::intervals};
  for (const auto& [count, expected, happened] : reliability.bins) {
    if (count == 0) continue;
    const double centre = (happened + (z * z / 2)) / (count + (z * z));
    const double reach =
        z * std::sqrt((happened * (count - happened) / count) + (z * z / 4)) / (count + (z * z));
    dots.x.push_back(expected / count);
    dots.y.push_back(happened / count);
    dots.lower.push_back(std::clamp(centre - reach, 0.0, dots.y.back()));
    dots.upper.push_back(std::clamp(centre + reach, dots.y.back(), 1.0));
  }
  return dots;
}

Figure reliability_figure(const Dataset& data, const Probabilities& probabilities,
                          const Indices& rows) {
  const bool two = data.classes.size() == 2;
  Reliability reliability;
  for (const size_t i : rows) {
    const size_t c = two ? 1 : likeliest(probabilities.row(i));
    reliability.add(probabilities(i, c), data.observed[i] == c);
  }
  const Series equal{Series::Mark::dashed, "", {0, 1}, {0, 1}, {}, {}, -1};
  return {
      "reliability",
      "Reliability of the probabilities",
      fmt::format("The {} {} rows, in tenths of the probability, with 95% intervals. If the "
                  "probabilities can be taken at their word, the intervals meet the dashed line.",
                  rows.size(), name_of(data.split[rows.front()])),
      {{"",
        {two ? "probability of " + data.classes[1] : "probability of the predicted class"},
        {two ? "share that were " + data.classes[1] : "share that were right"},
        {reliability_dots(reliability), equal}}}};
}

/// Whether the baseline's log density is the higher by more than chance in these rows could give.
bool loses(const Dataset& data, const Classifier& model, const Classifier& baseline,
           const Indices& rows) {
  constexpr double tie = 0.01;  // a linear model and its baseline differ by about as much
  std::vector<double> losses;
  for (const size_t i : rows) {
    const auto c = static_cast<size_t>(data.observed[i]);
    losses.push_back(std::log(baseline.probabilities(i, c)) - std::log(model.probabilities(i, c)));
  }
  return support::mean(losses) > std::max(tie, std::sqrt(support::variance(losses) / rows.size()));
}

void state_answer(const Dataset& data, std::span<const Classifier> classifiers, const Indices& rows,
                  Findings& findings) {
  const char* split = name_of(data.split[rows.front()]);
  const ClassScores own = score_classes(classifiers.front().probabilities, data.observed, rows);
  std::string accuracies;
  std::string densities;
  std::string losses;
  for (const Classifier& other : classifiers.subspan(1)) {
    const ClassScores s = score_classes(other.probabilities, data.observed, rows);
    const char* joint = accuracies.empty() ? "" : ", ";
    accuracies += fmt::format("{}{} {:.1f}%", joint, other.name, 100 * s.accuracy);
    densities += fmt::format("{}{} {:.3f}", joint, other.name, s.log_predictive);
    if (loses(data, classifiers.front(), other, rows))
      losses += (losses.empty() ? "The model loses to " : " and to ") + other.in_words;
  }
  findings.headlines.push_back(fmt::format(
      "{}On {} {} rows: {:.1f}% right ({}), log density {:.3f} ({}), and calibration error {:.3f}.",
      losses.empty() ? "" : losses + " in log density. ", rows.size(), split, 100 * own.accuracy,
      accuracies, own.log_predictive, densities, own.calibration_error));
  constexpr double tolerated = 0.05;
  const double chance = 2 * std::sqrt(own.confidence * (1 - own.confidence) / rows.size());
  if (own.accuracy < own.confidence - tolerated - chance) {
    findings.warnings.push_back(
        fmt::format("The model expected to be right on {:.1f}% of the {} rows, and was on {:.1f}%, "
                    "so it is too "
                    "sure there. Those rows may differ from the training rows.",
                    100 * own.confidence, split, 100 * own.accuracy));
  }
}

}  // namespace

Findings diagnose_classes(const Run& run) {
  const Dataset& data = run.target.data();
  const std::vector<Prediction> predictions = Predictive(run).predict(data.all);
  Probabilities posterior(predictions.size(), data.classes.size());
  for (size_t i = 0; i < predictions.size(); ++i) {
    std::ranges::copy(predictions[i].class_probabilities, posterior.row(i).begin());
  }
  if (!std::ranges::all_of(posterior.values, [](double p) { return std::isfinite(p); })) {
    return {.warnings = {"Some probabilities are not finite, so none is given. Look for inputs far "
                         "outside the training range."}};
  }
  const std::vector<Classifier> classifiers{
      {"posterior", "", std::move(posterior)},
      {"logistic", "logistic regression", logistic_probabilities(data)},
      {"base-rate", "the base rate", base_rates(data)}};
  Findings findings;
  findings.tables = {metric_table(run, classifiers), prediction_table(run, predictions)};
  const Indices rows = headline_rows(run);
  const Probabilities& own = classifiers.front().probabilities;
  state_answer(data, classifiers, rows, findings);
  note_outside(data, predictions, rows, findings);
  findings.tables.push_back(confusion_table(data, own, rows));
  findings.figures.push_back(reliability_figure(data, own, rows));
  return findings;
}

}  // namespace bann::predictions
