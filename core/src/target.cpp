#include "bann/target.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "bann/error.hpp"
#include "bann/registry.hpp"
#include "bann/row_selection.hpp"

namespace bann {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

double squares_of(const NormalGroup& group, std::span<const double> position) {
  double sum = 0;
  for (const std::size_t i : group.members) sum += position[i] * position[i];
  return sum;
}

double log_normal(double count, double squares, double variance) {
  return -0.5 * ((count * std::log(2 * std::numbers::pi * variance)) + (squares / variance));
}

/// A part of a gradient that may be empty.
std::span<double> part(std::span<double> gradient, std::size_t first, std::size_t count) {
  return gradient.empty() ? gradient : gradient.subspan(first, count);
}

}  // namespace

struct Target::Parts {
  const Registry* registry = nullptr;
  Value settings;
  std::shared_ptr<const Dataset> data;
  RowSelection scored;
  std::unique_ptr<Model> model;
  std::unique_ptr<Likelihood> likelihood;
  std::unique_ptr<Prior> prior;
  const Layout* layout = nullptr;
  std::vector<NormalGroup> groups;
  std::optional<Variance> noise;
  std::vector<OwnParameter> own;  // the likelihood's, then the prior's
  std::size_t model_size = 0;
  std::size_t likelihood_size = 0;
  std::size_t prior_size = 0;
  std::vector<double> scratch;

  std::size_t prior_offset() const { return model_size + likelihood_size; }

  /// The name is left out: this is on the path of every evaluation.
  Variance variance_of(const NormalGroup& group, std::span<const double> position) const {
    const double factor =
        group.log_scale ? std::exp(position[prior_offset() + *group.log_scale]) : 1;
    return {{}, group.variance.scale * factor, group.variance.degrees};
  }

  bool in_bounds(std::span<const double> position) const {
    for (std::size_t i = 0; i < layout->lower.size(); ++i) {
      if (!(position[i] >= layout->lower[i] && position[i] <= layout->upper[i])) return false;
    }
    return true;
  }

  /// Overwrites the gradient, unless it is empty.
  double log_prior(const Point& point, bool integrated, std::span<double> gradient) const {
    const std::span<const double> position = point.position;
    std::ranges::fill(gradient, 0.0);
    if (!in_bounds(position)) return -infinity;
    double sum = prior->log_density(position.first(model_size), position.last(prior_size),
                                    part(gradient, 0, model_size),
                                    part(gradient, prior_offset(), prior_size));
    if (likelihood_size > 0) {
      sum += likelihood->log_prior(position.subspan(model_size, likelihood_size),
                                   part(gradient, model_size, likelihood_size));
    }
    for (std::size_t g = 0; g < groups.size(); ++g) {
      const NormalGroup& group = groups[g];
      const Variance variance = variance_of(group, position);
      const auto count = static_cast<double>(group.members.size());
      const double squares = squares_of(group, position);
      if (integrated || variance.fixed()) {
        sum += variance.log_marginal(count, squares);
      } else {
        sum += log_normal(count, squares, point.variances[g]);
        // The variance's own prior is constant, and left out, unless the position sets its scale.
        if (group.log_scale) sum += variance.log_density(point.variances[g]);
      }
      if (gradient.empty()) continue;
      const double precision = integrated || variance.fixed() ? variance.precision(count, squares)
                                                              : 1 / point.variances[g];
      for (const std::size_t i : group.members) gradient[i] -= precision * position[i];
      if (group.log_scale) {
        gradient[prior_offset() + *group.log_scale] +=
            variance.fixed() ? ((precision * squares) - count) / 2
                             : variance.degrees * (1 - (variance.scale * precision)) / 2;
      }
    }
    return sum;
  }

  /// The pass over `batch`, or over the training rows if it is null. The gradient comes as zeros.
  double misfit(const Point& point, const Rows* batch, std::span<double> gradient,
                Precision precision) {
    const std::span<const double> position = point.position;
    const auto parameters = position.first(model_size);
    const auto model_gradient = part(gradient, 0, model_size);
    const Rows& rows = batch != nullptr ? *batch : data->train;
    if (noise) return model->squared_error(parameters, rows, model_gradient, precision);
    const auto own_values = position.subspan(model_size, likelihood_size);
    const auto own_gradient = part(gradient, model_size, likelihood_size);
    double log_likelihood = 0;
    if (layout->has_outputs && layout->fuses && likelihood->scores_blocks()) {
      log_likelihood = model->log_likelihood(parameters, rows, *likelihood, own_values,
                                             model_gradient, own_gradient, precision);
    } else if (layout->has_outputs) {
      std::optional<RowSelection> of_batch;
      RowSelection& pass = batch != nullptr ? of_batch.emplace(*model, *batch) : scored;
      const auto outputs = pass.predict(parameters);
      scratch.resize(gradient.empty() ? 0 : outputs.size());
      log_likelihood =
          likelihood->log_density(own_values, pass.rows(), outputs, scratch, own_gradient);
      if (!gradient.empty()) pass.backpropagate(parameters, scratch, model_gradient);
    } else {
      // The model gives the posterior: what is tempered is its ratio to the prior.
      scratch.resize(gradient.size());
      log_likelihood =
          model->log_density(parameters, model_gradient) - log_prior(point, true, scratch);
      for (std::size_t i = 0; i < gradient.size(); ++i) gradient[i] -= scratch[i];
    }
    for (double& slope : gradient) slope *= -2;
    return -2 * log_likelihood;
  }

  template <class Interface>
  std::unique_ptr<Interface> make(const char* key, typename Interface::Context& context) {
    auto created = registry->resolve<Interface>(settings[key], context);
    created.settings.place = settings[key].place;
    settings.set(key, std::move(created.settings));
    return std::move(created.instance);
  }

  void bind_data() {
    if (data->target_name.empty()) {
      settings["model"].fail("this model needs data: add a [data] table with `file` and `target`");
    }
    const Rows& train = data->train;
    likelihood = make<Likelihood>("likelihood", *data);
    const std::string name = settings["likelihood"]["method"].text();
    if (!model->provide_outputs(likelihood->outputs())) {
      settings["likelihood"].fail(fmt::format(
          "the likelihood '{}' takes {} of the model's outputs for each row, and '{}' gives {}; "
          "choose another likelihood or model",
          name, likelihood->outputs(), settings["model"]["method"].text(), layout->outputs));
    }
    layout = &model->layout();
    // A stored run is opened with no rows.
    if (train.size() > 0 && train.targets() != likelihood->targets()) {
      settings["likelihood"].fail(fmt::format(
          "the likelihood '{}' scores {} of a row's targets, and the data have {}; choose another",
          name, likelihood->targets(), train.targets()));
    }
    if (train.size() > 0 && train.size() <= layout->spin_up) {
      settings["model"].fail("no training rows are left after the model's spin-up; shorten it");
    }
    scored = RowSelection(*model, train);
    noise = likelihood->normal_noise();
    own = likelihood->parameters();
    likelihood_size = own.size();
  }

  void bind_prior() {
    if (!settings.has("prior")) {
      const Value& defaults = registry->defaults();
      const bool own_default = !layout->has_outputs && defaults["no_outputs"].has("prior");
      settings.set("prior", defaults[own_default ? "no_outputs" : "experiment"]["prior"]);
    }
    prior = make<Prior>("prior", PriorContext{*model, *data});
    groups = prior->normal_groups();
    for (auto& parameter : prior->parameters()) own.push_back(std::move(parameter));
    prior_size = own.size() - likelihood_size;
    for (const NormalGroup& group : groups) {
      if (!layout->has_outputs && (!group.variance.fixed() || group.log_scale)) {
        settings["prior"].fail(
            "a model with no outputs uses its prior only as a reference, which must have no "
            "hyperparameters, and '" +
            settings["prior"]["method"].text() + "' has; choose another under [prior]");
      }
      for (const std::size_t i : group.members) {
        if (!layout->lower.empty() &&
            (std::isfinite(layout->lower[i]) || std::isfinite(layout->upper[i]))) {
          settings["prior"].fail(
              "this prior is normal, and the model's parameters are bounded; "
              "choose a prior that keeps to bounds");
        }
      }
    }
  }
};

Target::Target(const Registry& registry, const Value& settings, std::shared_ptr<const Dataset> data)
    : parts_(std::make_shared<Parts>()), counts_(std::make_shared<Counts>()) {
  Parts& parts = *parts_;
  parts.registry = &registry;
  parts.data = std::move(data);
  for (const char* key : {"model", "likelihood", "prior"}) parts.settings.set(key, settings[key]);
  parts.model = parts.make<Model>("model", *parts.data);
  parts.layout = &parts.model->layout();
  if (parts.layout->sequential) parts.data = as_series(parts.data);
  if (parts.layout->has_outputs) {
    parts.bind_data();
  } else {
    parts.settings.erase("likelihood");
  }
  parts.model_size = parts.layout->size();
  parts.bind_prior();
}

std::size_t Target::dimension() const { return parts_->model_size + parts_->own.size(); }
bool Target::has_gradient() const { return layout().has_gradient; }

bool Target::meets(Need need) const { return lacks({&need, 1}).empty(); }

std::string Target::lacks(std::span<const Need> needs) const {
  const Layout& has = layout();
  const auto unmet = [&](Need need) -> const char* {
    const auto unless = [](bool met, const char* words) { return met ? nullptr : words; };
    switch (need) {
      case Need::outputs:
        return unless(has.has_outputs, "a model with outputs");
      case Need::one_output:
        return unless(has.has_outputs && has.outputs == 1, "a model with one output a row");
      case Need::normal_noise:
        return unless(noise().has_value(), "independent normal errors of one variance");
      case Need::gradient:
        return unless(has.has_gradient, "a model with a gradient");
      case Need::curvature:
        return unless(has.has_outputs && has.has_curvature, "a model with a Jacobian");
      case Need::independent_rows:
        return unless(!has.sequential, "a model whose rows are independent");
      case Need::no_bounds:
        return unless(has.lower.empty(), "a model whose parameters have no bounds");
      case Need::minibatches:
        return unless(has.has_outputs && has.has_gradient && !has.sequential && has.spin_up == 0 &&
                          likelihood().independent_rows(),
                      "a gradient, and a model and likelihood whose rows are independent");
    }
    return nullptr;
  };
  for (const Need need : needs) {
    if (const char* words = unmet(need)) {
      return fmt::format("{}, and '{}' does not give that here", words, model_name());
    }
  }
  return {};
}

void Target::evaluate(Point& point) { evaluate(point, false, Precision::full); }

void Target::evaluate_with_gradient(Point& point, Precision precision) {
  evaluate(point, true, precision);
}

void Target::evaluate(Point& point, bool with_gradient, Precision precision) {
  check_interrupt();
  point.misfit_gradient.assign(with_gradient ? dimension() : 0, 0.0);
  point.misfit = infinity;
  point.estimated = false;
  if (parts_->in_bounds(point.position)) {
    point.misfit = parts_->misfit(point, nullptr, point.misfit_gradient, precision);
    ++counts_->evaluations;
    counts_->gradients += with_gradient ? 1 : 0;
  }
  refresh(point);
  counts_->non_finite += point.log_density == -infinity ? 1 : 0;
}

void Target::estimate_gradient(Point& point, const Rows& batch, Precision precision) {
  if (!meets(Need::minibatches) || batch.size() == 0) {
    throw std::logic_error(
        "a minibatch needs some rows, and a method that declares Need::minibatches");
  }
  check_interrupt();
  point.misfit_gradient.assign(dimension(), 0.0);
  point.misfit = infinity;
  point.estimated = true;
  if (parts_->in_bounds(point.position)) {
    const double share = static_cast<double>(batch.size()) / static_cast<double>(rows().size());
    point.misfit = parts_->misfit(point, &batch, point.misfit_gradient, precision) / share;
    for (double& slope : point.misfit_gradient) slope /= share;
    double passes = 0;
    counts_->fraction = std::modf(counts_->fraction + share, &passes);
    counts_->evaluations += static_cast<std::uint64_t>(passes);
    counts_->gradients += static_cast<std::uint64_t>(passes);
  }
  refresh(point);
  counts_->non_finite += point.log_density == -infinity ? 1 : 0;
}

void Target::refresh(Point& point) const {
  point.gradient.resize(point.misfit_gradient.size());
  point.log_prior = parts_->log_prior(point, integrated_, point.gradient);
  point.log_likelihood = log_likelihood_at(point, beta_);
  point.log_density = point.log_prior + point.log_likelihood;
  if (!std::isfinite(point.log_density)) point.log_density = -infinity;
  if (point.gradient.empty()) return;
  const double slope = noise_precision(point) / 2;
  for (std::size_t i = 0; i < point.gradient.size(); ++i) {
    point.gradient[i] -= slope * point.misfit_gradient[i];
  }
}

double Target::log_likelihood_at(const Point& point, double beta) const {
  if (!std::isfinite(point.misfit)) return -infinity;
  if (!noise()) return -beta * point.misfit / 2;
  const auto count = static_cast<double>(rows().size());
  if (integrated_) return noise()->log_marginal(beta * count, beta * point.misfit);
  return beta * log_normal(count, point.misfit, point.variances.back());
}

double Target::noise_precision(const Point& point) const {
  if (!noise()) return beta_;
  if (!integrated_) return beta_ / point.variances.back();
  const auto count = static_cast<double>(rows().size());
  return beta_ * noise()->precision(beta_ * count, beta_ * point.misfit);
}

void Target::prior_precision(const Point& point, std::span<double> out) const {
  std::ranges::fill(out, 0.0);
  for (std::size_t g = 0; g < groups().size(); ++g) {
    const NormalGroup& group = groups()[g];
    const Variance variance = parts_->variance_of(group, point.position);
    const double precision = integrated_ || variance.fixed()
                                 ? variance.precision(static_cast<double>(group.members.size()),
                                                      squares_of(group, point.position))
                                 : 1 / point.variances[g];
    for (const std::size_t i : group.members) out[i] = precision;
  }
}

void Target::draw_variances(Point& point, Rng& rng) const {
  for (std::size_t g = 0; g < groups().size(); ++g) {
    const NormalGroup& group = groups()[g];
    point.variances[g] = parts_->variance_of(group, point.position)
                             .draw(static_cast<double>(group.members.size()),
                                   squares_of(group, point.position), rng);
  }
  if (noise() && std::isfinite(point.misfit)) {
    const auto count = static_cast<double>(rows().size());
    point.variances.back() = noise()->draw(beta_ * count, beta_ * point.misfit, rng);
  }
  refresh(point);
}

Point Target::point_at(std::span<const double> position) {
  Parts& parts = *parts_;
  if (position.size() != parts.model_size && position.size() != dimension()) {
    throw std::invalid_argument("a position of " + std::to_string(position.size()) +
                                " values was given for " + std::to_string(parts.model_size) +
                                " parameters");
  }
  Point point{.position = {position.begin(), position.end()}};
  if (position.size() < dimension()) {
    for (const OwnParameter& parameter : parts.own) point.position.push_back(parameter.initial);
    if (parts.likelihood_size > 0) {
      parts.likelihood->start(
          rows(), parts.scored.predict(position),
          std::span(point.position).subspan(parts.model_size, parts.likelihood_size));
    }
  }
  for (const NormalGroup& group : groups()) {
    point.variances.push_back(1 / parts.variance_of(group, point.position)
                                      .precision(static_cast<double>(group.members.size()),
                                                 squares_of(group, point.position)));
  }
  if (noise()) point.variances.push_back(noise()->scale);
  evaluate(point);
  if (noise() && std::isfinite(point.misfit)) {
    point.variances.back() =
        1 / noise()->precision(static_cast<double>(rows().size()), point.misfit);
    refresh(point);
  }
  return point;
}

Point Target::draw_from_prior(Rng& rng) {
  const Parts& parts = *parts_;
  Point point{.position = std::vector<double>(dimension())};
  const std::span position(point.position);
  prior().draw(position.first(parts.model_size), position.last(parts.prior_size), rng);
  if (parts.likelihood_size > 0) {
    likelihood().draw_parameters(position.subspan(parts.model_size, parts.likelihood_size), rng);
  }
  for (const NormalGroup& group : groups()) {
    point.variances.push_back(parts.variance_of(group, position).draw(0, 0, rng));
    const double deviation = std::sqrt(point.variances.back());
    for (const std::size_t i : group.members) position[i] = deviation * rng.normal();
  }
  if (noise()) point.variances.push_back(noise()->draw(0, 0, rng));
  evaluate(point);
  return point;
}

Model& Target::model() const { return *parts_->model; }
const Layout& Target::layout() const { return *parts_->layout; }
Likelihood& Target::likelihood() const { return *parts_->likelihood; }
Prior& Target::prior() const { return *parts_->prior; }
const std::vector<NormalGroup>& Target::groups() const { return parts_->groups; }
const std::optional<Variance>& Target::noise() const { return parts_->noise; }
const Dataset& Target::data() const { return *parts_->data; }
const Rows& Target::rows() const { return parts_->scored.rows(); }
const Registry& Target::registry() const { return *parts_->registry; }
const Value& Target::settings() const { return parts_->settings; }
std::string Target::model_name() const { return settings()["model"]["method"].text(); }
Counts& Target::counts() const { return *counts_; }

Variance Target::group_variance(std::size_t group, std::span<const double> position) const {
  Variance variance = parts_->variance_of(groups()[group], position);
  variance.name = groups()[group].variance.name;
  return variance;
}

std::vector<std::string> Target::position_names() const {
  auto names = layout().names();
  for (const OwnParameter& parameter : parts_->own) names.push_back(parameter.name);
  return names;
}

std::vector<std::string> Target::variance_names() const {
  std::vector<std::string> names;
  for (const NormalGroup& group : groups()) names.push_back(group.variance.name);
  if (noise()) names.push_back(noise()->name);
  return names;
}

std::span<const double> Target::model_parameters(std::span<const double> position) const {
  return position.first(parts_->model_size);
}

std::span<const double> Target::likelihood_parameters(std::span<const double> position,
                                                      std::span<const double> variances) const {
  return noise() ? variances.last(1)
                 : position.subspan(parts_->model_size, parts_->likelihood_size);
}

Target Target::with_model(const Value& options) const {
  Value changed = settings();
  for (const auto& key : options.keys()) changed.entry("model").set(key, options[key]);
  return rebuilt(changed, parts_->data);
}

Target Target::with_data(std::shared_ptr<const Dataset> data) const {
  return rebuilt(settings(), std::move(data));
}

Target Target::rebuilt(const Value& settings, std::shared_ptr<const Dataset> data) const {
  Target result = *this;
  result.parts_ = Target(registry(), settings, std::move(data)).parts_;
  return result;
}

}  // namespace bann
