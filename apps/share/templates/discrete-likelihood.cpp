// Geometric counts, whose mean is the exponential of the model's output. Replace the probability
// and the distribution function with your own.
#include <algorithm>
#include <bann/likelihood.hpp>
#include <cmath>

#include <bann/plugin.hpp>

namespace {

using namespace bann;

// For parameters of its own, such as a dispersion, see what `bann plugin new` writes without
// --discrete. For classes, the target is a place in Dataset::classes, counted from 0.
class MyMethod : public Likelihood {
 public:
  Support support() const override { return {.lower = 0, .discrete = true}; }
  bool independent_rows() const override { return true; }
  double expected(double output) const override { return std::exp(output); }

  double log_density(std::span<const double> /*own*/, const Rows& rows,
                     std::span<const double> outputs, std::span<double> output_gradient,
                     std::span<double> /*own_gradient*/) override {
    double sum = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const double count = rows.target()[i];
      sum += log_probability(count, outputs[i]);
      if (output_gradient.empty()) continue;
      output_gradient[i] = count - ((count + 1) * std::exp(log_of_more(outputs[i])));
    }
    return sum;
  }

  void pointwise(std::span<const double> /*own*/, const Rows& rows, std::span<const double> outputs,
                 std::span<double> out) override {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      out[i] = log_probability(rows.target()[i], outputs[i]);
    }
  }

  // The probability of each value or less, from which the residual checks come.
  bool has_distribution() const override { return true; }
  void distribution(std::span<const double> /*own*/, const Rows& rows,
                    std::span<const double> outputs, std::span<const double> values,
                    std::span<double> out) override {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      out[i] = -std::expm1(std::max(std::floor(values[i]) + 1, 0.0) * log_of_more(outputs[i]));
    }
  }

  // The least count that reaches the probability. Without this, bann inverts distribution(),
  // slowly.
  void quantiles(std::span<const double> /*own*/, const Rows& rows, std::span<const double> outputs,
                 double probability, std::span<double> out) override {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      out[i] = std::max(std::ceil(std::log1p(-probability) / log_of_more(outputs[i])) - 1, 0.0);
    }
  }

 private:
  /// The log of the chance that a count which has come this far goes on by one.
  static double log_of_more(double output) {
    return std::min(output, 0.0) - std::log1p(std::exp(-std::abs(output)));
  }
  static double log_probability(double count, double output) {
    return (count * log_of_more(output)) + log_of_more(-output);
  }
};

}  // namespace

BANN_PLUGIN(registry) {
  // With this kind, "counts" or "classes", the target is checked and is left unscaled.
  registry.add<MyMethod>({.name = "my-method",
                          .summary = "Geometric counts",
                          .defaults = "data = { kind = 'counts' }"});
}
