// Annealed paths between a reference and the posterior, in both directions, and the evidence that
// their weights give.
//
// Those into the posterior are annealed importance sampling (Neal 2001), which is unbiased, and so
// a lower bound whatever the draws were. With those out of it, the optimal bridge (Bennett 1976;
// Crooks 2000) is far more precise, and counts whatever the draws visit and the paths cannot reach.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "bann/support/bridge.hpp"
#include "reference.hpp"
#include "sample.hpp"

namespace bann::evidence {

/// The number of charts is that which fits the scored draws best. Empty if none fits at all.
std::optional<Reference> fit_reference(Posterior& posterior, const Sample& sample, Rng& rng);

class Paths {
 public:
  /// Each needs a Posterior of its own.
  static constexpr std::size_t tasks = 16;

  /// Adds a batch of pairs. Until the two directions overlap, or `limit` evaluations would allow
  /// too few pairs of longer ones, it then lengthens the paths and begins again.
  void extend(const Reference& reference, const Sample& sample, std::deque<Posterior>& posteriors,
              std::uint64_t limit, const ParallelFor& parallel_for, Rng& rng);

  std::uint64_t spent() const { return spent_; }
  std::size_t pairs() const { return pairs_.size(); }
  std::size_t levels() const { return path_.levels; }
  support::Bridged bridged() const;
  support::LogMass importance_sampled() const;

  /// With fewer, an error is itself unsure.
  static constexpr std::size_t fewest_pairs = 128;

  void state(Archive& archive) { archive(path_, long_enough_, pairs_, spent_); }

 private:
  struct Pair {
    std::size_t draw = 0;
    PathEnd out, in;
  };
  void lengthen(std::uint64_t left);

  AnnealedPath path_;
  bool long_enough_ = false;
  std::vector<Pair> pairs_;  ///< in the order of their draws
  std::uint64_t spent_ = 0;
};

}  // namespace bann::evidence
