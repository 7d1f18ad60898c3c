// New points: at a given position, or from the prior.
#include <stdexcept>

#include "parts.hpp"

namespace bann {

Point Target::point_at(std::span<const double> position) {
  Parts& parts = *parts_;
  if (position.size() != parts.model_size && position.size() != dimension()) {
    throw std::invalid_argument("a position of " + std::to_string(position.size()) +
                                " values was given for " + std::to_string(parts.model_size) +
                                " parameters");
  }
  Point point{.position = {position.begin(), position.end()}};
  if (position.size() < dimension()) {
    for (const OwnParameter& parameter : parts.own) point.position.push_back(parameter.initial);
    if (parts.likelihood_size > 0) {
      parts.likelihood->start(
          rows(), parts.scored.predict(position),
          std::span(point.position).subspan(parts.model_size, parts.likelihood_size));
    }
    rescale(point.position, -1);
  }
  for (const NormalGroup& group : groups()) {
    point.variances.push_back(1 / parts.variance_of(group, point.position)
                                      .precision(static_cast<double>(group.members.size()),
                                                 squares_of(group, point.position)));
  }
  if (noise()) point.variances.push_back(noise()->scale);
  evaluate(point);
  if (noise() && std::isfinite(point.misfit)) {
    point.variances.back() =
        1 / noise()->precision(static_cast<double>(rows().size()), point.misfit);
    refresh(point);
  }
  return point;
}

Point Target::draw_from_prior(Rng& rng) {
  const Parts& parts = *parts_;
  Point point{.position = std::vector<double>(dimension())};
  const std::span position(point.position);
  prior().draw(position.first(parts.model_size), position.last(parts.prior_size), rng);
  if (parts.likelihood_size > 0) {
    likelihood().draw_parameters(position.subspan(parts.model_size, parts.likelihood_size), rng);
  }
  for (const NormalGroup& group : groups()) {
    point.variances.push_back(parts.variance_of(group, position).draw(0, 0, rng));
    const double deviation = std::sqrt(point.variances.back());
    for (const std::size_t i : group.members) position[i] = deviation * rng.normal();
  }
  if (noise()) point.variances.push_back(noise()->draw(0, 0, rng));
  rescale(position, -1);
  evaluate(point);
  return point;
}

}  // namespace bann
