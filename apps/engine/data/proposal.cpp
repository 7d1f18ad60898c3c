#include "bann/proposal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

#include "bann/error.hpp"
#include "bann/experiment.hpp"
#include "data/input_choice.hpp"
#include "data/load.hpp"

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

std::string keys_text(const Value& table) {
  std::string text;
  for (const std::string& key : table.keys()) {
    if (key != "join") text += fmt::format("{} = {}\n", key, table[key].toml());
  }
  return text;
}

std::string data_text(const Value& data, const Frame& frame, const InputChoice& choice) {
  std::string text = "[data]\n" + keys_text(data);
  const bool chosen = !choice.inputs.empty() && choice.inputs.front().information > 0;
  if (!data.has("inputs") && chosen) {
    text += "inputs = [ # chosen in turn by partial mutual information, given here in nats\n";
    for (const auto& [name, information] : choice.inputs) {
      text += fmt::format("  {}, # {:.3f}\n", Value(name).toml(), information);
    }
    text += "]\n";
  } else if (!data.has("inputs")) {
    Value names = Value::list();
    for (const InputChoice::Input& input : choice.inputs) names.push(input.name);
    text += "inputs = " + names.toml() + '\n';
  }
  if (choice.transform.transformed && !data.has("transform")) {
    const double offset = choice.transform.offset;
    const Value log =
        offset == 0 ? "log" : Value::table().set("method", "log").set("offset", offset);
    text += fmt::format("transform = {} # the target is skewed{}\n",
                        Value::table().set(data["target"].text(), log).toml(),
                        offset == 0 ? "" : ", and reaches zero");
  }
  if (!data.has("split")) {
    const bool lagged = std::ranges::any_of(choice.inputs, [&](const InputChoice::Input& input) {
      return input.name.starts_with(data["target"].text() + "[t");
    });
    text += frame.is_series() || lagged
                ? "split = { train = 0.8, order = \"time\" } # the last fifth is the test\n"
                : "split = { train = 0.8, order = \"random\" } # for a series, \"time\"\n";
  }
  for (const Value& join : data["join"].items()) text += "\n[[data.join]]\n" + keys_text(join);
  return text;
}

/// The installed default of a kind, with its first option and the alternatives as comments.
std::string method_text(const Registry& registry, Kind kind) {
  const Method& method =
      registry.find(kind, registry.defaults()["experiment"][name_of(kind)]["method"]);
  std::string text = fmt::format("\n[{}]\nmethod = {} # `bann list {}` shows the others\n",
                                 name_of(kind), Value(method.name).toml(), name_of(kind));
  if (!method.options.empty() && !method.options.front().fallback.empty()) {
    const Option& option = method.options.front();
    text += fmt::format("{} = {} # {}\n", option.name, option.fallback.toml(), option.help);
  }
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
std::vector<std::size_t> likely_training_rows(const Frame& frame, std::size_t target,
                                              const Value& split) {
  const bool by_date = split["train"].is(Value::Type::text);
  const std::size_t end =
      by_date && !frame.times.empty() ? frame.rows_through(split["train"]) : frame.size();
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < end; ++row) {
    if (!std::isnan(frame.columns[target].values[row])) rows.push_back(row);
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
  return text + '\n' + data_text(data, frame, choice) + method_text(registry, Kind::model) +
         method_text(registry, Kind::likelihood);
}

/// Drops the rows that the experiment does not train on, and says if there were any. Reading it
/// also shows that what is printed will run.
bool drop_held_out(const Registry& registry, const std::string& text, const Frame& frame,
                   std::size_t target, std::vector<std::size_t>& rows) {
  const Experiment experiment(Value::parse(text), "init", {}, registry);
  const auto data = experiment.data(experiment.runs().front());
  std::set<std::size_t> held_out;
  for (std::size_t i = 0; i < data->split.size(); ++i) {
    if (data->split[i] != Split::train) held_out.insert(data->row_numbers[i]);
  }
  const std::vector<std::uint32_t>& numbers = frame.source_of(target).rows;
  return std::erase_if(rows, [&](std::size_t row) { return held_out.contains(numbers[row]); }) > 0;
}

}  // namespace

Proposal propose_experiment(const Registry& registry, const DataFiles& files,
                            const std::string& target_name) {
  for (const std::string& file : files.paths) {
    std::error_code ignored;
    if (file == "-" || std::filesystem::is_fifo(file, ignored)) {
      throw InputError(file +
                       " is a pipe, which an experiment cannot read again; save it as a file");
    }
  }
  Value data = with_files(Value::table(), files);
  Frame frame = read_files(registry, data);
  if (separate_names(frame, data)) frame = read_files(registry, data);
  keep_period(frame, data["from"], data["to"]);
  if (target_name.empty()) {
    throw InputError("name the column to predict with --target; there are " +
                     frame.numeric_names());
  }
  Value asked = target_name;
  asked.place = "--target";
  const std::size_t target = frame.numeric(asked.text(), asked);
  data.set("target", frame.columns[target].name);
  add_judgements(frame, data);

  std::vector<std::size_t> rows = likely_training_rows(frame, target, data["split"]);
  InputChoice choice;
  std::string text;
  do {
    choice = choose_inputs(frame, target, data.has("lead") ? data["lead"].integer() : 0, rows);
    text = experiment_text(registry, data, frame, choice);
  } while (drop_held_out(registry, text, frame, target, rows));
  return {text, frame.warnings, choice.remarks};
}

}  // namespace bann
