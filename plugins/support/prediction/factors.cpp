#include "bann/support/factors.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <set>

#include "bann/error.hpp"

namespace bann::support {
namespace {

using Texts = std::vector<std::string>;

/// In characters: what a figure has room for under or beside an axis.
constexpr std::size_t longest_label = 32;

std::string value_of(const StoredRun& run, const std::string& key) {
  if (key == "variant") return run.variant;
  const auto found =
      std::ranges::find(run.swept, key, [](const auto& setting) { return setting.first; });
  return found == run.swept.end() ? "" : found->second;
}

/// A swept text is stored without its quotes, so whatever is not TOML is one.
Value parsed(const std::string& text) {
  if (text == "true" || text == "false") return text == "true";
  if (!text.starts_with('{') && !text.starts_with('[')) return text;
  try {
    return Value::parse("value = " + text)["value"];
  } catch (const InputError&) {
    return text;
  }
}

std::string spaced(std::string key) {
  std::ranges::replace(key, '_', ' ');
  return key;
}

/// Of a table, only the options that `shown` picks.
std::string words_for(const Value& value,
                      const std::function<bool(const std::string&)>& shown = nullptr) {
  if (value.is(Value::Type::boolean)) return value.flag() ? "on" : "off";
  if (value.is(Value::Type::text)) return value.text().substr(value.text().rfind('/') + 1);
  Texts parts;
  if (value.is(Value::Type::list)) {
    for (const Value& item : value.items()) parts.push_back(words_for(item));
    return parts.empty() ? "none" : fmt::format("{}", fmt::join(parts, ", "));
  }
  if (!value.is(Value::Type::table)) return value.toml();
  for (const std::string& key : value.keys()) {
    if (key != "method" && (!shown || shown(key))) {
      parts.push_back(spaced(key) + " " + words_for(value[key]));
    }
  }
  const std::string options = fmt::format("{}", fmt::join(parts, ", "));
  if (!value.has("method")) return options.empty() ? "default" : options;
  return words_for(value["method"]) + (options.empty() ? "" : " (" + options + ")");
}

std::string method_of(const Value& value) {
  return words_for(value.has("method")           ? value["method"]
                   : value.is(Value::Type::text) ? value
                                                 : "");
}

bool distinct(const Texts& texts) {
  return std::set(texts.begin(), texts.end()).size() == texts.size();
}

/// A table shows only the options in which it differs from another level of the same method.
Texts labels_of(const Texts& values) {
  std::vector<Value> levels(values.size());
  std::ranges::transform(values, levels.begin(), parsed);
  Texts labels;
  for (const Value& level : levels) {
    std::string label = words_for(level, [&](const std::string& key) {
      return std::ranges::any_of(levels, [&](const Value& other) {
        return method_of(other) == method_of(level) &&
               (!other.has(key) || other[key].toml() != level[key].toml());
      });
    });
    if (level.is(Value::Type::list) && label.size() > longest_label) {
      label = fmt::format("list {} ({} items)", labels.size() + 1, level.items().size());
    }
    labels.push_back(std::move(label));
  }
  return distinct(labels) ? labels : values;
}

/// The last part of a key that says anything: "prior" for prior.method.
std::string name_for(std::string key) {
  if (key.ends_with(".method")) key.erase(key.rfind('.'));
  return spaced(key.substr(key.rfind('.') + 1));
}

}  // namespace

std::size_t Factor::level_of(const StoredRun& run) const {
  return std::ranges::find(values, value_of(run, key)) - values.begin();
}

std::string Factor::phrase(std::size_t level) const {
  if (values[level] == "true") return name;
  if (values[level] == "false") return "no " + name;
  // A name speaks for itself, unless it stands among numbers, lists or flags.
  const auto named = [](const std::string& value) {
    return value != "true" && value != "false" && value.find_first_of("[-0123456789") != 0;
  };
  const bool plain =
      key == "variant" || values[level].empty() || std::ranges::all_of(values, named);
  return plain ? labels[level] : name + " " + labels[level];
}

std::vector<Factor> factors_of(const Study& study) {
  std::vector<Factor> factors{{.key = "variant"}};
  for (const StoredRun& run : study.runs) {
    for (const auto& [key, value] : run.swept) {
      if (std::ranges::count(factors, key, &Factor::key) == 0) factors.push_back({.key = key});
    }
  }
  for (Factor& factor : factors) {
    for (const StoredRun& run : study.runs) {
      if (factor.level_of(run) == factor.values.size()) {
        factor.values.push_back(value_of(run, factor.key));
      }
    }
    factor.labels = factor.key == "variant" ? factor.values : labels_of(factor.values);
  }
  std::erase_if(factors, [](const Factor& factor) { return factor.values.size() < 2; });
  for (Factor& factor : factors) {
    const auto namesakes = std::ranges::count(
        factors, name_for(factor.key), [](const Factor& other) { return name_for(other.key); });
    factor.name = namesakes == 1 ? name_for(factor.key) : factor.key;
  }
  return factors;
}

std::string label_of(const StoredRun& run, const std::vector<Factor>& factors) {
  Texts phrases;
  for (const Factor& factor : factors) phrases.push_back(factor.phrase(factor.level_of(run)));
  std::erase(phrases, "");
  return fmt::format("{}", fmt::join(phrases, ", "));
}

std::string without_braces(const std::string& value) {
  return value.starts_with('{') ? words_for(parsed(value)) : value;
}

}  // namespace bann::support
