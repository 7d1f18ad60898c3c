#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bann/sampler.hpp"
#include "bann/target.hpp"
#include "bann/value.hpp"

namespace bann {

/// Named columns of numbers: `count` rows for each chain, chain after chain.
struct Draws {
  std::vector<std::string> names;
  std::size_t chains = 0;
  std::size_t count = 0;
  std::vector<double> values;

  std::size_t total() const { return chains * count; }
  /// Row chain · count + draw.
  std::span<const double> operator[](std::size_t row) const {
    return std::span(values).subspan(row * names.size(), names.size());
  }
  std::vector<double> column(std::size_t index) const;
  std::vector<double> column(std::string_view name) const;  ///< empty if there is none
};

struct ChainRecord {
  /// At most 512 evenly spaced iterations, warm-up included: iteration, temperature,
  /// log_likelihood and log_prior (as in Run::statistics), each variance, "rms:" + each group,
  /// and the evaluations that the chain has made.
  Draws trace;
  std::size_t warmup = 0;  ///< iterations
  std::vector<Result> results;

  std::span<const double> result(std::string_view name) const;  ///< empty if there is none
};

/// A run that has been sampled, as estimators and diagnostics see it.
struct Run {
  Target target;  ///< at β = 1 with the variances given; copy it to evaluate
  std::string name;
  Value settings;  ///< the experiment for this run, with every default filled in

  Draws positions;
  Draws variances;
  /// lp, log_likelihood and log_prior (all given the variances); misfit; acceptance_rate (the mean
  /// since the draw before); diverging (1 if any step did); then the sampler's own.
  Draws statistics;
  std::vector<ChainRecord> chains;
  std::vector<double> fit;                 ///< see Start::fit
  bool changes_model = false;              ///< see Sampler::changes_model
  bool adjusted = true;                    ///< see Sampler::adjusted
  bool own_starts = false;                 ///< each chain found its own: see Initialiser::start_of
  Draws constrained;                       ///< see Layout::constrained
  std::vector<std::vector<double>> modes;  ///< see Start::modes
  std::optional<double> unseen_mass;       ///< see Start::unseen_mass
  bool markov_chain = true;                ///< see Sampler::markov_chain

  /// A draw, with its densities under `under`: `target` or a copy. Makes no pass over the data.
  Point point(std::size_t row, const Target& under) const;
};

}  // namespace bann
