// Hybrid sampling-importance-resampling: particles meet the rows one at a time. Each drifts, takes
// an extended Kalman step toward the row, and is weighted by how well it then fits it.
// de Freitas, Niranjan, Gee and Doucet (2000), Sequential Monte Carlo methods to train neural
// network models.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <utility>
#include <vector>

#include "bann/plugin.hpp"
#include "bann/sampler.hpp"
#include "bann/support/linear_algebra.hpp"
#include "bann/support/particles.hpp"
#include "bann/support/subnetwork.hpp"

namespace bann {
namespace {

constexpr const char* approximation =
    "its weights ignore the Kalman step and its particles collapse onto few ancestors, so their "
    "spread is not the posterior's";

class HybridSir : public Sampler {
 public:
  HybridSir(const Options& options, Target& target)
      : target_(target),
        drift_(options.real("drift")),
        kalman_drift_(options.real("kalman_drift")),
        first_variance_(options.real("first_variance")),
        threshold_(options.real("resample_below")),
        count_(options.count("particles")),
        size_(target.layout().size()) {
    std::vector<std::size_t> weights(size_);
    std::iota(weights.begin(), weights.end(), 0);
    if (!support::all_normal(target, weights)) {
      throw Refusal("hybrid-sir's Kalman step needs a normal prior: gaussian, hierarchical or ard");
    }
    constexpr double most_bytes = 1e9;
    if (double{sizeof(double)} * count_ * size_ * size_ > most_bytes) {
      throw Refusal(
          "hybrid-sir keeps a covariance for each particle, which here is over 1 GB a chain: use "
          "fewer particles or a smaller model");
    }
  }

  void start(Point& point, std::size_t /*warmup*/, Rng& rng) override {
    noise_ = point.variances.back();
    const std::vector<double> variances = support::prior_variances(target_, point);
    particles_ = support::Particles<Particle>(count_);
    for (Particle& particle : particles_.members) {
      particle = {std::vector<double>(size_), support::Matrix(size_, size_)};
      for (std::size_t i = 0; i < size_; ++i) {
        particle.covariance(i, i) = std::min(variances[i], first_variance_);
        particle.weights[i] = std::sqrt(particle.covariance(i, i)) * rng.normal();
      }
    }
  }

  /// Takes in a row, or yields a particle once there are none left.
  Transition step(Point& point, Rng& rng) override {
    const bool filtering = rows_seen_ < target_.rows().size();
    if (filtering) assimilate(rng);
    const Particle& shown = particles_.members[filtering ? 0 : yielded_++ % count_];
    proposal_ = point;
    std::ranges::copy(shown.weights, proposal_.position.begin());
    target_.evaluate(proposal_);
    if (std::isfinite(proposal_.log_density)) {
      std::swap(point, proposal_);
    } else if (!filtering) {
      throw std::runtime_error("hybrid-sir ended with a particle that has no density");
    }
    return {1};
  }

  bool yields_particles() const override { return true; }
  bool warmed_up(std::size_t /*done*/, std::size_t /*planned*/) const override {
    return rows_seen_ == target_.rows().size();
  }
  bool extensible() const override { return false; }
  void state(Archive& archive) override { archive(noise_, particles_, rows_seen_, yielded_); }

  std::vector<std::string> warnings() const override {
    std::vector<std::string> found{std::string("hybrid-sir is approximate: ") + approximation +
                                   "."};
    if (yielded_ > count_) {
      found.emplace_back(
          "There are more draws than particles, so draws repeat. Set chains.draws to " +
          std::to_string(count_) + ", or raise sampler.particles.");
    }
    return found;
  }

 private:
  struct Particle {
    std::vector<double> weights;
    support::Matrix covariance;
    void state(Archive& archive) { archive(weights, covariance); }
  };

  void assimilate(Rng& rng) {
    const Rows row = target_.rows().slice(rows_seen_++, 1);
    for (Particle& particle : particles_.members) {
      for (double& weight : particle.weights) weight += drift_ * rng.normal();
      kalman_step(particle, row);
    }
    const auto log_likelihood = [&](const Particle& particle) {
      return -0.5 * std::pow(error(particle, row), 2) / noise_;
    };
    if (!particles_.reweight(log_likelihood)) {
      throw std::runtime_error("every particle of hybrid-sir diverged");
    }
    const bool last = rows_seen_ == target_.rows().size();
    if (last || particles_.effective_share() < threshold_) particles_.resample(rng);
    if (!last) return;
    // Each particle has made one pass with derivatives, and two without.
    target_.counts().evaluations += 3 * count_;
    target_.counts().gradients += count_;
  }

  void kalman_step(Particle& particle, const Rows& row) {
    slope_.resize(size_);
    gain_.resize(size_);
    for (std::size_t i = 0; i < size_; ++i) {
      particle.covariance(i, i) += kalman_drift_ * kalman_drift_;
    }
    target_.model().jacobian(particle.weights, row, slope_);
    support::multiply(particle.covariance, slope_, gain_);
    const double innovation_variance = noise_ + support::dot(slope_, gain_);
    support::add_scaled(error(particle, row) / innovation_variance, gain_, particle.weights);
    support::add_outer(-1 / innovation_variance, gain_, particle.covariance);
  }

  double error(const Particle& particle, const Rows& row) const {
    double output = 0;
    target_.model().predict(particle.weights, row, {&output, 1});
    return row.target()[0] - output;
  }

  Target& target_;
  double drift_;
  double kalman_drift_;
  double first_variance_;
  double threshold_;
  std::size_t count_;
  std::size_t size_;

  double noise_ = 1;
  support::Particles<Particle> particles_;
  std::size_t rows_seen_ = 0;
  std::size_t yielded_ = 0;

  std::vector<double> slope_;
  std::vector<double> gain_;
  Point proposal_;
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  using bann::Option;
  registry.add<bann::HybridSir>({
      .name = "hybrid-sir",
      .summary = "Particles moved row by row by extended Kalman steps, with importance resampling",
      .details =
          "de Freitas, Niranjan, Gee and Doucet (2000). The warm-up is one pass through the "
          "training rows in order, whatever `chains.warmup` says; the draws are the last "
          "particles. The weights are taken to drift, so late rows count for more. Departures: "
          "the noise variance, and the variances of the first particles and of their Kalman "
          "filters, are those that suit the chain's start, and "
          "not set by hand. The variances stored with a draw are drawn given that particle.",
      .options = {Option::integer("particles", 100, "number of particles").at_least(2),
                  Option::real("drift", 1e-3, "standard deviation of a weight's step between rows")
                      .at_least(0),
                  Option::real("kalman_drift", 3e-3, "the same, as the Kalman filters assume it")
                      .at_least(0),
                  Option::real("first_variance", 1.0,
                               "largest variance of a first particle's weight")
                      .above(0),
                  Option::real("resample_below", 0.5, "effective share of particles that resamples")
                      .at_least(0)
                      .at_most(1)},
      .defaults = "chains = { warmup = 1000, draws = 100, thin = 1 }",
      .approximate = bann::approximation,
      .needs = {bann::Need::curvature, bann::Need::independent_rows, bann::Need::normal_noise,
                bann::Need::untempered},
  });
}
