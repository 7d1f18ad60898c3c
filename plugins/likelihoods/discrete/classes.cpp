// Two classes by the logistic of one output, and any number by the softmax of an output for each
// (MacKay 1992; Neal 1996, §1.2.1).
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bann/error.hpp"
#include "bann/likelihood.hpp"
#include "kernel.hpp"
#include "likelihoods.hpp"

namespace bann::discrete {
namespace {

using std::size_t;

class Classes final : public Likelihood {
 public:
  /// With one output for two classes, the first class's is zero.
  Classes(size_t classes, size_t outputs) : classes_(classes), outputs_(outputs) {}

  size_t outputs() const override { return outputs_; }
  Support support() const override { return {0, classes_ - 1.0, true}; }
  bool scores_blocks() const override { return true; }
  bool has_distribution() const override { return true; }
  bool has_curvature() const override { return true; }
  double expected(double output) const override {
    return outputs_ == 1 ? 1 / (1 + std::exp(-output)) : output;
  }

  double log_density(std::span<const double> /*own*/, const Rows& rows,
                     std::span<const double> outputs, std::span<double> output_gradient,
                     std::span<double> /*own_gradient*/) override {
    double* const slopes = output_gradient.empty() ? nullptr : output_gradient.data();
    return sum<double>({rows.size(), rows.target().data(), outputs.data(), slopes, rows.size()});
  }

  double score(std::span<const double> /*own*/, const RowBlock<float>& block,
               std::span<double> /*own_gradient*/) const override {
    return sum<float>({block.count, block.targets, block.outputs, block.outputs, block.stride});
  }

  double score(std::span<const double> /*own*/, const RowBlock<double>& block,
               std::span<double> /*own_gradient*/) const override {
    return sum<double>({block.count, block.targets, block.outputs, block.outputs, block.stride});
  }

  void pointwise(std::span<const double> /*own*/, const Rows& rows, std::span<const double> outputs,
                 std::span<double> out) override {
    each_row(outputs, [&](size_t i, std::span<const double> /*shares*/, double log_total) {
      const double y = rows.target()[i];
      out[i] = y >= 0 && y < classes_ ? logit(outputs, i, static_cast<size_t>(y)) - log_total : NAN;
    });
  }

  void class_probabilities(std::span<const double> /*own*/, const Rows& rows,
                           std::span<const double> outputs, std::span<double> out) override {
    each_row(outputs, [&](size_t i, std::span<const double> shares, double /*log_total*/) {
      for (size_t c = 0; c < classes_; ++c) out[(c * rows.size()) + i] = shares[c];
    });
  }

  void distribution(std::span<const double> /*own*/, const Rows& /*rows*/,
                    std::span<const double> outputs, std::span<const double> values,
                    std::span<double> out) override {
    each_row(outputs, [&](size_t i, std::span<const double> shares, double /*log_total*/) {
      out[i] = 0;
      for (size_t c = 0; c < classes_; ++c) out[i] += c <= values[i] ? shares[c] : 0;
    });
  }

  void quantiles(std::span<const double> /*own*/, const Rows& /*rows*/,
                 std::span<const double> outputs, double probability,
                 std::span<double> out) override {
    each_row(outputs, [&](size_t i, std::span<const double> shares, double /*log_total*/) {
      out[i] = class_at(shares, probability);
    });
  }

  void simulate(std::span<const double> /*own*/, const Rows& /*rows*/,
                std::span<const double> outputs, std::span<double> out, Rng& rng) override {
    each_row(outputs, [&](size_t i, std::span<const double> shares, double /*log_total*/) {
      out[i] = class_at(shares, rng.uniform());
    });
  }

  void curvature(std::span<const double> /*own*/, const Rows& rows, std::span<const double> outputs,
                 std::span<double> out) override {
    each_row(outputs, [&](size_t i, std::span<const double> all, double /*log_total*/) {
      const std::span<const double> shares = all.last(outputs_);
      for (size_t j = 0; j < outputs_; ++j) {
        for (size_t k = 0; k < outputs_; ++k) {
          out[(((j * outputs_) + k) * rows.size()) + i] =
              shares[j] * ((j == k ? 1 : 0) - shares[k]);
        }
      }
    });
  }

 private:
  template <class T>
  double sum(const Columns<T>& columns) const {
    return outputs_ == 1 ? sum_bernoulli(columns) : sum_categorical(columns, classes_);
  }

  double logit(std::span<const double> outputs, size_t i, size_t c) const {
    if (outputs_ == 1) return c == 0 ? 0 : outputs[i];
    return outputs[(c * (outputs.size() / outputs_)) + i];
  }

  static double class_at(std::span<const double> shares, double probability) {
    size_t c = 0;
    for (double reached = shares[0]; reached < probability && c + 1 < shares.size();) {
      reached += shares[++c];
    }
    return std::isnan(shares[0]) ? NAN : static_cast<double>(c);
  }

  /// Calls `visit` with each row's index, its classes' probabilities, and the log of the sum of the
  /// exponentials of its logits.
  template <class Visit>
  void each_row(std::span<const double> outputs, Visit visit) const {
    std::vector<double> shares(classes_);
    for (size_t i = 0; i < outputs.size() / outputs_; ++i) {
      for (size_t c = 0; c < classes_; ++c) shares[c] = logit(outputs, i, c);
      const double highest = std::ranges::max(shares);
      double total = 0;
      for (double& share : shares) total += share = std::exp(share - highest);
      for (double& share : shares) share /= total;
      visit(i, shares, highest + std::log(total));
    }
  }

  size_t classes_;
  size_t outputs_;
};

}  // namespace

void add_classes(Registry& registry) {
  const std::string for_classes = "data = { kind = 'classes' }";
  registry.add<Likelihood>(
      {.name = "bernoulli",
       .summary = "two classes, such as 0 and 1 or no and yes",
       .details =
           "The model's output is the log of the odds of the second class, in order of value "
           "or else of the alphabet. With a linear model this is logistic regression.",
       .defaults = for_classes},
      [](const Options& /*options*/, const Dataset& data) {
        if (data.classes.size() > 2) {
          throw Refusal(
              fmt::format("bernoulli is for two classes, and '{}' has {}; use categorical",
                          data.target_name, data.classes.size()));
        }
        return std::make_unique<Classes>(2, 1);
      });
  registry.add<Likelihood>(
      {.name = "categorical",
       .summary = "any number of classes",
       .details = "The model gives an output for each class, and the probabilities are in "
                  "proportion to their exponentials (the softmax). Adding one number to every "
                  "output changes nothing, so only the prior holds their mean.",
       .defaults = for_classes},
      [](const Options& /*options*/, const Dataset& data) {
        if (data.classes.size() < 2) throw Refusal("categorical needs a target of classes");
        return std::make_unique<Classes>(data.classes.size(), data.classes.size());
      });
}

}  // namespace bann::discrete
