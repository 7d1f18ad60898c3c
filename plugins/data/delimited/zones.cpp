#include "zones.hpp"

#include <map>
#include <sstream>

namespace bann::delimited {
namespace {

std::chrono::seconds whole(double seconds) {
  return std::chrono::seconds(std::llround(std::floor(seconds)));
}

std::optional<int> offset_under(const date::time_zone& place, const std::string& abbreviation,
                                double time) {
  constexpr double quarter = 91 * day_length;
  for (const int quarters : {0, 1, -1, 2}) {
    const date::sys_info info =
        place.get_info(date::sys_seconds(whole(time + (quarters * quarter))));
    if (info.abbrev == abbreviation) return info.offset.count();
  }
  return {};
}

}  // namespace

std::optional<Zone> Zone::named(std::string_view text) {
  if (text.find('/') != text.npos) {
    const auto& places = date::get_tzdb().zones;
    const auto place = std::ranges::find(places, text, &date::time_zone::name);
    return place == places.end() ? std::nullopt : std::optional(Zone(&*place, 0));
  }
  if (among(lower_case(text), " z ut utc gmt ")) return Zone(nullptr, 0);
  if (among(lower_case(text.substr(0, 3)), " utc gmt ")) text = trimmed(text.substr(3));
  if (!text.starts_with('+') && !text.starts_with('-')) return {};
  constexpr std::chrono::hours farthest(14);  // Kiribati
  const int sign = text.starts_with('-') ? -1 : 1;
  for (const char* format : {"%z", "%Ez"}) {
    // The library overflows on a minus that no digits follow.
    std::istringstream stream('+' + std::string(text.substr(1)));
    date::fields<std::chrono::seconds> unused;
    std::chrono::minutes offset{};
    date::from_stream(stream, format, unused, static_cast<std::string*>(nullptr), &offset);
    if (!stream.fail() && stream.peek() == EOF && offset <= farthest)
      return Zone(nullptr, sign * static_cast<int>(std::chrono::seconds(offset).count()));
  }
  return {};
}

std::optional<Zone> Zone::abbreviated(const std::string& text, double time,
                                      const std::optional<Zone>& place) {
  if (place && place->place_ != nullptr) {
    if (const auto offset = offset_under(*place->place_, text, time)) return Zone(nullptr, *offset);
  }
  std::map<int, int> votes;
  int total = 0;
  for (const date::time_zone& other : date::get_tzdb().zones) {
    const auto offset = offset_under(other, text, time);
    if (!offset) continue;
    ++votes[*offset];
    ++total;
  }
  if (place && votes.contains(place->offset_at(time))) return Zone(nullptr, place->offset_at(time));
  // CST is North America's nearly everywhere, but IST is India's, Ireland's or Israel's.
  constexpr double clear_majority = 2.0 / 3;
  for (const auto& [offset, count] : votes) {
    if (count > clear_majority * total) return Zone(nullptr, offset);
  }
  return {};
}

std::string Zone::place_with_midnights(std::span<const double> instants) {
  for (const date::time_zone& place : date::get_tzdb().zones) {
    const Zone zone(&place, 0);
    const auto midnight = [&](double t) {
      return std::fmod(t + zone.offset_at(t), day_length) == 0;
    };
    if (place.name().find('/') != std::string::npos && std::ranges::all_of(instants, midnight))
      return place.name();
  }
  return {};
}

int Zone::offset_at(double instant) const {
  return place_ == nullptr
             ? offset_
             : static_cast<int>(place_->get_info(date::sys_seconds(whole(instant))).offset.count());
}

std::vector<int> Zone::offsets_of(double local) const {
  if (place_ == nullptr) return {offset_};
  const date::local_info info = place_->get_info(date::local_seconds(whole(local)));
  if (info.result == date::local_info::nonexistent) return {};
  std::vector offsets{static_cast<int>(info.first.offset.count())};
  if (info.result == date::local_info::ambiguous)
    offsets.push_back(static_cast<int>(info.second.offset.count()));
  return offsets;
}

}  // namespace bann::delimited
