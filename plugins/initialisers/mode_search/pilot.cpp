#include "pilot.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "bann/row_selection.hpp"
#include "bann/support/curvature.hpp"
#include "bann/support/output_layer_moves.hpp"

namespace bann::mode_search {
namespace {

using std::size_t;
using support::add_scaled;
using support::dot;
using support::OutputLayerMoves;

Driver pilot_chain(const Target& target) {
  constexpr size_t gradients = 48;  // an iteration's: a pilot need not cross its mode
  return {Value::table().set("method", "curvature-hmc").set("gradients", gradients), target};
}

}  // namespace

bool Sighting::fits_like(const Sighting& other) const {
  std::vector<double> difference = fit;
  add_scaled(-1, other.fit, difference);
  return dot(difference, difference) < spread + other.spread;
}

double local_log_mass(Target& target, const Point& point) {
  constexpr double least = 1e-4;  // under a flat prior a dead node would have no bound
  if (!std::isfinite(point.log_density)) return -HUGE_VAL;
  support::Matrix curvature = support::curvature(target, point);
  for (size_t i = 0; i < curvature.rows; ++i) curvature(i, i) += least;
  support::Cholesky factor;
  return factor.factor(curvature) ? point.log_density - (factor.log_determinant() / 2) : -HUGE_VAL;
}

void Pilot::require(const Target& target) { pilot_chain(target); }

Pilot::Pilot(const Target& target, Point start, bool heated, Rng& rng)
    : point_(std::move(start)), chain_(pilot_chain(target)) {
  constexpr double hottest_rows = 4;  // that the data count as, for each parameter
  constexpr size_t cooling = 40;      // iterations
  const double hottest = hottest_rows * static_cast<double>(target.layout().size()) /
                         (target.weight() * static_cast<double>(target.rows().size()));
  heated = heated && hottest < 1;
  Target& tempered = chain_.target();
  tempered.set_beta(heated ? hottest : 1);
  // It never leaves warm-up, in which the sampler explores fastest.
  chain_.start(point_, std::numeric_limits<size_t>::max(), rng);
  for (size_t left = heated ? cooling : 0; left-- > 0;) {
    tempered.set_beta(std::pow(hottest, static_cast<double>(left) / static_cast<double>(cooling)));
    tempered.refresh(point_);
    chain_.iterate(point_, rng);
  }
}

Sighting Pilot::weigh(size_t length, Rng& rng) {
  constexpr size_t spacing = 3;                   // iterations, since an entropy costs a Jacobian
  const size_t count = length * 3 / 4 / spacing;  // the first quarter is burn-in
  const double share = 1 / static_cast<double>(count);
  Target& target = chain_.target();
  RowSelection scored(target.model(), target.data().train);
  std::vector<double> logs(scored.rows().size());
  Sighting seen{.fit = logs};
  for (size_t i = count * spacing; i < length; ++i) chain_.iterate(point_, rng);
  for (size_t i = 0; i < count; ++i) {
    for (size_t j = 0; j < spacing; ++j) chain_.iterate(point_, rng);
    Point drawn = point_;
    target.draw_variances(drawn, rng);
    seen.log_mass += share * local_log_mass(target, drawn);
    target.likelihood().pointwise(target.likelihood_parameters(drawn.position, drawn.variances),
                                  scored.rows(),
                                  scored.predict(target.model_parameters(drawn.position)), logs);
    add_scaled(share, logs, seen.fit);
    seen.spread += share * dot(logs, logs);
  }
  seen.spread = (seen.spread - dot(seen.fit, seen.fit)) / (1 - share);
  seen.position = point_.position;
  return seen;
}

bool Pilot::has_nodes_to_spare(Rng& rng) {
  constexpr int trials = 6;  // the share in one move is noisy
  if (!OutputLayerMoves::suits(chain_.target())) return false;
  OutputLayerMoves moves(chain_.target());
  double redrawn = 0;
  for (int trial = 0; trial < trials; ++trial) redrawn += moves.move(point_, rng) / trials;
  return redrawn > OutputLayerMoves::interchangeable;
}

}  // namespace bann::mode_search
