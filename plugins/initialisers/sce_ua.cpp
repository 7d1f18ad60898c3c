// Shuffled complex evolution: a population is dealt into complexes, each complex evolves by simplex
// steps, and the complexes are shuffled together again. It needs no gradient.
//
// Duan, Sorooshian and Gupta (1992), "Effective and efficient global optimization for conceptual
// rainfall-runoff models", Water Resources Research 28.

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "bann/plugin.hpp"
#include "bann/support/linear_algebra.hpp"
#include "bann/support/multi_start.hpp"

namespace {

using namespace bann;

struct Member {
  std::vector<double> parameters;
  double error = INFINITY;  ///< stays infinite where no chain could start
};
using Complex = std::vector<Member>;  ///< best first

class ShuffledComplexEvolution : public support::MultiStart {
 public:
  ShuffledComplexEvolution(const Options& options, Target& target)
      : MultiStart(options, target), size_(target.layout().size()) {}

 private:
  std::size_t default_starts() const override { return 4; }

  support::Fit search(Rng& rng) override {
    const std::size_t complexes = options().count("complexes");
    const std::size_t members = (2 * size_) + 1;
    const std::uint64_t budget_end =
        evaluations_ + (options().has("evaluations")
                            ? options().count("evaluations")
                            : std::min<std::size_t>(5000 * size_, 200'000));
    Complex population(complexes * members);
    for (Member& member : population) member = first_member(rng);

    support::Fit fit;
    for (;;) {
      std::ranges::stable_sort(population, {}, &Member::error);
      const Member& best = population.front();
      if (!record(fit, best.parameters, best.error, best.error)) return fit;
      const double spread = population[population.size() / 2].error - best.error;
      fit.converged = spread <= options().real("tolerance") * best.error;
      if (fit.converged || evaluations_ >= budget_end) return fit;

      Complex complex(members);
      for (std::size_t k = 0; k < complexes; ++k) {
        const auto exchange = [&] {
          for (std::size_t i = 0; i < members; ++i) {
            std::swap(complex[i], population[k + (i * complexes)]);
          }
        };
        exchange();
        for (std::size_t step = 0; step < members; ++step) evolve(complex, rng);
        exchange();
      }
    }
  }

  /// The worst of a sub-complex is reflected through the centroid of the rest, or else drawn half
  /// way to it, or else replaced at random.
  void evolve(Complex& complex, Rng& rng) {
    const std::vector<std::size_t> parents = choose_parents(complex.size(), rng);
    Member& worst = complex[parents.back()];
    std::vector<double> centroid(size_);
    for (std::size_t i = 0; i < size_; ++i) {
      support::add_scaled(1 / static_cast<double>(size_), complex[parents[i]].parameters, centroid);
    }
    const auto beyond_centroid = [&](double share) {
      std::vector<double> parameters = centroid;
      for (std::size_t i = 0; i < size_; ++i) {
        parameters[i] += share * (centroid[i] - worst.parameters[i]);
      }
      return evaluated(std::move(parameters));
    };

    Member child = beyond_centroid(1);
    if (!std::isfinite(child.error)) child = mutation(complex, rng);
    if (!(child.error < worst.error)) child = beyond_centroid(-0.5);
    if (!(child.error < worst.error)) child = mutation(complex, rng);
    if (!std::isfinite(child.error)) return;

    complex.erase(complex.begin() + static_cast<std::ptrdiff_t>(parents.back()));
    complex.insert(std::ranges::upper_bound(complex, child.error, {}, &Member::error),
                   std::move(child));
  }

  /// d + 1 ranks in order, drawn with probabilities that fall linearly from the best.
  std::vector<std::size_t> choose_parents(std::size_t members, Rng& rng) const {
    std::vector<char> chosen(members);
    for (std::size_t count = 0; count <= size_;) {
      const double rank = static_cast<double>(members) * (1 - std::sqrt(rng.uniform()));
      char& taken = chosen[static_cast<std::size_t>(rank)];
      count += taken == 0 ? 1 : 0;
      taken = 1;
    }
    std::vector<std::size_t> ranks;
    ranks.reserve(size_ + 1);
    for (std::size_t i = 0; i < members; ++i) {
      if (chosen[i] != 0) ranks.push_back(i);
    }
    return ranks;
  }

  /// Uniform in the smallest box that holds the complex.
  Member mutation(const Complex& complex, Rng& rng) {
    std::vector<double> lower = complex.front().parameters;
    std::vector<double> upper = lower;
    for (const Member& member : complex) {
      for (std::size_t i = 0; i < size_; ++i) {
        lower[i] = std::min(lower[i], member.parameters[i]);
        upper[i] = std::max(upper[i], member.parameters[i]);
      }
    }
    for (std::size_t i = 0; i < size_; ++i) lower[i] = rng.uniform(lower[i], upper[i]);
    return evaluated(std::move(lower));
  }

  /// Uniform within the model's bounds; `range` stands in for any that it lacks.
  Member first_member(Rng& rng) {
    const Layout& layout = target().layout();
    const double range = options().real("range");
    constexpr int box_attempts = 10;  // then it draws from the prior, which can exclude the box
    constexpr int most_attempts = 1000;
    for (int attempt = 0; attempt < most_attempts; ++attempt) {
      std::vector<double> parameters(size_);
      for (std::size_t i = 0; i < size_; ++i) {
        double lower = layout.lower.empty() ? -INFINITY : layout.lower[i];
        double upper = layout.upper.empty() ? INFINITY : layout.upper[i];
        if (!std::isfinite(lower)) lower = std::isfinite(upper) ? upper - (2 * range) : -range;
        if (!std::isfinite(upper)) upper = lower + (2 * range);
        parameters[i] = rng.uniform(lower, upper);
      }
      if (attempt >= box_attempts && target().prior().proper()) {
        parameters = target().draw_from_prior(rng).position;
        parameters.resize(size_);
      }
      Member member = evaluated(std::move(parameters));
      if (std::isfinite(member.error)) return member;
    }
    throw std::runtime_error("sce-ua found no parameters with a finite error and prior density");
  }

  Member evaluated(std::vector<double> parameters) {
    ++evaluations_;
    const double error = squared_error(parameters);
    return {std::move(parameters), error};
  }

  std::size_t size_;
  std::uint64_t evaluations_ = 0;
};

}  // namespace

BANN_PLUGIN(registry) {
  registry.add<ShuffledComplexEvolution>({
      .name = "sce-ua",
      .summary = "Least-squares fits by shuffled complex evolution, which needs no gradient",
      .details =
          "Duan, Sorooshian and Gupta (1992). For d parameters a complex has 2d + 1 points and a "
          "sub-complex d + 1, with 2d + 1 steps between shuffles; a shuffle is one iteration. It "
          "minimises squared error whatever the likelihood, within the model's bounds and the "
          "prior's support. Early stopping keeps the shuffle with the least error on the "
          "validation rows. Test rows are never looked at.",
      .options = support::MultiStart::with_shared_options({
          Option::integer("starts", {}, "independent searches; by default 4").at_least(1),
          Option::integer("complexes", 4, "more search more widely, and more slowly").at_least(1),
          Option::integer("evaluations", {},
                          "a search ends at the first shuffle after this many; by default 5000 "
                          "a parameter, and at most 200000")
              .at_least(1),
          Option::real("tolerance", 1e-5,
                       "or when the median error is within this share of the least")
              .at_least(0),
          Option::real("range", 1.0, "unbounded parameters start within this of zero").above(0),
      }),
      .needs = {bann::Need::one_output},
  });
}
