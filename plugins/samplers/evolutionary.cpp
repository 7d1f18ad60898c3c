// Evolutionary Monte Carlo: a population on a ladder of temperatures, moved by mutation, crossover
// and exchange. Each connection has an indicator, so structure and weights are sampled together.
// Liang (2005), Bayesian neural networks for nonlinear time series forecasting.
//
// An absent connection's weight is zero, so a point alone holds its indicators.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "bann/plugin.hpp"
#include "bann/sampler.hpp"
#include "bann/support/random_walk.hpp"
#include "bann/support/statistics.hpp"
#include "bann/support/subnetwork.hpp"

namespace bann {
namespace {

using Unit = std::vector<std::size_t>;

/// What mutates and crosses over as one: a node's connections, or a coordinate of no node.
std::vector<Unit> units_of(const Target& target) {
  std::vector<Unit> units;
  std::vector<bool> taken(target.dimension());
  for (const Node& node : target.layout().nodes) {
    Unit& unit = units.emplace_back(node.incoming);
    unit.insert(unit.end(), node.outgoing.begin(), node.outgoing.end());
    for (const std::size_t i : unit) taken[i] = true;
  }
  for (std::size_t i = 0; i < taken.size(); ++i) {
    if (!taken[i]) units.push_back({i});
  }
  return units;
}

std::vector<std::size_t> connections_of(const Layout& layout) {
  std::vector<std::size_t> connections;
  for (const Group& group : layout.groups) {
    if (group.role == Role::other || group.role == Role::output_bias) continue;
    for (std::size_t i = 0; i < group.size(); ++i) connections.push_back(group.offset + i);
  }
  return connections;
}

class Evolutionary : public Sampler {
 public:
  Evolutionary(const Options& options, Target& target)
      : target_(target),
        units_(units_of(target)),
        optional_(target.dimension()),
        log_rate_(std::log(options.real("rate"))),
        mutation_(options.real("mutation")) {
    if (options.flag("indicators")) connections_ = connections_of(target.layout());
    if (!support::all_normal(target, connections_)) {
      throw Refusal(
          "evolutionary needs normal priors on the connections: use the gaussian, hierarchical or "
          "ard prior, or set sampler.indicators = false");
    }
    if (!target.prior().proper()) {
      throw Refusal("evolutionary tempers the likelihood, which needs a proper prior");
    }
    for (const std::size_t i : connections_) optional_[i] = true;
    const std::size_t count = options.count("population");
    for (std::size_t k = 0; k < count; ++k) {
      members_.push_back(
          {.target = target,
           .beta = std::pow(options.real("max_temperature"), k / (1.0 - count)),
           .steps = std::vector(units_.size(), support::StepSizeTuner{options.real("step_size"),
                                                                      support::block_acceptance})});
    }
  }

  void start(Point& point, std::size_t /*warmup*/, Rng& /*rng*/) override {
    for (Member& member : members_) member.point = point;
  }

  /// One generation. The caller's point is the coldest member.
  Transition step(Point& point, Rng& rng) override {
    members_.front().point = point;
    for (Member& member : members_) {
      member.target.set_beta(member.beta * target_.beta());
      member.target.set_integrated(false);
      member.target.refresh(member.point);
    }

    double acceptance = 0;
    if (rng.uniform() < mutation_) {
      for (Member& member : members_) acceptance += mutate(member, rng) / members_.size();
    } else {
      constexpr std::size_t members_a_pair = 5;  // so that two members in five cross over
      const std::size_t pairs = std::max<std::size_t>(1, members_.size() / members_a_pair);
      for (std::size_t k = 0; k < pairs; ++k) acceptance += cross_over(rng) / pairs;
    }
    for (Member& member : members_) draw_variances(member, rng);
    exchange_acceptance_ = exchange(rng);

    point = members_.front().point;
    return {acceptance};
  }

  void adapt(Point& /*point*/, Transition /*last*/, Warmup /*warmup*/, Rng& /*rng*/) override {
    for (Member& member : members_) {
      if (member.walked < units_.size()) member.steps[member.walked].update(member.acceptance);
      member.walked = units_.size();
    }
  }

  void state(Archive& archive) override {
    archive(exchange_acceptance_);
    for (Member& member : members_) {
      archive(member.point, member.steps, member.walked, member.acceptance);
    }
  }

  Variances variances() const override { return Variances::held; }
  bool keeps_population() const override { return true; }
  bool changes_model() const override { return !connections_.empty(); }
  std::vector<std::string> statistic_names() const override {
    if (connections_.empty()) return {"exchange_acceptance"};
    return {"exchange_acceptance", "connections"};
  }
  void statistics(std::span<double> out) const override {
    out[0] = exchange_acceptance_;
    if (!connections_.empty()) out[1] = count_connections(members_.front().point);
  }

 private:
  struct Member {
    Target target;
    double beta = 1;
    std::vector<support::StepSizeTuner> steps;  ///< for each unit
    Point point;
    std::size_t walked = -1;  ///< the unit that last took a step, until that has tuned its size
    double acceptance = 0;
  };

  double mutate(Member& member, Rng& rng) {
    proposal_ = member.point;
    constexpr double flip_share = 1.0 / 3;  // so that most mutations move the weights
    if (!connections_.empty() && rng.uniform() < flip_share) return flip(member, rng);

    const std::size_t unit = rng.below(units_.size());
    const double step = member.steps[unit].step_size * support::mixed_scale(rng);
    bool moved = false;
    for (const std::size_t i : units_[unit]) {
      if (absent(proposal_, i)) continue;
      proposal_.position[i] += step * rng.normal();
      moved = true;
    }
    if (!moved) return 0;
    member.walked = unit;
    member.acceptance = support::try_proposal(member.target, member.point, proposal_, rng);
    return member.acceptance;
  }

  /// The birth of an absent connection or the death of a present one: each is the other's reverse.
  double flip(Member& member, Rng& rng) {
    const std::size_t i = connections_[rng.below(connections_.size())];
    // Over two decades, and mostly small: the data seldom allow a weight as large as the prior
    // does.
    const double shrinkage = std::exp(rng.uniform(-4, 0.5));
    const double deviation = std::sqrt(support::prior_variances(target_, proposal_)[i]) * shrinkage;
    const bool birth = absent(proposal_, i);
    const double weight = birth ? deviation * rng.normal() : proposal_.position[i];
    const double log_newborn = -0.5 * (std::log(2 * std::numbers::pi * deviation * deviation) +
                                       std::pow(weight / deviation, 2));
    proposal_.position[i] = birth ? weight : 0;
    return support::try_proposal(member.target, member.point, proposal_, rng,
                                 log_structure(proposal_) - log_structure(member.point) +
                                     (birth ? -log_newborn : log_newborn));
  }

  /// Two members swap a unit, with its indicators.
  double cross_over(Rng& rng) {
    const std::size_t first = rng.below(members_.size());
    Member& mother = members_[first];
    Member& father = members_[(first + 1 + rng.below(members_.size() - 1)) % members_.size()];
    Point daughter = mother.point;
    Point son = father.point;
    for (const std::size_t i : units_[rng.below(units_.size())]) {
      std::swap(daughter.position[i], son.position[i]);
    }
    mother.target.evaluate(daughter);
    father.target.evaluate(son);
    const auto log_density = [&](const Point& p) { return p.log_density + log_structure(p); };
    const double log_ratio = log_density(daughter) + log_density(son) - log_density(mother.point) -
                             log_density(father.point);
    if (rng.accept(log_ratio)) {
      mother.point = std::move(daughter);
      father.point = std::move(son);
    }
    return acceptance_probability(log_ratio);
  }

  double exchange(Rng& rng) {
    const std::size_t pairs = members_.size() - 1;
    double total = 0;
    for (std::size_t attempt = 0; attempt < pairs; ++attempt) {
      const std::size_t k = rng.below(pairs);
      Member& cold = members_[k];
      Member& hot = members_[k + 1];
      const double log_ratio = log_likelihood_as(cold, hot.point) +
                               log_likelihood_as(hot, cold.point) - cold.point.log_likelihood -
                               hot.point.log_likelihood;
      total += acceptance_probability(log_ratio);
      if (!rng.accept(log_ratio)) continue;
      std::swap(cold.point, hot.point);
      cold.target.refresh(cold.point);
      hot.target.refresh(hot.point);
    }
    return total / pairs;
  }

  static double log_likelihood_as(const Member& member, const Point& point) {
    return member.target.log_likelihood_at(point, member.target.beta());
  }

  /// The Gibbs step, given the present connections alone: the target's would count the zeros too.
  void draw_variances(Member& member, Rng& rng) const {
    Point& point = member.point;
    member.target.draw_variances(point, rng);
    for (std::size_t g = 0; g < target_.groups().size(); ++g) {
      const std::vector<std::size_t>& group = target_.groups()[g].members;
      double count = 0;
      double squares = 0;
      for (const std::size_t i : group) {
        count += absent(point, i) ? 0 : 1;
        squares += point.position[i] * point.position[i];
      }
      const Variance variance = target_.group_variance(g, point.position);
      if (count < group.size() && !variance.fixed()) {
        point.variances[g] = variance.draw(count, squares, rng);
      }
    }
    member.target.refresh(point);
  }

  /// What turns the target's density into that of the thinned network: the prior of a structure
  /// with m connections, rateᵐ / m!, less the prior density that the target gives to the zeros.
  double log_structure(const Point& point) const {
    const double count = count_connections(point);
    double sum = (count * log_rate_) - support::log_gamma(count + 1);
    for (std::size_t g = 0; g < target_.groups().size(); ++g) {
      const double zeros = std::ranges::count_if(target_.groups()[g].members,
                                                 [&](auto i) { return absent(point, i); });
      sum += 0.5 * zeros * std::log(2 * std::numbers::pi * point.variances[g]);
    }
    return sum;
  }

  bool absent(const Point& point, std::size_t i) const {
    return optional_[i] && point.position[i] == 0;
  }
  double count_connections(const Point& point) const {
    return std::ranges::count_if(connections_, [&](auto i) { return !absent(point, i); });
  }

  Target& target_;
  std::vector<Unit> units_;
  std::vector<std::size_t> connections_;  ///< the coordinates that have indicators
  std::vector<bool> optional_;            ///< the same, by coordinate
  double log_rate_;
  double mutation_;
  std::vector<Member> members_;  ///< coldest first
  double exchange_acceptance_ = 0;
  Point proposal_;
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  using bann::Option;
  registry.add<bann::Evolutionary>({
      .name = "evolutionary",
      .summary =
          "A tempered population with mutation, crossover, exchange and optional connections",
      .details =
          "Liang (2005). An iteration is a generation. A structure with m connections has a prior "
          "proportional to rate^m / m!; draws have zeros for absent connections, and the "
          "`structure` diagnostic reports on them. With no indicators, or a model that is no "
          "network, it samples the model as given. Departures: the likelihood alone is tempered, "
          "on a geometric ladder; the output bias is always present, and there is no least number "
          "of connections; the model has no shortcuts from inputs to output; step sizes are tuned "
          "in the warm-up; and the weights' prior is the experiment's.",
      .options =
          {Option::integer("population", 10, "members, each at its own temperature")
               .at_least(2)
               .at_most(1000),
           Option::real("max_temperature", 20.0, "of the hottest member").at_least(1),
           Option::real("mutation", 0.6, "share of generations that mutate, not cross over")
               .above(0)
               .at_most(1),
           Option::flag("indicators", true, "let connections be absent"),
           Option::real("rate", 10.0, "of the prior on structures; less favours fewer").above(0),
           Option::real("step_size", 0.05, "typical step of a mutation, before tuning").above(0)},
      .defaults = "chains = { warmup = 20000, draws = 1000, thin = 20 }",
  });
}
