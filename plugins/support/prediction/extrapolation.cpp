#include "bann/extrapolation.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "bann/recipe.hpp"
#include "bann/targets.hpp"
#include "bann/training_range.hpp"

namespace bann {
namespace {

/// A parabola over evenly spread inputs leaves its line at the edge at 3.9 times their residual for
/// each deviation of the input. A model that is trusted may bend as fast.
constexpr double steepest_bend = 4;
/// A model's own slope at the edge is taken over this many deviations inside it.
constexpr double secant_length = 0.5;
/// In the line's residuals, how far one step's noise may carry a path beyond the training targets.
/// Normal noise hardly ever goes so far; heavy tails, or noise that grows with the output,
/// compound.
constexpr double longest_stride = 4;
/// As a share of an input's range: rounding must not put a training row outside.
constexpr double slack = 1e-9;

/// That of a normal with the same 95% limits as the likelihood's at the mean target: the median
/// over some draws. Where further outputs set the noise, its root mean square over typical rows.
double noise_deviation(const Run& run, const TrainingRange& range) {
  constexpr std::size_t draws = 25;
  constexpr std::size_t typical_rows = 64;  // enough for the root mean square to about a tenth
  constexpr double normal_width = 3.92;
  const Target& target = run.target;
  const bool varies = target.layout().outputs > 1;
  const Rows rows = varies ? range.typical_rows(typical_rows) : Rows(1, range.slopes.size());
  std::vector<double> outputs(target.layout().outputs * rows.size());
  std::vector<double> lower(rows.size());
  std::vector<double> upper(rows.size());
  std::vector<std::array<double, draws>> widths(rows.size());
  for (std::size_t s = 0; s < draws; ++s) {
    const std::size_t draw = s * run.positions.total() / draws;
    if (varies) target.model().predict(target.model_parameters(run.positions[draw]), rows, outputs);
    std::fill_n(outputs.begin(), rows.size(), range.mean.back());
    const auto own = target.likelihood_parameters(run.positions[draw], run.variances[draw]);
    target.likelihood().quantiles(own, rows, outputs, 0.025, lower);
    target.likelihood().quantiles(own, rows, outputs, 0.975, upper);
    for (std::size_t i = 0; i < rows.size(); ++i) widths[i][s] = upper[i] - lower[i];
  }
  double norm = 0;
  for (auto& of_row : widths) {
    std::ranges::nth_element(of_row, of_row.begin() + (draws / 2));
    norm = std::hypot(norm, of_row[draws / 2]);
  }
  return norm / std::sqrt(rows.size()) / normal_width;
}

/// Tails that fall as a power are fitted to a few wild rows, and may make a step far noisier than
/// even a line's errors were in training. Fed back, that would compound. This is the largest noise
/// that leaves a step no noisier than the line, but it spares the central 95%.
double largest_fed_noise(std::span<const double> outputs, std::span<const double> values,
                         double residual) {
  constexpr double spared = 0.95;
  std::vector<double> sizes(values.size());
  for (std::size_t s = 0; s < sizes.size(); ++s) sizes[s] = std::abs(values[s] - outputs[s]);
  std::ranges::sort(sizes);
  double allowance = residual * residual * sizes.size();
  for (std::size_t s = 0; s < sizes.size(); ++s) {
    const double bound = std::sqrt(allowance / (sizes.size() - s));
    if (bound < sizes[s])
      return std::max(bound, sizes[static_cast<std::size_t>(spared * sizes.size())]);
    allowance -= sizes[s] * sizes[s];
  }
  return HUGE_VAL;
}

bool is_discrete(const Run& run) { return run.target.likelihood().support().discrete; }

double power_of(const Scale& scale) { return scale.transformed ? scale.power : 1; }

}  // namespace

Extrapolation::Extrapolation(const Run& run)
    : run_(&run), range_(std::make_shared<TrainingRange>(TrainingRange::of(run.target.data()))) {
  if (!run.target.layout().interpolates || run.positions.total() == 0 || is_discrete(run)) return;
  const Dataset& data = run.target.data();
  // None, unless the model explains more of what the line misses than it leaves as noise.
  const double unexplained = noise_deviation(run, *range_) / range_->residual;
  trust_ = std::max(0.0, 1 - (2 * unexplained * unexplained));
  damped_ = power_of(data.target_scale) < 1 ||
            (!data.recipe.empty() && Recipe::from(data.recipe).nearest_target_lag() > 0);
}

bool Extrapolation::outside(std::size_t input, double value) const {
  const double room = slack * (range_->highest[input] - range_->lowest[input]);
  return value < range_->lowest[input] - room || value > range_->highest[input] + room;
}

/// A line from rain to the logarithm of flow is an exponential once that is undone. Counting the
/// excess by its logarithm makes it a power law.
double Extrapolation::counted(std::size_t input, double excess) const {
  const Dataset& data = run_->target.data();
  if (power_of(data.input_scales[input]) <= power_of(data.target_scale)) return excess;
  const double width = range_->highest[input] - range_->lowest[input];
  return width > 0 ? std::copysign(width * std::log1p(std::abs(excess) / width), excess) : 0;
}

void Extrapolation::hold_each_input() {
  const TrainingRange& range = *range_;
  for (std::size_t k = 0; k < rows_.inputs(); ++k) {
    const std::span<const double> x = rows_.input(k);
    const std::span<double> edge = edge_.edit_input(k);
    const std::span<double> excesses = inner_.edit_input(k);
    std::ranges::fill(excesses, 0);
    for (std::size_t i = 0; i < x.size(); ++i) {
      edge[i] = x[i];
      if (!outside(k, x[i])) continue;
      edge[i] = std::clamp(x[i], range.lowest[k], range.highest[k]);
      excesses[i] = counted(k, x[i] - edge[i]);
      distances_[i] = std::hypot(distances_[i], excesses[i] / range.deviation[k]);
    }
  }
}

void Extrapolation::hold_jointly() {
  const TrainingRange& range = *range_;
  const std::vector<double> squares = range.squared_distances(edge_);
  for (std::size_t i = 0; i < squares.size(); ++i) {
    if (squares[i] <= range.radius * range.radius) continue;
    const double beyond = 1 - (range.radius / std::sqrt(squares[i]));
    for (std::size_t k = 0; k < edge_.inputs(); ++k) {
      double& x = edge_.edit_input(k)[i];
      const double excess = beyond * (x - range.mean[k]);
      x -= excess;
      inner_.edit_input(k)[i] += excess;
      distances_[i] = std::hypot(distances_[i], excess / range.deviation[k]);
    }
  }
}

void Extrapolation::set_rows(const Rows& rows, bool fed) {
  const TrainingRange& range = *range_;
  rows_ = rows;
  fed_ = fed;
  if (edge_.size() != rows.size() || edge_.inputs() != rows.inputs()) {
    edge_ = Rows(rows.size(), rows.inputs());
    inner_ = Rows(rows.size(), rows.inputs());
  }
  for (auto* values : {&distances_, &rises_, &reaches_, &scatters_, &held_back_}) {
    values->assign(rows.size(), 0);
  }
  for (auto* values : {&outputs_, &edge_outputs_, &inner_outputs_}) {
    values->assign(run_->target.layout().outputs * rows.size(), 0);
  }
  hold_each_input();
  hold_jointly();
  any_beyond_ = any_held_ = false;
  if (!run_->target.layout().interpolates) return;

  line_.assign(rows.size(), range.mean.back());
  for (std::size_t k = 0; k < rows.inputs(); ++k) {
    const std::span<const double> x = edge_.input(k);
    const std::span<double> inner = inner_.edit_input(k);
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double excess = inner[i];
      line_[i] += range.slopes[k] * (x[i] - range.mean[k]);
      rises_[i] += range.slopes[k] * excess;
      inner[i] = excess == 0 ? x[i] : x[i] - (excess * secant_length / distances_[i]);
    }
  }
  // Inside the edge an output may pass the training targets a little, as a sound fit's does.
  margins_.assign(rows.size(), range.residual);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (distances_[i] == 0) continue;
    any_beyond_ = true;
    margins_[i] *= std::exp(-distances_[i]);
    // For each deviation beyond the edge, the scatter grows by the line's residual, and by up to
    // twice that where the model may not bend, so that the limits hold the steepest bend instead.
    const double spans = (2 - trust_) * distances_[i];
    reaches_[i] = range.residual * (damped_ ? std::log1p(spans) : spans);
  }
}

double Extrapolation::continued(std::size_t row, double held) {
  const double rise = rises_[row];
  const double own_rise =
      (edge_outputs_[row] - inner_outputs_[row]) * distances_[row] / secant_length;
  // Where a trusted model leaves the edge far from the line's way, the limits span the difference.
  const double disputed = damped_ || !range_->measured ? 0 : trust_ * std::abs(own_rise - rise) / 2;
  scatters_[row] = std::max(reaches_[row], disputed);
  const double bend = steepest_bend * trust_ * scatters_[row];
  // Any model may go on levelling off, if it had begun to inside the edge.
  const double levelled = std::clamp(own_rise, std::min(rise, 0.0), std::max(rise, 0.0));
  return std::clamp(outputs_[row], held + std::min(rise - bend, levelled),
                    held + std::max(rise + bend, levelled));
}

void Extrapolation::evaluate(std::span<const double> parameters) {
  Model& model = run_->target.model();
  model.predict(parameters, rows_, outputs_);
  if (!model.layout().interpolates) return;
  if (any_beyond_) {
    model.predict(parameters, edge_, edge_outputs_);
    model.predict(parameters, inner_, inner_outputs_);
  }
  if (is_discrete(*run_)) {
    const bool counts = run_->target.data().classes.empty();
    for (std::size_t place = 0; place < outputs_.size() && any_beyond_; ++place) {
      const double distance = distances_[place % rows_.size()];
      if (distance == 0) continue;
      outputs_[place] = edge_outputs_[place];
      if (!counts || place >= rows_.size()) continue;
      // Halfway between levelling off and going on as a power law, and unsure by as much.
      const double rise =
          (edge_outputs_[place] - inner_outputs_[place]) * std::log1p(distance) / secant_length;
      outputs_[place] += rise / 2;
      scatters_[place] = std::abs(rise) / 2;
    }
    return;
  }
  const TrainingRange& range = *range_;
  // Censored rows may lie any distance beyond their limits.
  const Dataset& data = run_->target.data();
  const double lowest = censored_in_training(data, '<') ? -HUGE_VAL : range.lowest.back();
  const double highest = censored_in_training(data, '>') ? HUGE_VAL : range.highest.back();
  any_held_ = false;
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    held_back_[i] = 0;
    const bool beyond = distances_[i] > 0;
    for (std::size_t other = i + rows_.size(); beyond && other < outputs_.size();
         other += rows_.size()) {
      outputs_[other] = edge_outputs_[other];
    }
    if (!beyond && outputs_[i] >= lowest && outputs_[i] <= highest) continue;
    const double at_edge = beyond ? edge_outputs_[i] : outputs_[i];
    const double held = std::clamp(at_edge, std::min(lowest, line_[i]) - margins_[i],
                                   std::max(highest, line_[i]) + margins_[i]);
    // The further an output had to be held back, the less it says.
    const double doubt = std::min(1.0, std::abs(at_edge - held) / range.residual);
    held_back_[i] = doubt * (1 - trust_) * (line_[i] - held);
    any_held_ = any_held_ || held_back_[i] != 0;
    outputs_[i] = beyond ? continued(i, held) : held;
    if (fed_ || !range.measured) {
      const double line = line_[i] + rises_[i];
      outputs_[i] = std::clamp(outputs_[i], std::min(lowest - range.residual, line),
                               std::max(highest + range.residual, line));
    }
  }
}

void Extrapolation::feed_back(std::span<const double> outputs, std::span<double> values) const {
  const Scale& scale = run_->target.data().target_scale;
  if (is_discrete(*run_)) return;
  const double floor = scale.non_negative ? scale.to_model(0) : -HUGE_VAL;
  const double stride =
      run_->target.layout().interpolates ? longest_stride * range_->residual : HUGE_VAL;
  const double noise = run_->target.likelihood().heavy_tailed() && range_->measured
                           ? largest_fed_noise(outputs, values, range_->residual)
                           : HUGE_VAL;
  for (std::size_t s = 0; s < values.size(); ++s) {
    values[s] = std::clamp(values[s], outputs[s] - noise, outputs[s] + noise);
    const double held = std::clamp(values[s], std::min(range_->lowest.back(), outputs[s]) - stride,
                                   std::max(range_->highest.back(), outputs[s]) + stride);
    values[s] = std::max(held, floor);
  }
}

void Extrapolation::draw(double deviate, std::span<double> outputs) const {
  std::copy_n(outputs_.begin(), outputs.size(), outputs.begin());
  if (!scatters() || !range_->measured) return;
  const double below = std::erfc(-deviate / std::numbers::sqrt2) / 2;
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    outputs[i] +=
        (deviate * scatters_[i]) + (held_back_[i] * (held_back_[i] > 0 ? below : 1 - below));
  }
}

}  // namespace bann
