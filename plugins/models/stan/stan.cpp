// Any Stan program as a model, and Stan's way to start a chain: Carpenter and others (2017), "Stan:
// a probabilistic programming language", Journal of Statistical Software 76.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <stdexcept>

#include "bann/initialiser.hpp"
#include "bann/model.hpp"
#include "bann/plugin.hpp"
#include "constants.hpp"
#include "program.hpp"

namespace bann::stan {
namespace {

std::shared_ptr<const Program> open_program(const Options& options) {
  try {
    return Program::open({.file = options.text("file"),
                          .data = options.has("data") ? options.text("data") : "",
                          .seed = static_cast<unsigned>(options.count("seed"))});
  } catch (const InputError& error) {
    options.fail("file", error.what());
  }
}

class StanModel final : public Model {
 public:
  StanModel(const Options& options, const Dataset& data) {
    if (!data.files.empty()) {
      options.fail("file",
                   "a Stan program does not read [data]; remove that table, and name a JSON "
                   "file in the model's `data`");
    }
    program_ = open_program(options);
    if (program_->dimension() == 0) options.fail("file", "the program has no parameters to sample");
    // No name in Stan can end in two underscores.
    layout_.add({"unconstrained__", Role::other, {"coordinate"}, {program_->dimension()}});
    layout_.constrained = program_->variables();
    layout_.has_outputs = false;
    layout_.has_gradient = true;
    layout_.normalised = false;
    layout_.data_hash = program_->data_hash();
    layout_.source_hash = program_->source_hash();
    if (options.flag("normalised")) return;
    if (const std::string faults = missing_constants(program_->source()); !faults.empty()) {
      layout_.missing_constants =
          faults + ". If the program does add every constant, set model.normalised = true";
    }
  }

  const Layout& layout() const override { return layout_; }
  void predict(std::span<const double> /*parameters*/, const Rows& /*rows*/,
               std::span<double> /*outputs*/) override {}
  double log_density(std::span<const double> parameters, std::span<double> gradient) override {
    return program_->log_density(parameters, gradient);
  }
  void constrain(std::span<const double> parameters, std::span<double> out, Rng& rng) override {
    program_->constrain(parameters, out, rng);
  }

  const std::shared_ptr<const Program>& program() const { return program_; }

 private:
  std::shared_ptr<const Program> program_;
  Layout layout_;
};

class StanStart final : public Initialiser {
 public:
  StanStart(const Options& options, Target& target) : radius_(options.real("radius")) {
    const auto* model = dynamic_cast<const StanModel*>(&target.model());
    if (model == nullptr) throw Refusal("the initialiser 'stan' needs the model 'stan'");
    program_ = model->program();
    if (!options.has("file")) return;
    try {
      values_ = read_json(options.text("file"));
      Rng trial;
      draw(trial);
    } catch (const std::runtime_error& error) {
      options.fail("file", fmt::format("no chain can start from these values: {}", error.what()));
    }
  }

  Start initialise(std::size_t chains, Rng& rng) override {
    Start start;
    while (start.positions.size() < chains) start.positions.push_back(find_start(rng));
    return start;
  }

 private:
  std::vector<double> draw(Rng& rng) const {
    if (!values_.empty()) return program_->unconstrain(values_, radius_, rng);
    std::vector<double> position(program_->dimension());
    for (double& value : position) value = rng.uniform(-radius_, radius_);
    return position;
  }

  std::vector<double> find_start(Rng& rng) const {
    constexpr int most_tries = 100;  // as in Stan
    const auto finite = [](double value) { return std::isfinite(value); };
    std::vector<double> gradient(program_->dimension());
    std::string reason;
    for (int tries = 0; tries < most_tries; ++tries) {
      std::vector<double> position = draw(rng);
      reason = "the density or its gradient is not finite";
      const double log_density = program_->log_density(position, gradient, &reason);
      if (finite(log_density) && std::ranges::all_of(gradient, finite)) return position;
    }
    throw std::runtime_error(
        fmt::format("Stan rejected {} starts, the last because: {}. Check the data, declare the "
                    "bounds that the parameters "
                    "must keep to, or give starting values in init.file",
                    most_tries, reason));
  }

  std::shared_ptr<const Program> program_;
  double radius_;
  std::string values_;
};

}  // namespace
}  // namespace bann::stan

BANN_PLUGIN(registry) {
  using bann::Option;
  registry.add<bann::stan::StanModel>(
      {.name = "stan",
       .summary = "any Stan program, compiled once by your CmdStan",
       .details = "Samplers move on Stan's unconstrained scale, with the Jacobian and every "
                  "constant of its distributions kept. Each draw has the parameters, transformed "
                  "parameters and generated quantities under their own names. The manual's "
                  "stan.md says when the evidence holds.",
       .options = {Option::path("file", {}, "the program").required(),
                   Option::path("data", {}, "its data, in CmdStan's JSON format"),
                   Option::flag(
                       "normalised", false,
                       "vouches that the priors integrate to 1, where the text leaves doubt"),
                   Option::integer("seed", 1, "for random numbers in `transformed data`")
                       .at_least(0)
                       .at_most(std::numeric_limits<unsigned>::max())},
       .defaults = "init = { method = \"stan\" }\nsampler = { method = \"nuts\" }"});
  registry.add<bann::stan::StanStart>(
      {.name = "stan",
       .summary = "starts a Stan program's chains as Stan does, at random or from given values",
       .details = "Each unconstrained parameter is uniform about 0. A start is drawn again, up to "
                  "100 times, until the density and its gradient are finite.",
       .options = {
           Option::real("radius", 2.0, "how far from 0 a start may lie").at_least(0),
           Option::path("file", {}, "values of some or all parameters, in CmdStan's JSON")}});
}
