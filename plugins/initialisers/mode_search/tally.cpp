#include "tally.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "bann/support/weights.hpp"

namespace bann::mode_search {

using std::size_t;

size_t Tally::mode_of(const Sighting& sighting) const {
  const auto same = [&](const Mode& mode) { return mode.heaviest.fits_like(sighting); };
  return std::ranges::find_if(modes_, same) - modes_.begin();
}

size_t Tally::add(Sighting sighting) {
  const size_t mode = mode_of(sighting);
  places_.push_back({sighting.position, sighting.log_mass, mode});
  if (mode == modes_.size()) {
    modes_.push_back({std::move(sighting)});
  } else if (sighting.log_mass > modes_[mode].heaviest.log_mass) {
    modes_[mode].heaviest = std::move(sighting);
  }
  found_again(places_.size() - 1);
  return places_.size() - 1;
}

void Tally::found_again(size_t sighting) {
  const Place& place = places_[sighting];
  modes_[place.mode].finders.insert(searches());
  if (!best_.back() || place.log_mass > places_[*best_.back()].log_mass) best_.back() = sighting;
}

double Tally::heaviest() const {
  return places_.empty() ? -HUGE_VAL
                         : std::ranges::max_element(places_, {}, &Place::log_mass)->log_mass;
}

size_t Tally::contenders(size_t most_finders) const {
  const double least = heaviest() - mass_margin;
  return std::ranges::count_if(modes_, [&](const Mode& mode) {
    return mode.heaviest.log_mass > least && mode.finders.size() <= most_finders;
  });
}

size_t Tally::finders_of_heaviest() const {
  return modes_[std::ranges::max_element(places_, {}, &Place::log_mass)->mode].finders.size();
}

double Tally::unseen_mass() const {
  if (!std::isfinite(heaviest())) return 1;
  std::vector<double> logs(modes_.size());
  for (size_t k = 0; k < logs.size(); ++k) logs[k] = modes_[k].heaviest.log_mass;
  const std::vector<double> shares = support::normalised(logs);
  const auto count = static_cast<double>(searches());
  double odds = 0;
  for (size_t k = 0; k < logs.size(); ++k) {
    const double missed = std::pow(1 - (modes_[k].finders.size() / count), count);
    odds += shares[k] * missed / (1 - missed);
  }
  return odds / (1 + odds);
}

std::vector<double> Tally::start_of(size_t chain, size_t chains) const {
  const Place* start = nullptr;
  for (size_t search = chain % searches(); search < searches(); search += chains) {
    const Place& place = places_[best_[search].value_or(0)];
    if (start == nullptr || place.log_mass > start->log_mass) start = &place;
  }
  return start->position;
}

std::vector<std::vector<double>> Tally::positions() const {
  constexpr size_t most_of_a_mode = 3;
  std::vector<Place> sorted = places_;
  std::ranges::stable_sort(sorted, std::greater(), &Place::log_mass);
  std::vector<std::vector<double>> result;
  std::vector<size_t> listed(modes_.size());
  for (Place& place : sorted) {
    if (place.log_mass > sorted[0].log_mass - mass_margin && listed[place.mode]++ < most_of_a_mode)
      result.push_back(std::move(place.position));
  }
  return result;
}

}  // namespace bann::mode_search
