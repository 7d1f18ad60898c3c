// Makes a target's model, likelihood and prior, checks that they fit together, and hands them out.
#include <fmt/core.h>

#include "bann/error.hpp"
#include "bann/registry.hpp"
#include "parts.hpp"

namespace bann {
namespace {

void check_support(const Support& support, const Rows& rows, const Value& likelihood) {
  for (std::size_t k = 0; k < rows.targets(); ++k) {
    for (const double y : rows.target(k)) {
      if (!(y < support.lower || y > support.upper || (support.discrete && y > std::floor(y))))
        continue;
      likelihood.fail(fmt::format(
          "the likelihood '{}' takes {} from {} to {}, and a target is {:g} on the model's scale; "
          "correct it, set data.scaling = \"none\", or choose another likelihood",
          likelihood["method"].text(), support.discrete ? "whole numbers" : "values", support.lower,
          support.upper, y));
    }
  }
}

double temperature_of(const Value& given, const Layout& layout) {
  const bool prior = given.is(Value::Type::text) && given.text() == "prior";
  const bool number = given.is(Value::Type::real) || given.is(Value::Type::integer);
  if (!prior && !(number && given.real() > 0 && std::isfinite(given.real()))) {
    given.fail("'temperature' must be a number above 0, or \"prior\", not " + given.toml());
  }
  if (!layout.has_outputs && (prior || given.real() != 1)) {
    given.fail("a model with no outputs has no likelihood to temper; remove 'temperature'");
  }
  return prior ? HUGE_VAL : given.real();
}

}  // namespace

template <class Interface>
std::unique_ptr<Interface> Target::Parts::make(const char* key,
                                               typename Interface::Context& context) {
  auto created = registry->resolve<Interface>(settings[key], context);
  created.settings.place = settings[key].place;
  settings.set(key, std::move(created.settings));
  return std::move(created.instance);
}

void Target::Parts::bind_data() {
  if (data->target_name.empty()) {
    settings["model"].fail("this model needs data: add a [data] table with `file` and `target`");
  }
  const Rows& train = data->train;
  const Value power = settings["likelihood"]["weight"];
  settings.entry("likelihood").erase("weight");
  likelihood = make<Likelihood>("likelihood", *data);
  if (!power.empty()) {
    weight = power.real();
    if (!(weight > 0 && weight <= 1)) power.fail("'weight' must be above 0 and at most 1");
    settings.entry("likelihood").set("weight", power);
  }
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
  if (train.censored() && !likelihood->takes_censoring()) {
    settings["likelihood"].fail(fmt::format(
        "'{}' has censored values, which the likelihood '{}' cannot score; choose another",
        data->target_name, name));
  }
  check_support(likelihood->support(), train, settings["likelihood"]);
  scored = RowSelection(*model, train);
  noise = likelihood->normal_noise();
  own = likelihood->parameters();
  likelihood_size = own.size();
}

void Target::Parts::bind_prior() {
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
  if (const Value& given = settings["chains"]["temperature"]; !given.empty()) {
    parts.temperature = temperature_of(given, *parts.layout);
    parts.settings.entry("chains").set("temperature", given);
  }
  if (settings["annealing"].is(Value::Type::boolean)) parts.settings.set("annealing", false);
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

std::size_t Target::dimension() const { return parts_->model_size + parts_->own.size(); }
bool Target::has_gradient() const { return layout().has_gradient; }
Model& Target::model() const {
  if (rescaled_) {
    throw Refusal("it works on the model's own parameters, which the prior reparameterises");
  }
  return *parts_->model;
}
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
  return position.first(model().layout().size());
}

std::span<const double> Target::likelihood_parameters(std::span<const double> position,
                                                      std::span<const double> variances) const {
  return noise() ? variances.last(1)
                 : position.subspan(parts_->model_size, parts_->likelihood_size);
}

}  // namespace bann
