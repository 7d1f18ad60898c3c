#include "data/path_sampler.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "bann/error.hpp"
#include "bann/support/statistics.hpp"
#include "data/series.hpp"

namespace bann {
namespace {

/// Both the training rows and these must be a series for one error to tell of the next.
bool in_order(const Run& run, const Recipe& recipe, const Frame& frame) {
  const bool dated = !frame.times.empty() && recipe.step != TimeStep{};
  return dated || run.target.layout().sequential || counts_steps(recipe, run.settings["data"]);
}

}  // namespace

using Values = std::vector<double>;

void Sampled::add(const Sampled& other) {
  outputs.insert(outputs.end(), other.outputs.begin(), other.outputs.end());
  values.insert(values.end(), other.values.begin(), other.values.end());
  strayed += other.strayed;
  std::ranges::transform(outside, other.outside, outside.begin(), std::plus());
}

Forecast Sampled::summary(Predictive& predictive, const Questions& questions) && {
  const auto count = static_cast<double>(values.size());
  Forecast result{row, predictive.summarise(outputs, values, target, questions), ahead};
  result.prediction.outside_share = strayed / count;
  for (std::size_t k = 0; k < outside.size(); ++k) {
    if (outside[k] > Prediction::telling_share * count) result.outside.push_back(k);
  }
  return result;
}

PathSampler::PathSampler(const Run& run, const Predictive& predictive, const Frame& frame)
    : run_(run),
      predictive_(predictive),
      inputs_(run.target.data(), frame),
      extrapolation_(run),
      width_(run.target.layout().outputs),
      correlated_(predictive.uses_last_error() && in_order(run, inputs_.recipe(), frame)),
      nearest_(correlated_ ? 1 : inputs_.recipe().nearest_target_lag()),
      reach_(std::max(inputs_.reach(), nearest_)),
      previous_(frame.before(1)),
      earlier_(correlated_ && !fed() ? previous_targets(frame, frame.find(inputs_.recipe().target),
                                                        target_step(run.target.data().recipe))
                                     : previous_),
      next_(frame.size(), Frame::none),
      samples_(predictive.samples()) {
  for (std::size_t row = 0; row < next_.size(); ++row) {
    if (earlier_[row] != Frame::none) next_[earlier_[row]] = row;
  }
  std::iota(samples_.begin(), samples_.end(), 0);
}

std::vector<Path> PathSampler::across_gaps(std::size_t first_row) const {
  const auto known = [&](std::size_t row) { return !std::isnan(inputs_.target(row)); };
  std::vector<Path> paths;
  std::vector<bool> crossed(next_.size());
  for (std::size_t origin = 0; origin < next_.size() && reach_ > 0; ++origin) {
    const std::size_t first = next_[origin];
    if (!known(origin) || first == Frame::none) continue;
    if (crossed[first] || (known(first) && previous_[first] == origin)) continue;
    if (!inputs_.crosses_gaps() && !correlated_ && origin != inputs_.last_known()) continue;
    Path path{{origin}};
    for (std::size_t row = first, seen = 0; row != Frame::none && seen < reach_; row = next_[row]) {
      seen = known(row) ? seen + 1 : 0;
      path.rows.push_back(row);
      crossed[row] = true;
    }
    if (path.rows.back() >= first_row) paths.push_back(std::move(path));
  }
  return paths;
}

std::vector<Path> PathSampler::from_every_target(std::size_t steps, std::size_t first_row) const {
  std::vector<Path> paths;
  for (std::size_t origin = 0; origin < next_.size(); ++origin) {
    if (std::isnan(inputs_.target(origin))) continue;
    Path path{.rows = {origin}, .blind = true};
    while (path.rows.size() <= steps && next_[path.rows.back()] != Frame::none) {
      path.rows.push_back(next_[path.rows.back()]);
    }
    if (path.rows.size() > 1 && path.rows.back() >= first_row) paths.push_back(std::move(path));
  }
  return paths;
}

void PathSampler::follow(std::vector<Path> paths, const std::function<void(Sampled)>& visit) {
  if (paths.empty()) return;
  if (run_.target.layout().sequential) run_whole_series(paths);
  // A batch keeps its last `reach_` steps, in at most about 130 MB.
  constexpr std::size_t most_values = 8'000'000;
  constexpr std::size_t most_paths = 128;
  std::size_t longest = 0;
  for (const Path& path : paths) longest = std::max(longest, path.rows.size());
  const std::size_t kept = std::min(reach_, longest) + 2;
  constexpr std::size_t varied_batches = 32;
  const std::size_t fitting = std::min(most_values / (kept * samples_.size()), most_paths);
  const std::size_t batch = std::max<std::size_t>(
      varied_ ? std::min(fitting, paths.size() / varied_batches) : fitting, 1);
  for (std::size_t first = 0; first < paths.size(); first += batch) {
    follow_batch(std::span(paths).subspan(first, std::min(batch, paths.size() - first)), visit);
  }
}

/// A sequential model's outputs need the whole series, so they are found once for every path.
void PathSampler::run_whole_series(const std::vector<Path>& paths) {
  if (fed()) throw InputError("a model that carries a state cannot also feed on its own forecasts");
  const auto [rows, chosen] = inputs_.complete_rows(0, true);
  series_.assign(next_.size(), {});
  std::vector<bool> wanted(next_.size());
  for (const Path& path : paths) {
    for (const std::size_t row : path.rows) wanted[row] = true;
  }
  Values outputs(width_ * rows.size());
  for (const std::size_t sample : samples_) {
    check_interrupt();
    run_.target.model().predict(predictive_.model_parameters(sample), rows, outputs);
    for (std::size_t i = run_.target.layout().spin_up; i < chosen.size(); ++i) {
      for (std::size_t k = 0; k < width_ && wanted[chosen[i]]; ++k) {
        series_[chosen[i]].push_back(outputs[(k * rows.size()) + i]);
      }
    }
  }
}

void PathSampler::follow_batch(std::span<Path> paths, const std::function<void(Sampled)>& visit) {
  std::size_t steps = 0;
  for (Path& path : paths) {
    path.outputs.resize(path.rows.size());
    path.values.resize(path.rows.size());
    path.strayed.resize(samples_.size());
    steps = std::max(steps, path.rows.size());
  }
  Values normals;
  for (std::size_t step = 0; step < steps; ++step) {
    std::vector<Path*> active;
    std::vector<std::vector<Values>> inputs;
    for (Path& path : paths) {
      if (step >= path.rows.size()) continue;
      if (step > reach_) path.values[step - reach_ - 1] = Values();
      if (step > 1) path.outputs[step - 2] = Values();
      if (step == 0 && !correlated_) continue;  // An origin is predicted only for its error.
      if (!series_.empty() && series_[path.rows[step]].empty()) continue;
      std::vector<Values> own(inputs_.count());
      for (std::size_t k = 0; k < own.size(); ++k) own[k] = inputs_.at(path, step, k);
      if (std::ranges::any_of(own, &Values::empty)) continue;
      active.push_back(&path);
      inputs.push_back(std::move(own));
    }
    if (active.empty() && tie_ == 0) continue;
    const Values of_step = probabilities(step, normals);
    if (!active.empty()) advance(active, inputs, step, of_step);
    for (std::size_t p = 0; p < active.size(); ++p) {
      if (step > 0) visit(sampled(*active[p], inputs[p], step));
      extrapolation_.feed_back(active[p]->outputs[step], active[p]->values[step]);
    }
  }
  for (Path& path : paths) path = {};
  if (varied_) steps_taken_ += steps;
}

std::size_t PathSampler::stream_of(std::size_t step) const {
  return steps_taken_ + std::max<std::size_t>(step, 1) - 1;
}

/// Of every sample's noise. Tied noise deals out the same probabilities in the order of `normals`,
/// an autoregression that it takes one step on.
Values PathSampler::probabilities(std::size_t step, Values& normals) const {
  Values fresh = predictive_.probabilities(stream_of(step));
  if (tie_ == 0 || step == 0) return fresh;
  const double kept = normals.empty() ? 0 : tie_;
  normals.resize(fresh.size());
  for (std::size_t s = 0; s < fresh.size(); ++s) {
    normals[s] =
        (kept * normals[s]) + (std::sqrt(1 - (kept * kept)) * support::normal_quantile(fresh[s]));
  }
  std::vector<std::size_t> order(fresh.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t s) { return normals[s]; });
  std::ranges::sort(fresh);
  Values tied(fresh.size());
  for (std::size_t rank = 0; rank < order.size(); ++rank) tied[order[rank]] = fresh[rank];
  return tied;
}

/// Takes every sample of some paths one step on. The likelihood sees each as a pair of rows.
void PathSampler::advance(std::span<Path* const> paths,
                          const std::vector<std::vector<Values>>& inputs, std::size_t step,
                          std::span<const double> probabilities) {
  check_interrupt();
  const Values deviates = predictive_.deviates(stream_of(step));
  const bool varies = std::ranges::any_of(inputs, [](const std::vector<Values>& own) {
    return std::ranges::any_of(own, [](const Values& x) { return x.size() > 1; });
  });
  Rows rows(paths.size(), inputs_.count());
  Rows pairs(2 * paths.size(), inputs_.count(), 1, inputs_.censored());
  Values outputs(width_ * rows.size());
  Values paired_outputs(width_ * pairs.size());
  Values paired_values(pairs.size());
  for (std::size_t p = 0; p < paths.size(); ++p) {
    paths[p]->outputs[step].resize(width_ * samples_.size());
    paths[p]->values[step].resize(samples_.size());
    pairs.edit_follows()[(2 * p) + 1] =
        correlated_ && step > 0 && !paths[p]->outputs[step - 1].empty() ? 1 : 0;
    if (pairs.censored() && step > 0 && !inputs_.hidden(*paths[p], step - 1))
      pairs.edit_censoring()[2 * p] = inputs_.censoring(paths[p]->rows[step - 1]);
  }
  for (std::size_t s = 0; s < samples_.size(); ++s) {
    for (std::size_t k = 0; k < inputs_.count() && (s == 0 || varies); ++k) {
      const std::span<double> column = rows.edit_input(k);
      const std::span<double> paired = pairs.edit_input(k);
      for (std::size_t p = 0; p < paths.size(); ++p) {
        paired[(2 * p) + 1] = column[p] = inputs[p][k][inputs[p][k].size() == 1 ? 0 : s];
      }
    }
    if (s == 0 || varies) extrapolation_.set_rows(rows, varies);
    if (series_.empty()) {
      extrapolation_.evaluate(predictive_.model_parameters(samples_[s]));
      extrapolation_.draw(deviates[samples_[s]], outputs);
    }
    const std::span<double> earlier = pairs.edit_target();
    for (std::size_t p = 0; p < paths.size(); ++p) {
      Path& path = *paths[p];
      const bool follows = pairs.follows()[(2 * p) + 1] != 0;
      for (std::size_t k = 0; k < width_; ++k) {
        const std::size_t sample = (k * samples_.size()) + s;
        const std::size_t row = (k * rows.size()) + p;
        path.outputs[step][sample] =
            series_.empty() ? outputs[row] : series_[path.rows[step]][(s * width_) + k];
        paired_outputs[(2 * row) + 1] = path.outputs[step][sample];
        if (follows) paired_outputs[2 * row] = path.outputs[step - 1][sample];
      }
      path.strayed[s] = step > 0 && (extrapolation_.outside(p) || (fed() && path.strayed[s]));
      if (!follows) continue;
      earlier[2 * p] = inputs_.hidden(path, step - 1) ? path.values[step - 1][s]
                                                      : inputs_.target(path.rows[step - 1]);
    }
    if (step == 0) continue;
    run_.target.likelihood().quantiles(predictive_.likelihood_parameters(samples_[s]), pairs,
                                       paired_outputs, probabilities[samples_[s]], paired_values);
    for (std::size_t p = 0; p < paths.size(); ++p)
      paths[p]->values[step][s] = paired_values[(2 * p) + 1];
  }
}

Sampled PathSampler::sampled(const Path& path, const std::vector<Values>& inputs,
                             std::size_t step) const {
  const std::size_t row = path.rows[step];
  Sampled result{row,
                 path.rows.front(),
                 step,
                 nearest_,
                 inputs_.target(row),
                 path.outputs[step],
                 path.values[step]};
  result.outputs.resize(path.samples());
  while (nearest_ > 0 && result.ahead < step && inputs_.hidden(path, step - result.ahead)) {
    ++result.ahead;
  }
  result.strayed = std::ranges::count(path.strayed, true);
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    const auto count =
        std::ranges::count_if(inputs[k], [&](double x) { return extrapolation_.outside(k, x); });
    result.outside.push_back(count * path.samples() / inputs[k].size());
  }
  return result;
}

}  // namespace bann
