#include "data/outlook.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "bann/error.hpp"
#include "data/path_sampler.hpp"

namespace bann {
namespace {

using Values = std::vector<double>;

constexpr std::size_t usual_samples = 4000;
/// Enough for limits on a day that only one member reaches.
constexpr std::size_t least_of_a_member = 200;

/// A row's samples, from the members that reach it.
struct Pool {
  Sampled samples;
  Values by_sample;  ///< NaN for a sample of any other member
  std::size_t members = 0;
};

/// Dealt out in pairs, since neighbours take opposite noise, and as many to each member.
std::vector<std::size_t> samples_of(std::size_t member, std::size_t members, std::size_t samples) {
  std::vector<std::size_t> own;
  if (members == 1) {
    own.resize(samples);
    std::iota(own.begin(), own.end(), 0);
    return own;
  }
  for (std::size_t round = 0; round < samples / (2 * members); ++round) {
    own.push_back(2 * ((round * members) + member));
    own.push_back(own.back() + 1);
  }
  return own;
}

/// A model that does not see its last step takes its errors for independent. If they persisted in
/// training, its paths would be too ragged, and too likely to pass a threshold at some step.
double tie_of(const OpenedRun& opened, const PathSampler& sampler) {
  const std::size_t stride = sampler.inputs().stride();
  if (sampler.nearest() > 0 && sampler.nearest() <= stride) return 0;
  for (const Findings& findings : opened.findings) {
    for (const auto& [name, value] : findings.summary) {
      if (name == "error_correlation" && value > 0) return std::pow(value, 1.0 / stride);
    }
  }
  return 0;
}

/// The one through the last known target, or for a model that needs none, through every later row.
std::vector<Path> paths_from(const PathSampler& sampler, std::size_t first, std::size_t rows) {
  const std::size_t last_known = sampler.inputs().last_known();
  if (sampler.fed() || (sampler.correlated() && last_known != Frame::none)) {
    std::vector<Path> paths = sampler.across_gaps(first);
    std::erase_if(paths,
                  [&](const Path& p) { return std::ranges::count(p.rows, last_known) == 0; });
    return paths;
  }
  if (first >= rows) return {};
  Path path{{first > 0 ? first - 1 : first}};
  for (std::size_t row = first; row < rows; ++row) path.rows.push_back(row);
  return {path};
}

/// The chance of having passed a threshold, by the product limit (Kaplan and Meier 1958), which is
/// the plain share of the paths unless some of them end early.
class Passage {
 public:
  Passage(double threshold, std::size_t samples) : threshold_(threshold), passed_(samples) {}

  /// Takes the next step, in the target's own units.
  double add(const Values& values) {
    double waiting = 0;
    double passing = 0;
    for (std::size_t s = 0; s < values.size(); ++s) {
      if (passed_[s] || std::isnan(values[s])) continue;
      passed_[s] = values[s] > threshold_;
      waiting += 1;
      passing += passed_[s] ? 1 : 0;
    }
    const auto present = std::ranges::count_if(values, [](double x) { return !std::isnan(x); });
    // Never below this step's own chance, whichever paths are left.
    const double own = static_cast<double>(std::ranges::count_if(
                           values, [&](double x) { return x > threshold_; })) /
                       present;
    chance_ = std::max(own, chance_ + ((1 - chance_) * passing / std::max(waiting, 1.0)));
    constexpr double digits = 1e9;  // Rounding would otherwise show in a plain share.
    return std::round(chance_ * digits) / digits;
  }

 private:
  double threshold_;
  std::vector<bool> passed_;
  double chance_ = 0;
};

/// The samples to show: from each member in turn, and at random within it.
std::vector<std::size_t> shown_samples(std::size_t count, std::size_t members,
                                       std::size_t samples) {
  const std::size_t each = samples_of(0, members, samples).size();
  if (each == 0 || count > each * members) {
    throw InputError(fmt::format(
        "this run has {} samples to share out, too few for {} paths of {} members; ask for fewer",
        samples, std::max(count, 2 * members), members));
  }
  std::vector<std::size_t> shown(count);
  Rng rng(0, 0, 0, "paths");
  for (std::size_t member = 0; member < std::min(members, count); ++member) {
    const std::vector<std::size_t> own = samples_of(member, members, samples);
    const std::vector<std::size_t> order = rng.permutation(each);
    for (std::size_t i = member; i < count; i += members) shown[i] = own[order[i / members]];
  }
  return shown;
}

}  // namespace

Outlook outlook_of(const OpenedRun& opened, const NewRows& rows, const Frame& frame,
                   std::size_t first_row, const PredictOptions& options) {
  const std::size_t members = rows.members().size();
  // Predictive may round its samples down by nearly half.
  Predictive predictive(opened.run,
                        std::max({usual_samples, least_of_a_member * members, 2 * options.paths}));
  const std::vector<std::size_t> shown =
      shown_samples(options.paths, members, predictive.samples());
  Outlook outlook{.has_mean = predictive.has_mean()};
  std::vector<Passage> passages;
  passages.reserve(options.questions.thresholds.size());
  for (const double threshold : options.questions.thresholds) {
    passages.emplace_back(threshold, predictive.samples());
  }
  const Scale& scale = opened.run.target.data().target_scale;
  const auto add_step = [&](Pool& pool) {
    Outlook::Step step{std::move(pool.samples).summary(predictive, options.questions),
                       pool.members};
    for (double& value : pool.by_sample) value = scale.to_original(value);
    for (Passage& passage : passages) step.passed.push_back(passage.add(pool.by_sample));
    for (const std::size_t sample : shown) step.paths.push_back(pool.by_sample[sample]);
    outlook.steps.push_back(std::move(step));
  };
  std::map<std::size_t, Pool> pools;
  std::vector<std::size_t> reached(members);
  for (std::size_t member = 0; member < members; ++member) {
    const Frame own = member == 0 ? frame : rows.frame(member, options.steps);
    if (own.times != frame.times || rows.first_forecast(own) != rows.first_forecast(frame)) {
      throw InputError(fmt::format(
          "members {} and {} differ in when '{}' was last known; leave it empty in a forecast",
          rows.members().front(), rows.members()[member], opened.run.target.data().target_name));
    }
    PathSampler sampler(opened.run, predictive, own);
    const std::vector<std::size_t> samples = samples_of(member, members, predictive.samples());
    sampler.keep_samples(samples);
    sampler.tie_noise(outlook.tie = tie_of(opened, sampler));
    std::vector<Path> paths = paths_from(sampler, first_row, own.size());
    if (!paths.empty() && !sampler.fed()) outlook.rows = paths.front().rows;
    sampler.follow(std::move(paths), [&](const Sampled& found) {
      if (found.row < first_row) return;
      Pool& pool = pools[found.row];
      if (pool.members++ == 0) {
        pool.samples = found;
        pool.by_sample.assign(predictive.samples(), NAN);
      } else {
        pool.samples.add(found);
      }
      for (std::size_t s = 0; s < samples.size(); ++s) pool.by_sample[samples[s]] = found.values[s];
      ++reached[member];
      // With no other member to wait for, the samples of a long record need not all be held.
      if (members == 1) add_step(pools.extract(found.row).mapped());
    });
  }
  for (std::size_t member = 0; member < members; ++member) {
    if (reached[member] < pools.size()) outlook.short_members.push_back(member);
  }

  for (auto& [row, pool] : pools) add_step(pool);
  return outlook;
}

}  // namespace bann
