// A `[data]` table for the calls that take files and no experiment.
#include <filesystem>

#include "bann/error.hpp"
#include "data/load.hpp"
#include "runner/expand.hpp"

namespace bann {
namespace {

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

}  // namespace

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

Frame read_files(const Registry& registry, const Value& data, const Value& trained) {
  try {
    return read_frame(registry, data, Rng(), trained);
  } catch (const InputError& error) {
    const std::string message = error.what();
    if (message.find(" = ") == message.npos && message.find('`') == message.npos) throw;
    throw InputError(message + ". This command takes a key as --set data.KEY=VALUE" +
                     (data.has("join") ? ", or data.join.KEY=VALUE for the later files" : ""));
  }
}

}  // namespace bann
