// `bann init` and `bann data`: a first experiment, and what is understood of its data.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "bann/error.hpp"
#include "bann/experiment.hpp"
#include "bann/frame.hpp"
#include "bann/labels.hpp"
#include "bann/proposal.hpp"
#include "bann/targets.hpp"
#include "bann/text.hpp"
#include "command.hpp"
#include "terminal.hpp"

namespace bann::app {
namespace {

/// The inputs, as the source gave them: undoing the scaling would not return
/// every digit.
std::vector<std::vector<double>> unscaled_columns(const Frame& frame, const Dataset& data) {
  const Recipe recipe = Recipe::from(data.recipe);
  const auto& numbers = frame.source_of(frame.find(recipe.target)).rows;
  std::vector<std::vector<double>> columns;
  for (const Term& term : recipe.terms) {
    const std::vector<double> values = term_values(term, frame);
    std::vector<double>& column = columns.emplace_back();
    for (std::size_t row = 0; row < frame.size() && column.size() < data.all.size(); ++row) {
      if (numbers[row] == data.row_numbers[column.size()]) column.push_back(values[row]);
    }
  }
  return columns;
}

Frame frame_of(const Experiment& experiment, const PlannedRun& run) {
  const Value& settings = run.settings["data"];
  Frame frame =
      read_frame(experiment.registry(), settings,
                 data_stream(settings, run.settings["seed"].integer(), run.replicate, "data"));
  keep_period(frame, settings["from"], settings["to"]);
  return frame;
}

/// As the source wrote it: a class by its label, and a censored value with its sign.
std::string target_text(const Dataset& data, std::size_t k, std::size_t row) {
  const double value = (k == 0 ? data.observed : data.other_targets[k - 1].observed)[row];
  if (!data.classes.empty()) return csv_field(data.classes[static_cast<std::size_t>(value)]);
  const double side = data.all.censored() ? data.all.censoring(k)[row] : 0;
  return std::isnan(value) ? "" : (side < 0 ? "<" : (side > 0 ? ">" : "")) + number_text(value);
}

void print_csv(Frame frame, const Dataset& data) {
  match_labels(data, frame);
  const std::vector<std::vector<double>> columns = unscaled_columns(frame, data);
  if (!data.times.empty()) fmt::print("date,");
  for (const std::string& name : data.input_names) fmt::print("{},", csv_field(name));
  fmt::print("{}", csv_field(data.target_name));
  for (const OtherTarget& other : data.other_targets) fmt::print(",{}", csv_field(other.name));
  fmt::print("\n");
  for (std::size_t i = 0; i < data.all.size(); ++i) {
    std::string line = data.times.empty() ? "" : data.date(i) + ',';
    for (const std::vector<double>& column : columns) line += number_text(column[i]) + ',';
    for (std::size_t k = 0; k < data.all.targets(); ++k) line += target_text(data, k, i) + ',';
    line.back() = '\n';
    fmt::print("{}", line);
  }
}

std::string transform_text(const Scale& scale) {
  if (!scale.transformed) return "";
  return (scale.power == 0 ? "  log" : fmt::format("  Box–Cox, power {}", scale.power)) +
         (scale.offset == 0 ? "" : fmt::format(", offset {}", scale.offset));
}

void print_summary(const Dataset& data) {
  for (const std::string& note : data.notes) fmt::print("{}\n", note);
  std::size_t width = data.target_name.size();
  for (const std::string& name : data.input_names) width = std::max(width, name.size());
  for (const OtherTarget& other : data.other_targets) width = std::max(width, other.name.size());
  fmt::print("\n{:{}} {:>12} {:>12} {:>12}  (training rows)\n", "", width + 8, "lowest", "mean",
             "highest");
  const Recipe recipe = Recipe::from(data.recipe);
  const auto print_line = [&](const char* role, const std::string& name, double lowest,
                              const std::vector<double>& values, double highest,
                              const Scale& scale) {
    fmt::print("{:8}{:{}} {:12.6g} {:12.6g} {:12.6g}{}\n", role, name, width, lowest,
               std::reduce(values.begin(), values.end()) / values.size(), highest,
               transform_text(scale));
  };
  for (std::size_t k = 0; k < data.train.inputs(); ++k) {
    const Scale& scale = data.input_scales[k];
    std::vector<double> values;
    for (const double x : data.train.input(k)) values.push_back(scale.to_original(x));
    print_line("input", data.input_names[k], recipe.lowest[k], values, recipe.highest[k], scale);
  }
  for (std::size_t k = 0; k < data.train.targets() && data.classes.empty(); ++k) {
    const Dataset one = data_of_target(data, k);
    std::vector<double> values;
    for (const std::size_t i : one.indices(Split::train)) values.push_back(one.observed[i]);
    print_line("target", one.target_name, std::ranges::min(values), values,
               std::ranges::max(values), one.target_scale);
  }
  if (!data.classes.empty())
    fmt::print("{:8}{:{}} {:>4} classes\n", "target", data.target_name, width, data.classes.size());
  if (recipe.lead > 0) fmt::print("\nThe target lies {} steps after t.\n", recipe.lead);
}

int show_data(const Arguments& arguments) {
  const Experiment experiment = Experiment::read(arguments.positional[0], arguments.all("set"));
  std::vector<const PlannedRun*> runs;
  std::set<std::string> seen;
  for (const PlannedRun& run : experiment.runs()) {
    const Value& settings = run.settings["data"];
    if (!settings.empty() && seen.insert(settings.toml()).second) runs.push_back(&run);
  }
  if (runs.empty()) throw InputError(arguments.positional[0] + ": the experiment has no [data]");
  if (arguments.has("csv") && runs.size() > 1) {
    fmt::print(stderr, "The runs differ in their data; these are the rows of {}.\n", runs[0]->name);
    runs.resize(1);
  }
  for (const PlannedRun* run : runs) {
    const auto data = experiment.data(*run);
    if (runs.size() > 1) fmt::print("{}Run {}\n", run == runs.front() ? "" : "\n", run->name);
    if (arguments.has("csv")) {
      print_csv(frame_of(experiment, *run), *data);
    } else {
      print_summary(*data);
    }
    print_remarks(data->warnings);
  }
  return done;
}

int init(const Arguments& arguments) {
  std::vector<std::string> others = arguments.all("target");
  const std::string first = others.empty() ? "" : others.front();
  if (!others.empty()) others.erase(others.begin());
  const Proposal proposal = propose_experiment(
      Registry::installed(), {arguments.positional, arguments.all("set")}, first,
      {arguments.has("simulate"), static_cast<std::int64_t>(arguments.count("lead", 0)),
       arguments.all("exclude"), others});
  print_remarks(proposal.warnings, proposal.notes);
  fmt::print("{}", proposal.toml);
  return done;
}

}  // namespace

Command init_command() {
  return {"init",
          "DATA...",
          "print a commented experiment file for this data",
          {{"target", "COLUMN", "the column to predict; may be repeated"},
           {"simulate", "", "use no past value of the target as an input"},
           {"lead", "N", "predict the target N steps after the inputs"},
           {"exclude", "COLUMN", "make no input of this column; may be repeated"},
           {"set", "KEY=VALUE", "a key of [data], as data.KEY, or of the joins, as data.join.KEY"}},
          init};
}

Command data_command() {
  return {"data",
          "EXPERIMENT",
          "show what was read, kept and dropped",
          {{"csv", "", "print the rows used, unscaled, as CSV"},
           {"set", "KEY=VALUE", "override a setting of the experiment"}},
          show_data};
}

}  // namespace bann::app
