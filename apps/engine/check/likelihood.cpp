// Likelihoods: gradients, normalisation, and draws that match the density. Each is tested on the
// first kind of target that it takes, and again on several targets and on censored rows.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "densities.hpp"
#include "made_up_targets.hpp"

namespace bann::check {
namespace {

using Vector = std::vector<double>;
using Span = std::span<const double>;

constexpr std::array probabilities{0.001, 0.025, 0.2, 0.5, 0.8, 0.975, 0.999};
constexpr double mass_tolerance = 1e-4;  // of the sums and integrals below, which are that good

struct Form {
  Targets kind = Targets::real;
  bool censored = false;

  Target target(const Subject& subject, const std::string& name) const {
    const Value problem = problem_with(subject, name);
    return {subject.registry, problem, made_up_data(problem, kind, censored, subject.rng("rows"))};
  }
  /// Empty if the likelihood does not take such data.
  std::optional<Target> accepted(const Subject& subject) const {
    try {
      return target(subject, "network");
    } catch (const std::exception&) {
      return std::nullopt;
    }
  }
};

/// A likelihood at ordinary values of its parameters, on rows that the tests may change.
struct Noise {
  Noise(const Subject& subject, Form form)
      : target(form.target(subject, "network")),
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
  /// Of the log density, by the outputs and then by the likelihood's own parameters.
  Vector gradient() const {
    Vector out(outputs.size() + own.size(), NAN);
    target.likelihood().log_density(own, rows, outputs, std::span(out).first(outputs.size()),
                                    std::span(out).last(own.size()));
    return out;
  }
  bool discrete() const { return target.likelihood().support().discrete; }

  /// What the row would score with this target.
  double density_at(std::size_t row, double value, std::size_t k = 0) {
    const double observed = std::exchange(rows.edit_target(k)[row], value);
    const double density = std::exp(pointwise()[row]);
    rows.edit_target(k)[row] = observed;
    return density;
  }

  /// The same with a second target integrated out, in steps of asinh, which suit any tails.
  double marginal_at(std::size_t row, double value) {
    constexpr int nodes = 200;  // on each side
    constexpr double step = 0.04;
    if (rows.targets() == 1) return density_at(row, value);
    const double observed = std::exchange(rows.edit_target()[row], value);
    double sum = 0;
    for (int node = -nodes; node <= nodes; ++node) {
      sum += step * std::cosh(node * step) * density_at(row, std::sinh(node * step), 1);
    }
    rows.edit_target()[row] = observed;
    return sum;
  }

  /// The sum of the row's masses on the whole numbers up to `limit`.
  double mass_up_to(std::size_t row, double limit) {
    constexpr double most_terms = 1e5;
    constexpr double negligible = 1e-7;
    const Support support = target.likelihood().support();
    const double first = std::isfinite(support.lower) ? support.lower : quantiles(negligible)[row];
    const double terms = std::min(limit, support.upper) - first + 1;
    if (!(terms <= most_terms)) return NAN;
    double sum = 0;
    for (int term = 0; term < terms; ++term) sum += density_at(row, first + term);
    return sum;
  }

  Target target;
  Rng rng;
  Point point;
  Rows rows;
  Vector outputs;
  Vector own;
};

double error_of(double value, double expected) {
  return relative_error(std::array{value}, std::array{expected});
}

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
  const auto density = [&](Span x) {
    return likelihood.log_density(x.subspan(count), noise.rows, x.first(count), {}, {});
  };
  return within(gradient_error(density, at, noise.gradient()), 1e-5,
                "a wrong term in log_density()");
}

/// The density of a row, integrated between its quantiles, must give their probabilities.
double integral_error(Noise& noise, std::size_t row) {
  const int cells = noise.rows.targets() == 1 ? 2000 : 100;  // each is then an integral itself
  double worst = 0;
  for (std::size_t k = 1; k < probabilities.size(); ++k) {
    const double lower = noise.quantiles(probabilities[k - 1])[row];
    const double width = (noise.quantiles(probabilities[k])[row] - lower) / cells;
    double mass = 0;
    for (int cell = 0; cell < cells; ++cell) {
      mass += width * noise.marginal_at(row, lower + ((cell + 0.5) * width));
    }
    worst = std::max(worst, error_of(mass, probabilities[k] - probabilities[k - 1]));
  }
  return worst;
}

/// A row's masses must sum to 1, and each quantile be the least value that reaches its probability.
double sum_error(Noise& noise, std::size_t row) {
  constexpr double nearly_all = 1 - (mass_tolerance / 10);
  const double upper = noise.target.likelihood().support().upper;
  const double last = std::min(upper, (2 * std::abs(noise.quantiles(nearly_all)[row])) + 1);
  double worst = error_of(noise.mass_up_to(row, last), 1);
  for (const double probability : probabilities) {
    const double quantile = noise.quantiles(probability)[row];
    const double reached = noise.mass_up_to(row, quantile);
    const double before = reached - noise.density_at(row, quantile);
    worst = std::max({worst, error_of(quantile, std::round(quantile)), probability - reached,
                      before - probability});
  }
  return worst;
}

Finding row_normalised(Noise&& noise) {
  double worst = 0;
  for (const std::size_t row : {std::size_t{0}, noise.rows.size() - 1}) {
    worst = std::max(worst, (noise.discrete() ? sum_error : integral_error)(noise, row));
  }
  return within(worst, mass_tolerance,
                "the density lacks a constant, or quantiles() disagrees with it");
}

/// A row that is censored at a quantile must score the probability beyond it.
Finding censoring_matches(Noise noise) {
  std::ranges::fill(noise.rows.edit_censoring(), 0.0);
  const std::size_t row = noise.rows.size() - 1;
  double worst = 0;
  for (const double probability : probabilities) {
    const double limit = noise.quantiles(probability)[row];
    const double at_most = noise.discrete() ? noise.mass_up_to(row, limit) : probability;
    const double at_least = 1 - at_most + (noise.discrete() ? noise.density_at(row, limit) : 0);
    for (const double side : {-1, 1}) {
      noise.rows.edit_censoring()[row] = side;
      worst =
          std::max(worst, error_of(noise.density_at(row, limit), side < 0 ? at_most : at_least));
    }
    noise.rows.edit_censoring()[row] = 0;
  }
  return within(worst, mass_tolerance, "a censored row is scored on the wrong side, or as a value");
}

/// Each row's quantile, and the probability of a target that is no larger, summed over the rows.
struct Limits {
  Vector values;
  double probability = 0;

  Limits(Noise& noise, double wanted) : values(noise.quantiles(wanted)) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      probability += noise.discrete() ? noise.mass_up_to(i, values[i]) : wanted;
    }
  }
};

Finding simulations_match(const Subject& subject, Noise noise) {
  const Span inner = Span(probabilities).subspan(1, probabilities.size() - 2);
  const std::size_t count = noise.rows.size();
  Likelihood& likelihood = noise.target.likelihood();
  const auto simulate = [&](Stage stage) {
    Rng rng = stream_at(subject, "observations", stage);
    Scores scores;
    Vector drawn(count * noise.rows.targets());
    std::vector<Limits> limits;
    for (std::size_t set = 0; set < 50 * replicates_at(subject, stage); ++set) {
      likelihood.simulate(noise.own, noise.rows, noise.outputs, drawn, rng);
      for (std::size_t k = 0; k < noise.rows.targets(); ++k) {
        std::ranges::copy(Span(drawn).subspan(k * count, count), noise.rows.edit_target(k).begin());
      }
      if (!likelihood.independent_rows()) limits.clear();
      for (std::size_t k = 0; k < inner.size(); ++k) {
        if (k == limits.size()) limits.emplace_back(noise, inner[k]);
        const Vector& values = limits[k].values;
        const double below = std::inner_product(values.begin(), values.end(), drawn.begin(), 0.0,
                                                std::plus(), std::greater_equal());
        scores[fmt::format("share up to the {} quantile", inner[k])].errors.push_back(
            (below - limits[k].probability) / count);
      }
      if (noise.rows.targets() == 1) continue;
      // Quantiles see only the first target. Under the right draws any gradient has a mean of zero.
      const Vector gradient = noise.gradient();
      for (std::size_t i = 0; i < gradient.size(); ++i) {
        scores[fmt::format("slope {}", i + 1)].errors.push_back(gradient[i]);
      }
    }
    return scores;
  };
  return trial(subject, simulate, "simulate() and quantiles() describe different distributions");
}

void check_own_prior(const Subject& subject, Form form, const std::string& prefix) {
  const auto if_any = [&](const auto& test) {
    const bool one = form.target(subject, "network").meets(Need::one_output);
    const Target target = form.target(subject, one ? "smallest" : "smallest_with_several_outputs");
    return target.likelihood().parameters().empty() ? skipped("it has no parameters of its own")
                                                    : test(target);
  };
  subject.line(prefix + "its prior's draws match the density", [&] {
    return if_any(
        [&](const Target& target) { return draws_match(subject, target, target.layout().size()); });
  });
  subject.line(prefix + "its prior's normalisation", [&] {
    return if_any([&](const Target& target) { return normalised(subject, target); });
  });
}

void check_form(const Subject& subject, Form form, const std::string& prefix) {
  const auto line = [&](const char* title, const auto& test) {
    subject.line(prefix + title, [&] { return test(Noise(subject, form)); });
  };
  line("gradient", [&](const Noise& noise) { return gradient_matches(subject, noise.target); });
  line("gradient without a fused pass", unfused_gradient);
  line("rows add up to the total", rows_add_up);
  if (form.censored) {
    line("probability beyond the limit", censoring_matches);
    return;
  }
  line("normalisation and quantiles", row_normalised);
  line("draws match the density",
       [&](const Noise& noise) { return simulations_match(subject, noise); });
}

}  // namespace

void check_likelihood(Subject& subject) {
  constexpr std::array kinds{Targets::real,   Targets::positive,      Targets::shares,
                             Targets::counts, Targets::three_classes, Targets::two_classes,
                             Targets::several};
  const auto* taken = std::ranges::find_if(
      kinds, [&](Targets kind) { return Form{kind}.accepted(subject).has_value(); });
  // If it takes none, the lines for the plainest say why.
  const Form plain{taken == kinds.end() ? kinds.front() : *taken};
  check_form(subject, plain, "");
  check_own_prior(subject, plain, "");
  if (taken == kinds.end()) return;

  const Target target = plain.target(subject, "network");
  const auto also = [&](Form form, const char* prefix) {
    const std::optional<Target> other = form.accepted(subject);
    if (!other || (form.censored && !other->likelihood().takes_censoring())) return;
    check_form(subject, form, prefix);
    if (other->likelihood().parameters().size() != target.likelihood().parameters().size()) {
      check_own_prior(subject, form, prefix);
    }
  };
  also({plain.kind, true}, "censored: ");
  if (plain.kind != Targets::several) also({Targets::several}, "two targets: ");
}

}  // namespace bann::check
