// Counts whose mean is the exponential of the model's output: Poisson's, and the negative binomial
// for those that scatter more (McCullagh and Nelder 1989, chapter 6).
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "bann/likelihood.hpp"
#include "count_distribution.hpp"
#include "kernel.hpp"
#include "likelihoods.hpp"

namespace bann::discrete {
namespace {

using std::size_t;

/// With less, differences of ln Γ would lose their digits, and no count could tell it from none.
constexpr double least_dispersion = 1e-8;

/// The negative binomial's own parameter is the log of its dispersion.
class Counts final : public Likelihood {
 public:
  Counts(const Options& options, bool dispersed)
      : offset_(options.real("offset")), dispersed_(dispersed) {}

  Support support() const override { return {.lower = 0, .discrete = true}; }
  bool scores_blocks() const override { return true; }
  bool has_distribution() const override { return true; }
  bool has_curvature() const override { return true; }
  double expected(double output) const override {
    return std::exp(std::min(output + offset_, largest_log_mean));
  }

  std::vector<OwnParameter> parameters() const override {
    if (!dispersed_) return {};
    return {{"log_dispersion", -1}};
  }

  double log_prior(std::span<const double> own, std::span<double> gradient) override {
    if (!dispersed_) return 0;
    const double root = std::exp(own[0] / 2);
    if (!gradient.empty()) gradient[0] = (1 - root) / 2;
    return (own[0] / 2) - root - std::numbers::ln2;
  }

  void draw_parameters(std::span<double> own, Rng& rng) override {
    if (dispersed_) own[0] = 2 * rng.log_gamma(1);
  }

  double log_density(std::span<const double> own, const Rows& rows, std::span<const double> outputs,
                     std::span<double> output_gradient, std::span<double> own_gradient) override {
    std::ranges::fill(own_gradient, 0.0);
    double* const slopes = output_gradient.empty() ? nullptr : output_gradient.data();
    return add_rows(own, {rows.size(), rows.target().data(), outputs.data(), slopes, 0},
                    own_gradient);
  }

  double score(std::span<const double> own, const RowBlock<double>& block,
               std::span<double> own_gradient) const override {
    return add_rows(own, {block.count, block.targets, block.outputs, block.outputs, 0},
                    own_gradient);
  }

  /// In double precision still, since the terms of a large count all but cancel.
  double score(std::span<const double> own, const RowBlock<float>& block,
               std::span<double> own_gradient) const override {
    constexpr size_t part = 128;
    std::array<double, part> targets{};
    std::array<double, part> outputs{};
    double sum = 0;
    for (size_t first = 0; first < block.count; first += part) {
      const size_t count = std::min(part, block.count - first);
      std::copy_n(block.targets + first, count, targets.begin());
      std::copy_n(block.outputs + first, count, outputs.begin());
      sum +=
          add_rows(own, {count, targets.data(), outputs.data(), outputs.data(), 0}, own_gradient);
      std::copy_n(outputs.begin(), count, block.outputs + first);
    }
    return sum;
  }

  void pointwise(std::span<const double> own, const Rows& rows, std::span<const double> outputs,
                 std::span<double> out) override {
    each_row(own, outputs, out, [&](size_t i, const auto& counts) {
      return counts.log_probability(rows.target()[i]);
    });
  }

  void distribution(std::span<const double> own, const Rows& /*rows*/,
                    std::span<const double> outputs, std::span<const double> values,
                    std::span<double> out) override {
    each_row(own, outputs, out,
             [&](size_t i, const auto& counts) { return counts.at_most(values[i]); });
  }

  void quantiles(std::span<const double> own, const Rows& /*rows*/, std::span<const double> outputs,
                 double probability, std::span<double> out) override {
    each_row(own, outputs, out,
             [&](size_t /*i*/, const auto& counts) { return counts.quantile(probability); });
  }

  void simulate(std::span<const double> own, const Rows& /*rows*/, std::span<const double> outputs,
                std::span<double> out, Rng& rng) override {
    each_row(own, outputs, out,
             [&](size_t /*i*/, const auto& counts) { return counts.quantile(rng.uniform()); });
  }

  void curvature(std::span<const double> own, const Rows& /*rows*/, std::span<const double> outputs,
                 std::span<double> out) override {
    each_row(own, outputs, out, [](size_t /*i*/, const auto& counts) {
      return counts.mean / (1 + (counts.dispersion * counts.mean));
    });
  }

 private:
  double dispersion_of(std::span<const double> own) const {
    return dispersed_ ? least_dispersion + std::exp(own[0]) : 0;
  }

  template <class Function>
  void each_row(std::span<const double> own, std::span<const double> outputs, std::span<double> out,
                Function function) const {
    const double dispersion = dispersion_of(own);
    for (size_t i = 0; i < outputs.size(); ++i) {
      out[i] = function(i, CountDistribution{expected(outputs[i]), dispersion});
    }
  }

  double add_rows(std::span<const double> own, const Columns<double>& columns,
                  std::span<double> own_gradient) const {
    const double dispersion = dispersion_of(own);
    CountSums sums = sum_counts(columns, offset_, dispersion);
    CountTerms& terms = CountTerms::of(dispersion);
    for (size_t i = 0; i < columns.count; ++i) {
      const CountTerms::Term term = terms.at(columns.targets[i]);
      sums.log_probability += term.value;
      sums.by_log_dispersion += term.by_log_dispersion;
    }
    if (!own_gradient.empty())
      own_gradient[0] += sums.by_log_dispersion * (1 - (least_dispersion / dispersion));
    return sums.log_probability;
  }

  double offset_;
  bool dispersed_;
};

}  // namespace

void add_counts(Registry& registry) {
  const auto add = [&](Method method, bool dispersed) {
    method.options = {Option::real("offset", 0.0,
                                   "added to the model's output; the log of a usual count lets "
                                   "that stay near zero")};
    method.defaults = "data = { kind = 'counts' }";
    registry.add<Likelihood>(std::move(method),
                             [dispersed](const Options& options, const Dataset& /*data*/) {
                               return std::make_unique<Counts>(options, dispersed);
                             });
  };
  add({.name = "poisson",
       .summary = "counts of independent events, whose variance is their mean",
       .details = "The model's output is the log of the mean. Most real counts scatter more than "
                  "this allows, and need negative-binomial."},
      false);
  add({.name = "negative-binomial",
       .summary = "counts whose variance may be above their mean",
       .details =
           "The model's output is the log of the mean μ, and the variance is μ + α μ². The "
           "log of α is stored as log_dispersion. √α is exponential with mean 1, which "
           "leans towards Poisson's distribution, where α is 0 (after Simpson et al. 2017)."},
      true);
}

}  // namespace bann::discrete
