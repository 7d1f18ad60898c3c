// What initialisers that fit by least squares share: many starts, early stopping, error traces,
// and the ranking of distinct fits.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "bann/initialiser.hpp"
#include "bann/options.hpp"
#include "bann/row_selection.hpp"

namespace bann::support {

double mean_square(std::span<const double> values);

/// Where one start ended, and how it got there.
struct Fit {
  std::vector<double> parameters;
  double score = 0;  ///< what fits are ranked by: lower is better
  bool converged = false;
  std::size_t kept = 0;          ///< the iteration that the parameters are from
  std::vector<double> training;  ///< mean squared error after each iteration, from 0
  std::vector<double> validation;
};

/// A method supplies one search from a random start, which calls record() after each iteration.
class MultiStart : public Initialiser {
 public:
  /// A method's own options, followed by those that this class reads. `starts` is the method's to
  /// declare, and may be absent.
  static std::vector<Option> with_shared_options(std::vector<Option> own);

  Start initialise(std::size_t chains, Rng& rng) final;

 protected:
  MultiStart(const Options& options, Target& target);

  virtual Fit search(Rng& rng) = 0;
  virtual std::size_t default_starts() const = 0;

  const Options& options() const { return options_; }
  Target& target() const { return target_; }
  bool stops_early() const { return stop_early_; }
  /// The rows to fit. A sequential model must be run on more: use squared_error().
  const Rows& training() const { return training_.rows(); }
  /// Over those rows, and counted as a pass. Infinite outside the model's bounds and the prior's
  /// support, where no chain could start. A sequential model gives no gradient.
  double squared_error(std::span<const double> parameters, std::span<double> gradient = {});

  /// Adds an iteration's errors to the traces, and keeps its parameters if they are the best.
  /// `objective` is `squares` plus any penalty. Returns false when it is time to stop early.
  bool record(Fit& fit, std::span<const double> parameters, double squares, double objective);

 private:
  void choose_rows(Rng& rng);
  double sum_squares(std::span<const double> parameters, RowSelection& selection,
                     std::span<double> gradient = {});
  std::vector<Fit> distinct(std::vector<Fit> fits);
  std::vector<std::vector<double>> best_of_shares(const std::vector<Fit>& fits, std::size_t chains);

  Options options_;
  Target& target_;
  bool stop_early_;
  std::vector<double> prior_parameters_;  ///< at their starting values
  RowSelection training_;
  RowSelection validation_;
};

}  // namespace bann::support
