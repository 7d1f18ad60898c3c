// Normalised densities fitted to the posterior's modes: the known masses that all else is
// measured against.
#pragma once

#include <optional>

#include "bann/support/bridge.hpp"
#include "bann/support/step_size.hpp"
#include "search.hpp"

namespace bann::evidence {

class Mode {
 public:
  /// Samples about a peak and fits the draws. Empty if they cannot be fitted.
  static std::optional<Mode> fit(CollapsedNetwork& network, const State& peak, Rng& rng);

  size_t nodes() const { return polar_.centre().nodes; }
  /// The fitted density, spread over all copies of the mode.
  double log_density(const State& state) const;
  /// Evaluates a draw of it, and returns ln(posterior / fitted density): −∞ for a draw that the
  /// coordinates do not cover.
  double draw(State& state, Rng& rng) const;
  /// ln K. K times the fitted density is the mode's envelope: it lies above most of the mode, and
  /// rejection sampling from it accepts about one draw in 16.
  double log_scale() const { return log_scale_; }
  /// The mass of the posterior under the envelope, by importance sampling.
  support::LogMass core() const { return core_; }

  /// A Hamiltonian trajectory in the mode's coordinates. Returns the log of its Metropolis ratio.
  double propose(const State& from, State& to, Rng& rng) const;

  /// Bridge sampling over modes of one size, from draws that the fits did not use.
  friend support::Bridged bridge_modes(std::span<const Mode> modes);

 private:
  Mode(CollapsedNetwork& network, const State& peak) : network_(&network), polar_(network, peak) {}
  double advance(State& state, Rng& rng) const;
  void warm_up(State& state, Rng& rng);
  void fit_envelope();

  CollapsedNetwork* network_;
  PolarCoordinates polar_;
  support::Cholesky metric_;
  /// It starts short, and aims at the usual rate for Hamiltonian Monte Carlo.
  support::StepSizeTuner step_{.step_size = 0.3, .target_acceptance = 0.8};
  support::CurvedNormal density_;
  double log_scale_ = 0;
  support::LogMass core_;
  std::vector<State> held_out_;
  std::vector<double> reference_ratios_;
};

support::Bridged bridge_modes(std::span<const Mode> modes);

/// The modes of each size, by number of nodes.
using Modes = std::vector<std::vector<Mode>>;

/// ln of the sum of the modes' envelopes at a state of their size, with each one's term.
double log_envelope(std::span<const Mode> modes, const State& state, std::vector<double>& terms);

/// Fits the peaks that may matter, until the network's evaluations reach `limit`.
Modes fit_modes(CollapsedNetwork& network, std::span<const Candidate> candidates,
                std::uint64_t limit, Rng& rng);

}  // namespace bann::evidence
