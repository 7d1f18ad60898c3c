// The draws from which the evidence is measured: the run's if they can stand for the posterior, and
// otherwise those of chains that the default sampler runs for the purpose.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bann/evidence.hpp"
#include "bann/support/bridge.hpp"
#include "posterior.hpp"

namespace bann::evidence {

/// In the coordinates of a Posterior, chain after chain. A vague prior lets weights run to sizes
/// that no normal distribution could cover, so draws beyond `radius` are only counted.
struct Sample {
  double radius = 0;
  support::LogMass share;           ///< of the posterior within that
  support::Positions fitted;        ///< from the first half of each chain
  support::Positions scored;        ///< from the second
  std::vector<std::string> faults;  ///< why they may not stand for the whole posterior
  std::optional<double> unseen_mass;
  std::uint64_t own_evaluations = 0;  ///< 0 if the draws are the run's

  void state(Archive& archive) {
    archive(radius, share, fitted, scored, faults, unseen_mass, own_evaluations);
  }
};

class Sampling {
 public:
  /// Its own chains end after about `limit` evaluations, or once they allow an error of
  /// `tolerance`.
  Sampling(double tolerance, std::uint64_t limit) : tolerance_(tolerance), limit_(limit) {}

  /// Does a short stretch of the work. Returns true once sample() is ready.
  bool advance(const Run& run, const ParallelFor& parallel_for, Rng& rng);
  std::uint64_t spent() const;
  const Sample& sample() const { return sample_; }

  void state(Archive& archive) {
    archive(ready_, sample_, seed_, starts_, modes_, unseen_mass_, searching_, goal_, chains_);
  }

 private:
  struct Chain {
    std::string saved;
    support::Positions rows;
    std::vector<Result> results;
    std::uint64_t evaluations = 0;
    void state(Archive& archive) { archive(saved, rows, results, evaluations); }
  };

  void begin(const Run& run, Rng& rng);
  void go_on(const Run& run, std::size_t index);
  Run own_run(const Run& run) const;
  void take(const Run& run, std::vector<std::string> faults);

  double tolerance_;
  std::uint64_t limit_;
  bool ready_ = false;
  Sample sample_;
  std::int64_t seed_ = 0;
  support::Positions starts_;
  support::Positions modes_;
  std::optional<double> unseen_mass_;
  std::uint64_t searching_ = 0;  ///< evaluations
  std::size_t goal_ = 0;         ///< draws a chain
  std::vector<Chain> chains_;
};

}  // namespace bann::evidence
