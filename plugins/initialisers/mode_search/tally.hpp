// The modes that independent searches have found, and what that says of those not found.
//
// Pilots that fit the rows alike count as in one mode. The share of the searches that found a mode
// gives the chance that all would have missed it, and so how many like it were missed (Horvitz and
// Thompson 1952): 0.6 for a mode found once, and 0.02 for one found four times.
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <vector>

#include "pilot.hpp"

namespace bann::mode_search {

/// In nats. A pilot's estimate of its mode's log mass errs by one or two.
inline constexpr double mass_margin = 6;

class Tally {
 public:
  /// What is added or found after this is the work of a new search.
  void begin_search() { best_.emplace_back(); }
  std::size_t searches() const { return best_.size(); }

  /// Returns its number, for found_again().
  std::size_t add(Sighting sighting);
  void found_again(std::size_t sighting);
  bool knows(const Sighting& sighting) const { return mode_of(sighting) < modes_.size(); }

  double heaviest() const;
  /// How many modes could hold mass that matters, of those that at most so many searches found.
  std::size_t contenders(std::size_t most_finders) const;
  std::size_t finders_of_heaviest() const;
  double unseen_mass() const;

  /// The heaviest that a chain's share of the searches found.
  std::vector<double> start_of(std::size_t chain, std::size_t chains) const;
  /// The heaviest first. A mode may have a few, since unlike weights can give like fits.
  std::vector<std::vector<double>> positions() const;

 private:
  struct Mode {
    Sighting heaviest;
    std::set<std::size_t> finders;
  };
  struct Place {
    std::vector<double> position;
    double log_mass = 0;
    std::size_t mode = 0;
  };

  std::size_t mode_of(const Sighting& sighting) const;

  std::vector<Mode> modes_;
  std::vector<Place> places_;                     ///< one for each sighting
  std::vector<std::optional<std::size_t>> best_;  ///< each search's heaviest place
};

}  // namespace bann::mode_search
