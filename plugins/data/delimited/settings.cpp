#include "settings.hpp"

#include "bann/error.hpp"

namespace bann::delimited {

std::vector<std::string> Settings::like_texts(const char* key) const {
  if (like[key].is(Value::Type::text)) return {like[key].text()};
  std::vector<std::string> texts;
  for (const Value& item : like[key].items()) texts.push_back(item.text());
  return texts;
}

std::string Settings::at(std::size_t line, const std::string& message) const {
  return source + (line == 0 ? "" : ":" + std::to_string(line)) + ": " + message;
}

void Settings::fail(std::size_t line, const std::string& message) const {
  throw InputError(at(line, message));
}

std::string delimiter_name(char delimiter) {
  return delimiter == '\t' ? "tab" : (delimiter == ' ' ? "space" : std::string{delimiter});
}

}  // namespace bann::delimited
