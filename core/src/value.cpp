#include "bann/value.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <numeric>

#include "bann/error.hpp"

namespace bann {
namespace {

std::string quoted(std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') out += '\\';
    if (std::iscntrl(static_cast<unsigned char>(c)) != 0) {
      out += fmt::format("\\u{:04X}", static_cast<int>(c));
    } else {
      out += c;
    }
  }
  return out + '"';
}

std::string key_text(const std::string& key) {
  const bool bare = !key.empty() && std::ranges::all_of(key, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-';
  });
  return bare ? key : quoted(key);
}

bool is_section(const Value& value) {
  const auto table = [](const Value& item) { return item.is(Value::Type::table); };
  return table(value) || (value.is(Value::Type::list) && !value.items().empty() &&
                          std::ranges::all_of(value.items(), table));
}

std::string assignments(const Value& table, bool sections_too) {
  std::string out;
  for (const auto& key : table.keys()) {
    const Value& value = table[key];
    if (value.empty() || (!sections_too && is_section(value))) continue;
    out += key_text(key) + " = " + value.toml() + "\n";
  }
  return out;
}

/// A message that quotes a huge value keeps its two ends, which say what is wrong and the mend.
std::string shortened(const std::string& text) {
  constexpr std::size_t end_length = 1000;
  if (text.size() <= 2 * end_length) return text;
  const auto letter_at = [&](std::size_t at) {
    while (at > 0 && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80U) --at;
    return at;
  };
  return text.substr(0, letter_at(end_length)) + " … " +
         text.substr(letter_at(text.size() - end_length));
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const bool same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(b[j]));
      const std::size_t cost = std::min({row[j] + 1, row[j + 1] + 1, diagonal + (same ? 0 : 1)});
      diagonal = row[j + 1];
      row[j + 1] = cost;
    }
  }
  return row.back();
}

}  // namespace

Value::Value() = default;
Value::Value(Type type) : type_(type) {}
Value::Value(bool flag) : type_(Type::boolean), integer_(flag ? 1 : 0) {}
Value::Value(double real) : type_(Type::real), real_(real) {}
Value::Value(const char* text) : Value(std::string(text)) {}
Value::Value(std::string text) : type_(Type::text), text_(std::move(text)) {}
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

Value Value::list(std::vector<Value> items) {
  Value result(Type::list);
  result.items_ = std::move(items);
  return result;
}

Value Value::table() { return Value(Type::table); }

bool Value::flag() const {
  if (!is(Type::boolean)) fail("expected true or false, not " + toml());
  return integer_ != 0;
}

std::int64_t Value::integer() const {
  if (!is(Type::integer)) fail("expected an integer, not " + toml());
  return integer_;
}

double Value::real() const {
  if (is(Type::integer)) return static_cast<double>(integer_);
  if (!is(Type::real)) fail("expected a number, not " + toml());
  return real_;
}

const std::string& Value::text() const {
  if (!is(Type::text)) fail("expected text in quotes, not " + toml());
  return text_;
}

void Value::push(Value item) {
  type_ = Type::list;
  items_.push_back(std::move(item));
}

const Value& Value::operator[](std::string_view key) const {
  static const Value nothing;
  const auto found = std::ranges::find(keys_, key);
  return found == keys_.end() ? nothing : items_[found - keys_.begin()];
}

Value& Value::entry(std::string_view key) {
  if (empty()) type_ = Type::table;
  if (!is(Type::table)) fail(fmt::format("{} is not a table, so it has no '{}'", toml(), key));
  const auto found = std::ranges::find(keys_, key);
  if (found != keys_.end()) return items_[found - keys_.begin()];
  keys_.emplace_back(key);
  return items_.emplace_back();
}

Value& Value::set(std::string_view key, Value value) {
  entry(key) = std::move(value);
  return *this;
}

void Value::erase(std::string_view key) {
  const auto found = std::ranges::find(keys_, key);
  if (found == keys_.end()) return;
  items_.erase(items_.begin() + (found - keys_.begin()));
  keys_.erase(found);
}

std::string Value::toml() const {
  std::string out;
  switch (type_) {
    case Type::none:
      return "nothing";
    case Type::boolean:
      return integer_ != 0 ? "true" : "false";
    case Type::integer:
      return std::to_string(integer_);
    case Type::real:
      out = fmt::format("{}", real_);
      return out.find_first_of(".en") == std::string::npos ? out + ".0" : out;
    case Type::text:
      return quoted(text_);
    case Type::list:
      for (const Value& item : items_) out += (out.empty() ? "" : ", ") + item.toml();
      return "[" + out + "]";
    case Type::table:
      for (std::size_t i = 0; i < keys_.size(); ++i) {
        if (items_[i].empty()) continue;
        out += (out.empty() ? "" : ", ") + key_text(keys_[i]) + " = " + items_[i].toml();
      }
      return out.empty() ? "{}" : "{ " + out + " }";
  }
  return out;
}

std::string Value::document() const {
  std::string out = assignments(*this, false);
  for (const auto& key : keys_) {
    const Value& value = (*this)[key];
    if (value.is(Type::table)) {
      out += "\n[" + key_text(key) + "]\n" + assignments(value, true);
    } else if (is_section(value)) {
      for (const Value& item : value.items_) {
        out += "\n[[" + key_text(key) + "]]\n" + assignments(item, true);
      }
    }
  }
  return out;
}

void Value::fail(const std::string& message) const {
  throw InputError(shortened(place.empty() ? message : place + ": " + message));
}

std::string suggest(std::string_view word, const std::vector<std::string>& names) {
  if (names.empty()) return "; there are none";
  constexpr std::size_t longest_word = 256;  // beyond any name, and the search is quadratic
  word = word.substr(0, longest_word);
  const auto& nearest = *std::ranges::min_element(
      names, {}, [&](const std::string& name) { return edit_distance(word, name); });
  if (2 * edit_distance(word, nearest) <= std::max(word.size(), nearest.size())) {
    return "; did you mean '" + nearest + "'?";
  }
  std::string all;
  for (const auto& name : names) all += (all.empty() ? "" : ", ") + name;
  return "; choose from " + all;
}

}  // namespace bann
