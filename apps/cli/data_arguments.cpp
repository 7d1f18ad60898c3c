#include "data_arguments.hpp"

#include <filesystem>

#include "bann/error.hpp"

namespace bann::app {
namespace {

Value value_of(const std::string& text) {
  try {
    return Value::parse("value = " + text)["value"];
  } catch (const InputError&) {
    return text;
  }
}

void apply(const std::string& setting, Value& data) {
  const std::size_t equals = setting.find('=');
  if (equals == std::string::npos || !setting.starts_with("data.")) {
    throw InputError("--set " + setting + ": write data.KEY=VALUE or data.join.KEY=VALUE");
  }
  Value value = value_of(setting.substr(equals + 1));
  value.place = "--set " + setting.substr(0, equals);
  const auto assign = [&](Value& table, std::size_t start) {
    const std::size_t dot = setting.find('.', start);
    if (dot < equals) {
      table.entry(setting.substr(start, dot - start))
          .set(setting.substr(dot + 1, equals - dot - 1), value);
      return;
    }
    const std::string key = setting.substr(start, equals - start);
    if (equals + 1 == setting.size()) {
      table.erase(key);
    } else {
      table.set(key, value);
    }
  };
  const std::string joined = "data.join.";
  if (!setting.starts_with(joined)) {
    assign(data, setting.find('.') + 1);
    return;
  }
  if (!data.has("join")) value.fail("there is no second file");
  for (Value& join : data.entry("join").items()) assign(join, joined.size());
}

}  // namespace

Value with_files(Value data, std::span<const std::string> files,
                 std::span<const std::string> settings) {
  const auto path = [&](std::size_t i) {
    return files[i] == "-" ? "/dev/stdin"
                           : std::filesystem::absolute(files[i]).lexically_normal().string();
  };
  std::vector<Value> joins = data["join"].items();
  joins.resize(files.size() - 1);
  data.erase("join");
  data.set("file", path(0));
  for (std::size_t i = 1; i < files.size(); ++i) joins[i - 1].set("file", path(i));
  if (!joins.empty()) data.set("join", Value::list(joins));
  for (const std::string& setting : settings) apply(setting, data);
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

}  // namespace bann::app
