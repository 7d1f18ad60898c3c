// From bytes to UTF-8, by ICU.
#pragma once

#include <string>
#include <string_view>

#include "settings.hpp"

namespace bann::delimited {

struct Text {
  std::string utf8;
  std::string encoding;
};
Text decode(std::string_view bytes, const Settings& settings);

}  // namespace bann::delimited
