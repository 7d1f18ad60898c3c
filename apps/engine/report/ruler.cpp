#include "ruler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <limits>

namespace bann::report {
namespace {

constexpr double day = 86400;

/// The nearest of 1, 2 and 5 times a power of ten.
double round_step(double step) {
  const double power = std::pow(10, std::floor(std::log10(step)));
  const double share = step / power;
  return power * (share < 1.5 ? 1 : share < 3.2 ? 2 : share < 7.1 ? 5 : 10);
}

std::string signed_text(double value, const std::string& digits) {
  return (value < 0 ? "−" : "") + digits;
}

std::string power_of_ten(int exponent) {
  constexpr std::array digits{"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  std::string text = "10";
  for (const char c : std::to_string(exponent)) text += c == '-' ? "⁻" : digits[c - '0'];
  return text;
}

std::chrono::year_month_day date_at(double seconds) {
  return std::chrono::sys_days(std::chrono::days(static_cast<int>(std::floor(seconds / day))));
}

const char* month_name(std::chrono::month month) {
  constexpr std::array names{"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                             "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
  return names[static_cast<unsigned>(month) - 1];
}

}  // namespace

Ruler::Ruler(const Axis& axis, const std::vector<double>& values, double count)
    : log_(axis.type == Axis::Type::log) {
  if (axis.type == Axis::Type::category) {
    lower_ = -0.5;
    upper_ = std::max<std::size_t>(axis.categories.size(), 1) - 0.5;
    for (const std::string& name : axis.categories) ticks_.push_back({1.0 * ticks_.size(), name});
    return;
  }
  double least = std::numeric_limits<double>::infinity();
  double most = -least;
  bool whole = true;
  for (const double value : values) {
    const double at = warped(value);
    if (std::isnan(at)) continue;
    least = std::min(least, at);
    most = std::max(most, at);
    whole = whole && value == std::floor(value);
  }
  if (least > most) return;
  const bool dated = axis.type == Axis::Type::time && least > -6e10 && most < 2.5e11;
  double margin = 0.04 * (most - least);
  if (margin <= 1e-13 * std::abs(most) || margin < 1e-300) {
    margin = dated ? day : log_ ? 0.5 : std::max(whole ? 1 : 1e-6, 0.1 * std::abs(most));
  } else if (dated) {
    margin /= 8;
  }
  lower_ = least - margin;
  upper_ = most + margin;
  count = std::max(count, 3.0);
  if (log_) {
    log_ticks(count);
  } else if (dated) {
    time_ticks(count);
  } else {
    linear_ticks(lower_, upper_, whole && most - least <= 1.8 * count ? 2 * count : count,
                 whole ? 1 : 0);
  }
}

double Ruler::warped(double value) const {
  const double at = log_ ? std::log10(value) : value;
  return std::abs(at) < 1e300 ? at : std::numeric_limits<double>::quiet_NaN();
}

double Ruler::place(double value) const { return (warped(value) - lower_) / (upper_ - lower_); }

void Ruler::linear_ticks(double lower, double upper, double count, double least_step) {
  const double step = std::max(least_step, round_step((upper - lower) / count));
  const double size = std::max(std::abs(lower), std::abs(upper));
  const int last_digit = static_cast<int>(std::floor(std::log10(step) + 1e-9));
  const int figures = static_cast<int>(std::floor(std::log10(size))) - last_digit + 1;
  const double first = std::ceil(lower / step);
  for (int i = 0; i < 60 && (first + i) * step <= upper; ++i) {
    const double value = (first + i) * step;
    std::string digits;
    if (value == 0) {
      digits = "0";
    } else if (size >= 1e9 || size < 1e-4) {
      digits = fmt::format("{:.{}g}", std::abs(value), std::max(figures, 1));
    } else if (last_digit >= 4) {
      digits = size >= 2e6 ? fmt::format("{:g}M", std::abs(value) / 1e6)
                           : fmt::format("{:.0f}k", std::abs(value) / 1e3);
    } else {
      digits = fmt::format("{:.{}f}", std::abs(value), std::max(0, -last_digit));
    }
    ticks_.push_back({value, signed_text(value, digits)});
  }
}

void Ruler::log_ticks(double count) {
  const double decades = upper_ - lower_;
  if (decades < 0.6) {
    linear_ticks(std::pow(10, lower_), std::pow(10, upper_), std::min(count, 4.0), 0);
    return;
  }
  const int stride = static_cast<int>(std::ceil(decades / (count + 1)));
  const bool plain = lower_ > -4 && upper_ < 6;
  std::vector<int> multiples{1};
  if (decades < 2.5) multiples = 3 * decades < count + 1 ? std::vector{1, 2, 5} : std::vector{1, 3};
  if (decades < 1.1) multiples = {1, 2, 3, 5, 7};
  for (auto exponent = static_cast<int>(std::floor(lower_)); exponent <= upper_; ++exponent) {
    for (const int multiple : multiples) {
      const double value = multiple * std::pow(10, exponent);
      if (exponent % stride != 0 || !(place(value) >= 0 && place(value) <= 1)) continue;
      const std::string factor = multiple == 1 ? "" : fmt::format("{}×", multiple);
      ticks_.push_back(
          {value, plain ? fmt::format("{:g}", value) : factor + power_of_ten(exponent)});
    }
  }
}

void Ruler::time_ticks(double count) {
  using namespace std::chrono;
  const double wanted = (upper_ - lower_) / count;
  if (wanted > 15 * day) {
    const double in_months = wanted / (30.44 * day);
    int step = in_months < 1.3 ? 1 : in_months < 2.2 ? 2 : in_months < 4 ? 3 : 6;
    if (in_months > 8) step = 12 * std::max(1, static_cast<int>(round_step(in_months / 12)));
    for (int at = static_cast<int>(date_at(lower_).year()) * 12 / step * step;; at += step) {
      const year_month_day date = year(at / 12) / month((at % 12) + 1) / 1;
      const double value = day * sys_days(date).time_since_epoch().count();
      if (value > upper_) return;
      if (value < lower_) continue;
      ticks_.push_back({value, step >= 12
                                   ? std::to_string(at / 12)
                                   : fmt::format("{} {}", month_name(date.month()), at / 12)});
    }
  }
  constexpr std::array<double, 13> steps{1,     10,    60,  300,     900,     3600,    10800,
                                         21600, 43200, day, 2 * day, 7 * day, 14 * day};
  const double step = *std::min(std::ranges::lower_bound(steps, wanted), steps.end() - 1);
  for (auto i = static_cast<long long>(std::ceil(lower_ / step)); i * step <= upper_; ++i) {
    const year_month_day date = date_at(i * step);
    const auto second = static_cast<int>((i * step) - (day * std::floor(i * step / day)));
    std::string label =
        fmt::format("{} {}", static_cast<unsigned>(date.day()), month_name(date.month()));
    if (step >= day) {
      label += fmt::format(" {}", static_cast<int>(date.year()));
    } else {
      label += fmt::format(" {:02}:{:02}", second / 3600, second / 60 % 60);
      if (step < 60) label += fmt::format(":{:02}", second % 60);
    }
    ticks_.push_back({i * step, label});
  }
}

}  // namespace bann::report
