// Checks the likelihood's assumptions on the training rows. Under one draw, each observation is
// turned into its probability, and that into a normal value: the quantile residual of Dunn and
// Smyth (1996). If the model suits, these are independent and standard normal, however many weights
// were fitted (Johnson 2007), which residuals from the whole predictive distribution are not. Each
// test takes the median of its statistic over several draws.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "bann/diagnostic.hpp"
#include "bann/plugin.hpp"
#include "bann/recipe.hpp"
#include "bann/row_selection.hpp"
#include "bann/support/persistence.hpp"
#include "bann/support/residuals.hpp"
#include "bann/support/statistics.hpp"
#include "bann/targets.hpp"
#include "measures.hpp"

namespace bann::residuals {
namespace {

constexpr std::size_t least_rows = 30;
constexpr std::size_t most_draws = 41;

// A fault must be beyond chance, in standard errors: the four tests together then wrong about one
// sound run in a hundred at most.
constexpr double beyond_chance = 3;
// It must also be large enough to matter, since no model is exact on very many rows.
constexpr double least_correlation = 0.15;
constexpr double least_spread_ratio = 1.4;
constexpr double least_width_ratio = 1.25;
constexpr double least_heaviness = 0.03;  // in Geary's ratio: Student's t on about 9 degrees
constexpr double least_lightness = 0.05;  // three quarters of the way to a uniform distribution

Series level_line(double from, double to, double height) {
  return {Series::Mark::dashed, "", {from, to}, {height, height}, {}, {}, -1};
}

using support::is_series;

class Checks {
 public:
  Checks(const Run& run, std::vector<Measures> draws, std::size_t rows)
      : run_(run), draws_(std::move(draws)), count_(static_cast<double>(rows)) {
    if (const Value& recipe = run.target.data().recipe; !recipe.empty()) {
      target_lag_ = Recipe::from(recipe).nearest_target_lag();
      lead_ = std::max(Recipe::from(recipe).lead, target_lag_);
    }
  }

  Findings findings() && {
    const Dataset& data = run_.target.data();
    if (is_series(data)) check_autocorrelation();
    // Classes have no size or shape to get wrong.
    if (data.target_kind != TargetKind::classes) {
      check_spread();
      check_shape();
      check_width();
    }
    findings_.figures.push_back(
        {"residuals", "Residual checks",
         fmt::format("Quantile residuals of {} training rows. If the likelihood suits the data, "
                     "each panel follows its dashed line.",
                     count_),
         std::move(panels_)});
    return std::move(findings_);
  }

 private:
  template <class Statistic>
  double median(Statistic statistic) const {
    std::vector<double> values;
    values.reserve(draws_.size());
    for (const Measures& draw : draws_) values.push_back(std::invoke(statistic, draw));
    return support::quantile(std::move(values), 0.5);
  }

  /// A curve's mean over the draws, at first, first + step, …
  Series curve(Series::Mark mark, std::vector<double> Measures::* values, double first,
               double step) const {
    Series series{mark};
    for (std::size_t k = 0; k < (draws_.front().*values).size(); ++k) {
      series.x.push_back(first + (k * step));
      series.y.push_back(0);
      for (const Measures& draw : draws_) series.y[k] += (draw.*values)[k] / draws_.size();
    }
    return series;
  }

  bool counts() const { return run_.target.likelihood().support().discrete; }

  /// For counts that scatter more, or less, than their likelihood says.
  std::string count_advice(bool more) const {
    if (more && uses("poisson")) return R"(Try [likelihood] method = "negative-binomial".)";
    return more ? "Look for a missing input, such as one that says when the count must be zero."
                : R"(If these are measurements and not counts, set data.kind = "continuous".)";
  }

  bool uses(const std::string& likelihood) const {
    return run_.target.settings()["likelihood"]["method"].text() == likelihood;
  }

  /// Correlated errors are advised only where the last target is known anyway. A simulation fitted
  /// with them leans on an error that it will not have, and its weights come out worse.
  std::string persistence_advice() const {
    if (lead_ > 1) {
      return fmt::format(
          "Forecasts made {} steps ahead overlap, so no input removes this. Compare models by "
          "their scores on validation rows.",
          lead_);
    }
    if (run_.target.layout().sequential)
      return "Compare models by their scores on validation rows.";
    if (target_lag_ == 0) {
      return "Try inputs with a longer memory, such as means over several windows, and compare "
             "models by their scores on validation rows.";
    }
    return uses("heteroscedastic-ar1") || counts()
               ? "Try more lags among the inputs."
               : "Try more lags among the inputs, or [likelihood] method = "
                 "\"heteroscedastic-ar1\".";
  }

  void check_autocorrelation() {
    const Series bars = curve(Series::Mark::bars, &Measures::correlations, 1, 1);
    panels_.push_back({"Autocorrelation",
                       {"lag"},
                       {"correlation"},
                       {bars, level_line(0.5, bars.x.back() + 0.5, 0)}});

    const double correlation = median([](const Measures& m) { return m.correlations.front(); });
    const double limit = std::max(least_correlation, beyond_chance / std::sqrt(count_));
    if (std::abs(correlation) > limit) {
      // The sizes of errors that follow an AR(1) process have about the square of its correlation.
      chance_ *= std::sqrt((1 + (correlation * correlation)) / (1 - (correlation * correlation)));
    }
    if (correlation > limit && run_.target.weight() < 1) {
      findings_.notes.push_back(
          fmt::format("The errors have a correlation of {:.2f} from one row to the next, which "
                      "likelihood.weight allows for.",
                      correlation));
    } else if (correlation > limit) {
      findings_.warnings.push_back(fmt::format(
          "The errors persist (correlation {:.2f} from one row to the next), so the weights and "
          "the evidence look surer than they are. {}",
          correlation, persistence_advice()));
    } else if (correlation < -limit) {
      findings_.warnings.push_back(
          fmt::format("The errors alternate in sign (correlation {:.2f} from one row to the next). "
                      "Try more lags among the inputs.",
                      correlation));
    }
  }

  void check_spread() {
    const auto parts = static_cast<double>(draws_.front().spreads.size());
    Series dots = curve(Series::Mark::intervals, &Measures::spreads, 50 / parts, 100 / parts);
    const double error = 2 * std::sqrt(parts / (2 * count_));
    for (const double spread : dots.y) {
      dots.lower.push_back(spread * std::exp(-error));
      dots.upper.push_back(spread * std::exp(error));
    }
    panels_.push_back({"Spread against level",
                       {"percentile of the prediction"},
                       {"root mean square"},
                       {dots, level_line(0, 100, 1)}});

    const double ratio = median(&Measures::spread_ratio);
    const double factor = std::max(ratio, 1 / ratio);
    if (!(factor > least_spread_ratio && std::abs(median(&Measures::spread_score)) > chance_)) {
      return;
    }
    const std::string advice = fmt::format(
        "Try another transform of the target{}.",
        uses("heteroscedastic-ar1") ? ""
        : uses("heteroscedastic")
            ? ", or a larger likelihood.max_ratio"
            : ", or [likelihood] method = \"heteroscedastic-ar1\" with correlated = false");
    findings_.warnings.push_back(fmt::format(
        "Errors are {:.1f} times as wide at {} predictions as at {} ones, beyond what the limits "
        "allow for. {}",
        factor, ratio > 1 ? "high" : "low", ratio > 1 ? "low" : "high",
        counts() ? count_advice(ratio > 1) : advice));
  }

  void check_shape() {
    const auto bins = static_cast<double>(draws_.front().densities.size());
    const Series bars = curve(Series::Mark::bars, &Measures::densities, 0.5 / bins, 1 / bins);
    panels_.push_back({"Probability integral transform",
                       {"probability below the observation"},
                       {"density"},
                       {bars, level_line(0, 1, 1)}});

    // Geary's (1935) ratio for normal values: √(2/π), with the variance (1 − 3/π) / n.
    constexpr double normal_ratio = 0.79788;
    const double chance = chance_ * 0.21229 / std::sqrt(count_);
    const double ratio = median(&Measures::geary_ratio);
    const std::string figure = fmt::format(
        "their mean size is {:.2f} of their root mean square, where 0.80 is expected", ratio);
    if (ratio < normal_ratio - std::max(least_heaviness, chance)) {
      findings_.warnings.push_back(
          fmt::format("The errors have heavier tails than the likelihood: {}. {}", figure,
                      counts() ? count_advice(true) : "Try " + tails_advice() + "."));
    } else if (ratio > normal_ratio + std::max(least_lightness, chance)) {
      findings_.warnings.push_back(
          fmt::format("The errors have lighter tails than the likelihood: {}. Look for a missing "
                      "input that splits the rows into groups.",
                      figure));
    }
  }

  std::string tails_advice() const {
    std::string transform = "another transform of the target";
    const Value& shaped = run_.target.settings()["likelihood"]["infer_shape"];
    if (run_.target.likelihood().heavy_tailed() || (!shaped.empty() && shaped.flag()))
      return transform;
    if (!shaped.empty()) return transform + ", or likelihood.infer_shape = true";
    const Scale& scale = run_.target.data().target_scale;
    return fmt::format("{}, or [likelihood] method = \"student-t\"{}", transform,
                       scale.transformed && scale.power < 1
                           ? ", which under this transform gives medians and no means"
                           : "");
  }

  /// A variance that is inferred freely passes this by itself.
  void check_width() {
    const double width = median(&Measures::root_mean_square);
    const double chance = chance_ / std::sqrt(2 * count_);
    if (!(std::abs(std::log(width)) > std::max(std::log(least_width_ratio), chance))) return;
    findings_.warnings.push_back(fmt::format(
        "The errors are {:.2g} times the size that the likelihood gives them, so the limits are "
        "too {}. {}",
        width, width > 1 ? "narrow" : "wide", width_advice(width)));
  }

  std::string width_advice(double width) const {
    if (counts()) return count_advice(width > 1);
    const std::optional<Variance>& noise = run_.target.noise();
    if (noise && noise->fixed()) return "Let the likelihood infer the noise's variance.";
    return fmt::format("Give the noise's prior a {} scale.", width > 1 ? "higher" : "lower");
  }

  const Run& run_;
  std::vector<Measures> draws_;
  double count_;
  double chance_ = beyond_chance;  ///< in the standard errors of independent rows
  std::int64_t target_lag_ = 0;
  std::int64_t lead_ = 0;
  std::vector<Panel> panels_;
  Findings findings_;
};

/// All the training rows, or stretches of neighbours spread over the whole record.
RowSelection checked_rows(const Target& target, std::size_t most) {
  constexpr std::size_t stretch = 100;
  const Rows& train = target.data().train;
  const std::size_t count = target.rows().size();
  if (count <= most) return {target.model(), train};
  const std::size_t stretches = most / stretch;
  std::vector<std::size_t> chosen(stretches * stretch);
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    chosen[i] = target.layout().spin_up + ((i / stretch) * count / stretches) + (i % stretch);
  }
  return {target.model(), train, chosen};
}

/// Whether the outputs match the target to eight digits, which leaves only rounding to check.
bool is_exact(const Rows& rows, std::span<const double> outputs) {
  const double tolerance = 1e-8 * std::sqrt(support::variance(rows.target()));
  return std::ranges::equal(rows.target(), outputs,
                            [&](double y, double f) { return std::abs(y - f) < tolerance; });
}

class Residuals final : public Diagnostic {
 public:
  explicit Residuals(const Options& options) : most_rows_(options.count("rows")) {}

  Findings diagnose(const Run& run, Rng& rng) override {
    return for_each_target(run, [&](const Run& one) { return check(one, rng); });
  }

 private:
  Findings check(const Run& run, Rng& rng) const {
    const Target& target = run.target;
    const bool only_order_matters = target.data().target_kind == TargetKind::classes;
    if (target.rows().size() < least_rows || (only_order_matters && !is_series(target.data())))
      return {};
    RowSelection checked = checked_rows(target, most_rows_);
    const Rows& scored = checked.rows();

    std::vector<Measures> draws;
    const std::size_t count = std::min(most_draws, run.positions.total());
    for (std::size_t k = 0; k < count; ++k) {
      check_interrupt();
      const std::size_t s = k * run.positions.total() / count;
      const auto outputs = checked.predict(target.model_parameters(run.positions[s]));
      const auto locations = outputs.first(scored.size());
      if (is_exact(scored, locations)) {
        return {.notes = {"The model fits the training rows exactly, so no errors are checked."}};
      }
      const auto own = target.likelihood_parameters(run.positions[s], run.variances[s]);
      const auto residuals =
          support::quantile_residuals(target.likelihood(), own, scored, outputs, rng);
      if (std::ranges::all_of(residuals, [](double z) { return std::isfinite(z); })) {
        draws.push_back(measure(residuals, locations));
      }
    }
    return draws.empty() ? Findings() : Checks(run, std::move(draws), scored.size()).findings();
  }

  std::size_t most_rows_;
};

}  // namespace
}  // namespace bann::residuals

BANN_PLUGIN(registry) {
  registry.add<bann::residuals::Residuals>({
      .name = "residuals",
      .summary =
          "Autocorrelation, spread and shape of the errors, with the likelihood they suggest",
      .details = "Uses quantile residuals (Dunn and Smyth 1996) of the training rows, under each "
                 "of 41 draws. Warns of a correlation beyond 0.15 between neighbouring rows of a "
                 "series, of a spread 1.4 times as wide in the top third of the predictions as in "
                 "the bottom third or the reverse, of tails whose Geary ratio is below 0.77 or "
                 "above 0.85, and of errors 1.25 times larger or smaller than the likelihood says, "
                 "each only if its median over the draws passes 3 standard errors.",
      .options = {bann::Option::integer("rows", 10'000, "the most rows checked").at_least(100)},
      .needs = {bann::Need::outputs},
  });
}
