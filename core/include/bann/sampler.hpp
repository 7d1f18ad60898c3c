#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "bann/archive.hpp"
#include "bann/kind.hpp"
#include "bann/random.hpp"
#include "bann/target.hpp"

namespace bann {

/// What one step reports.
struct Transition {
  double acceptance = 0;  ///< the probability of accepting, or whether it did
  bool divergent = false;
};

/// min(1, e^log_ratio), and 0 for NaN.
double acceptance_probability(double log_ratio);

struct Warmup {
  std::size_t iteration = 0;  ///< the one just made, from 0
  std::size_t length = 0;
  bool last() const { return iteration + 1 >= length; }
};

enum class Variances : std::uint8_t {
  gibbs,       ///< drawn by the core after each step
  integrated,  ///< integrated out of the density, and drawn only to be stored
  held         ///< left alone: for now, or because the sampler sets them itself
};

/// Numbers that a chain hands to estimators and diagnostics when it ends.
struct Result {
  std::string name;
  std::vector<double> values;
  void state(Archive& archive) { archive(name, values); }
};

/// One transition of a chain. Only step() is required.
///
/// The constructor takes `(const Options&, Target&)`, keeps the reference, throws Refusal if it
/// cannot serve that target, and is cheap. The core then calls start(); step() and adapt() through
/// warm-up; and step() alone for the draws. To resume it calls start() as before, then state().
/// Between calls the point's variances and the target's β may change, and the point may be swapped
/// for another: keep no density but in a Point, and refresh the ones you keep.
class Sampler : public Component {
 public:
  static constexpr Kind kind = Kind::sampler;
  using Context = Target;

  /// Moves `point`, which comes and goes evaluated, leaving the target invariant.
  virtual Transition step(Point& point, Rng& rng) = 0;

  /// `warmup` is the number of iterations planned for adaptation.
  virtual void start(Point& /*point*/, std::size_t /*warmup*/, Rng& /*rng*/) {}
  virtual void adapt(Point& /*point*/, Transition /*last*/, Warmup /*warmup*/, Rng& /*rng*/) {}
  /// Tunes to a population that stands for the target, as a particle method has between levels.
  virtual void tune_to(std::span<const Point> /*population*/, Rng& /*rng*/) {}
  /// Everything that steps and adaptation change.
  virtual void state(Archive& /*archive*/) {}

  /// Asked after every step. Only gibbs and held may alternate.
  virtual Variances variances() const { return Variances::gibbs; }

  /// Stored with each draw.
  virtual std::vector<std::string> statistic_names() const { return {}; }
  virtual void statistics(std::span<double> /*out*/) const {}
  virtual std::vector<Result> results() const { return {}; }
  /// What the user must know about this chain, in plain words.
  virtual std::vector<std::string> warnings() const { return {}; }

  /// False if no Metropolis test corrects its steps, so that the draws have a bias that shrinks
  /// with the step size. Method::approximate is for an error that no setting removes.
  virtual bool adjusted() const { return true; }
  /// False if its draws come straight from a distribution or from fits, so that R-hat and effective
  /// sample sizes say nothing of them.
  virtual bool markov_chain() const { return true; }

  /// True if a run's chains warm up in step. After each adapt(), every chain's sampler is then
  /// given what each shares, in the order of the chains. They make their draws apart.
  virtual bool steps_together() const { return false; }
  virtual std::vector<double> share(const Point& /*point*/) const { return {}; }
  virtual void adapt_together(std::span<const std::vector<double>> /*shared*/, Warmup /*warmup*/) {}

  /// True if its steps hand out particles, and are no Markov chain that another method could run.
  virtual bool yields_particles() const { return false; }
  /// A particle method takes the warm-up it needs, then yields a particle at each step.
  virtual bool warmed_up(std::size_t done, std::size_t planned) const { return done >= planned; }
  /// False if more draws cannot be had by going on.
  virtual bool extensible() const { return true; }
  /// True if it moves between models and reports a point of the largest, padded with zeros. Such
  /// draws predict, but are not from the target, so that no estimator may use them.
  virtual bool changes_model() const { return false; }
  /// True if it holds other points that can take the place of the one that it is given. One such
  /// sampler cannot move many particles.
  virtual bool keeps_population() const { return false; }
  /// Called before start() with the modes that the initialiser found. Some may be the same.
  /// Only a sampler that runs a chain of its own is told.
  virtual void know_modes(std::span<const std::vector<double>> /*positions*/) {}
};

/// For a sampler that runs others, these do as the core does. begin() sets the target's treatment
/// of variances, refreshes the point and starts; advance() is a step and the Gibbs draw after it.
void begin(Sampler& sampler, Target& target, Point& point, std::size_t warmup, Rng& rng);
Transition advance(Sampler& sampler, Target& target, Point& point, Rng& rng);

}  // namespace bann
