#include "bann/predictive.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "bann/error.hpp"
#include "bann/recipe.hpp"
#include "bann/support/statistics.hpp"

namespace bann {
namespace {

constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

/// Rows before a block that a likelihood may look back on.
constexpr std::size_t context_rows = 8;

/// Sample i of n stands at probability (i + ½) / n.
double quantile(std::span<const double> sorted, double probability) {
  const auto count = static_cast<double>(sorted.size());
  const double place = std::clamp((probability * count) - 0.5, 0.0, count - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], place - below);
}

/// The least sample that reaches the probability.
double whole_quantile(std::span<const double> sorted, double probability) {
  const double place = std::ceil(probability * sorted.size()) - 1;
  return sorted[static_cast<std::size_t>(std::clamp(place, 0.0, sorted.size() - 1.0))];
}

double share_above(std::span<const double> sorted, double value) {
  return static_cast<double>(sorted.end() - std::ranges::upper_bound(sorted, value)) /
         sorted.size();
}

/// Whether the farthest hundredth of the samples on one side lie further from the median, in all,
/// than the rest do. For a lognormal that takes limits some 8,000 times apart.
bool dominated(std::span<const double> sorted) {
  const std::size_t few = sorted.size() / 100;
  const double median = sorted[sorted.size() / 2];
  const auto distance = [&](std::span<const double> part) {
    return std::transform_reduce(part.begin(), part.end(), 0.0, std::plus(),
                                 [&](double x) { return std::abs(x - median); });
  };
  const double rest = distance(sorted.subspan(few, sorted.size() - (2 * few)));
  return !(distance(sorted.first(few)) <= rest && distance(sorted.last(few)) <= rest);
}

/// The log of the probability at or below `floor`, where the log density is given.
double log_mass_below(std::span<const double> sorted, double floor, double log_density) {
  const double share = 1 - share_above(sorted, floor);
  if (share > 0) return std::log(share);
  // Beyond the last sample, a normal tail's ratio of mass to density (Mills) takes over.
  const double median = quantile(sorted, 0.5);
  const double deviation = median - quantile(sorted, 0.1587);
  return std::min(log_density + std::log(deviation * deviation / (median - floor)),
                  -std::log(sorted.size()));
}

/// Whether the likelihood's prediction of a row depends on the target of the row before.
bool errors_persist(const Target& target, std::span<const double> own) {
  if (target.likelihood().independent_rows()) return false;
  const std::vector<double> outputs(2 * target.layout().outputs);
  Rows pair(2, target.data().input_names.size());
  pair.edit_follows()[1] = 1;
  const auto limit_after = [&](double earlier) {
    pair.edit_target()[0] = earlier;
    std::vector<double> limits(2);
    target.likelihood().quantiles(own, pair, outputs, 0.9, limits);
    return limits[1];
  };
  return limit_after(1) != limit_after(-1);
}

Scale without_floor(Scale scale) {
  scale.non_negative = false;
  return scale;
}

const Run* predicting(const Run* run) {
  if (!run->target.meets(Need::outputs) || run->positions.total() == 0) {
    throw InputError("the run has no draws of a model with outputs, so it cannot predict");
  }
  if (!run->target.data().other_targets.empty()) {
    throw InputError("the run has several targets; predict each through its MarginalRun");
  }
  return run;
}

/// Twice the mean pinball loss over the samples' own probabilities. Against a censored row, only
/// what lies on the measured side of its limit is scored.
double crps_of(std::span<const double> sorted, double observed, double side) {
  const auto count = static_cast<double>(sorted.size());
  double score = 0;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    const double error = sorted[i] - observed;
    if (error * side > 0) continue;
    score += error * ((error > 0 ? count : 0) - static_cast<double>(i) - 0.5);
  }
  return 2 * score / (count * count);
}

Prediction of_classes(std::vector<double> probabilities, double target) {
  Prediction prediction{unknown, unknown, unknown, unknown, unknown,
                        unknown, unknown, unknown, unknown};
  prediction.deviation = unknown;
  if (!std::isnan(target))
    prediction.log_density = std::log(probabilities.at(static_cast<std::size_t>(target)));
  prediction.class_probabilities = std::move(probabilities);
  return prediction;
}

/// The likelihood gives each class's probability outright, so a draw needs no samples of noise.
std::vector<Prediction> predict_classes(const Run& run, Extrapolation& extrapolation,
                                        std::span<const std::size_t> samples, const Rows& rows) {
  const Target& target = run.target;
  std::vector<std::size_t> draws(samples.begin(), samples.end());
  draws.erase(std::ranges::unique(draws).begin(), draws.end());
  std::vector<double> outputs(target.layout().outputs * rows.size());
  std::vector<double> own(target.data().classes.size() * rows.size());
  std::vector<double> sums(own.size());
  extrapolation.set_rows(rows);
  for (const std::size_t draw : draws) {
    check_interrupt();
    extrapolation.evaluate(target.model_parameters(run.positions[draw]));
    extrapolation.draw(0, outputs);
    target.likelihood().class_probabilities(
        target.likelihood_parameters(run.positions[draw], run.variances[draw]), rows, outputs, own);
    std::ranges::transform(sums, own, sums.begin(), std::plus());
  }
  std::vector<Prediction> predictions;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::vector<double> probabilities;
    for (std::size_t place = i; place < sums.size(); place += rows.size()) {
      probabilities.push_back(sums[place] / draws.size());
    }
    predictions.push_back(of_classes(std::move(probabilities), rows.target()[i]));
    predictions.back().outside_share = extrapolation.outside(i) ? 1 : 0;
  }
  return predictions;
}

/// Sums densities given as logs, one exponential a term.
class LogSum {
 public:
  void add(double log_term) {
    if (log_term > reference_ + 300) {
      sum_ *= std::exp(reference_ - log_term);
      reference_ = log_term;
    }
    sum_ += std::exp(log_term - reference_);
    ++count_;
  }
  double log_mean() const { return reference_ + std::log(sum_ / count_); }

 private:
  double reference_ = std::numeric_limits<double>::lowest();
  double sum_ = 0;
  double count_ = 0;
};

}  // namespace

/// Some rows under every sample, sample after sample.
struct Predictive::Block {
  std::size_t first = 0;
  std::size_t count = 0;
  std::vector<double> probabilities;
  std::vector<double> deviates;
  std::vector<double> outputs;
  std::vector<double> values;
  std::vector<LogSum> densities;
  std::vector<std::size_t> outside;
};

Predictive::Predictive(const Run& run, std::size_t most_samples)
    : run_(predicting(&run)), extrapolation_(run) {
  const std::size_t total = run.positions.total();
  // A sequential model runs again from its first row for each block, so it gets few, long blocks.
  if (run.target.layout().sequential) most_samples = std::min<std::size_t>(most_samples, 2000);
  draws_.resize(total >= most_samples ? most_samples : total * (most_samples / total));
  for (std::size_t s = 0; s < draws_.size(); ++s) draws_[s] = s * total / draws_.size();
  correlated_ = errors_persist(run.target, likelihood_parameters(0));
  if (const Value& stored = run.target.data().recipe; !stored.empty()) {
    const Recipe recipe = Recipe::from(stored);
    last_unknown_ = std::max(recipe.lead, recipe.nearest_target_lag()) > 1;
  }
}

bool Predictive::has_mean() const {
  const Scale& scale = run_->target.data().target_scale;
  return !(scale.transformed && scale.power < 1 && run_->target.likelihood().heavy_tailed());
}

std::span<const double> Predictive::model_parameters(std::size_t sample) const {
  return run_->target.model_parameters(run_->positions[draws_[sample]]);
}

std::span<const double> Predictive::likelihood_parameters(std::size_t sample) const {
  const std::size_t draw = draws_[sample];
  return run_->target.likelihood_parameters(run_->positions[draw], run_->variances[draw]);
}

std::vector<double> Predictive::probabilities(std::size_t step) const {
  // Neighbouring samples take opposite probabilities, so their noise all but cancels in a mean.
  const std::size_t count = samples();
  Rng rng(0, 0, step, "predictive");
  const std::vector<std::size_t> strata = rng.permutation(count / 2);
  std::vector<double> result(count, 0.5);
  for (std::size_t pair = 0; pair < strata.size(); ++pair) {
    const double low = (static_cast<double>(strata[pair]) + 0.5) / count;
    result[2 * pair] = rng.uniform() < 0.5 ? low : 1 - low;
    result[(2 * pair) + 1] = 1 - result[2 * pair];
  }
  return result;
}

std::vector<double> Predictive::deviates(std::size_t step) const {
  Rng rng(0, 0, step, "extrapolation");
  std::vector<double> result(samples());
  for (std::size_t s = 1; s < result.size(); s += 2) {
    result[s] = rng.normal();
    result[s - 1] = -result[s];
  }
  return result;
}

/// Sorting is most of the work of predicting. Spreading the values over as many buckets as there
/// are values, by a rough distribution function, leaves an insertion sort almost nothing to do.
void Predictive::sort(std::span<double> values) {
  const std::size_t count = values.size();
  const double centre = std::reduce(values.begin(), values.end()) / count;
  const double spread = std::transform_reduce(values.begin(), values.end(), 0.0, std::plus(),
                                              [&](double x) { return std::abs(x - centre); }) /
                        count;
  if (!(spread > 0 && spread < 1e300)) {
    std::ranges::sort(
        values, [](double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); });
    return;
  }
  buckets_.resize(count);
  scratch_.assign(values.begin(), values.end());
  ends_.assign((2 * count) + 2, 0);
  const auto half = static_cast<double>(count);
  for (std::size_t i = 0; i < count; ++i) {
    const double distance = values[i] - centre;
    buckets_[i] =
        static_cast<int>(half + (half * (distance / (std::abs(distance) + (2 * spread)))));
  }
  for (const unsigned bucket : buckets_) ++ends_[bucket + 1];
  const bool crowded = *std::ranges::max_element(ends_) > 200;
  std::partial_sum(ends_.begin(), ends_.end(), ends_.begin());
  for (std::size_t i = 0; i < count; ++i) values[ends_[buckets_[i]]++] = scratch_[i];
  if (crowded) return static_cast<void>(std::ranges::sort(values));
  // Most neighbours out of order are mended here without a branch.
  for (std::size_t pass = 0; pass < 3; ++pass) {
    for (std::size_t i = (pass % 2) + 1; i < count; i += 2) {
      const double low = std::min(values[i - 1], values[i]);
      values[i] = std::max(values[i - 1], values[i]);
      values[i - 1] = low;
    }
  }
  for (std::size_t i = 1; i < count; ++i) {
    for (std::size_t j = i; j > 0 && values[j - 1] > values[j]; --j) {
      std::swap(values[j - 1], values[j]);
    }
  }
}

/// In a short run each draw fills several samples in a row, and its output needs sorting only once.
void Predictive::sort_outputs(std::span<double> outputs) {
  const std::size_t repeats = samples() / run_->positions.total();
  if (repeats < 2 || outputs.size() != samples()) return sort(outputs);
  const std::size_t distinct = outputs.size() / repeats;
  for (std::size_t i = 0; i < distinct; ++i) {
    const auto own = outputs.subspan(i * repeats, repeats);
    if (!std::equal(own.begin() + 1, own.end(), own.begin())) return sort(outputs);
  }
  for (std::size_t i = 0; i < distinct; ++i) outputs[i] = outputs[i * repeats];
  sort(outputs.first(distinct));
  for (std::size_t i = distinct; i-- > 0;) {
    const double output = outputs[i];
    std::ranges::fill(outputs.subspan(i * repeats, repeats), output);
  }
}

Prediction Predictive::summarise(std::span<double> outputs, std::span<double> values, double target,
                                 const Questions& questions) {
  const Scale& scale = run_->target.data().target_scale;
  if (const std::size_t classes = run_->target.data().classes.size(); classes > 0) {
    std::vector<double> shares;
    shares.reserve(classes);
    for (std::size_t c = 0; c < classes; ++c) {
      shares.push_back(static_cast<double>(std::ranges::count(values, c)) / values.size());
    }
    return of_classes(std::move(shares), target);
  }
  sort_outputs(outputs);
  sort(values);
  const Likelihood& likelihood = run_->target.likelihood();
  const bool discrete = likelihood.support().discrete;
  const auto limit = [&](std::span<const double> sorted, double probability) {
    return scale.to_original((discrete ? whole_quantile : quantile)(sorted, probability));
  };
  const auto mean_limit = [&](double probability) {
    return scale.to_original(likelihood.expected(quantile(outputs, probability)));
  };
  Prediction prediction{unknown,
                        limit(values, 0.5),
                        limit(values, 0.025),
                        limit(values, 0.975),
                        mean_limit(0.025),
                        mean_limit(0.975),
                        unknown,
                        unknown,
                        unknown};
  for (const double probability : questions.probabilities) {
    prediction.quantiles.push_back(limit(values, probability));
  }
  for (const double threshold : questions.thresholds) {
    const double scaled = scale.to_model(threshold);  // NaN below the range of the transform
    const bool certain = std::isnan(scaled) || (scale.non_negative && threshold < 0);
    prediction.exceedances.push_back(certain ? 1 : share_above(values, scaled));
  }
  const auto count = static_cast<double>(values.size());
  if (!std::isnan(target)) {
    prediction.probability = (((1 - share_above(values, target)) * count) + 0.5) / (count + 1);
  }
  prediction.deviation = unknown;
  if (!has_mean()) return prediction;

  // A river that is nearly always dry still has a mean, so the floor comes after that is judged.
  const Scale plain = without_floor(scale);
  const double observed = plain.to_original(target);
  for (double& value : values) {
    value = scale.transformed ? plain.to_original(value) : (value * scale.spread) + scale.centre;
  }
  // A rare event is nearly always none, and still has a mean.
  const bool withheld = dominated(values) && !(discrete && values.back() < count);
  if (scale.non_negative) {
    for (double& value : values) value = std::max(value, 0.0);
  }
  if (!withheld) prediction.mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  if (!withheld && questions.deviation) prediction.deviation = std::sqrt(support::variance(values));
  prediction.crps = crps_of(values, observed, 0);
  return prediction;
}

void Predictive::draw_block(const Rows& rows, Block& block) {
  const Target& target = run_->target;
  const std::size_t context = std::min(block.first, context_rows);
  Rows near = rows.slice(block.first - context, context + block.count);
  if (last_unknown_ && correlated_) std::ranges::fill(near.edit_follows(), 0);
  const Rows run = target.layout().sequential ? rows.slice(0, block.first + block.count) : near;
  const std::size_t width = target.layout().outputs;
  std::vector<double> all_outputs(width * run.size());
  std::vector<double> outputs(width * near.size());
  std::vector<double> values(near.size());
  std::vector<double> densities(near.size());
  const bool scored = !std::ranges::all_of(near.target(), [](double y) { return std::isnan(y); });

  block.outputs.resize(samples() * block.count);
  block.values.resize(samples() * block.count);
  block.densities.assign(block.count, {});
  block.outside.assign(block.count, 0);
  extrapolation_.set_rows(run);
  for (std::size_t s = 0; s < samples(); ++s) {
    const std::span<const double> own = likelihood_parameters(s);
    const bool new_draw = s == 0 || draws_[s] != draws_[s - 1];
    if (new_draw) {
      check_interrupt();
      extrapolation_.evaluate(model_parameters(s));
    }
    if (new_draw || extrapolation_.scatters()) {
      extrapolation_.draw(block.deviates[s], all_outputs);
      for (std::size_t k = 0; k < width; ++k) {
        std::ranges::copy(std::span(all_outputs).first((k + 1) * run.size()).last(near.size()),
                          &outputs[k * near.size()]);
      }
      if (scored) target.likelihood().pointwise(own, near, outputs, densities);
    }
    for (std::size_t i = 0; i < block.count; ++i) {
      if (scored) block.densities[i].add(densities[context + i]);
      block.outside[i] += extrapolation_.outside(run.size() - block.count + i) ? 1 : 0;
    }
    target.likelihood().quantiles(own, near, outputs, block.probabilities[s], values);
    std::ranges::copy(std::span(outputs).subspan(context, block.count),
                      block.outputs.begin() + (s * block.count));
    std::ranges::copy(std::span(values).subspan(context), block.values.begin() + (s * block.count));
  }
}

std::vector<Prediction> Predictive::predict(const Rows& rows, const Questions& questions) {
  if (!run_->target.data().classes.empty())
    return predict_classes(*run_, extrapolation_, draws_, rows);
  const Scale& scale = run_->target.data().target_scale;
  const std::size_t block_rows = run_->target.layout().sequential ? 8008 : 504;
  const double zero = scale.non_negative ? scale.to_model(0) : unknown;
  constexpr std::size_t tile = 8;  // rows gathered together: one line of the cache
  std::vector<double> outputs(tile * samples());
  std::vector<double> values(tile * samples());
  std::vector<Prediction> predictions;
  predictions.reserve(rows.size());

  Block block{.probabilities = probabilities(0), .deviates = deviates(0)};
  for (; block.first < rows.size(); block.first += block.count) {
    block.count = std::min(block_rows, rows.size() - block.first);
    draw_block(rows, block);
    for (std::size_t start = 0; start < block.count; start += tile) {
      const std::size_t width = std::min(tile, block.count - start);
      for (std::size_t s = 0; s < samples(); ++s) {
        for (std::size_t i = 0; i < width; ++i) {
          outputs[(i * samples()) + s] = block.outputs[(s * block.count) + start + i];
          values[(i * samples()) + s] = block.values[(s * block.count) + start + i];
        }
      }
      for (std::size_t i = 0; i < width; ++i) {
        const double target = rows.target()[block.first + start + i];
        const std::span<double> own = std::span(values).subspan(i * samples(), samples());
        double log_density = block.densities[start + i].log_mean();
        const double side = rows.censored() ? rows.censoring()[block.first + start + i] : 0;
        if (side == 0 && target == zero) {
          sort(own);
          log_density = log_mass_below(own, zero, log_density);
        } else if (side == 0) {
          log_density += scale.log_jacobian(without_floor(scale).to_original(target));
        }
        Prediction& prediction = predictions.emplace_back(summarise(
            std::span(outputs).subspan(i * samples(), samples()), own, target, questions));
        if (!std::isnan(target)) prediction.log_density = log_density;
        // summarise() leaves the samples sorted, and in the target's own units if it has a mean.
        if (side != 0 && has_mean())
          prediction.crps = crps_of(own, scale.to_original(target), side);
        prediction.outside_share = static_cast<double>(block.outside[start + i]) / samples();
      }
    }
  }
  return predictions;
}

}  // namespace bann
