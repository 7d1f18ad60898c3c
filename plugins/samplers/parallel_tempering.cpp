// Parallel tempering: copies of any sampler at powers β of the likelihood from 0 to 1, whose
// neighbours swap points. Even and odd pairs take turns, so a point keeps its direction along the
// ladder, and warm-up spaces the rungs so that every pair swaps equally often.
//
// Syed, Bouchard-Côté, Deligiannidis and Doucet (2022), "Non-reversible parallel tempering: a
// scalable highly parallel MCMC scheme", JRSS B 84.
#include <algorithm>
#include <array>
#include <cmath>

#include "bann/plugin.hpp"
#include "bann/support/statistics.hpp"
#include "bann/support/tempering.hpp"

namespace {

using namespace bann;
using std::size_t;

constexpr double ladder_power = 5;  // rungs start, and are interpolated, evenly in this root of β
constexpr size_t least_round = 10;  // iterations between spacings, to estimate the swap rates
constexpr double least_rejection = 0.01;  // keeps the summed rejection rate strictly rising

/// For each gap, sums of the likelihood ratio across it, in batches that grow with the chain.
struct RatioSums {
  static constexpr size_t most_batches = 32;  // ample for a jackknife, even when just halved
  size_t length = 1;
  std::vector<double> counts;
  std::vector<double> log_sums;  ///< batch after batch

  void add(std::span<const double> log_ratios) {
    const size_t gaps = log_ratios.size();
    if (!counts.empty() && counts.back() < static_cast<double>(length)) {
      ++counts.back();
      for (size_t k = 0; k < gaps; ++k) {
        double& sum = log_sums[log_sums.size() - gaps + k];
        sum = support::log_sum_exp(std::array{sum, log_ratios[k]});
      }
      return;
    }
    if (counts.size() == most_batches) merge_pairs(gaps);
    counts.push_back(1);
    log_sums.insert(log_sums.end(), log_ratios.begin(), log_ratios.end());
  }

  void merge_pairs(size_t gaps) {
    for (size_t i = 0; i < log_sums.size() / 2; ++i) {
      const size_t first = i + (i / gaps * gaps);
      log_sums[i] = support::log_sum_exp(std::array{log_sums[first], log_sums[first + gaps]});
    }
    log_sums.resize(log_sums.size() / 2);
    length *= 2;
    counts.assign(most_batches / 2, static_cast<double>(length));
  }

  void state(Archive& archive) { archive(length, counts, log_sums); }
};

/// The last end of the ladder that a point touched, once it has been to the prior.
enum class Direction : std::uint8_t { unknown, from_prior, from_posterior };

class ParallelTempering : public Sampler {
 public:
  ParallelTempering(const Options& options, Target& target) : target_(target), options_(options) {
    rungs_.emplace_back("parallel-tempering", options, target);
  }

  void start(Point& point, size_t warmup, Rng& rng) override {
    const size_t count = options_.has("rungs") ? options_.count("rungs") : usual_rungs();
    while (rungs_.size() < count) rungs_.emplace_back("parallel-tempering", options_, target_);
    warmup_ = warmup;
    points_.assign(count, point);
    directions_.assign(count, Direction::unknown);
    rejections_.assign(count - 1, 0);
    ladder_.clear();
    for (size_t k = 0; k < count; ++k) {
      ladder_.push_back(
          std::pow(static_cast<double>(k) / static_cast<double>(count - 1), ladder_power));
      rungs_[k].set_beta(ladder_[k] * target_.beta());
      if (k > 0) rungs_[k].start(points_[k], warmup, rng);
    }
  }

  Transition step(Point& point, Rng& rng) override {
    points_.back() = point;
    points_.front() = rungs_.front().draw_from_prior(rng);
    Transition coldest;
    for (size_t k = 1; k < rungs_.size(); ++k) {
      rungs_[k].set_beta(ladder_[k] * target_.beta());
      rungs_[k].draw_variances(points_[k], rng);
      coldest = rungs_[k].move(points_[k], rng);
    }
    swap_neighbours(rng);
    ++steps_;
    point = points_.back();
    target_.draw_variances(point, rng);
    if (steps_ > warmup_) misfit_sum_ += point.misfit;
    return coldest;
  }

  void adapt(Point& /*point*/, Transition /*last*/, Warmup warmup, Rng& /*rng*/) override {
    // The ladder settles early, so that each rung's sampler ends up tuned to its own β.
    const bool respace = steps_ >= next_spacing_ && 3 * steps_ <= 2 * warmup.length;
    if (respace) {
      space_rungs();
      next_spacing_ = steps_ + std::max(least_round, steps_ / 2);
    }
    if (respace || warmup.last()) {
      std::ranges::fill(rejections_, 0.0);
      tallied_ = 0;
    }
  }

  void state(Archive& archive) override {
    for (support::TemperedSampler& rung : rungs_) archive(rung);
    archive(points_, directions_, ladder_, rejections_, tallied_, steps_, warmup_, next_spacing_,
            round_trips_, misfit_sum_, ratio_sums_);
  }

  bool keeps_population() const override { return true; }

  std::vector<std::string> statistic_names() const override { return {"round_trips", "swap_rate"}; }
  void statistics(std::span<double> out) const override {
    out[0] = round_trips_;
    out[1] = support::mean(swap_rates());
  }

  std::vector<Result> results() const override {
    return {
        {"betas", ladder_},
        {"swap_rates", swap_rates()},
        {"round_trips", {round_trips_}},
        {"mean_misfit", {misfit_sum_ / static_cast<double>(steps_ - std::min(steps_, warmup_))}},
        {"stone_counts", ratio_sums_.counts},
        {"stone_log_sums", ratio_sums_.log_sums}};
  }

  std::vector<std::string> warnings() const override {
    if (round_trips_ > 0) return {};
    return {
        "No point went from the prior to the posterior and back, so modes may be missed. "
        "Raise chains.draws or sampler.rungs."};
  }

 private:
  /// About two for each unit of the barrier that a normal posterior of this size would have.
  size_t usual_rungs() const {
    const double rows =
        target_.layout().has_outputs ? static_cast<double>(target_.rows().size()) : 10;
    const double count =
        0.7 * std::sqrt(static_cast<double>(target_.dimension())) * std::log(10 * rows);
    return std::min<size_t>(6 + std::lround(count), 64);
  }

  void swap_neighbours(Rng& rng) {
    const auto gain = [&](size_t point, size_t gap) {
      return rungs_[0].log_likelihood(points_[point], rungs_[gap + 1].beta()) -
             rungs_[0].log_likelihood(points_[point], rungs_[gap].beta());
    };
    std::vector<double> upward(rejections_.size());
    std::vector<double> acceptances(upward.size());
    for (size_t k = 0; k < upward.size(); ++k) {
      upward[k] = gain(k, k);
      acceptances[k] = acceptance_probability(upward[k] - gain(k + 1, k));
      rejections_[k] += 1 - acceptances[k];
    }
    ++tallied_;
    for (size_t k = steps_ % 2; k < upward.size(); k += 2) {
      if (rng.uniform() >= acceptances[k]) continue;
      std::swap(points_[k], points_[k + 1]);
      std::swap(directions_[k], directions_[k + 1]);
    }
    if (steps_ >= warmup_) {
      ratio_sums_.add(upward);
      if (directions_.front() == Direction::from_posterior) ++round_trips_;
    }
    directions_.front() = Direction::from_prior;
    if (directions_.back() == Direction::from_prior) directions_.back() = Direction::from_posterior;
  }

  /// Puts the rungs at equal steps of the summed rejection rate (their algorithm 2).
  void space_rungs() {
    for (double& sum : rejections_) sum += least_rejection * tallied_;
    const double share = support::mean(rejections_);
    const std::vector<double> old = ladder_;
    size_t gap = 0;
    double passed = 0;
    for (size_t k = 1; k + 1 < ladder_.size(); ++k) {
      const double wanted = share * static_cast<double>(k);
      while (passed + rejections_[gap] < wanted) passed += rejections_[gap++];
      const double root =
          std::lerp(std::pow(old[gap], 1 / ladder_power), std::pow(old[gap + 1], 1 / ladder_power),
                    (wanted - passed) / rejections_[gap]);
      ladder_[k] = std::pow(root, ladder_power);
    }
  }

  std::vector<double> swap_rates() const {
    std::vector<double> rates = rejections_;
    for (double& rate : rates) rate = 1 - (rate / std::max(1.0, tallied_));
    return rates;
  }

  Target& target_;
  Options options_;
  std::vector<support::TemperedSampler> rungs_;  ///< from the prior to the posterior
  std::vector<Point> points_;
  std::vector<Direction> directions_;
  std::vector<double> ladder_;  ///< each rung's β, as a share of the target's
  std::vector<double> rejections_;
  double tallied_ = 0;
  size_t steps_ = 0;
  size_t warmup_ = 0;
  size_t next_spacing_ = least_round;
  double round_trips_ = 0;
  double misfit_sum_ = 0;
  RatioSums ratio_sums_;
};

}  // namespace

BANN_PLUGIN(registry) {
  registry.add<ParallelTempering>({
      .name = "parallel-tempering",
      .summary = "any sampler at a ladder of temperatures, to cross between modes",
      .details =
          "The non-reversible scheme of Syed and others (2022), with a ladder that tunes itself "
          "during warm-up. The hottest rung draws from the prior. Round trips from prior to "
          "posterior and back are stored with the draws: without several, modes may be missed. "
          "The stepping-stone estimator gets the evidence from such a run at no further cost.",
      .options = {support::inner_sampler_option(),
                  Option::integer("rungs", {},
                                  "temperatures, both ends included; if absent, up to 64 by the "
                                  "numbers of parameters and rows")
                      .at_least(2)
                      .at_most(10'000)},
      .defaults = "chains = { warmup = 1000, draws = 1000, thin = 2 }",
  });
}
