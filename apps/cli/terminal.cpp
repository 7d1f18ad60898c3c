#include "terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <sstream>

namespace bann::app {
namespace {

constexpr const char* clear_line = "\r\x1b[K";

/// In characters of UTF-8.
std::size_t width_of(const std::string& text) {
  return std::ranges::count_if(text, [](unsigned char c) { return (c & 0xC0U) != 0x80U; });
}

std::string duration_text(double seconds) {
  const auto whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

}  // namespace

std::string wrapped(const std::string& first, const std::string& text) {
  constexpr std::size_t width = 100;
  const std::string indent(width_of(first), ' ');
  std::string out;
  std::string line = first;
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    if (width_of(line) > indent.size() && width_of(line) + width_of(word) >= width) {
      out += line + '\n';
      line = indent;
    }
    line += (width_of(line) > indent.size() ? " " : "") + word;
  }
  return out + line + '\n';
}

std::string aligned(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t k = 0; k < row.size(); ++k) widths[k] = std::max(widths[k], width_of(row[k]));
  }
  std::string out;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t k = 0; k < row.size(); ++k) {
      line += row[k] + std::string(widths[k] - width_of(row[k]) + 2, ' ');
    }
    out += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return out;
}

void print_remarks(const std::vector<std::string>& warnings,
                   const std::vector<std::string>& notes) {
  if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write to standard output");
  for (const std::string& warning : warnings) fmt::print(stderr, "warning: {}\n", warning);
  for (const std::string& note : notes) fmt::print(stderr, "{}\n", note);
}

ProgressMeter::ProgressMeter() : terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressMeter::~ProgressMeter() {
  if (terminal_) std::fputs(clear_line, stderr);
}

void ProgressMeter::show(const Progress& progress) {
  const double elapsed =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - began_).count();
  if (!progress.event.empty())
    fmt::print(stderr, "{}{}\n", terminal_ ? clear_line : "", progress.event);
  // What is done in the first moment was restored from checkpoints, and says nothing of the pace.
  constexpr double settling = 0.5;
  const double fraction = std::clamp(progress.fraction, 0.0, 1.0);
  if (elapsed < settling) resumed_fraction_ = fraction;
  if (elapsed - shown_at_ < (terminal_ ? 0.1 : std::clamp(elapsed / 4, 5.0, 300.0))) return;
  shown_at_ = elapsed;

  std::string text = fmt::format("{:3.0f}%", std::floor(100 * fraction));
  if (progress.runs > 1) text += fmt::format("  {}/{} runs", progress.runs_ended, progress.runs);
  text += "  " + duration_text(elapsed) + " gone";
  if (fraction > 1 - 1e-9) {
    text += ", analysing";
  } else if (elapsed > 2 * settling && fraction > resumed_fraction_) {
    const double pace = (fraction - resumed_fraction_) / (elapsed - settling);
    text += ", about " + duration_text((1 - fraction) / pace) + " left";
  }
  if (!terminal_) {
    fmt::print(stderr, "{}\n", text);
    return;
  }
  constexpr int cells = 24;
  std::string bar;
  for (int cell = 0; cell < cells; ++cell) bar += cell + 1 <= fraction * cells + 1e-6 ? "█" : "░";
  fmt::print(stderr, "{}{} {}", clear_line, bar, text);
}

}  // namespace bann::app
