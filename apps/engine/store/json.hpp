#pragma once

#include <string>

#include "bann/value.hpp"

namespace bann {

std::string json_text(const Value& value);
/// Empty unless the file is there, and is a JSON object with a `format`.
Value read_json(const std::string& path);
/// Throws InputError if the format is later than this program's.
void check_format(const std::string& path, std::int64_t format);

}  // namespace bann
