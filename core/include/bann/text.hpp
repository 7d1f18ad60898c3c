#pragma once

#include <span>
#include <string>
#include <string_view>

#include "bann/findings.hpp"

namespace bann {

/// The shortest text that reads back as the same number; empty for NaN.
std::string number_text(double number);
/// ISO 8601 for seconds since 1970, with the time only if it is not midnight.
std::string date_text(double seconds);
/// The same instant on a clock `offset` seconds ahead of UTC, as in 2020-01-23T15:00:00-08:00.
std::string date_text(double seconds, double offset);
/// A row's time, with its zone if there are offsets; empty if there are no times.
std::string date_text(std::span<const double> times, std::span<const double> offsets,
                      std::size_t row);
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
