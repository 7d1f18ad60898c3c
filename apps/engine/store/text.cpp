#include "bann/text.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "bann/error.hpp"
#include "bann/hash.hpp"

namespace bann {
namespace {

namespace fs = std::filesystem;

std::string reason(int code) { return std::generic_category().message(code); }

bool is_number(std::string_view text) {
  double number = 0;
  const auto* end = text.data() + text.size();
  return std::from_chars(text.begin(), end, number).ptr == end && std::isfinite(number);
}

bool plain(unsigned char c, std::string_view others) {
  return std::isalnum(c) != 0 || others.find(static_cast<char>(c)) != std::string_view::npos;
}

// Returns 0, or errno.
int write_whole(const std::string& path, std::string_view bytes) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (file < 0) return errno;
  int code = 0;
  while (!bytes.empty() && code == 0) {
    const ssize_t written = write(file, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno != EINTR) {
      code = errno;
    }
  }
  return close(file) != 0 && code == 0 ? errno : code;
}

}  // namespace

std::string csv_field(std::string_view text) {
  std::string field(text);
  const std::size_t first = text.find_first_not_of(' ');
  if (first != std::string_view::npos &&
      std::string_view("=+-@\t\r").find(text[first]) != std::string_view::npos &&
      !is_number(text)) {
    field.insert(0, "'");
  }
  if (field.find_first_of(",;\t\"\r\n") == std::string::npos) return field;
  std::string quoted = "\"";
  for (const char c : field) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string csv_text(const Table& table) {
  std::string out;
  for (const auto& column : table.columns) out += csv_field(column) + ',';
  if (!out.empty()) out.back() = '\n';
  for (const auto& row : table.rows) {
    for (const Cell& cell : row) {
      const auto* text = std::get_if<std::string>(&cell);
      out += text != nullptr ? csv_field(*text) : number_text(std::get<double>(cell));
      out += ',';
    }
    if (!row.empty()) out.back() = '\n';
  }
  return out;
}

std::string shell_word(std::string_view text) {
  if (!text.empty() && std::ranges::all_of(text, [](char c) { return plain(c, "_-./=:,+@%"); })) {
    return std::string(text);
  }
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

std::string file_name(std::string_view text) {
  std::string name;
  for (const char c : text) {
    if (plain(c, name.empty() ? "_" : "_.-")) {
      name += c;
    } else if (!name.empty() && name.back() != '-') {
      name += '-';
    }
  }
  while (!name.empty() && (name.back() == '-' || name.back() == '.')) name.pop_back();
  return name.empty() ? "_" : name;
}

std::string read_file(const std::string& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) throw InputError(path + " is a folder; name a file");
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw InputError(fmt::format("cannot read {}: {}; check the path", path, reason(errno)));
  }
  std::string bytes;
  if (const auto size = fs::file_size(path, ignored); !ignored) bytes.reserve(size);
  std::string block(std::size_t{1} << 16U, '\0');
  while (file.read(block.data(), static_cast<std::streamsize>(block.size())).gcount() > 0) {
    bytes.append(block, 0, file.gcount());
  }
  if (file.bad()) throw InputError(fmt::format("cannot read {}: {}", path, reason(errno)));
  return bytes;
}

void write_file(const std::string& path, std::string_view bytes) {
  // The name is fixed, so that a write cut short by a kill is overwritten by the next.
  const fs::path whole(path);
  const std::string partial = whole.parent_path() / ("." + whole.filename().string() + ".partial");
  int code = write_whole(partial, bytes);
  if (code == ENOENT) {
    std::error_code failure;
    fs::create_directories(whole.parent_path(), failure);
    code = failure ? failure.value() : write_whole(partial, bytes);
  }
  if (code == 0 && rename(partial.c_str(), path.c_str()) != 0) code = errno;
  if (code == 0) return;
  unlink(partial.c_str());
  const bool full = code == ENOSPC || code == EDQUOT || code == EFBIG;
  throw std::runtime_error(
      fmt::format("cannot write {}: {}. What was stored before is intact: {} and run it again",
                  path, reason(code), full ? "make room" : "mend that, or choose another folder,"));
}

std::string hash_text(std::string_view bytes) { return fmt::format("{:016x}", hash_bytes(bytes)); }

}  // namespace bann
