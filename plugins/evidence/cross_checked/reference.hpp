// A normalised density near the posterior: a normal distribution in each of some charts, spread
// over every labelling of the nodes. Annealed paths join it to the posterior.
#pragma once

#include <span>
#include <vector>

#include "bann/support/annealed_path.hpp"
#include "posterior.hpp"

namespace bann::evidence {

using support::AnnealedPath;
using support::PathEnd;
using support::Positions;

class Reference {
 public:
  /// From draws in the order of their chains, with a gradient for each or none at all.
  Reference(const Posterior& posterior, const Positions& draws, const Positions& gradients,
            std::size_t charts, Rng& rng);

  /// True if the draws could not be fitted.
  bool empty() const;
  std::size_t charts() const { return charts_.size(); }

  /// From a draw of its own. The mean of the weights is the evidence.
  PathEnd into(Posterior& posterior, const AnnealedPath& path, Rng& rng) const;
  /// From a draw of the posterior. The log weight is +∞ where no path could end there.
  PathEnd out_of(Posterior& posterior, const AnnealedPath& path, std::vector<double> draw,
                 Rng& rng) const;

 private:
  struct Normal {
    std::vector<double> mean;
    support::Cholesky spread;
  };

  static bool fit(const Positions& members, const Positions& gradients, Normal& normal);
  void reflect(Posterior& posterior, std::vector<double>& draw, Rng& rng) const;
  PathEnd follow(Posterior& posterior, const AnnealedPath& path, const support::Choice& choice,
                 AnnealedPath::Towards towards, std::vector<double> at, Rng& rng) const;

  support::Charts charts_;
  std::vector<Normal> normals_;
  std::vector<double> log_shares_;  ///< −∞ for a chart that has no normal
};

}  // namespace bann::evidence
