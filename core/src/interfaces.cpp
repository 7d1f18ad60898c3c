// What the interfaces do where a method is silent, and their small helpers.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>

#include "bann/data_source.hpp"
#include "bann/format.hpp"
#include "bann/likelihood.hpp"
#include "bann/model.hpp"
#include "bann/prior.hpp"
#include "bann/sampler.hpp"

namespace bann {
namespace {

[[noreturn]] void missing(const std::string& function) {
  throw std::logic_error("the method declares what it does not define: " + function);
}

}  // namespace

void Archive::raw(void* data, std::size_t size) {
  if (!restoring_) {
    bytes_.append(static_cast<const char*>(data), size);
    return;
  }
  if (size > bytes_.size() - read_)
    throw std::runtime_error("more state is restored than was saved");
  std::memcpy(data, bytes_.data() + read_, size);
  read_ += size;
}

std::size_t Group::size() const {
  std::size_t product = 1;
  for (const std::size_t extent : shape) product *= extent;
  return product;
}

std::size_t Layout::add(Group group) {
  group.offset = size();
  return groups.emplace_back(std::move(group)).offset;
}

std::size_t Layout::size() const {
  return groups.empty() ? 0 : groups.back().offset + groups.back().size();
}

std::vector<std::string> names_of(std::span<const Group> groups) {
  std::vector<std::string> names;
  for (const Group& group : groups) {
    for (std::size_t i = 0; i < group.size(); ++i) {
      std::string name = group.name;
      std::size_t block = group.size();
      for (std::size_t axis = 0; axis < group.shape.size(); ++axis) {
        block /= group.shape[axis];
        name += (axis == 0 ? "[" : ",") + std::to_string((i / block % group.shape[axis]) + 1);
      }
      names.push_back(group.shape.empty() ? name : name + "]");
    }
  }
  return names;
}

void Model::backpropagate(std::span<const double> /*parameters*/, const Rows& /*rows*/,
                          std::span<const double> /*weights*/, std::span<double> /*gradient*/) {
  missing("Model::backpropagate");
}

double Model::squared_error(std::span<const double> parameters, const Rows& rows,
                            std::span<double> gradient, Precision /*precision*/) {
  scratch_.resize(layout().outputs * rows.size());
  predict(parameters, rows, scratch_);
  std::ranges::fill(std::span(scratch_).subspan(rows.size()), 0.0);
  const std::size_t skipped = layout().spin_up;
  const auto target = rows.target();
  double squares = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double error = i < skipped ? 0 : scratch_[i] - target[i];
    squares += error * error;
    scratch_[i] = 2 * error;
  }
  if (!gradient.empty()) backpropagate(parameters, rows, scratch_, gradient);
  return squares;
}

double Model::log_likelihood(std::span<const double> /*parameters*/, const Rows& /*rows*/,
                             const Likelihood& /*likelihood*/, std::span<const double> /*own*/,
                             std::span<double> /*gradient*/, std::span<double> /*own_gradient*/,
                             Precision /*precision*/) {
  missing("Model::log_likelihood");
}

void Model::jacobian(std::span<const double> /*parameters*/, const Rows& /*rows*/,
                     std::span<double> /*out*/) {
  missing("Model::jacobian");
}

void Model::basis(std::span<const double> parameters, const Rows& rows, std::span<double> out) {
  scratch_.resize(parameters.size() * rows.size());
  jacobian(parameters, rows, scratch_);
  std::ranges::copy(std::span(scratch_).last(layout().linear * rows.size()), out.begin());
}

double Model::log_density(std::span<const double> /*parameters*/, std::span<double> /*gradient*/) {
  missing("Model::log_density");
}

void Model::constrain(std::span<const double> /*parameters*/, std::span<double> out, Rng& /*rng*/) {
  if (!out.empty()) missing("Model::constrain");
}

double Likelihood::log_prior(std::span<const double> own, std::span<double> /*gradient*/) {
  if (!own.empty()) missing("Likelihood::log_prior");
  return 0;
}

void Likelihood::draw_parameters(std::span<double> own, Rng& /*rng*/) {
  if (!own.empty()) missing("Likelihood::draw_parameters");
}

void Likelihood::start(const Rows& /*rows*/, std::span<const double> /*outputs*/,
                       std::span<double> /*own*/) {}

void Likelihood::distribution(std::span<const double> /*own*/, const Rows& /*rows*/,
                              std::span<const double> /*outputs*/,
                              std::span<const double> /*values*/, std::span<double> /*out*/) {
  missing("Likelihood::quantiles or Likelihood::distribution");
}

/// Bisects for every row at once, on asinh of the value, so that any size is found to 12 digits.
void Likelihood::quantiles(std::span<const double> own, const Rows& rows,
                           std::span<const double> outputs, double probability,
                           std::span<double> out) {
  constexpr double widest = 700;  // its sinh is still finite
  constexpr int halvings = 50;
  const Support range = support();
  const auto value_at = [&](double x) {
    const double value = range.discrete ? std::floor(std::sinh(x)) : std::sinh(x);
    return std::clamp(value, range.lower, range.upper);
  };
  std::vector<double> enough(out.size(), widest);  // the least known to reach the probability
  std::vector<double> reached(out.size());
  for (int halving = 0; halving < halvings; ++halving) {
    const double step = std::ldexp(widest, -halving);
    std::ranges::transform(enough, out.begin(), [&](double x) { return value_at(x - step); });
    distribution(own, rows, outputs, out, reached);
    for (std::size_t i = 0; i < out.size(); ++i) enough[i] -= reached[i] >= probability ? step : 0;
  }
  for (std::size_t i = 0; i < out.size(); ++i) {
    out[i] = std::isnan(reached[i]) ? reached[i] : value_at(enough[i]);
  }
}

void Likelihood::curvature(std::span<const double> /*own*/, const Rows& /*rows*/,
                           std::span<const double> /*outputs*/, std::span<double> /*out*/) {
  missing("Likelihood::curvature");
}

double Likelihood::score(std::span<const double> /*own*/, const RowBlock<float>& /*block*/,
                         std::span<double> /*own_gradient*/) const {
  missing("Likelihood::score");
}

double Likelihood::score(std::span<const double> /*own*/, const RowBlock<double>& /*block*/,
                         std::span<double> /*own_gradient*/) const {
  missing("Likelihood::score");
}

void Likelihood::simulate(std::span<const double> own, const Rows& rows,
                          std::span<const double> outputs, std::span<double> out, Rng& rng) {
  if (targets() > 1) missing("Likelihood::simulate");
  std::vector<double> of_row(this->outputs());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t k = 0; k < of_row.size(); ++k) of_row[k] = outputs[(k * rows.size()) + i];
    quantiles(own, rows.slice(i, 1), of_row, rng.uniform(), out.subspan(i, 1));
  }
}

void Likelihood::class_probabilities(std::span<const double> own, const Rows& rows,
                                     std::span<const double> outputs, std::span<double> out) {
  Rows supposed = rows.slice(0, rows.size());
  for (std::size_t c = 0; c * rows.size() < out.size(); ++c) {
    std::ranges::fill(supposed.edit_target(), c);
    pointwise(own, supposed, outputs, out.subspan(c * rows.size(), rows.size()));
  }
  for (double& value : out) value = std::exp(value);
}

double Prior::log_density(std::span<const double> /*model*/, std::span<const double> /*own*/,
                          std::span<double> /*model_gradient*/,
                          std::span<double> /*own_gradient*/) {
  return 0;
}

void Prior::draw(std::span<double> model, std::span<double> own, Rng& /*rng*/) {
  std::size_t grouped = 0;
  for (const NormalGroup& group : normal_groups()) grouped += group.members.size();
  if (!own.empty() || grouped < model.size()) missing("Prior::draw");
}

double acceptance_probability(double log_ratio) {
  return std::isnan(log_ratio) ? 0 : std::exp(std::min(log_ratio, 0.0));
}

void begin(Sampler& sampler, Target& target, Point& point, std::size_t warmup, Rng& rng) {
  target.set_integrated(sampler.variances() == Variances::integrated);
  target.refresh(point);
  sampler.start(point, warmup, rng);
}

Transition advance(Sampler& sampler, Target& target, Point& point, Rng& rng) {
  const Transition transition = sampler.step(point, rng);
  if (point.estimated) target.evaluate(point);
  if (sampler.variances() == Variances::gibbs) target.draw_variances(point, rng);
  return transition;
}

std::string DataTable::date(std::size_t row) const { return date_text(times, offsets, row); }

}  // namespace bann
