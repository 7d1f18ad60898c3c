// The loop around a sampler: temperature, Gibbs draws, adaptation, thinning and the trace.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "bann/annealing.hpp"
#include "bann/driver.hpp"
#include "bann/initialiser.hpp"
#include "bann/run.hpp"

namespace bann {

struct ChainPlan {
  std::size_t count = 0;
  std::size_t warmup = 0;
  std::size_t draws = 0;
  std::size_t thin = 1;
  double target_ess = 0;  ///< 0 for none
  std::size_t max_draws = 0;
  std::size_t budget = 0;     ///< evaluations that a run may spend; 0 for none
  double target_error = 0;    ///< Monte Carlo error of the predictions; 0 for none
  std::size_t max_count = 0;  ///< of chains, where more are added to reach that; 0 for none

  static ChainPlan of(const Value& settings);  ///< resolved ones
};

/// One run: its settings, with every default filled in, and which replicate of them it is.
struct RunSettings {
  const Value& settings;
  std::size_t replicate = 1;
};

/// What a row of a chain holds, in order.
struct Columns {
  std::vector<std::string> positions;
  std::vector<std::string> variances;
  std::vector<std::string> statistics;
  std::vector<std::string> constrained;

  static Columns of(const Target& target, const Sampler& sampler);
  std::size_t size() const {
    return positions.size() + variances.size() + statistics.size() + constrained.size();
  }
};

std::vector<std::string> statistic_names(const Sampler& sampler);
void name_columns(Run& run, const Columns& columns, std::size_t chains, std::size_t draws);
void append_row(Run& run, std::span<const double> row);

Rng stream_of(RunSettings run, std::size_t chain, std::string_view purpose);
Start initialise(RunSettings run, Target target);

class Chain {
 public:
  Chain(RunSettings run, const Target& target, std::size_t index,
        const std::vector<std::vector<double>>& starts,
        const std::vector<std::vector<double>>& modes = {});
  Chain(const Chain&) = delete;
  Chain& operator=(const Chain&) = delete;
  ~Chain() = default;

  /// Makes one iteration. True if it gave a draw, which row() then holds.
  bool iterate();
  std::span<const double> row() const { return row_; }

  /// One iteration of warm-up for all the chains of a run whose sampler steps together. False, with
  /// nothing done, once warm-up is over.
  static bool warm_together(std::span<const std::unique_ptr<Chain>> chains,
                            const ParallelFor& parallel_for);

  std::size_t draws() const { return draws_; }
  double progress(std::size_t goal) const;
  Columns columns() const { return Columns::of(target_, sampler()); }
  const Sampler& sampler() const { return driver_.sampler(); }
  const Counts& counts() const { return target_.counts(); }
  ChainRecord record() const;

  void state(Archive& archive);

 private:
  void cool(double temperature);
  const Point& reported(Rng& rng);
  void trace();
  void keep();

  ChainPlan plan_;
  Target given_;  ///< in the model's own parameters, as draws are stored
  Driver driver_;
  Target& target_ = driver_.target();
  std::unique_ptr<Annealing> annealing_;
  Point point_;
  // What is only reported has streams of its own, so that reporting never changes the chain.
  Rng rng_, draw_rng_, trace_rng_;

  std::size_t iteration_ = 0;
  std::size_t draws_ = 0;
  double acceptance_ = 0;  // summed since the last draw
  bool diverged_ = false;
  std::size_t trace_stride_ = 1;
  Draws trace_;

  Point reported_;
  std::vector<double> row_;
};

}  // namespace bann
