#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bann/archive.hpp"
#include "bann/dataset.hpp"
#include "bann/likelihood.hpp"
#include "bann/model.hpp"
#include "bann/prior.hpp"
#include "bann/random.hpp"

namespace bann {

class Registry;

/// The state of a chain. Change `position`, then have the target evaluate it.
struct Point {
  std::vector<double> position;   ///< the model's parameters, the likelihood's, then the prior's
  std::vector<double> variances;  ///< one for each normal group, then the noise's if it is normal

  double log_density = 0;        ///< the sum of the next two; −∞ if either is not finite
  double log_likelihood = 0;     ///< tempered by the target's β
  double log_prior = 0;          ///< of the position; given the variances unless integrated
  std::vector<double> gradient;  ///< of log_density; empty unless asked for

  // What the pass over the data gave, so that new variances or a new β cost no other.
  double misfit = 0;  ///< the sum of squared errors for normal noise, else −2 ln L
  std::vector<double> misfit_gradient;
  bool estimated = false;  ///< from a minibatch: see Target::estimate_gradient

  void state(Archive& archive) {
    archive(position, variances, log_density, log_likelihood, log_prior, gradient, misfit,
            misfit_gradient, estimated);
  }
};

struct Counts {
  std::uint64_t evaluations = 0;  ///< passes over the data, with or without a gradient
  std::uint64_t gradients = 0;
  std::uint64_t non_finite = 0;
  double fraction = 0;  ///< of a pass, that minibatches have made beyond those counted above
};

/// Model, likelihood and prior composed into the density that a sampler sees: prior × likelihood^β.
///
/// A copy has its own β and treatment of the variances and shares the rest, so copies are cheap
/// and belong to one thread.
class Target {
 public:
  /// `settings` is a table with `model`, `likelihood` and `prior`, as in an experiment.
  Target(const Registry& registry, const Value& settings, std::shared_ptr<const Dataset> data);

  std::size_t dimension() const;
  bool has_gradient() const;
  bool meets(Need need) const;
  /// The first of the needs that it does not meet, in words; empty if it meets them all.
  std::string lacks(std::span<const Need> needs) const;

  /// Fills in the densities of point.position.
  void evaluate(Point& point);
  void evaluate_with_gradient(Point& point, Precision precision = Precision::full);
  /// The same from `batch`, some of rows(), scaled up to stand for them all. Given the variances,
  /// a random batch makes it unbiased. It counts as that share of a pass. If a step leaves its
  /// point so, the core evaluates it in full. See Need::minibatches.
  void estimate_gradient(Point& point, const Rows& batch, Precision precision = Precision::full);
  /// Brings the densities, and any gradient, up to date after a change of variances, β or
  /// treatment. Makes no pass over the data.
  void refresh(Point& point) const;

  /// An evaluated point. The model's parameters are enough: the others get starting values.
  /// Variances are set to typical values given the position.
  Point point_at(std::span<const double> position);
  /// An evaluated draw from the prior, variances included.
  Point draw_from_prior(Rng& rng);
  /// The Gibbs step: draws every variance given the position, and refreshes the point.
  void draw_variances(Point& point, Rng& rng) const;

  double beta() const { return beta_; }
  void set_beta(double beta) { beta_ = beta; }
  /// The power on the likelihood at β = 1: `likelihood.weight`, which is below 1 where rows repeat
  /// or depend on one another, over temperature(). A method that works on the rows itself must use
  /// β times this.
  double weight() const;
  /// `chains.temperature`; infinite for draws from the prior.
  double temperature() const;
  /// False under `annealing = false`: no method may then heat the target to find its start.
  bool may_anneal() const;
  /// What point.log_likelihood would be at another β. With the noise integrated out, this is not
  /// proportional to β.
  double log_likelihood_at(const Point& point, double beta) const;

  /// Whether densities have the variances integrated out, rather than given.
  bool integrated() const { return integrated_; }
  void set_integrated(bool integrated) { integrated_ = integrated; }

  /// A copy whose positions are in the units of Prior::log_scales, as a run's samplers see it. If
  /// the prior has such scales, the copy's model() and model_parameters() throw Refusal.
  Target reparameterised() const;
  /// Multiplies a whole position's parameters by their scales to this power: 1 gives the model's
  /// own parameters, and −1 undoes that. Does nothing but in a reparameterised() copy.
  void rescale(std::span<double> position, double power) const;

  /// The precision that its normal group gives each coordinate, or 0 if it is in none.
  void prior_precision(const Point& point, std::span<double> out) const;
  /// β / σ² for normal noise. Both are means given the position if the variances are integrated.
  double noise_precision(const Point& point) const;

  // The parts, for methods that use their structure.
  Model& model() const;
  const Layout& layout() const;
  Likelihood& likelihood() const;  ///< absent for a model with no outputs
  Prior& prior() const;
  const std::vector<NormalGroup>& groups() const;
  /// A group's variance, with the scale that the position gives it.
  Variance group_variance(std::size_t group, std::span<const double> position) const;
  const std::optional<Variance>& noise() const;
  const Dataset& data() const;
  const Rows& rows() const;  ///< the training rows that are scored
  const Registry& registry() const;
  const Value& settings() const;  ///< with every default filled in
  std::string model_name() const;

  std::vector<std::string> position_names() const;
  std::vector<std::string> variance_names() const;
  std::span<const double> model_parameters(std::span<const double> position) const;
  /// The `own` that the likelihood's functions take.
  std::span<const double> likelihood_parameters(std::span<const double> position,
                                                std::span<const double> variances) const;

  /// The same problem with some of the model's options changed (its size, say) or with other data.
  /// β, the treatment of variances and the counts carry over.
  Target with_model(const Value& options) const;
  Target with_data(std::shared_ptr<const Dataset> data) const;

  /// A method that calls the model itself adds its passes here.
  Counts& counts() const;

  void state(Archive& archive) { archive(beta_, integrated_); }

 private:
  struct Parts;
  void evaluate(Point& point, bool with_gradient, Precision precision);
  Target rebuilt(const Value& settings, std::shared_ptr<const Dataset> data) const;

  std::shared_ptr<Parts> parts_;
  std::shared_ptr<Counts> counts_;
  double beta_ = 1;
  bool integrated_ = false;
  bool rescaled_ = false;
};

}  // namespace bann
