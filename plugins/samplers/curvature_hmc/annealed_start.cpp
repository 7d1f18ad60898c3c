#include "annealed_start.hpp"

namespace bann::curvature_hmc {
namespace {

/// Iterations of a stay: while the metric adapts and an overfitted start relaxes, and then scored.
constexpr std::size_t settling = 24;
constexpr std::size_t scored = 24;
/// In nats. The first start was chosen for its mass, which a slightly better fit does not outweigh.
constexpr double clear_gain = 6;

}  // namespace

void AnnealedStart::start(const Point& point) {
  first_ = point.position;
  stage_ = target_.beta() == 1 ? Stage::idle : Stage::annealed;
  stayed_ = 0;
  gain_ = 0;
  found_.clear();
}

bool AnnealedStart::advance(Point& point) {
  if (target_.beta() != 1) {
    stage_ = Stage::annealed;
    stayed_ = 0;
    gain_ = 0;
    return false;
  }
  if (++stayed_ > settling) {
    gain_ += (stage_ == Stage::annealed ? 1 : -1) * point.log_likelihood / scored;
  }
  if (stayed_ < settling + scored) return false;
  stayed_ = 0;
  if (stage_ == Stage::annealed) {
    found_ = {point.position};
    stage_ = Stage::first;
  } else {
    if (gain_ < -clear_gain) found_.clear();
    stage_ = Stage::idle;
  }
  point = target_.point_at(stage_ == Stage::idle && gain_ > clear_gain ? found_[0] : first_);
  return true;
}

}  // namespace bann::curvature_hmc
