// `bann predict`: a stored run's predictions for new rows.
#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <optional>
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

std::optional<PageOptions> page_options(const Arguments& arguments) {
  if (!arguments.has("report")) {
    if (!arguments.has("title") && !arguments.has("units")) return std::nullopt;
    throw InputError("--title and --units are for the page; add --report FILE.html");
  }
  // A name that was left out must not make a page of the data file that follows.
  const std::string file = arguments.text("report");
  if (!file.ends_with(".html") && !file.ends_with(".htm")) {
    throw InputError(fmt::format("--report needs a file that ends in .html, not '{}'", file));
  }
  return PageOptions{arguments.text("title"), arguments.text("units")};
}

int predict(const Arguments& arguments) {
  const std::vector<std::string>& words = arguments.positional;
  PredictOptions options;
  options.questions = {numbers(arguments, "quantiles"), numbers(arguments, "threshold")};
  options.steps = arguments.count("steps", 0);
  options.ahead = arguments.count("ahead", 1);
  options.from = arguments.text("from");
  options.member = arguments.text("member");
  options.paths = arguments.count("paths", 0);
  options.page = page_options(arguments);
  const PredictedRows rows = predict_rows(
      open_run(words[0]), {{words.begin() + 1, words.end()}, arguments.all("set")}, options);
  if (options.page) write_file(arguments.text("report"), rows.page);
  fmt::print("{}", csv_text(rows.table));
  print_remarks(rows.warnings, rows.notes);
  return done;
}

}  // namespace

Command predict_command() {
  return {"predict",
          "DIR DATA...",
          "predictions for new rows, as CSV",
          {{"quantiles", "P,P,...", "add these quantiles, such as 0.1,0.9"},
           {"threshold", "X,X,...", "add the probability of passing each value"},
           {"steps", "N", "forecast the N steps of the target after its last known value"},
           {"member", "COLUMN", "pool an ensemble of forecast inputs, told apart by this column"},
           {"paths", "N", "add N whole paths, and the chance of passing a threshold by each step"},
           {"report", "FILE.html", "write the forecast as a page for any reader"},
           {"title", "TEXT", "what the page calls the target"},
           {"units", "TEXT", "the target's units on the page, if its file does not state them"},
           {"ahead", "N", "predict each row as if the target were last seen N steps before"},
           {"from", "DATE", "print the rows from this date on"},
           {"set", "KEY=VALUE", "change a reader key: data.KEY, or data.join.KEY"}},
          predict};
}

}  // namespace bann::app
