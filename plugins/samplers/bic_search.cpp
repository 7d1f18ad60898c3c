// A Metropolis search over sets of inputs and numbers of nodes. Each model is fitted by least
// squares, and −BIC/2 stands for its log evidence. The weights of the best are then sampled.
// Lee (2001), Model selection for neural network classification.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <numbers>
#include <numeric>
#include <optional>
#include <vector>

#include "bann/driver.hpp"
#include "bann/initialiser.hpp"
#include "bann/plugin.hpp"
#include "bann/sampler.hpp"
#include "bann/support/subnetwork.hpp"

namespace bann {
namespace {

struct Candidate {
  std::vector<std::uint8_t> has_input;
  std::size_t nodes = 0;
  std::vector<double> weights;  ///< of its best fit, as the largest network's, padded with zeros
  double bic = INFINITY;
  std::size_t fits = 0;
  void state(Archive& archive) { archive(has_input, nodes, weights, bic, fits); }
};

/// A candidate as a problem of its own.
struct Submodel {
  Target target;
  std::vector<std::size_t> places;  ///< of its coordinates in the largest network

  std::vector<double> gather(const std::vector<double>& whole) const {
    std::vector<double> weights(target.layout().size());
    for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = whole[places[i]];
    return weights;
  }
  void scatter(const std::vector<double>& part, std::vector<double>& whole) const {
    std::ranges::fill(whole, 0.0);
    for (std::size_t i = 0; i < part.size(); ++i) whole[places[i]] = part[i];
  }
};

Rows with_inputs(const Rows& rows, const std::vector<std::size_t>& inputs) {
  Rows kept(rows.size(), inputs.size());
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    std::ranges::copy(rows.input(inputs[k]), kept.edit_input(k).begin());
  }
  std::ranges::copy(rows.target(), kept.edit_target().begin());
  std::ranges::copy(rows.follows(), kept.edit_follows().begin());
  return kept;
}

Submodel submodel_of(const Candidate& candidate, const Target& whole) {
  std::vector<std::size_t> inputs;
  auto data = std::make_shared<Dataset>();
  for (std::size_t k = 0; k < candidate.has_input.size(); ++k) {
    if (candidate.has_input[k] == 0) continue;
    inputs.push_back(k);
    data->input_names.push_back(whole.data().input_names[k]);
    data->input_scales.push_back(whole.data().input_scales[k]);
  }
  data->target_name = whole.data().target_name;
  data->target_scale = whole.data().target_scale;
  data->train = data->all = with_inputs(whole.data().train, inputs);
  data->split.assign(data->all.size(), Split::train);

  std::vector<std::size_t> nodes(candidate.nodes);
  std::iota(nodes.begin(), nodes.end(), 0);
  Submodel part{support::with_nodes(whole, candidate.nodes).with_data(data)};
  part.places = support::embedding(part.target, whole, nodes, inputs);
  return part;
}

class BicSearch : public Sampler {
 public:
  BicSearch(const Options& options, Target& target)
      : target_(target),
        steps_(options.count("steps")),
        most_fits_(options.count("fits")),
        sampler_settings_(options.value("sampler")) {
    support::require_one_hidden_layer(target, "bic-search");
    if (target.weight() != 1 || !target.meets(Need::untempered)) {
      throw Refusal("bic-search needs likelihood.weight = 1 and chains.temperature = 1");
    }
    if (!target.noise()) {
      throw Refusal("bic-search fits by least squares, which needs the gaussian likelihood");
    }
    if (target.rows().size() <= target.layout().size()) {
      throw Refusal(
          "BIC means nothing for a network with as many weights as rows: lower model.hidden");
    }
    if (target.registry().create<Sampler>(sampler_settings_, target)->changes_model()) {
      options.fail("sampler", "the sampler of the best model must keep to that model");
    }
  }

  void start(Point& point, std::size_t warmup, Rng& /*rng*/) override {
    warmup_ = warmup;
    candidates_ = {{.has_input = std::vector<std::uint8_t>(target_.rows().inputs(), 1),
                    .nodes = target_.layout().nodes.size(),
                    .weights = point.position}};
  }

  Transition step(Point& point, Rng& rng) override {
    if (++done_ <= steps_) return search(rng);
    if (!driver_) {
      starting_rng_ = rng.split();
      start_sampler();
    }
    driver_->target().set_beta(target_.beta());
    driver_->target().refresh(best_point_);
    const Transition transition = driver_->iterate(best_point_, rng);
    report(point, rng);
    return transition;
  }

  bool warmed_up(std::size_t /*done*/, std::size_t /*planned*/) const override {
    return driver_ && driver_->warm();
  }
  bool extensible() const override { return !driver_ || driver_->sampler().extensible(); }
  Variances variances() const override { return Variances::held; }
  bool changes_model() const override { return true; }
  std::vector<std::string> warnings() const override {
    return driver_ ? driver_->sampler().warnings() : std::vector<std::string>{};
  }

  void state(Archive& archive) override {
    archive(candidates_, current_, done_, starting_rng_);
    if (done_ <= steps_) return;
    if (archive.restoring()) start_sampler();
    archive(best_point_, *driver_);
  }

  /// For each model fitted: its BIC, its nodes, and 1 or 0 for each input.
  std::vector<Result> results() const override {
    Result models{"bic_of_models"};
    for (const Candidate& candidate : candidates_) {
      models.values.push_back(candidate.bic);
      models.values.push_back(candidate.nodes);
      models.values.insert(models.values.end(), candidate.has_input.begin(),
                           candidate.has_input.end());
    }
    return {models};
  }

 private:
  Transition search(Rng& rng) {
    if (candidates_[current_].fits == 0) fit(current_, candidates_[current_].weights, rng);
    const std::optional<Candidate> proposal = neighbour(candidates_[current_], rng);
    if (!proposal) return {0};

    const auto same = [&](const Candidate& other) {
      return other.nodes == proposal->nodes && other.has_input == proposal->has_input;
    };
    const std::size_t index = std::ranges::find_if(candidates_, same) - candidates_.begin();
    if (index == candidates_.size()) candidates_.push_back({proposal->has_input, proposal->nodes});
    if (candidates_[index].fits < most_fits_) fit(index, proposal->weights, rng);

    const double log_ratio = (candidates_[current_].bic - candidates_[index].bic) / 2;
    if (rng.accept(log_ratio)) current_ = index;
    return {acceptance_probability(log_ratio)};
  }

  /// One input or one node more or fewer, with weights from which to fit it; nothing if that is
  /// out of range. The proposal is symmetric.
  std::optional<Candidate> neighbour(Candidate next, Rng& rng) const {
    const std::vector<Node>& nodes = target_.layout().nodes;
    constexpr double input_share = 0.6;    // of proposals: there are more sets of inputs than sizes
    constexpr double new_deviation = 0.5;  // leaves a new node unsaturated
    if (rng.uniform() < input_share) {
      next.has_input[rng.below(next.has_input.size())] ^= 1U;
      if (std::ranges::count(next.has_input, 1) == 0) return std::nullopt;
    } else if (rng.uniform() < 0.5) {
      if (next.nodes == nodes.size()) return std::nullopt;
      const Node& added = nodes[next.nodes++];
      for (const std::size_t i : added.incoming) next.weights[i] = new_deviation * rng.normal();
    } else {
      if (next.nodes == 1) return std::nullopt;
      const Node& dropped = nodes[rng.below(next.nodes)];
      const Node& last = nodes[--next.nodes];
      for (std::size_t k = 0; k < last.incoming.size(); ++k) {
        next.weights[dropped.incoming[k]] = next.weights[last.incoming[k]];
      }
      next.weights[dropped.outgoing.front()] = next.weights[last.outgoing.front()];
    }
    return next;
  }

  /// From the given weights and from random ones. The candidate keeps the best fit it has had.
  void fit(std::size_t index, const std::vector<double>& from, Rng& rng) {
    Candidate& candidate = candidates_[index];
    Submodel part = submodel_of(candidate, target_);
    Value first = Value::list();
    for (const double weight : part.gather(from)) first.push(weight);
    // A rough fit serves, since BIC is far rougher; decay would bias the error that it counts.
    const Value settings = Value::table()
                               .set("method", "levenberg-marquardt")
                               .set("first_start", first)
                               .set("starts", 2)
                               .set("iterations", 100)
                               .set("tolerance", 1e-4)
                               .set("weight_decay", 0.0);
    const std::vector<double> weights =
        target_.registry().create<Initialiser>(settings, part.target)->initialise(1, rng).fit;

    const double rows = target_.rows().size();
    const double squares = part.target.point_at(weights).misfit;
    const Variance& noise = *target_.noise();
    const double variance = noise.fixed() ? noise.scale : squares / rows;
    const double bic = (rows * std::log(2 * std::numbers::pi * variance)) + (squares / variance) +
                       (weights.size() * std::log(rows));
    ++candidate.fits;
    if (!(bic < candidate.bic)) return;
    candidate.bic = bic;
    candidate.weights.resize(target_.dimension());
    part.scatter(weights, candidate.weights);
  }

  void start_sampler() {
    const Candidate& best = std::ranges::min(candidates_, {}, &Candidate::bic);
    best_ = submodel_of(best, target_);
    best_point_ = best_->target.point_at(best_->gather(best.weights));
    Rng rng = starting_rng_;
    driver_.emplace(sampler_settings_, best_->target).start(best_point_, warmup_, rng);

    const std::vector<std::string> names = target_.variance_names();
    variance_places_.clear();
    for (const std::string& name : best_->target.variance_names()) {
      variance_places_.push_back(std::ranges::find(names, name) - names.begin());
    }
  }

  void report(Point& point, Rng& rng) {
    Point shown = best_point_;
    if (driver_->target().integrated()) driver_->target().draw_variances(shown, rng);
    best_->scatter(shown.position, point.position);
    for (std::size_t g = 0; g < variance_places_.size(); ++g) {
      if (variance_places_[g] < point.variances.size()) {
        point.variances[variance_places_[g]] = shown.variances[g];
      }
    }
    target_.evaluate(point);
  }

  Target& target_;
  std::size_t steps_;
  std::size_t most_fits_;
  Value sampler_settings_;
  std::size_t warmup_ = 0;
  std::size_t done_ = 0;

  std::vector<Candidate> candidates_;
  std::size_t current_ = 0;

  // Once the search is over.
  Rng starting_rng_;
  std::optional<Submodel> best_;
  Point best_point_;
  std::vector<std::size_t> variance_places_;
  std::optional<Driver> driver_;
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  using bann::Option;
  registry.add<bann::BicSearch>({
      .name = "bic-search",
      .summary = "Lee's Metropolis search over inputs and numbers of nodes, by BIC",
      .details =
          "Lee (2001). The search starts from the model as given, which is the largest allowed, "
          "and comes before the warm-up; all models are equally likely beforehand. The draws are "
          "of each chain's best model, with zeros for what it lacks. The `structure` diagnostic "
          "gives inclusion probabilities from the BIC of every model fitted. Departure: a model is "
          "fitted from its neighbour's weights as well as from random ones, and again when it is "
          "next proposed, because one poor local fit would rule it out for good.",
      .options = {Option::integer("steps", 200, "models proposed by each chain").at_least(1),
                  Option::integer("fits", 4, "most times that a chain fits one model").at_least(1),
                  Option::method("sampler", "auto", "samples the best model's weights")},
      .defaults = "chains = { warmup = 1000, draws = 1000, thin = 1 }",
      .approximate = "BIC is off from the log evidence by a term that does not shrink with more "
                     "rows, and the draws are of the best model alone",
  });
}
