#include "data/feature_trials.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "bann/error.hpp"
#include "bann/support/statistics.hpp"
#include "data/term_values.hpp"

namespace bann {
namespace {

using Indices = std::vector<std::size_t>;
using Values = std::vector<double>;

constexpr std::size_t most_rows = 10'000;     // which bounds the time taken
constexpr std::array knots{0.25, 0.5, 0.75};  // the quantiles at which a broken line bends

}  // namespace

Features with(Features features, const Candidate& candidate) {
  const auto add = [&](const Feature& feature) {
    if (std::ranges::count(features, feature) == 0) features.push_back(feature);
  };
  for (const std::string& entry : candidate.entries) add({candidate.variable, entry});
  for (std::size_t knot = 1; candidate.curved && knot <= knots.size(); ++knot) {
    add({candidate.variable, candidate.entries.front(), knot});
  }
  return features;
}

Features without(Features features, const std::string& variable) {
  std::erase_if(features, [&](const Feature& feature) { return feature.variable == variable; });
  return features;
}

std::size_t count_inputs(const Features& features) {
  return std::ranges::count(features, std::size_t{0}, &Feature::knot);
}

std::vector<std::string> variables_of(const Features& features) {
  std::vector<std::string> names;
  for (const Feature& feature : features) {
    if (std::ranges::count(names, feature.variable) == 0) names.push_back(feature.variable);
  }
  return names;
}

BlockErrors Judge::errors(const Features& features) const {
  Indices indices;
  for (const Feature& feature : features)
    indices.push_back(std::ranges::find(offered, feature) - offered.begin());
  return ridge.errors(indices);
}

FeatureTrials::FeatureTrials(const Frame& frame, std::size_t target, std::int64_t lead,
                             std::span<const std::size_t> training,
                             const std::map<std::string, Scale>& transforms)
    : frame_(frame),
      target_(frame.columns[target]),
      lead_(lead),
      training_(training),
      transforms_(transforms) {
  const std::size_t count = std::min(training.size(), most_rows);
  for (std::size_t i = 0; i < count; ++i) rows_.push_back(training[i * training.size() / count]);
}

Scale FeatureTrials::scale_of(const std::string& column) const {
  const auto found = transforms_.find(column);
  return found == transforms_.end() ? Scale{} : found->second;
}

const FeatureTrials::Input& FeatureTrials::input(const std::string& entry) {
  if (const auto found = inputs_.find(entry); found != inputs_.end()) return found->second;
  check_interrupt();
  Input made{parse_terms(entry, frame_, lead_).front()};
  if (made.term.form == Term::Form::decay) {
    Indices history(training_.back() + 1);
    std::iota(history.begin(), history.end(), 0);
    fit_decay(made.term, frame_, made.term.reads(target_.name) ? training_ : history);
  }
  const Values values = term_values(made.term, frame_);
  for (const std::size_t row : rows_) made.values.push_back(values[row]);
  return inputs_[entry] = std::move(made);
}

Indices FeatureTrials::complete(const Features& features) {
  Indices kept(rows_.size());
  std::iota(kept.begin(), kept.end(), 0);
  for (const Feature& feature : features) {
    const Values& values = input(feature.entry).values;
    std::erase_if(kept, [&](std::size_t i) { return std::isnan(values[i]); });
  }
  return kept;
}

Judge FeatureTrials::judge_of(const Features& features) {
  const Indices kept = complete(features);
  support::Matrix series(features.size() + 1, kept.size());
  for (std::size_t k = 0; k < features.size(); ++k) {
    const auto& [term, values] = input(features[k].entry);
    const Scale scale = term.transformable() ? scale_of(term.column) : Scale{};
    const std::span<double> x = series.row(k);
    std::ranges::transform(kept, x.begin(),
                           [&](std::size_t i) { return scale.to_model(values[i]); });
    if (features[k].knot == 0) continue;
    const double knot = support::quantile({x.begin(), x.end()}, knots.at(features[k].knot - 1));
    for (double& value : x) value = std::max(value, knot);
  }
  const Scale scale = scale_of(target_.name);
  std::ranges::transform(kept, series.row(features.size()).begin(),
                         [&](std::size_t i) { return scale.to_model(target_.values[rows_[i]]); });
  return {features, BlockedRidge(std::move(series))};
}

}  // namespace bann
