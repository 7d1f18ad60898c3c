#include "gap_codes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>

namespace bann::delimited {
namespace {

// A distance is the gap between a value and the rest of its column, over the rest's range.
/// A record flood can be a hundred times the next peak, but its recession fills the gap. Nothing
/// that is measured leaves a gap ten times wider still.
constexpr double beyond_any_flood = 100, beyond_belief = 1000;
/// Nothing real comes back to one value this far out, or drops this far to zero or below it.
constexpr double far = 10;
/// A column with fewer different values may be the levels of a design, which can lie anywhere.
constexpr std::size_t enough_levels = 12;
/// A value is compared with this many neighbours, and this many at each end are looked at.
constexpr std::ptrdiff_t neighbours = 5;

struct Level {
  double value = 0;
  std::size_t count = 0;
};
using Levels = std::span<const Level>;

/// -999, 9999, -99.9, -7999, -8888, the ends of 16-bit integers, and fill values such as 1e20.
bool spelt_as_code(double value) {
  const double size = std::abs(value);
  std::string digits = fmt::format("{}", size);
  std::erase(digits, '.');
  const bool same =
      digits.find_first_not_of(digits.front()) == digits.npos && digits.front() >= '5';
  const bool nines = digits.find_first_not_of('9', 1) == digits.npos;
  return (same && nines && size >= (value < 0 ? 99 : 99.9)) ||
         (same && size >= (value < 0 ? 555 : 5555)) || (nines && size >= 1999) || size >= 1e20 ||
         value == -32768 || size == 32767 || value == 65535;
}

enum class Verdict : std::uint8_t { real, doubtful, code };

/// For a value beyond one end of `rest`, which is sorted.
Verdict judge_outlier(Level level, Levels rest) {
  const double value = level.value;
  const bool spelt = spelt_as_code(value);
  if (rest.empty()) return spelt && (value < 0 || value >= 1e20) ? Verdict::code : Verdict::real;
  const double lowest = rest.front().value;
  const double highest = rest.back().value;
  const bool low = value < lowest;
  const double gap = low ? lowest - value : value - highest;
  const bool rich = rest.size() >= enough_levels;
  const double distance = gap / std::max(highest - lowest, rich ? 0 : std::max(-lowest, highest));
  const bool repeated = level.count > 1;
  const bool wrong_sign = value < 0 && lowest >= 0;
  if (spelt && low == (value < 0)) {
    if (wrong_sign || distance > (repeated || low ? 1 : beyond_any_flood)) return Verdict::code;
    if (distance > (repeated ? 0.1 : 1)) return Verdict::doubtful;
  }
  if (!rich) return Verdict::real;
  const double spacing =
      low ? rest[neighbours].value - lowest : highest - rest.rbegin()[neighbours].value;
  const bool small_code =
      low ? value == -1 || value == -9 || value == -9.9 || value == -9.99 : value == 99;
  const bool doubtful = distance > beyond_belief || (distance > far && (repeated || value == 0)) ||
                        (wrong_sign && distance > 1) ||
                        (small_code && repeated && gap > spacing && (wrong_sign || distance > 0.5));
  return doubtful ? Verdict::doubtful : Verdict::real;
}

/// A code can lie among real values, and then shows by being far commoner than its neighbours.
bool piles_up(Levels levels, std::ptrdiff_t i) {
  constexpr std::size_t times_commoner = 5;
  const Level level = levels[i];
  if (level.count < times_commoner || levels.size() < enough_levels || !spelt_as_code(level.value))
    return false;
  if (level.value > 0 && level.value < 999) return false;  // a humidity stays at 99.9
  for (auto k = std::max<std::ptrdiff_t>(0, i - neighbours);
       k <= i + neighbours && k < std::ssize(levels); ++k) {
    if (k != i && level.count < times_commoner * levels[k].count) return false;
  }
  return true;
}

}  // namespace

Suspects find_suspects(std::span<const double> values, std::span<const double> genuine) {
  std::vector<double> sorted;
  std::ranges::copy_if(values, std::back_inserter(sorted), [&](double x) {
    return !std::isnan(x) && std::ranges::count(genuine, x) == 0;
  });
  std::ranges::sort(sorted);
  std::vector<Level> levels;
  for (const double value : sorted) {
    if (levels.empty() || levels.back().value != value) levels.push_back({value});
    ++levels.back().count;
  }

  // Outliers can hide one another, so each end is judged from the inside out, and then again.
  Suspects found;
  Levels rest = levels;
  for (const bool low : {true, false, true, false}) {
    for (auto count = std::min(neighbours, (std::ssize(rest) + 1) / 2); count > 0; --count) {
      const Levels outer = low ? rest.first(count) : rest.last(count);
      const Levels inner = low ? rest.subspan(count) : rest.first(rest.size() - count);
      if (judge_outlier(low ? outer.back() : outer.front(), inner) == Verdict::real) continue;
      for (const Level level : outer) {
        (judge_outlier(level, inner) == Verdict::code ? found.codes : found.doubtful)
            .push_back(level.value);
      }
      rest = inner;
      break;
    }
  }
  for (std::ptrdiff_t i = 0; i < std::ssize(rest); ++i) {
    if (piles_up(rest, i)) found.doubtful.push_back(rest[i].value);
  }
  return found;
}

}  // namespace bann::delimited
