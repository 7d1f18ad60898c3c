// Priors: gradients, normalisation, and draws that match the density.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bann/support/statistics.hpp"
#include "chain.hpp"
#include "densities.hpp"

namespace bann::check {
namespace {

using Vector = std::vector<double>;
using Span = std::span<const double>;

/// The prior over the whole position, with the variances integrated out, in coordinates that tame
/// heavy tails: x = 0.01 sinh u.
class TamedPrior {
 public:
  explicit TamedPrior(Target target) : target_(std::move(target)) {}

  Vector draw(Rng& rng) {
    point_ = target_.draw_from_prior(rng);
    Vector u = point_.position;
    for (double& value : u) value = std::asinh(value / scale);
    return u;
  }

  double log_density(Span u) {
    double log_jacobian = 0;
    for (std::size_t i = 0; i < u.size(); ++i) {
      point_.position[i] = scale * std::sinh(u[i]);
      log_jacobian += std::log(scale * std::cosh(u[i]));
    }
    Target marginal = target_;
    marginal.set_integrated(true);
    marginal.set_beta(0);
    marginal.evaluate(point_);
    return point_.log_prior + log_jacobian;
  }

  std::vector<std::string> names() const { return target_.position_names(); }

 private:
  static constexpr double scale = 0.01;
  Target target_;
  Point point_;
};

/// A normalised density near the prior's: a histogram of the middle of each coordinate.
class Histograms {
 public:
  Histograms(TamedPrior& prior, Rng rng) : edges_(prior.names().size()) {
    constexpr int pilot_draws = 4000;
    constexpr double tail = 0.05;  // whose few draws would make bins that are too wide to help
    std::vector<Vector> columns(edges_.size());
    for (int draw = 0; draw < pilot_draws; ++draw) {
      const Vector u = prior.draw(rng);
      for (std::size_t i = 0; i < u.size(); ++i) columns[i].push_back(u[i]);
    }
    for (std::size_t i = 0; i < columns.size(); ++i) {
      std::ranges::sort(columns[i]);
      for (std::size_t k = 0; k <= bins; ++k) {
        edges_[i].push_back(
            support::sorted_quantile(columns[i], tail + ((1 - (2 * tail)) * k / bins)));
      }
    }
  }

  Vector draw(Rng& rng) const {
    Vector u;
    for (const Vector& edges : edges_) {
      const std::size_t bin = rng.below(bins);
      u.push_back(rng.uniform(edges[bin], edges[bin + 1]));
    }
    return u;
  }

  double log_density(Span u) const {
    double sum = 0;
    for (std::size_t i = 0; i < u.size(); ++i) {
      const auto above = std::ranges::upper_bound(edges_[i], u[i]);
      if (above == edges_[i].begin() || above == edges_[i].end()) return -HUGE_VAL;
      sum -= std::log(bins * (*above - *(above - 1)));
    }
    return sum;
  }

 private:
  static constexpr std::size_t bins = 24;
  std::vector<Vector> edges_;
};

/// The Gibbs step reads a normal group's members from the position, so they cannot be scaled.
Finding groups_unscaled(const Subject& subject, Target target) {
  Rng rng = subject.rng("scales");
  const Point point = ordinary_point(target, rng);
  Vector scaled = point.position;
  target.reparameterised().rescale(scaled, 1);
  std::size_t changed = 0;
  for (const NormalGroup& group : target.groups()) {
    for (const std::size_t i : group.members) changed += scaled[i] != point.position[i] ? 1 : 0;
  }
  return judged(changed == 0, fmt::format("{} of their members have a scale", changed),
                "log_scales() sets a scale for a member of a normal group");
}

}  // namespace

std::size_t replicates_at(const Subject& subject, Stage stage) {
  return subject.effort * (stage == Stage::first ? 40 : 160);
}

Rng stream_at(const Subject& subject, const std::string& purpose, Stage stage) {
  return subject.rng(purpose, stage == Stage::first ? 0 : 1);
}

Value problem_with(const Subject& subject, const std::string& name) {
  Value problem = subject.problems[name];
  return problem.set(name_of(subject.method.kind), subject.settings);
}

Point ordinary_point(Target& target, Rng& rng) {
  for (int attempt = 0; attempt < 1000; ++attempt) {
    Vector parameters(target.layout().size());
    for (double& value : parameters) value = 0.5 * rng.normal();
    Point point = target.point_at(parameters);
    for (double& own : std::span(point.position).subspan(parameters.size())) {
      own += 0.3 * rng.normal();
    }
    target.evaluate(point);
    if (std::isfinite(point.log_density)) return point;
  }
  return finite_draw(target, rng);
}

Finding gradient_matches(const Subject& subject, Target target) {
  if (!target.has_gradient()) return skipped("the target has none");
  Rng rng = subject.rng("gradient");
  double worst = 0;
  for (int attempt = 0; attempt < 6; ++attempt) {
    target.set_integrated(attempt % 2 == 1);
    Point point = ordinary_point(target, rng);
    target.evaluate_with_gradient(point);
    Point moved = point;
    const auto density = [&](Span at) {
      moved.position.assign(at.begin(), at.end());
      target.evaluate(moved);
      return moved.log_density;
    };
    worst = std::max(worst, gradient_error(density, point.position, point.gradient));
  }
  return within(worst, 1e-5, "a wrong or missing term in a gradient, of its own parameters too");
}

/// Metropolis steps under the density must leave the distribution of the draws as it was.
Finding draws_match(const Subject& subject, const Target& target, std::size_t first) {
  TamedPrior prior(target);
  const std::vector<std::string> names = prior.names();
  const auto simulate = [&](Stage stage) {
    Rng rng = stream_at(subject, "draws", stage);
    Scores scores;
    for (std::size_t draw = 0; draw < 100 * replicates_at(subject, stage); ++draw) {
      const Vector start = prior.draw(rng);
      Vector u = start;
      double density = prior.log_density(u);
      const double first_density = density;
      for (std::size_t step = 0; step < 12 * (u.size() - first); ++step) {
        // In a fixed order the walk would not be reversible, and its changes could be skewed.
        double& value = u[first + rng.below(u.size() - first)];
        const double before = value;
        value = (rng.uniform() < 0.2 ? -value : value) + (std::exp(rng.normal()) * rng.normal());
        const double proposed = prior.log_density(u);
        if (rng.accept(proposed - density)) {
          density = proposed;
        } else {
          value = before;
        }
      }
      // Far out, a draw may overflow; it is then no evidence either way.
      const double change = density - first_density;
      scores["log density"].errors.push_back(std::isfinite(change) ? std::tanh(change) : 0);
      for (std::size_t i = first; i < u.size(); ++i) {
        const bool moved = u[i] != start[i];
        scores[names[i]].errors.push_back(moved ? std::tanh(u[i] - start[i]) : 0);
        scores["size of " + names[i]].errors.push_back(
            moved ? std::tanh(std::abs(u[i]) - std::abs(start[i])) : 0);
      }
    }
    return scores;
  };
  return trial(subject, simulate, "the draws and the log density describe different distributions");
}

/// For normalised p and q, the mean of q / (p + q) under p is that of p / (p + q) under q (Bennett
/// 1976). Both are bounded, which a ratio of the densities is not where the prior has heavy tails.
Finding normalised(const Subject& subject, const Target& target) {
  constexpr int batch_size = 1000;
  TamedPrior prior(target);
  const Histograms histograms(prior, subject.rng("histograms"));
  const auto share_of_q = [&](const Vector& u) {
    const double log_q = histograms.log_density(u);
    if (log_q == -HUGE_VAL) return 0.0;
    const double log_p = prior.log_density(u);
    return std::isnan(log_p) ? 1 : 1 / (1 + std::exp(log_p - log_q));
  };
  const auto simulate = [&](Stage stage) {
    Rng rng = stream_at(subject, "normalisation", stage);
    Scores scores;
    Scores::Quantity& shortfall = scores["1 − integral"];
    double overlap = 0;
    for (std::size_t batch = 0; batch < replicates_at(subject, stage); ++batch) {
      double under_p = 0;
      double under_q = 0;
      for (int i = 0; i < batch_size; ++i) {
        under_p += share_of_q(prior.draw(rng)) / batch_size;
        under_q += (1 - share_of_q(histograms.draw(rng))) / batch_size;
      }
      shortfall.errors.push_back(under_p - under_q);
      overlap += under_p;
    }
    shortfall.unit = overlap / shortfall.errors.size();
    return scores;
  };
  return trial(subject, simulate,
               "the log density lacks a constant, which every evidence would lack too; or the "
               "draws do not match it");
}

void check_prior(Subject& subject) {
  const auto target_of = [&](const char* name) {
    return subject.target(problem_with(subject, name));
  };
  bool reparameterises = false;
  subject.line("gradient", [&] {
    const Target target = target_of("network");
    reparameterises = target.prior().reparameterises();
    return gradient_matches(subject, target);
  });
  if (reparameterises) {
    subject.line("gradient in its own coordinates", [&] {
      Finding finding = gradient_matches(subject, target_of("network").reparameterised());
      finding.cause = "backpropagate_scales() is not the gradient of log_scales()";
      return finding;
    });
    subject.line("normal groups are left alone",
                 [&] { return groups_unscaled(subject, target_of("network")); });
  }
  const auto if_proper = [&](const char* problem, const auto& test) {
    const Target target = target_of(problem);
    return target.prior().proper() ? test(target) : skipped("the prior is improper");
  };
  subject.line("draws match the density", [&] {
    return if_proper("network",
                     [&](const Target& target) { return draws_match(subject, target, 0); });
  });
  subject.line("normalisation", [&] {
    return if_proper("smallest", [&](const Target& target) { return normalised(subject, target); });
  });
}

}  // namespace bann::check
