#include "bann/support/joint_errors.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "bann/support/statistics.hpp"
#include "bann/targets.hpp"
#include "correlated_normals.hpp"

namespace bann::support {
namespace {

using std::size_t;
using Sloped = ErrorShape::Sloped;
using Margins = std::vector<std::shared_ptr<Margin>>;

/// Where a pass reads its rows, and writes what is wanted of them.
template <class T>
struct Pass {
  size_t count = 0;
  const T* targets = nullptr;
  const T* censoring = nullptr;
  size_t target_stride = 0;
  const T* outputs = nullptr;
  size_t stride = 0;
  T* slopes = nullptr;
  double* pointwise = nullptr;
};

/// One target under some values of its parameters, at one row after another.
struct Errors {
  const Margin* margin = nullptr;
  std::vector<double> own;
  std::unique_ptr<ErrorShape> shape;
  std::array<double, 3> by_own{};

  Margin::LogScale log_scale;
  double scale = 0;
  double error = 0;  ///< over the scale
  Sloped normal;     ///< see ErrorShape::to_normal
  Sloped term;       ///< the row's log likelihood, as far as it depends on the error

  /// `outputs` points at the row's location.
  template <class T>
  void move_to(const T* outputs, size_t stride) {
    const bool varies = margin->predicts_scale();
    if (!varies && scale != 0) return;
    log_scale = margin->log_scale(own, varies ? outputs[stride] : 0);
    scale = std::exp(log_scale.value);
  }

  void add_slope_by_normal(double slope) {
    term.by_error += slope * normal.by_error;
    for (size_t j = 0; j < term.by_own.size(); ++j) term.by_own[j] += slope * normal.by_own[j];
  }

  template <class T>
  void finish_slopes(bool measured, T* slopes, size_t stride) {
    const double by_log_scale = -(term.by_error * error) - (measured ? 1 : 0);
    slopes[0] = static_cast<T>(-term.by_error / scale);
    if (margin->predicts_scale())
      slopes[stride] = static_cast<T>(by_log_scale * log_scale.by_output);
    by_own[0] += by_log_scale * log_scale.by_own;
    for (size_t j = 0; j < term.by_own.size(); ++j) by_own[j + 1] += term.by_own[j];
  }
};

/// Its parameters are the margins' first, their second and their third, and then the correlations.
/// It scores `count_` of the targets from `first_` on: all of them, or one.
class JointErrors final : public Likelihood {
 public:
  JointErrors(Margins margins, std::vector<OwnParameter> parameters, size_t first, size_t count)
      : margins_(std::move(margins)),
        parameters_(std::move(parameters)),
        each_(margins_.front()->parameters().size()),
        width_(margins_.front()->predicts_scale() ? 2 : 1),
        first_(first),
        count_(count) {}

  size_t outputs() const override { return count_ * width_; }
  size_t targets() const override { return count_; }
  bool takes_censoring() const override { return true; }
  bool scores_blocks() const override { return true; }
  bool has_distribution() const override { return true; }
  bool heavy_tailed() const override { return margins_[first_]->heavy_tailed(); }
  std::vector<OwnParameter> parameters() const override { return parameters_; }
  std::unique_ptr<Likelihood> marginal(size_t target) const override {
    return std::make_unique<JointErrors>(margins_, parameters_, first_ + target, 1);
  }

  double log_prior(std::span<const double> own, std::span<double> gradient) override {
    double sum = 0;
    std::vector<double> slopes(gradient.empty() ? 0 : each_);
    for (size_t k = 0; k < margins_.size(); ++k) {
      sum += margins_[k]->log_prior(own_of(own, k), slopes);
      put(slopes, k, gradient);
    }
    return sum + Correlations::log_prior(margins_.size(), correlations_in(own),
                                         correlations_in(gradient));
  }

  void draw_parameters(std::span<double> own, Rng& rng) override {
    std::vector<double> drawn(each_);
    for (size_t k = 0; k < margins_.size(); ++k) {
      margins_[k]->draw_parameters(drawn, rng);
      put(drawn, k, own);
    }
    Correlations::draw(margins_.size(), correlations_in(own), rng);
  }

  void start(const Rows& rows, std::span<const double> outputs, std::span<double> own) override {
    for (size_t k = 0; k < count_; ++k) {
      std::vector<double> kept;
      for (size_t i = 0; i < width_ * rows.size(); ++i) {
        if (!std::isnan(rows.target(k)[i % rows.size()]))
          kept.push_back(outputs[(k * width_ * rows.size()) + i]);
      }
      std::vector<double> values = own_of(own, first_ + k);
      margins_[first_ + k]->start(rows_of_target(rows, k), kept, values);
      put(values, first_ + k, own);
    }
  }

  double log_density(std::span<const double> own, const Rows& rows, std::span<const double> outputs,
                     std::span<double> output_gradient, std::span<double> own_gradient) override {
    std::ranges::fill(own_gradient, 0.0);
    Pass<double> pass = pass_over(rows, outputs);
    if (!output_gradient.empty()) pass.slopes = output_gradient.data();
    return add_rows(own, pass, own_gradient);
  }

  void pointwise(std::span<const double> own, const Rows& rows, std::span<const double> outputs,
                 std::span<double> out) override {
    Pass<double> pass = pass_over(rows, outputs);
    pass.pointwise = out.data();
    add_rows(own, pass, {});
  }

  double score(std::span<const double> own, const RowBlock<float>& block,
               std::span<double> own_gradient) const override {
    return add_rows(own, in_place(block), own_gradient);
  }

  double score(std::span<const double> own, const RowBlock<double>& block,
               std::span<double> own_gradient) const override {
    return add_rows(own, in_place(block), own_gradient);
  }

  void distribution(std::span<const double> own, const Rows& rows, std::span<const double> outputs,
                    std::span<const double> values, std::span<double> out) override {
    Errors errors = errors_of(own, first_);
    for (size_t i = 0; i < rows.size(); ++i) {
      errors.move_to(&outputs[i], rows.size());
      out[i] = normal_cdf(errors.shape->to_normal((values[i] - outputs[i]) / errors.scale).value);
    }
  }

  void quantiles(std::span<const double> own, const Rows& rows, std::span<const double> outputs,
                 double probability, std::span<double> out) override {
    Errors errors = errors_of(own, first_);
    const double error = errors.shape->from_normal(normal_quantile(probability));
    for (size_t i = 0; i < rows.size(); ++i) {
      errors.move_to(&outputs[i], rows.size());
      out[i] = outputs[i] + (errors.scale * error);
    }
  }

  void simulate(std::span<const double> own, const Rows& rows, std::span<const double> outputs,
                std::span<double> out, Rng& rng) override {
    const Correlations correlations(count_, correlations_in(own));
    Matrix normals(rows.size(), count_);
    rng.normals(normals.values);
    for (size_t k = 0; k < count_; ++k) {
      Errors errors = errors_of(own, first_ + k);
      for (size_t i = 0; i < rows.size(); ++i) {
        const double* location = &outputs[(k * width_ * rows.size()) + i];
        errors.move_to(location, rows.size());
        const double z = dot(correlations.factor().row(k), normals.row(i));
        out[(k * rows.size()) + i] = *location + (errors.scale * errors.shape->from_normal(z));
      }
    }
  }

 private:
  std::vector<double> own_of(std::span<const double> own, size_t k) const {
    std::vector<double> values(each_);
    for (size_t j = 0; j < each_; ++j) values[j] = own[(j * margins_.size()) + k];
    return values;
  }

  void put(std::span<const double> values, size_t k, std::span<double> own) const {
    for (size_t j = 0; j < values.size(); ++j) own[(j * margins_.size()) + k] = values[j];
  }

  template <class T>
  std::span<T> correlations_in(std::span<T> own) const {
    return own.empty() ? own : own.subspan(each_ * margins_.size());
  }

  Errors errors_of(std::span<const double> own, size_t k) const {
    Errors errors{margins_[k].get(), own_of(own, k)};
    errors.shape = margins_[k]->error_shape(errors.own);
    return errors;
  }

  static Pass<double> pass_over(const Rows& rows, std::span<const double> outputs) {
    return {
        rows.size(),   rows.target().data(), rows.censored() ? rows.censoring().data() : nullptr,
        rows.stride(), outputs.data(),       rows.size()};
  }

  template <class T>
  static Pass<T> in_place(const RowBlock<T>& block) {
    return {block.count,   block.targets, block.censoring, block.target_stride,
            block.outputs, block.stride,  block.outputs};
  }

  /// The row's targets that are not gaps, with those that were measured first.
  template <class T>
  void read_row(const Pass<T>& pass, size_t i, std::vector<Errors>& all,
                std::vector<CorrelatedNormals::Entry>& entries) const {
    entries.clear();
    std::ptrdiff_t measured = 0;
    for (size_t k = 0; k < count_; ++k) {
      const size_t place = (k * pass.target_stride) + i;
      const size_t location = (k * width_ * pass.stride) + i;
      if (std::isnan(pass.targets[place])) {
        for (size_t j = 0; j < width_ && pass.slopes != nullptr; ++j) {
          pass.slopes[location + (j * pass.stride)] = 0;
        }
        continue;
      }
      all[k].move_to(pass.outputs + location, pass.stride);
      all[k].error = (double{pass.targets[place]} - pass.outputs[location]) / all[k].scale;
      const double side = pass.censoring == nullptr ? 0 : pass.censoring[place];
      entries.insert(side == 0 ? entries.begin() + measured++ : entries.end(), {k, 0, side});
    }
  }

  template <class T>
  double add_rows(std::span<const double> own, const Pass<T>& pass,
                  std::span<double> own_gradient) const {
    std::vector<Errors> all;
    all.reserve(count_);
    for (size_t k = 0; k < count_; ++k) all.push_back(errors_of(own, first_ + k));
    const Correlations correlations(count_, correlations_in(own));
    CorrelatedNormals normals(correlations.matrix());
    std::vector<CorrelatedNormals::Entry> entries;
    double sum = 0;
    for (size_t i = 0; i < pass.count; ++i) {
      read_row(pass, i, all, entries);
      const bool joined = entries.size() != 1 || entries.front().side != 0;
      double share = 0;
      for (auto& [k, z, side, by_z] : entries) {
        Errors& errors = all[k];
        errors.term = side == 0 ? errors.shape->log_density(errors.error) : Sloped();
        share += errors.term.value - (side == 0 ? errors.log_scale.value : 0);
        if (!joined) continue;
        errors.normal = errors.shape->to_normal(errors.error);
        z = errors.normal.value;
        if (side != 0) continue;
        share -= NormalUpdate(z, 0).log_likelihood;  // The copula is a ratio to this density.
        errors.add_slope_by_normal(z);
      }
      if (joined) share += normals.log_likelihood(entries);
      sum += share;
      if (pass.pointwise != nullptr) pass.pointwise[i] = share;
      if (pass.slopes == nullptr) continue;
      if (joined) normals.backpropagate(entries);
      for (const auto& [k, z, side, by_z] : entries) {
        if (joined) all[k].add_slope_by_normal(by_z);
        all[k].finish_slopes(side == 0, pass.slopes + (k * width_ * pass.stride) + i, pass.stride);
      }
    }
    if (own_gradient.empty()) return sum;
    for (size_t k = 0; k < count_; ++k) {
      for (size_t j = 0; j < each_; ++j) {
        own_gradient[(j * margins_.size()) + first_ + k] += all[k].by_own.at(j);
      }
    }
    correlations.backpropagate(normals.by_matrix(), correlations_in(own_gradient));
    return sum;
  }

  Margins margins_;
  std::vector<OwnParameter> parameters_;
  size_t each_;   ///< a margin's parameters
  size_t width_;  ///< and its outputs
  size_t first_;
  size_t count_;
};

}  // namespace

bool needs_joint_errors(const Dataset& data) {
  return data.train.censored() || !data.other_targets.empty();
}

std::unique_ptr<Likelihood> joint_errors(
    const Dataset& data,
    const std::function<std::unique_ptr<Margin>(size_t, const Dataset&)>& margin) {
  Margins margins;
  std::vector<std::string> names;
  for (size_t k = 0; k <= data.other_targets.size(); ++k) {
    const Dataset alone = data_of_target(data, k);
    margins.push_back(margin(k, alone));
    names.push_back(alone.target_name);
  }
  std::vector<OwnParameter> parameters;
  for (const OwnParameter& own : margins.front()->parameters()) {
    for (const std::string& name : names) {
      parameters.push_back(
          {names.size() == 1 ? own.name : own.name + '[' + name + ']', own.initial});
    }
  }
  for (size_t i = 0; i < names.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      const char* stem =
          names.size() == 2 ? "atanh_noise_correlation[" : "atanh_partial_correlation[";
      parameters.push_back({stem + names[j] + ", " + names[i] + ']', 0});
    }
  }
  return std::make_unique<JointErrors>(std::move(margins), std::move(parameters), 0, names.size());
}

}  // namespace bann::support
