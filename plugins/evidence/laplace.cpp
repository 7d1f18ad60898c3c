// The evidence approximation: a normal fitted at the most probable weights, with each variance
// re-estimated from the number of parameters that the data determine.
//
// MacKay (1992), "A practical Bayesian framework for backpropagation networks", Neural
// Computation 4. Each variance's own prior is included, so that it aims at the same number as the
// other estimators.
#include "bann/support/laplace.hpp"

#include <algorithm>
#include <cmath>

#include "bann/evidence.hpp"
#include "bann/plugin.hpp"
#include "bann/support/alignment.hpp"
#include "bann/support/statistics.hpp"

namespace {

using namespace bann;
using std::size_t;

class Laplace : public EvidenceEstimator {
 public:
  Estimate estimate(const Run& run, Rng& /*rng*/) override {
    Target target = run.target;
    const std::vector<double> densities = run.statistics.column("lp");
    std::vector<double> values;
    for (size_t first = 0; first < densities.size(); first += run.statistics.count) {
      const auto chain = std::span(densities).subspan(first, run.statistics.count);
      const size_t best = first + (std::ranges::max_element(chain) - chain.begin());
      Point point = run.point(best, target);
      const double value =
          support::fit_laplace(target, point) + support::log_symmetries(target.layout());
      if (std::isfinite(value)) values.push_back(value);
    }
    if (values.empty()) {
      return {
          .note =
              "The curvature is singular: some parameters have neither data nor a normal prior."};
    }
    const auto& nodes = target.layout().nodes;
    std::string note = "A normal approximation at one mode";
    if (!nodes.empty()) note += "; its symmetric copies are counted";
    if (!std::ranges::all_of(nodes, &Node::odd)) note += ", but not its nodes' mirror images";
    return {.log_evidence = std::ranges::max(values),
            .std_error = values.size() > 1 ? std::sqrt(support::variance(values)) : NAN,
            .note = note + "."};
  }
};

}  // namespace

BANN_PLUGIN(registry) {
  registry.add<Laplace>({
      .name = "laplace",
      .summary = "MacKay's evidence approximation; cheap, and rough if a node is surplus",
      .details =
          "MacKay (1992), with Gauss–Newton curvature and ln(2^J J!) for the copies of the mode. "
          "It climbs from each chain's best draw and reports the highest value. The standard error "
          "is the spread of the chains' values, and says nothing of the approximation's own error.",
      .approximate = "it takes the posterior to be one normal mode and its symmetric copies",
      .needs = {bann::Need::curvature, bann::Need::gradient, bann::Need::one_output,
                bann::Need::relabelling},
  });
}
