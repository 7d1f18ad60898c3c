// The keys of the `[data]` table, from an experiment or from files and settings.
#include <filesystem>
#include <string>
#include <utility>

#include "bann/error.hpp"
#include "data/aggregate.hpp"
#include "data/load.hpp"
#include "data/split.hpp"
#include "runner/expand.hpp"

namespace bann {
namespace {

std::vector<Option> data_options() {
  return {
      Option::texts("target", {}, "the column to predict, or several"),
      Option::text("kind", {}, "what the target holds; auto tells it from the values")
          .one_of({"auto", "continuous", "counts", "classes"}),
      Option::any("censor", {},
                  "for each target named, a table of `below` and `above`: a value at or beyond "
                  "one is known only to lie there, as if written <0.05"),
      Option::texts(
          "inputs", {},
          "columns, lags such as Q[t-1..3], and terms such as sum(P[t-1..30]), decay(P, 30) and "
          "season; by default the other numeric columns, less date parts and constants"),
      Option::real("coverage", {},
                   "the share of a window that must be present; by default all of it")
          .above(0)
          .at_most(1),
      Option::integer("lead", 0, "the target lies this many steps after t")
          .at_least(0)
          .at_most(longest_lag),
      Option::text("step", {},
                   "what a lag counts, as in 15min, 1h, 1d or 1mo; by default the commonest "
                   "interval between rows"),
      Option::text("from", {}, "the first date used; lags do not reach before it"),
      Option::text("to", {}, "the last date used"),
      Option::any("transform", {},
                  "for each column named: \"log\", \"sqrt\", \"box-cox\", or a table of method, "
                  "offset and power"),
      Option::text("scaling", "standard",
                   "standard takes off the training rows' mean and divides by their deviation")
          .one_of({"standard", "none"}),
      Option::any("split", Value::table(),
                  "a table that says which rows train, and which are held out"),
      Option::integer("seed", {}, "fixes generated data and a random split across replicates")
          .at_least(0),
      Option::any("join", {}, "more files, matched by date, each with its own reader keys"),
  };
}

std::vector<Option> transform_options() {
  return {
      Option::text("method", {}, "the transform")
          .one_of({"log", "sqrt", "box-cox", "none"})
          .required(),
      Option::real("offset", 0.0, "added first, for a column that reaches zero"),
      Option::real("power", {}, "for box-cox; by default fitted to the training rows")
          .at_least(0)
          .at_most(2),
  };
}

std::vector<Option> join_options() {
  return {
      Option::text("prefix", {}, "put before the names of this file's columns"),
      Option::text("match", {}, "which value answers for a time at which this file has none")
          .one_of({"nearest", "previous"}),
      Option::text("within", {}, "how far away that value may be, as in 30min, 2h or 7d"),
      Option::any(
          "aggregate", {},
          "takes finer rows to the other files' step: \"mean\", \"sum\", \"max\" or \"min\", "
          "or a table of those by column, in which mean is the default"),
  };
}

void check_join(const Value& join) {
  if (join.has("match") != join.has("within")) {
    join.fail("`match` and `within` go together, as in match = \"nearest\" and within = \"2h\"");
  }
  if (join.has("within") && TimeStep::parse(join["within"]).milliseconds == 0) {
    join["within"].fail("give `within` in days or less, as in 30min, 2h or 31d");
  }
  if (!join.has("aggregate")) return;
  if (join.has("match")) join["match"].fail("a join takes `match` or `aggregate`; remove one");
  check_aggregate(join["aggregate"]);
}

void require_table(const Value& value, const std::string& example) {
  if (!value.is(Value::Type::table)) value.fail("expected a table, as in " + example);
}

/// Checks the core's keys and the source's together, so that a misspelt one of either is found.
Value resolve_source(const Registry& registry, Value given, std::vector<Option> declared,
                     const std::string& owner) {
  const Value& fallback = registry.defaults()["experiment"]["data"]["method"];
  const Method& method =
      registry.find(Kind::data, given.has("method") ? given["method"] : fallback);
  declared.insert(declared.begin(), method.options.begin(), method.options.end());
  given.erase("method");
  const Value checked = Options(given, declared, owner).table();

  Value resolved = Value::table();
  resolved.place = given.place;
  resolved.set("method", method.name);
  for (const std::string& key : checked.keys()) resolved.set(key, checked[key]);
  return resolved;
}

Value resolve_transforms(const Value& given) {
  require_table(given, "transform = { Q = \"log\" }");
  Value resolved = given;
  for (const std::string& column : given.keys()) {
    Value entry = given[column];
    if (entry.is(Value::Type::text)) {
      entry = Value::table().set("method", given[column]);
      entry.place = given[column].place;
    }
    require_table(entry, column + " = { method = \"log\", offset = 1 }");
    const Options options(entry, transform_options(), "data.transform." + column);
    if (options.has("power") && options.text("method") != "box-cox") {
      options.fail("power", "only box-cox takes a power");
    }
    if (options.real("offset") != 0 && options.text("method") == "none") {
      options.fail("offset", "an offset needs a transform");
    }
    resolved.set(column, options.table());
    resolved.entry(column).place = entry.place;
  }
  return resolved;
}

void check_censor(const Value& given) {
  const std::string example = "censor = { Q = { below = 0 } }";
  require_table(given, example);
  for (const std::string& column : given.keys()) {
    require_table(given[column], example);
    const Options limits(given[column],
                         {Option::real("below", {}, ""), Option::real("above", {}, "")},
                         "data.censor." + column);
    if (limits.has("below") && limits.has("above") && limits.real("below") >= limits.real("above"))
      limits.fail("above", "`above` must be higher than `below`");
  }
}

void apply(const std::string& setting, Value& data) {
  if (!setting.starts_with("data.") || setting.find('=') == std::string::npos) {
    throw InputError("--set " + setting + ": write data.KEY=VALUE or data.join.KEY=VALUE");
  }
  Override change = parse_override(setting);
  const bool joined = setting.starts_with("data.join.");
  if (joined && !data.has("join")) change.value.fail("there is no second file");
  change.path.erase(change.path.begin(), change.path.begin() + (joined ? 2 : 1));
  for (Value& table : joined ? std::span(data.entry("join").items()) : std::span(&data, 1)) {
    if (setting.find('=') + 1 == setting.size() && change.path.size() == 1) {
      table.erase(change.path.front());
    } else {
      assign(table, change.path, change.value);
    }
  }
}

Value without(Value table, const std::vector<Option>& options) {
  for (const Option& option : options) table.erase(option.name);
  return table;
}

}  // namespace

Value resolve_data(const Registry& registry, const Value& given) {
  require_table(given, "[data]");
  Value data = resolve_source(registry, given, data_options(), "data");
  data.set("split", resolve_split(data["split"]));
  if (data["split"].has("test_file") && !data.has("file")) {
    data["split"]["test_file"].fail("split.test_file goes with a `file` of training rows");
  }
  if (data.has("transform")) data.set("transform", resolve_transforms(data["transform"]));
  if (data.has("censor")) check_censor(data["censor"]);
  if (data.has("step")) TimeStep::parse(data["step"]);
  if (data.has("from")) period_start(data["from"]);
  if (data.has("to")) period_end(data["to"]);
  if (data.has("join")) {
    const Value& written = data["join"];
    Value joins = written.is(Value::Type::list) ? written : Value::list({written});
    for (Value& join : joins.items()) {
      require_table(join, "[[data.join]]");
      join = resolve_source(registry, join, join_options(), "data.join");
      check_join(join);
    }
    data.set("join", std::move(joins));
  }
  return data;
}

Rng data_stream(const Value& data, std::uint64_t seed, std::size_t replicate,
                std::string_view purpose) {
  if (data.has("seed")) return Rng(data["seed"].integer(), 1, 0, purpose);
  // Listed splits divide one set of rows between them.
  const bool listed = data["split"].has("folds") || data["split"].has("test_rows");
  return Rng(seed, listed ? 1 : replicate, 0, purpose);
}

std::vector<Value> source_settings(const Value& data) {
  std::vector<Value> sources{without(data, data_options())};
  for (const Value& join : data["join"].items()) sources.push_back(without(join, join_options()));
  return sources;
}

Value with_files(Value data, const DataFiles& files) {
  if (files.paths.empty()) throw InputError("name at least one file of data");
  const auto path = [&](std::size_t i) {
    const std::string& given = files.paths[i];
    return given == "-" ? "/dev/stdin"
                        : std::filesystem::absolute(given).lexically_normal().string();
  };
  std::vector<Value> joins = data["join"].items();
  joins.resize(files.paths.size() - 1);
  data.erase("join");
  data.set("file", path(0));
  for (std::size_t i = 1; i < files.paths.size(); ++i) joins[i - 1].set("file", path(i));
  if (!joins.empty()) data.set("join", Value::list(joins));
  for (const std::string& setting : files.settings) apply(setting, data);
  return data;
}

void fail_in_files(const InputError& error, const Value& data) {
  std::string message = error.what();
  if (message.find(" = ") != message.npos || message.find('`') != message.npos) {
    message += ". This command takes a key as --set data.KEY=VALUE";
    if (data.has("join")) message += ", or data.join.KEY=VALUE for the later files";
  }
  throw InputError(message);
}

Frame read_files(const Registry& registry, const Value& data) {
  try {
    return read_frame(registry, data);
  } catch (const InputError& error) {
    fail_in_files(error, data);
  }
}

}  // namespace bann
