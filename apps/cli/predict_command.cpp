// `bann predict`: a stored run's predictions for new rows.
#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <sstream>

#include "bann/error.hpp"
#include "bann/predict.hpp"
#include "bann/text.hpp"
#include "command.hpp"
#include "terminal.hpp"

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

int predict(const Arguments& arguments) {
  const std::vector<std::string>& words = arguments.positional;
  const PredictOptions options{{numbers(arguments, "quantiles"), numbers(arguments, "threshold")},
                               arguments.count("steps", 0),
                               arguments.count("ahead", 1),
                               arguments.text("from")};
  const PredictedRows rows = predict_rows(
      open_run(words[0]), {{words.begin() + 1, words.end()}, arguments.all("set")}, options);
  fmt::print("{}", csv_text(rows.table));
  print_remarks(rows.warnings, rows.notes);
  return done;
}

}  // namespace

Command predict_command() {
  return {"predict",
          "RUN_DIR DATA...",
          "predictions for new rows, as CSV",
          {{"quantiles", "P,P,...", "add these quantiles, such as 0.1,0.9"},
           {"threshold", "X,X,...", "add the probability of passing each value"},
           {"steps", "N", "go on for N of the target's steps past its last known value"},
           {"ahead", "N", "predict each row as if the target were last seen N steps before"},
           {"from", "DATE", "print the rows from this date on"},
           {"set", "KEY=VALUE", "change a reader key: data.KEY, or data.join.KEY"}},
          predict};
}

}  // namespace bann::app
