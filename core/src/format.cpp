#include "bann/format.hpp"

#include <fmt/core.h>

#include <chrono>
#include <cmath>

namespace bann {

std::string number_text(double number) {
  return std::isnan(number) ? "" : fmt::format("{}", number);
}

std::string date_text(double seconds) {
  if (!std::isfinite(seconds)) return "";
  namespace time = std::chrono;
  const time::sys_seconds moment{time::seconds(std::llround(seconds))};
  const auto day = time::floor<time::days>(moment);
  const time::year_month_day date(day);
  std::string text =
      fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                  static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
  const auto rest = (moment - day).count();
  if (rest != 0) text += fmt::format("T{:02}:{:02}:{:02}", rest / 3600, rest / 60 % 60, rest % 60);
  return text;
}

std::string date_text(double seconds, double offset) {
  const std::string local = date_text(seconds + offset);
  const auto minutes = std::llround(std::abs(offset) / 60);
  return fmt::format("{}{}{}{:02}:{:02}", local, local.find('T') == local.npos ? "T00:00:00" : "",
                     offset < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

std::string date_text(std::span<const double> times, std::span<const double> offsets,
                      std::size_t row) {
  if (times.empty()) return "";
  return offsets.empty() ? date_text(times[row]) : date_text(times[row], offsets[row]);
}

}  // namespace bann
