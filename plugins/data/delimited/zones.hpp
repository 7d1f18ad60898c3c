// Time zones, from the system's zone database.
#pragma once

#include <date/tz.h>

#include <span>

#include "records.hpp"

namespace bann::delimited {

/// Times are seconds since 1970, and offsets are seconds ahead of UTC.
class Zone {
 public:
  /// UTC, -05:00, GMT+1 or America/New_York.
  static std::optional<Zone> named(std::string_view text);
  /// Such as CEST, if `place`, or else most of the places that used it at about that time, did.
  static std::optional<Zone> abbreviated(const std::string& text, double time,
                                         const std::optional<Zone>& place);
  /// A place at which each of these instants is a midnight; empty if there is none.
  static std::string place_with_midnights(std::span<const double> instants);

  int offset_at(double instant) const;
  /// The offsets that a time on its clocks can have, the earlier instant's first: none in the hour
  /// that spring skips, and two in the hour that autumn repeats.
  std::vector<int> offsets_of(double local) const;

 private:
  Zone(const date::time_zone* place, int offset) : place_(place), offset_(offset) {}

  const date::time_zone* place_;
  int offset_;
};

}  // namespace bann::delimited
