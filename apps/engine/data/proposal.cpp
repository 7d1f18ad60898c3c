#include "bann/proposal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>
#include <utility>

#include "bann/error.hpp"
#include "bann/experiment.hpp"
#include "data/calendar.hpp"
#include "data/categories.hpp"
#include "data/load.hpp"
#include "data/target_choice.hpp"
#include "data/target_kind.hpp"

namespace bann {
namespace {

/// Wrapped at spaces. Text from a file cannot end the comment.
std::string comment(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  std::string lines;
  while (text.size() > 98 && text.rfind(' ', 98) != std::string::npos) {
    const std::size_t end = text.rfind(' ', 98);
    lines += "# " + text.substr(0, end) + '\n';
    text.erase(0, end + 1);
  }
  return lines + "# " + text + '\n';
}

/// Gives a prefix to each joined file that repeats an earlier file's column names.
bool separate_names(const Frame& frame, Value& data) {
  std::set<std::size_t> clashing;
  const auto plain = [](const DataColumn& c) { return !c.date_part && !c.values.empty(); };
  for (std::size_t b = 0; b < frame.columns.size(); ++b) {
    for (std::size_t a = 0; frame.owners[a] < frame.owners[b]; ++a) {
      const DataColumn& first = frame.columns[a];
      const DataColumn& second = frame.columns[b];
      if (first.name == second.name && (plain(first) || plain(second)))
        clashing.insert(frame.owners[b]);
    }
  }
  for (const std::size_t source : clashing) {
    data.entry("join").items()[source - 1].set("prefix", fmt::format("file{}_", source + 1));
  }
  return !clashing.empty();
}

/// Sums for the columns that are like rain: never negative, and mostly zero.
Value aggregate_for(const Frame& file) {
  Value sums;
  for (const DataColumn& column : file.columns) {
    if (column.date_part || std::ranges::any_of(column.values, [](double x) { return x < 0; }))
      continue;
    if (2 * std::ranges::count(column.values, 0.0) > std::ssize(column.values))
      sums.set(column.name, "sum");
  }
  return sums.empty() ? "mean" : sums;
}

/// Says how to join each logger's file whose rows are not at the times of the target's.
void align_loggers(const Registry& registry, const std::string& target, bool forecast,
                   Value& data) {
  if (!data.has("join")) return;
  const std::vector<Value> sources = source_settings(resolve_data(registry, data));
  std::vector<Frame> files;
  try {
    for (const Value& source : sources) files.push_back(read_frame(registry, source));
  } catch (const InputError&) {
    return;  // Reading them together gives the same error, with the key's full name.
  }
  const Frame& first = files.front();
  if (first.times.empty() || first.find(target) == Frame::none) return;
  const bool dates =
      std::ranges::all_of(first.times, [](double t) { return t == start_of_day(t); });
  for (std::size_t i = 1; i < sources.size(); ++i) {
    if (const Value& join = data["join"].items()[i - 1]; join.has("match") || join.has("aggregate"))
      continue;
    const Frame& logger = files[i];
    if (logger.times.empty() || !is_finer(logger.step, one_day) || !is_regular(logger.times))
      continue;
    const auto off_step = [&](double time) {
      return tick(time - logger.times.front(), {}) % logger.step.milliseconds != 0;
    };
    if (dates || (is_regular(first.times) && is_finer(logger.step, first.step) &&
                  is_finer(first.step, one_day))) {
      constexpr double usual_coverage = 0.9;  // A logger is seldom without gaps.
      data.entry("join").items()[i - 1].set("aggregate", aggregate_for(logger));
      if (!data.has("coverage")) data.set("coverage", usual_coverage);
    } else if (std::ranges::any_of(first.times, off_step)) {
      data.entry("join")
          .items()[i - 1]
          .set("match", forecast ? "previous" : "nearest")
          .set("within", logger.step.text());
    }
  }
}

std::string keys_text(const Value& table) {
  std::string text;
  for (const std::string& key : table.keys()) {
    if (key == "join") continue;
    text += fmt::format("{} = {}{}\n", key, table[key].toml(),
                        key == "kind" ? R"( # one of "continuous", "counts" and "classes")" : "");
  }
  return text;
}

std::string inputs_text(const InputChoice& choice) {
  if (choice.variables.empty()) {
    return "inputs = " + Value::list({choice.inputs.begin(), choice.inputs.end()}).toml() + '\n';
  }
  std::string text =
      "inputs = [ # with how much a regression's error on unseen blocks rises without each group\n";
  for (const auto& [inputs, worth] : choice.variables) {
    std::string line = " ";
    for (const std::string& input : inputs) {
      const std::string item = ' ' + Value(input).toml() + ',';
      if (line.size() > 1 && line.size() + item.size() > 90)
        text += std::exchange(line, " ") + '\n';
      line += item;
    }
    text += std::isnan(worth) ? line + '\n' : fmt::format("{} # {:.1f}%\n", line, 100 * worth);
  }
  return text + "]\n";
}

std::string transforms_text(const InputChoice& choice) {
  Value transforms = Value::table();
  for (const auto& [column, scale] : choice.transforms) {
    const bool named = scale.power == 0 || scale.power == 0.5;
    const char* name = scale.power == 0 ? "log" : "sqrt";
    Value transform = Value::table().set("method", named ? name : "box-cox");
    if (!named) transform.set("power", scale.power);
    if (scale.offset != 0) transform.set("offset", scale.offset);
    transforms.set(column, transform.keys().size() == 1 ? Value(name) : transform);
  }
  return fmt::format("transform = {} # for skewed values\n", transforms.toml());
}

std::string data_text(const Value& data, const Frame& frame, const InputChoice& choice) {
  std::string text = "[data]\n" + keys_text(data);
  if (!data.has("inputs")) text += inputs_text(choice);
  if (!choice.transforms.empty() && !data.has("transform")) text += transforms_text(choice);
  if (!data.has("split")) {
    const bool lagged =
        data.has("lead") || std::ranges::any_of(choice.inputs, [](const auto& input) {
          return input.ends_with("[t-1]");
        });
    const bool classes = target_kind_named(data["kind"]) == TargetKind::classes;
    text += frame.is_series() || lagged
                ? "split = { train = 0.8, order = \"time\" } # the last fifth is the test\n"
                : fmt::format("split = {{ train = 0.8, order = \"random\" }} # {}\n",
                              classes ? "each class in proportion" : "for a series, \"time\"");
  }
  for (const Value& join : data["join"].items()) text += "\n[[data.join]]\n" + keys_text(join);
  return text;
}

/// Writes down what the reader had to judge, so that a longer file is read in the same way.
void add_judgements(const Frame& frame, Value& data) {
  for (std::size_t i = 0; i < frame.sources.size(); ++i) {
    Value& table = i == 0 ? data : data.entry("join").items()[i - 1];
    const Value& judged = frame.sources[i].judged;
    for (const std::string& key : judged.keys()) {
      if (!table.has(key)) table.set(key, judged[key]);
    }
  }
}

/// The rows with a target that a split in order of time will train on; in a table, all of them.
std::vector<std::size_t> likely_training_rows(const Frame& frame,
                                              std::span<const std::size_t> targets,
                                              const Value& split) {
  const bool by_date = split["train"].is(Value::Type::text);
  const std::size_t end =
      by_date && !frame.times.empty() ? frame.rows_through(split["train"]) : frame.size();
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < end; ++row) {
    const auto known = [&](std::size_t c) { return !std::isnan(frame.columns[c].values[row]); };
    if (std::ranges::any_of(targets, known)) rows.push_back(row);
  }
  // A little short of the share that trains, since rows lost to gaps move the split.
  const double share = (split.has("train") && !by_date ? split["train"].real() : 0.8) * 15 / 16;
  if (!by_date && frame.is_series())
    rows.resize(static_cast<std::size_t>((std::min(share, 1.0) * rows.size()) + 1e-6));
  return rows;
}

std::string experiment_text(const Registry& registry, const Value& data, const Frame& frame,
                            const InputChoice& choice) {
  std::string text;
  for (const std::string& note : frame.notes) text += comment(note);
  text += comment("Columns of numbers: " + frame.numeric_names());
  for (const std::string& warning : frame.warnings) text += comment("Warning: " + warning);
  for (const std::string& remark : choice.remarks) text += comment(remark);
  text += comment(
      "Save this as NAME.toml. `bann data NAME.toml` shows the rows; `bann run NAME.toml` trains.");
  return text +
         fmt::format("\nmodel = {} # `bann list model` shows the others\n\n",
                     registry.defaults()["no_model"]["model"]["method"].toml()) +
         data_text(data, frame, choice);
}

/// Reading it also shows that what is printed will run.
std::shared_ptr<const Dataset> data_of(const Registry& registry, const std::string& text) {
  const Experiment experiment(Value::parse(text), "init", {}, registry);
  return experiment.data(experiment.runs().front());
}

/// Drops the rows that the experiment does not train on, and says if there were any.
bool drop_held_out(const Dataset& data, const Frame::Source& source,
                   std::vector<std::size_t>& rows) {
  std::set<std::size_t> held_out;
  for (std::size_t i = 0; i < data.split.size(); ++i) {
    if (data.split[i] != Split::train) held_out.insert(data.row_numbers[i]);
  }
  return std::erase_if(rows, [&](std::size_t row) { return held_out.contains(source.rows[row]); }) >
         0;
}

/// Writes them in `data` as the files spell them, with their kind, and numbers any classes.
std::vector<std::size_t> settle_targets(std::vector<std::string> names, Frame& frame, Value& data) {
  // Several may come in one word, with commas between.
  for (std::size_t k = 0; k < names.size(); ++k) {
    const std::size_t comma = names[k].find(',');
    if (comma == std::string::npos || frame.find(names[k]) != Frame::none) continue;
    names.insert(names.begin() + k + 1, names[k].substr(comma + 1));
    names[k].resize(comma);
  }
  std::vector<std::size_t> targets;
  Value listed = Value::list();
  for (Value asked : names) {
    asked.place = "--target";
    const std::size_t column = targets.emplace_back(column_named(frame, asked.text(), asked));
    listed.push(frame.columns[column].name);
    const TargetKind apparent = names.size() > 1 || data["transform"].has(asked.text())
                                    ? TargetKind::continuous
                                    : apparent_kind(frame.columns[column]);
    const TargetKind kind = target_kind_named(data["kind"]).value_or(apparent);
    if (kind == TargetKind::classes)
      number_classes(frame, column, categories_of(frame, column).labels);
    frame.numeric(asked.text(), asked);
    data.set("target", names.size() > 1 ? listed : listed.items().front());
    if (kind != TargetKind::continuous) data.set("kind", name_of(kind));
  }
  return targets;
}

/// Spells the excluded columns as the files do, and gives `data` and `options` the same lead.
void settle_options(const Frame& frame, std::span<const std::size_t> targets,
                    ProposalOptions& options, Value& data) {
  for (std::string& name : options.exclude) {
    Value asked = name;
    asked.place = "--exclude";
    const std::size_t column = frame.find(name);
    name = frame.columns[column == Frame::none ? frame.numeric(name, asked) : column].name;
    options.simulate = options.simulate || std::ranges::count(targets, column) > 0;
  }
  if (options.lead < 0 || options.lead > longest_lag) {
    throw InputError(fmt::format("--lead must lie from 0 to {} steps", longest_lag));
  }
  if (options.lead > 0 && data.has("lead")) data["lead"].fail("give the lead once, with --lead");
  if (options.lead > 0) data.set("lead", options.lead);
  if (data.has("lead")) options.lead = data["lead"].integer();
}

}  // namespace

Proposal propose_experiment(const Registry& registry, const DataFiles& files,
                            const std::string& target_name, ProposalOptions options) {
  for (const std::string& file : files.paths) {
    std::error_code ignored;
    if (file == "-" || std::filesystem::is_fifo(file, ignored)) {
      throw InputError(file +
                       " is a pipe, which an experiment cannot read again; save it as a file");
    }
  }
  Value data = with_files(Value::table(), files);
  align_loggers(registry, target_name, options.lead > 0 || data.has("lead"), data);
  Frame frame = read_files(registry, data);
  if (separate_names(frame, data)) frame = read_files(registry, data);
  keep_period(frame, data["from"], data["to"]);
  if (target_name.empty()) {
    throw InputError("name the column to predict with --target; there are " +
                     frame.numeric_names());
  }
  std::vector<std::string> names = options.other_targets;
  names.insert(names.begin(), target_name);
  const bool kind_stated = target_kind_named(data["kind"]).has_value();
  const std::vector<std::size_t> targets = settle_targets(names, frame, data);
  add_judgements(frame, data);
  settle_options(frame, targets, options, data);

  std::vector<std::size_t> rows = likely_training_rows(frame, targets, data["split"]);
  InputChoice choice;
  std::string text;
  for (bool settled = false; !settled;) {
    const TargetKind kind = target_kind_named(data["kind"]).value_or(TargetKind::continuous);
    choice = choose_for_targets(frame, targets, kind, options, rows);
    text = experiment_text(registry, data, frame, choice);
    const auto loaded = data_of(registry, text);
    settled = !drop_held_out(*loaded, frame.source_of(targets.front()), rows);
    if (kind != TargetKind::counts || kind_stated || scatters_as_counts(loaded->train)) continue;
    data.set("kind", name_of(TargetKind::continuous));
    settled = false;
  }
  return {text, frame.warnings, choice.remarks};
}

}  // namespace bann
