// Numbers that stand for no value, and numbers that may.
#include "table.hpp"

namespace bann::delimited {
namespace {

// A distance is the gap between a value and the rest of its column, over the rest's range.
/// A record flood can be a hundred times the next peak, but its recession fills the gap. Nothing
/// that is measured leaves a gap ten times wider still.
constexpr double beyond_any_flood = 100, beyond_belief = 1000;
/// Nothing real comes back to one value this far out, or drops this far to zero or below it.
constexpr double far = 10;
/// A repeated value need stand only this far out to be questioned, if it is spelt as a code or is
/// one in some files.
constexpr double near_if_spelt = 0.1, near_if_small = 0.5;
/// A column with fewer different values may be the levels of a design, which can lie anywhere.
constexpr std::size_t enough_levels = 12;
/// A value is compared with this many neighbours, and this many at each end are looked at.
constexpr std::ptrdiff_t neighbours = 5;
constexpr double least_fill = 1e20;  // as climate models and netCDF write a gap

struct Level {
  double value = 0;
  std::size_t count = 0;
};
using Levels = std::span<const Level>;

/// -999, 9999, -99.9, -7999, -8888, the ends of 16-bit integers, and fill values such as 1e20.
bool spelt_as_code(double value) {
  // The least code of each kind. Positive ones are longer, since 99, 555 and 1999 are often real.
  struct Least {
    double nines, like_digits, digit_and_nines;
  };
  const Least least = value < 0 ? Least{99, 555, 1999} : Least{99.9, 5555, 6999};
  const double size = std::abs(value);
  std::string digits = fmt::format("{}", size);
  std::erase(digits, '.');
  const auto all = [&](char digit, int from) {
    return digits.find_first_not_of(digit, from) == digits.npos;
  };
  if (size >= least_fill || value == INT16_MIN || size == INT16_MAX || value == UINT16_MAX)
    return true;
  if (all('9', 0)) return size >= least.nines;
  if (all(digits[0], 0)) return digits[0] >= '5' && size >= least.like_digits;
  return all('9', 1) && size >= least.digit_and_nines;
}

enum class Verdict : std::uint8_t { real, doubtful, code };

/// For a value beyond one end of `rest`, which is sorted.
Verdict judge_outlier(Level level, Levels rest) {
  const double value = level.value;
  const bool spelt = spelt_as_code(value);
  if (rest.empty())
    return spelt && (value < 0 || value >= least_fill) ? Verdict::code : Verdict::real;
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
    if (distance > (repeated ? near_if_spelt : 1)) return Verdict::doubtful;
  }
  // These are codes in some files, and everyday values in others.
  const bool small_code = low ? value == -9 || value == -9.9 || value == -9.99 : value == 99;
  if (small_code && rest.size() > 2 && (distance > far || (wrong_sign && !rich)))
    return Verdict::doubtful;
  if (!rich) return Verdict::real;
  const double spacing =
      low ? rest[neighbours].value - lowest : highest - rest.rbegin()[neighbours].value;
  const bool apart = repeated && gap > spacing && (wrong_sign || distance > near_if_small);
  const bool doubtful = distance > beyond_belief || (distance > far && (repeated || value == 0)) ||
                        (wrong_sign && distance > 1) ||
                        ((small_code || (low && value == -1)) && apart);
  return doubtful ? Verdict::doubtful : Verdict::real;
}

/// A code can lie among real values, and then shows by being far commoner than its neighbours.
bool piles_up(Levels levels, std::ptrdiff_t i) {
  constexpr std::size_t times_commoner = 5;
  constexpr double least_positive = 999;  // a humidity stays at 99.9
  const Level level = levels[i];
  if (level.count < times_commoner || levels.size() < enough_levels || !spelt_as_code(level.value))
    return false;
  if (level.value > 0 && level.value < least_positive) return false;
  for (auto k = std::max<std::ptrdiff_t>(0, i - neighbours);
       k <= i + neighbours && k < std::ssize(levels); ++k) {
    if (k != i && level.count < times_commoner * levels[k].count) return false;
  }
  return true;
}

}  // namespace

Suspects find_suspects(std::span<const double> values, std::span<const double> genuine) {
  std::vector sorted(values.begin(), values.end());
  std::erase_if(sorted, [&](double x) { return std::isnan(x) || includes(genuine, x); });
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
