// Priors and likelihoods: gradients, normalisation, and draws that match the density.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "bann/support/statistics.hpp"
#include "chain.hpp"

namespace bann::check {
namespace {

using Vector = std::vector<double>;
using Span = std::span<const double>;

std::size_t replicates_at(const Subject& subject, Stage stage) {
  return subject.effort * (stage == Stage::first ? 40 : 160);
}

Rng stream_at(const Subject& subject, const std::string& purpose, Stage stage) {
  return subject.rng(purpose, stage == Stage::first ? 0 : 1);
}

Target target_with(const Subject& subject, const std::string& name) {
  Value problem = subject.problems[name];
  return subject.target(problem.set(name_of(subject.method.kind), subject.settings));
}

/// Parameters of ordinary size, which a draw from a heavy-tailed prior may not be.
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

Finding gradient(const Subject& subject) {
  Target target = target_with(subject, "network");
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
        double& value = u[first + (step % (u.size() - first))];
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

/// The mean of q / p over draws from p is 1 for any density q within p's support. Here q is a
/// product of histograms of the middle of each coordinate.
Finding normalised(const Subject& subject, const Target& target) {
  constexpr std::size_t bins = 24;
  TamedPrior prior(target);
  Rng pilot = subject.rng("histograms");
  std::vector<Vector> columns(target.dimension());
  for (int draw = 0; draw < 4000; ++draw) {
    const Vector u = prior.draw(pilot);
    for (std::size_t i = 0; i < u.size(); ++i) columns[i].push_back(u[i]);
  }
  std::vector<Vector> edges(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    std::ranges::sort(columns[i]);
    for (std::size_t k = 0; k <= bins; ++k) {
      edges[i].push_back(support::sorted_quantile(columns[i], 0.1 + (0.8 * k / bins)));
    }
  }
  const auto ratio = [&](const Vector& u) {
    double q = 1;
    for (std::size_t i = 0; i < u.size(); ++i) {
      const auto above = std::ranges::upper_bound(edges[i], u[i]);
      if (above == edges[i].begin() || above == edges[i].end()) return 0.0;
      q /= bins * (*above - *(above - 1));
    }
    return q / std::exp(prior.log_density(u));
  };
  const auto simulate = [&](Stage stage) {
    Rng rng = stream_at(subject, "normalisation", stage);
    Scores scores;
    for (std::size_t batch = 0; batch < replicates_at(subject, stage); ++batch) {
      Vector ratios(2000);
      for (double& value : ratios) value = ratio(prior.draw(rng));
      scores["1 / integral − 1"].errors.push_back(support::mean(ratios) - 1);
    }
    return scores;
  };
  return trial(subject, simulate,
               "the log density lacks a constant, which every evidence would lack too; or the "
               "draws do not match it");
}

/// A likelihood at ordinary values of its parameters, on rows that the tests may change.
struct Noise {
  explicit Noise(const Subject& subject)
      : target(target_with(subject, "network")),
        rng(subject.rng("noise")),
        point(ordinary_point(target, rng)),
        rows(target.rows().slice(0, target.rows().size())),
        outputs(target.layout().outputs * rows.size()) {
    const Span parameters = target.likelihood_parameters(point.position, point.variances);
    own.assign(parameters.begin(), parameters.end());
    target.model().predict(target.model_parameters(point.position), rows, outputs);
  }

  Vector pointwise() const {
    Vector out(rows.size(), NAN);
    target.likelihood().pointwise(own, rows, outputs, out);
    return out;
  }
  Vector quantiles(double probability) const {
    Vector out(rows.size(), NAN);
    target.likelihood().quantiles(own, rows, outputs, probability, out);
    return out;
  }

  Target target;
  Rng rng;
  Point point;
  Rows rows;
  Vector outputs;
  Vector own;
};

Finding rows_add_up(const Noise& noise) {
  const Vector shares = noise.pointwise();
  const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
  const double total =
      noise.target.likelihood().log_density(noise.own, noise.rows, noise.outputs, {}, {});
  return within(relative_error(std::array{total, noise.point.log_likelihood}, std::array{sum, sum}),
                1e-9, "pointwise(), log_density() and normal_noise() do not all agree");
}

/// A target that fuses its pass takes no gradient from log_density(), though other models will.
Finding unfused_gradient(const Noise& noise) {
  Likelihood& likelihood = noise.target.likelihood();
  if (noise.target.noise()) return skipped("the target takes normal noise from the squared error");
  const std::size_t count = noise.outputs.size();
  Vector at = noise.outputs;
  at.insert(at.end(), noise.own.begin(), noise.own.end());
  Vector gradient(at.size(), NAN);
  likelihood.log_density(noise.own, noise.rows, noise.outputs, std::span(gradient).first(count),
                         std::span(gradient).subspan(count));
  const auto density = [&](Span x) {
    return likelihood.log_density(x.subspan(count), noise.rows, x.first(count), {}, {});
  };
  return within(gradient_error(density, at, gradient), 1e-5, "a wrong term in log_density()");
}

/// The density of a row, integrated between its quantiles, must give their probabilities.
Finding row_normalised(Noise noise) {
  constexpr std::array probabilities{0.001, 0.025, 0.2, 0.5, 0.8, 0.975, 0.999};
  constexpr int cells = 2000;
  double worst = 0;
  for (const std::size_t row : {std::size_t{0}, noise.rows.size() - 1}) {
    const double observed = noise.rows.target()[row];
    for (std::size_t k = 1; k < probabilities.size(); ++k) {
      const double lower = noise.quantiles(probabilities[k - 1])[row];
      const double width = (noise.quantiles(probabilities[k])[row] - lower) / cells;
      double mass = 0;
      for (int cell = 0; cell < cells; ++cell) {
        noise.rows.edit_target()[row] = lower + ((cell + 0.5) * width);
        mass += width * std::exp(noise.pointwise()[row]);
      }
      worst = std::max(worst, relative_error(std::array{mass},
                                             std::array{probabilities[k] - probabilities[k - 1]}));
    }
    noise.rows.edit_target()[row] = observed;
  }
  return within(worst, 1e-4, "the density lacks a constant, or quantiles() disagrees with it");
}

Finding simulations_match(const Subject& subject, Noise noise) {
  const auto simulate = [&](Stage stage) {
    Rng rng = stream_at(subject, "observations", stage);
    Scores scores;
    Vector drawn(noise.rows.size());
    for (std::size_t set = 0; set < 50 * replicates_at(subject, stage); ++set) {
      noise.target.likelihood().simulate(noise.own, noise.rows, noise.outputs, drawn, rng);
      std::ranges::copy(drawn, noise.rows.edit_target().begin());
      for (const double probability : {0.025, 0.2, 0.5, 0.8, 0.975}) {
        const Vector limits = noise.quantiles(probability);
        const double below = std::inner_product(drawn.begin(), drawn.end(), limits.begin(), 0.0,
                                                std::plus(), std::less());
        scores[fmt::format("share below the {} quantile", probability)].errors.push_back(
            (below / drawn.size()) - probability);
      }
    }
    return scores;
  };
  return trial(subject, simulate, "simulate() and quantiles() describe different distributions");
}

}  // namespace

void check_prior(Subject& subject) {
  subject.line("gradient", [&] { return gradient(subject); });
  const auto if_proper = [&](const char* problem, const auto& test) {
    const Target target = target_with(subject, problem);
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

void check_likelihood(Subject& subject) {
  subject.line("gradient", [&] { return gradient(subject); });
  subject.line("gradient without a fused pass", [&] { return unfused_gradient(Noise(subject)); });
  subject.line("rows add up to the total", [&] { return rows_add_up(Noise(subject)); });
  subject.line("normalisation and quantiles", [&] { return row_normalised(Noise(subject)); });
  subject.line("draws match the density",
               [&] { return simulations_match(subject, Noise(subject)); });
  const auto if_any = [&](const auto& test) {
    const bool one = target_with(subject, "network").meets(Need::one_output);
    const Target target = target_with(subject, one ? "smallest" : "smallest_with_several_outputs");
    return target.likelihood().parameters().empty() ? skipped("it has no parameters of its own")
                                                    : test(target);
  };
  subject.line("its prior's draws match the density", [&] {
    return if_any(
        [&](const Target& target) { return draws_match(subject, target, target.layout().size()); });
  });
  subject.line("its prior's normalisation", [&] {
    return if_any([&](const Target& target) { return normalised(subject, target); });
  });
}

}  // namespace bann::check
