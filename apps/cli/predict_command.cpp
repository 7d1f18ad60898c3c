// `bann predict`: a stored run's predictions for new rows.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <limits>
#include <sstream>

#include "bann/error.hpp"
#include "bann/experiment.hpp"
#include "bann/forecast.hpp"
#include "bann/frame.hpp"
#include "bann/text.hpp"
#include "commands.hpp"
#include "predict_rows.hpp"

namespace bann::app {
namespace {

std::vector<double> numbers(const Arguments& arguments, const std::string& flag) {
  std::vector<double> values;
  for (const std::string& list : arguments.all(flag)) {
    std::istringstream items(list);
    for (std::string item; std::getline(items >> std::ws, item, ',');) {
      double& value = values.emplace_back();
      const auto [end, error] = std::from_chars(item.data(), item.data() + item.size(), value);
      if (error != std::errc{} || end != item.data() + item.size() || !std::isfinite(value)) {
        throw InputError(
            fmt::format("--{} takes numbers with commas between, not '{}'", flag, item));
      }
    }
  }
  return values;
}

ForecastRequest request_of(const Arguments& arguments) {
  ForecastRequest request{{numbers(arguments, "quantiles"), numbers(arguments, "threshold")},
                          arguments.count("ahead", 1)};
  for (const double probability : request.questions.probabilities) {
    if (probability >= 0.001 && probability <= 0.999) continue;
    throw InputError(
        fmt::format("--quantiles must lie from 0.001 to 0.999, which is as far as the "
                    "samples resolve; {} does not",
                    probability));
  }
  if (arguments.has("ahead") && arguments.has("steps")) {
    throw InputError("--ahead tests forecasts on the past and --steps makes one; give only one");
  }
  if (std::max(request.ahead, arguments.count("steps", 1)) > longest_lag) {
    throw InputError(fmt::format("a forecast may reach at most {} steps ahead", longest_lag));
  }
  return request;
}

void print(const Forecasts& forecasts, const Frame& frame, const Recipe& recipe,
           const Questions& questions) {
  std::string line = "row,date,observed,mean,median,lower,upper,mean_lower,mean_upper";
  for (const double p : questions.probabilities) line += ",quantile_" + number_text(p);
  for (const double t : questions.thresholds) line += ",exceeds_" + number_text(t);
  fmt::print("{},ahead,outside_range,outside_inputs,outside_share\n", line);
  const std::size_t target = frame.find(recipe.target);
  for (const auto& [row, p, ahead, outside] : forecasts.rows) {
    const std::size_t number = frame.sources[frame.owners[target]].rows[row];
    line = fmt::format("{},{}", number > 0 ? std::to_string(number) : "", frame.date(row));
    for (const double x : {frame.columns[target].values[row], p.mean, p.median, p.lower, p.upper,
                           p.mean_lower, p.mean_upper}) {
      line += ',' + number_text(x);
    }
    for (const double x : p.quantiles) line += ',' + number_text(x);
    for (const double x : p.exceedances) line += ',' + number_text(x);
    std::string names;
    for (const std::size_t k : outside) names += (names.empty() ? "" : "; ") + recipe.terms[k].name;
    fmt::print("{},{},{},{},{}\n", line, ahead > 0 ? std::to_string(ahead) : "", p.outside_range(),
               csv_field(names), number_text(p.outside_share));
  }
  std::fflush(stdout);
}

int predict(const Arguments& arguments) {
  ForecastRequest request = request_of(arguments);
  const OpenedRun opened = open_run(arguments.positional.front());
  if (!opened.run.target.layout().has_outputs) {
    throw InputError(arguments.positional.front() + ": the run's model has no outputs to predict");
  }
  const Recipe recipe = Recipe::from(opened.run.target.data().recipe);
  const Frame frame = frame_of(arguments, opened, recipe);
  for (const std::string& warning : frame.warnings) fmt::print(stderr, "warning: {}\n", warning);
  for (const std::string& warning : opened.warnings) fmt::print(stderr, "warning: {}\n", warning);
  request.first_row = first_row_of(arguments, frame);

  const Forecasts forecasts = forecast(opened.run, frame, request);
  std::string lacking;
  for (const std::string& name : forecasts.lacking) lacking += (lacking.empty() ? "" : ", ") + name;
  if (lacking.empty()) lacking = "enough earlier rows";
  const bool cut_short = forecasts.rows.empty() || forecasts.rows.back().row + 1 < frame.size();
  if (forecasts.rows.empty() || (cut_short && arguments.has("steps"))) {
    throw InputError(fmt::format(
        "{}: {} cannot be predicted; rows lack {}. Give the earlier rows that lags need, and a row "
        "for each future step with its inputs and an empty target",
        frame.sources.front().name, forecasts.rows.empty() ? "its rows" : "the last step",
        lacking));
  }
  print(forecasts, frame, recipe, request.questions);

  const std::size_t left_out = frame.size() - request.first_row - forecasts.rows.size();
  if (left_out > 0)
    fmt::print(stderr, "{} rows are left out, for lack of {}.\n", left_out, lacking);
  const auto outside = std::ranges::count_if(
      forecasts.rows, [](const Forecast& f) { return f.prediction.outside_range(); });
  if (outside > 0) {
    fmt::print(stderr, "warning: {} rows lie outside the training range; see outside_range.\n",
               outside);
  }
  if (!forecasts.has_mean) {
    fmt::print(
        stderr,
        "With the transform undone, the likelihood's heavy tails leave no mean; use the median.\n");
  } else if (const auto withheld = std::ranges::count_if(
                 forecasts.rows, [](const Forecast& f) { return std::isnan(f.prediction.mean); })) {
    fmt::print(stderr, "{} rows have no mean, since a few samples dominate it; use the median.\n",
               withheld);
  }
  return done;
}

}  // namespace

Command predict_command() {
  return {"predict",
          "RUN_DIR DATA...",
          "predictions for new rows, as CSV",
          {{"quantiles", "P,P,...", "add these quantiles, such as 0.1,0.9"},
           {"threshold", "X,X,...", "add the probability of passing each value"},
           {"steps", "N", "go on for N steps past the last known target"},
           {"ahead", "N", "predict each row as if the target were last seen N steps before"},
           {"from", "DATE", "print the rows from this date on"},
           {"set", "KEY=VALUE", "change a reader key: data.KEY, or data.join.KEY"}},
          predict};
}

}  // namespace bann::app
