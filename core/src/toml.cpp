// Value::parse, apart from the rest because toml++ is slow to compile.
#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "bann/error.hpp"
#include "bann/toml_limits.hpp"
#include "bann/value.hpp"

namespace bann {
namespace {

struct Converter {
  std::string source;
  std::string folder;

  Value operator()(const toml::node& node) const {
    Value value = bare(node);
    if (!source.empty()) value.place = fmt::format("{}:{}", source, node.source().begin.line);
    value.folder = folder;
    return value;
  }

  Value bare(const toml::node& node) const {
    if (const auto* table = node.as_table()) return in_order(*table);
    if (const auto* array = node.as_array()) {
      Value list = Value::list();
      for (const toml::node& item : *array) list.push((*this)(item));
      return list;
    }
    if (const auto* text = node.as_string()) return text->get();
    if (const auto* integer = node.as_integer()) return integer->get();
    if (const auto* real = node.as_floating_point()) return real->get();
    if (const auto* flag = node.as_boolean()) return flag->get();
    std::ostringstream date;
    if (node.is_date()) date << node.as_date()->get();
    if (node.is_time()) date << node.as_time()->get();
    if (node.is_date_time()) date << node.as_date_time()->get();
    return date.str();
  }

  // toml++ sorts keys; their positions give the order back.
  Value in_order(const toml::table& table) const {
    if (table.size() > most_keys) {
      throw InputError(fmt::format("{}:{}: a table has {} keys, and the limit is {}",
                                   source.empty() ? "line" : source, table.source().begin.line,
                                   table.size(), most_keys));
    }
    std::vector<const toml::key*> keys;
    for (const auto& [key, node] : table) keys.push_back(&key);
    std::ranges::sort(keys, [](const toml::key* a, const toml::key* b) {
      return a->source().begin < b->source().begin;
    });
    Value result = Value::table();
    for (const toml::key* key : keys) result.set(key->str(), (*this)(*table.get(key->str())));
    return result;
  }
};

}  // namespace

Value Value::parse(std::string_view toml, const std::string& source) {
  check_limits(toml, source.empty() ? "line" : source);
  try {
    const std::string folder =
        source.empty() ? "" : std::filesystem::absolute(source).parent_path().string();
    return Converter{source, folder}(toml::parse(toml));
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("{}:{}: this is not valid TOML: {}",
                                 source.empty() ? "line" : source, error.source().begin.line,
                                 error.description()));
  }
}

}  // namespace bann
