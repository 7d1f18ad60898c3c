#pragma once

#include <string>
#include <string_view>

#include "bann/findings.hpp"
#include "bann/format.hpp"

namespace bann {

/// A CSV field, quoted as needed. Text that a spreadsheet would run as a formula gets a leading '.
std::string csv_field(std::string_view text);
std::string csv_text(const Table& table);
/// As one word for a POSIX shell.
std::string shell_word(std::string_view text);
/// With only characters that are safe in a file name.
std::string file_name(std::string_view text);

std::string read_file(const std::string& path);
/// Writes by rename, so that the file is either as it was or whole. Makes its folder.
void write_file(const std::string& path, std::string_view bytes);
/// 16 hexadecimal digits that tell contents apart. Not cryptographic.
std::string hash_text(std::string_view bytes);

}  // namespace bann
