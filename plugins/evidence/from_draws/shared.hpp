// What the estimators that work from a run's draws have in common.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bann/evidence.hpp"
#include "bann/registry.hpp"
#include "bann/support/alignment.hpp"
#include "bann/support/bridge.hpp"
#include "bann/support/linear_algebra.hpp"

namespace bann::from_draws {

void declare_gelfand_dey(Registry& registry);
void declare_chib_jeliazkov(Registry& registry);
void declare_harmonic_means(Registry& registry);

using support::LogMass;

/// The log of the mean of terms that are given as logs. Its error allows for autocorrelation.
struct LogMean : LogMass {
  double effective = 0;  ///< how many terms carry the sum
};
/// `chains` is 0 for independent terms.
LogMean log_mean(std::span<const double> log_terms, std::size_t chains);

struct Normal {
  std::vector<double> mean;
  support::Cholesky covariance;

  double squared_distance(std::span<const double> x) const;
  double log_density(std::span<const double> x) const;
  void draw(std::span<double> out, Rng& rng) const;
};

/// The posterior with its variances integrated out, and its symmetric copies folded onto one cell.
/// The first half of each chain fits the cell and a normal; only the second half is scored.
class FoldedPosterior {
 public:
  explicit FoldedPosterior(const Run& run);

  /// Unnormalised, with the evidence as its integral; −∞ outside the cell.
  double log_density(std::span<const double> position);

  std::optional<Normal> normal;  ///< absent if the draws are too few or too alike
  std::vector<double> best;      ///< the first halves' draw of highest density
  support::Matrix scored;        ///< one draw in each row, chain after chain
  std::vector<double> scored_log_density;

 private:
  Target target_;
  Point point_;
  std::optional<support::Alignment> cell_;
  double log_copies_ = 0;
};

/// Gathers the reasons not to trust an estimate.
class Faults {
 public:
  /// Starts with those that the draws themselves show.
  Faults(const Run& run, bool one_mode);
  void add_unless(bool sound, const std::string& fault);
  void check_convergence(const support::Matrix& draws);
  void check_terms(const LogMean& mean, const std::string& what);
  /// `copies` says whether a network's symmetric copies were counted.
  Estimate conclude(LogMass evidence, const std::string& copies) const;

 private:
  const Run& run_;
  std::vector<std::string> faults_;
};

Option one_mode_option();
Option form_option();

/// One chain's rows of the run, with N(the chain's median, its last proposal's covariance).
struct ChapterChain {
  std::size_t first = 0;
  Normal proposal;
  std::vector<double> median_variances;
  std::vector<double> log_density;  ///< as recorded: each given its own draw's variances
};

/// An estimator with two forms: that of Kingston's chapter, and a sound one.
class TwoForms : public EvidenceEstimator {
 public:
  /// Throws Refusal if the form is "chapter" and the sampler leaves no proposal.
  TwoForms(const Options& options, const EvidenceContext& context);
  Estimate estimate(const Run& run, Rng& rng) final;

 protected:
  /// One chain's own estimate. The mean of these is never marked reliable.
  virtual LogMass as_printed(const Run& run, const ChapterChain& chain, Rng& rng) const = 0;
  /// `posterior` has a normal.
  virtual LogMass sound(const Run& run, FoldedPosterior& posterior, Faults& faults,
                        Rng& rng) const = 0;
  std::size_t proposals() const { return proposals_; }

 private:
  Estimate chapter_estimate(const Run& run, Rng& rng) const;

  bool chapter_;
  bool one_mode_;
  std::size_t proposals_;
};

}  // namespace bann::from_draws
