// Bridge sampling between each chain and a density fitted to it, summed over distinct modes.
//
// Meng and Wong (1996), Statistica Sinica 6; Gronau and others (2017), "A tutorial on bridge
// sampling". The first half of a chain aligns the nodes and fits the density; the second is scored.
#include "bann/support/bridge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bann/evidence.hpp"
#include "bann/plugin.hpp"
#include "bann/support/alignment.hpp"

namespace {

using namespace bann;
using std::size_t;
using support::Matrix;

constexpr size_t reference_draws = 4;  // for each of the chain's: they are independent, and cheap
// Below these the error is itself unsure, as it rests on a few draws.
constexpr double least_overlap = 0.2;
constexpr double least_shared_draws = 30;
constexpr double most_unconfirmed = 0.05;  // a share of the mass, and so nats

/// A density on one symmetric copy of the space, which stands for all the copies.
struct Reference {
  support::Alignment cell;
  support::CurvedNormal density;
  double log_copies = 0;

  double log_density(std::span<const double> position) const {
    std::vector<double> aligned(position.begin(), position.end());
    cell.align(aligned);
    return density.log_density(aligned) - log_copies;
  }
};

std::optional<Reference> fit_reference(const Run& run, size_t chain) {
  Matrix draws(run.positions.count / 2, run.target.dimension());
  if (draws.rows < draws.columns + 2) return std::nullopt;
  for (size_t i = 0; i < draws.rows; ++i) {
    std::ranges::copy(run.positions[(chain * run.positions.count) + i], draws.row(i).begin());
  }
  const Layout& layout = run.target.layout();
  Reference reference{.cell = support::Alignment::fit(layout, draws, draws.rows - 1),
                      .log_copies = support::log_symmetries(layout)};
  for (size_t i = 0; i < draws.rows; ++i) reference.cell.align(draws.row(i));
  if (!reference.density.fit(draws)) return std::nullopt;
  return reference;
}

support::Basin score(const Run& run, std::span<const Reference> references, size_t chain,
                     Rng& rng) {
  Target target = run.target;
  target.set_integrated(true);
  const size_t scored = run.positions.count / 2;
  support::Basin basin{.log_references = Matrix(scored, references.size())};
  Point point;
  for (size_t i = 0; i < scored; ++i) {
    point = run.point(((chain + 1) * run.positions.count) - scored + i, target);
    basin.log_posterior.push_back(point.log_density);
    for (size_t r = 0; r < references.size(); ++r) {
      basin.log_references(i, r) = references[r].log_density(point.position);
    }
  }
  const Reference& own = references[chain];
  while (basin.at_reference.size() < reference_draws * scored) {
    point.position = own.density.draw(rng);
    const bool inside = own.cell.in_cell(point.position);
    if (inside) target.evaluate(point);
    basin.at_reference.push_back(inside ? point.log_density - own.log_density(point.position)
                                        : -INFINITY);
  }
  return basin;
}

class Bridge : public EvidenceEstimator {
 public:
  Estimate estimate(const Run& run, Rng& rng) override {
    const size_t needed = 40 + (10 * run.target.dimension());
    const std::string too_few =
        fmt::format("{} parameters need {} distinct draws a chain", run.target.dimension(), needed);
    std::vector<Reference> references;
    for (size_t chain = 0; chain < run.positions.chains; ++chain) {
      auto reference = fit_reference(run, chain);
      if (!reference) return support::judged({}, {too_few}, "");
      references.push_back(std::move(*reference));
    }
    std::vector<support::Basin> basins(references.size());
    for (size_t chain = 0; chain < basins.size(); ++chain)
      basins[chain] = score(run, references, chain, rng);
    const support::Bridged bridged = support::bridge_basins(basins);

    std::vector<std::string> faults = support::faults_of_draws(run);
    // As σ(−a) = 1 − σ(a), a logistic node fits as well negated; but the prior weighs the two
    // apart.
    if (!std::ranges::all_of(run.target.layout().nodes, &Node::odd)) {
      faults.emplace_back("a node that is not odd can have a mirror image, which is not counted");
    }
    if (run.positions.count < needed) faults.push_back(too_few);
    if (!(bridged.overlap >= least_overlap && bridged.shared_draws >= least_shared_draws)) {
      faults.push_back(fmt::format(
          "the fitted density and the posterior overlap too little ({:.2g}, in {:.0f} independent "
          "draws): a node may be surplus, or the chains too short",
          bridged.overlap, bridged.shared_draws));
    }
    if (!(bridged.unconfirmed < most_unconfirmed)) {
      faults.emplace_back("one chain's value is matched by no other's, so there may be more modes");
    }
    return support::judged(
        bridged.mass, std::move(faults),
        run.target.layout().nodes.empty()
            ? "Only modes that the chains found are counted."
            : "Symmetric copies are counted, but only of modes that the chains found.");
  }
};

}  // namespace

BANN_PLUGIN(registry) {
  registry.add<Bridge>({
      .name = "bridge",
      .summary = "bridge sampling from the run's draws; cheap, and sound if no node is surplus",
      .details =
          "Meng and Wong (1996), with the variances integrated out and the error of "
          "Frühwirth-Schnatter (2004). Each chain's nodes are aligned, and its draws are bridged "
          "to a normal density that is bent to follow a curved ridge. Chains in one mode are "
          "averaged, distinct modes are added, and ln(2^J J!) counts the copies of each, for tanh "
          "nodes. It cannot know of a mode that no chain found.",
      .needs = {Need::relabelling},
  });
}
