#include "bann/forecast.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "bann/error.hpp"
#include "bann/frame.hpp"
#include "data/calendar.hpp"
#include "data/series.hpp"
#include "data/term_values.hpp"

namespace bann {
namespace {

using Values = std::vector<double>;

/// Rows one step apart, from an origin whose target is known.
struct Path {
  std::vector<std::size_t> rows;
  // For each step, a value for each sample on the model's scale; empty if it cannot be predicted.
  // Several outputs lie one after the other.
  std::vector<Values> outputs;
  std::vector<Values> values;
  std::vector<bool> strayed;  ///< each sample: whether it has left the training range
  /// For each input that is a decay of the target: every sample's state, and the step it is from.
  std::map<std::size_t, std::pair<std::vector<DecayState>, std::size_t>> decays;
};

class Forecaster {
 public:
  Forecaster(const Run& run, const Frame& frame, const ForecastRequest& request)
      : run_(run),
        data_(run.target.data()),
        frame_(frame),
        request_(request),
        recipe_(Recipe::from(data_.recipe)),
        predictive_(run),
        extrapolation_(run),
        ticks_(frame.ticks()),
        previous_(frame.before(1)),
        target_(scaled({recipe_.target, Term::Form::value, recipe_.target}, data_.target_scale)),
        results_(frame.size()) {
    if (recipe_.step != TimeStep{}) {
      stride_ = std::max(
          1LL, std::llround(seconds_in(target_step(data_.recipe)) / seconds_in(recipe_.step)));
    }
    for (std::size_t row = 0; row < frame.size(); ++row) {
      if (!std::isnan(target_[row])) last_known_ = row;
    }
    for (std::size_t k = 0; k < recipe_.terms.size(); ++k) {
      const Term& term = recipe_.terms[k];
      inputs_.push_back(scaled(term, data_.input_scales[k]));
      if (!term.reads(recipe_.target)) continue;
      const bool last_seen = term.form == Term::Form::previous;
      reach_ = std::max<std::size_t>(reach_, term.farthest + (last_seen ? stride_ - 1 : 0));
      crosses_gaps_ = crosses_gaps_ || !last_seen;
      if (term.form == Term::Form::decay) decays_[k] = decay_states(term, frame);
    }
    fed_ = reach_ > 0;
    correlated_ = predictive_.uses_last_error() && in_order();
    earlier_ = correlated_ && !fed_
                   ? previous_targets(frame, frame.find(recipe_.target), target_step(data_.recipe))
                   : previous_;
    nearest_ = correlated_ ? 1 : recipe_.nearest_target_lag();
    reach_ = std::max(reach_, nearest_);
  }

  Forecasts run() && {
    const bool hiding = reach_ > 0 && request_.ahead > 1;
    if (!hiding) predict_directly();
    if (reach_ > 0) {
      std::vector<Path> paths = find_paths();
      // A batch keeps its last `reach_` steps, in at most about 130 MB.
      const std::size_t kept = (hiding ? std::min(reach_, request_.ahead) : reach_) + 2;
      const std::size_t batch =
          std::clamp<std::size_t>(8'000'000 / (kept * predictive_.samples()), 1, 128);
      if (run_.target.layout().sequential && !paths.empty()) run_whole_series(paths);
      for (std::size_t first = 0; first < paths.size(); first += batch) {
        follow(std::span(paths).subspan(first, std::min(batch, paths.size() - first)));
      }
    }
    Forecasts forecasts{.has_mean = predictive_.has_mean()};
    for (auto& result : std::span(results_).subspan(request_.first_row)) {
      if (result) forecasts.rows.push_back(std::move(*result));
    }
    return forecasts;
  }

 private:
  Values scaled(const Term& term, const Scale& scale) const {
    Values values = term_values(term, frame_);
    for (std::size_t row = 0; row < values.size(); ++row) {
      const double value = scale.to_model(values[row]);
      if (!std::isfinite(value) && !std::isnan(values[row])) {
        throw InputError(fmt::format(
            "{}: '{}' is {}, where the run's transform of it is not defined; correct the value, "
            "mark it as missing, or train with an offset",
            place_of(term, frame_, row), term.form == Term::Form::value ? term.column : term.name,
            values[row]));
      }
      values[row] = value;
    }
    return values;
  }

  /// Both the training rows and these must be a series for one error to tell of the next.
  bool in_order() const {
    const bool dated = !frame_.times.empty() && recipe_.step != TimeStep{};
    return dated || run_.target.layout().sequential || counts_steps(recipe_, run_.settings["data"]);
  }

  bool complete(std::size_t row) const {
    return std::ranges::none_of(inputs_, [&](const Values& x) { return std::isnan(x[row]); });
  }

  /// The rows that have all their inputs, from `first` on.
  std::pair<Rows, std::vector<std::size_t>> complete_rows(std::size_t first) const {
    std::vector<std::size_t> chosen;
    for (std::size_t row = first; row < frame_.size(); ++row) {
      if (complete(row)) chosen.push_back(row);
    }
    Rows rows(chosen.size(), inputs_.size());
    for (std::size_t k = 0; k <= inputs_.size(); ++k) {
      const Values& column = k < inputs_.size() ? inputs_[k] : target_;
      std::ranges::transform(chosen, rows.edit_input(k).begin(), [&](auto r) { return column[r]; });
    }
    for (std::size_t i = 1; i < chosen.size(); ++i) {
      rows.edit_follows()[i] = previous_[chosen[i]] == chosen[i - 1] ? 1 : 0;
      if (rows.follows()[i] == 0 && run_.target.layout().sequential) {
        throw InputError(gap_after(frame_, recipe_.terms, chosen[i - 1]) +
                         ", and the model carries its state from step to step; fill the gap, or "
                         "start after it with --set data.from");
      }
    }
    return {rows, chosen};
  }

  void predict_directly() {
    const Layout& layout = run_.target.layout();
    const std::size_t first =
        layout.sequential ? 0 : std::max<std::size_t>(request_.first_row, 1) - 1;
    auto [rows, chosen] = complete_rows(first);
    // A target that is not the next row's last reaches its own successor along a path, or not at
    // all.
    for (std::size_t i = 1; i < chosen.size() && predictive_.uses_last_error(); ++i) {
      if (rows.follows()[i] == 0) continue;
      if (!correlated_ || earlier_[chosen[i]] != chosen[i - 1]) rows.edit_target()[i - 1] = NAN;
    }
    std::vector<Prediction> predictions = predictive_.predict(rows, request_.questions);
    for (std::size_t i = layout.spin_up; i < chosen.size(); ++i) {
      const bool unaided = !fed_ && (rows.follows()[i] == 0 || std::isnan(rows.target()[i - 1]));
      Forecast& result = results_[chosen[i]].emplace(
          Forecast{chosen[i], std::move(predictions[i]), unaided ? 0 : nearest_});
      for (std::size_t k = 0; k < inputs_.size(); ++k) {
        if (extrapolation_.outside(k, rows.input(k)[i])) result.outside.push_back(k);
      }
    }
  }

  bool hidden(const Path& path, std::size_t step) const {
    return step > 0 && (request_.ahead > 1 || std::isnan(target_[path.rows[step]]));
  }

  /// One to each row if targets are hidden; else one across each gap and as far as its lags reach.
  std::vector<Path> find_paths() const {
    std::vector<std::size_t> next(frame_.size(), Frame::none);
    for (std::size_t row = 0; row < next.size(); ++row) {
      if (earlier_[row] != Frame::none) next[earlier_[row]] = row;
    }
    std::vector<Path> paths;
    std::vector<bool> crossed(frame_.size());
    for (std::size_t origin = 0; origin < next.size(); ++origin) {
      if (std::isnan(target_[origin]) || next[origin] == Frame::none) continue;
      Path path{{origin}};
      if (request_.ahead > 1) {
        while (path.rows.size() <= request_.ahead && next[path.rows.back()] != Frame::none) {
          path.rows.push_back(next[path.rows.back()]);
        }
        if (path.rows.size() <= request_.ahead) continue;
      } else {
        const bool direct = !std::isnan(target_[next[origin]]) && previous_[next[origin]] == origin;
        if (crossed[next[origin]] || direct) continue;
        if (!crosses_gaps_ && !correlated_ && origin != last_known_) continue;
        for (std::size_t row = next[origin], known = 0; row != Frame::none && known < reach_;
             row = next[row]) {
          known = std::isnan(target_[row]) ? 0 : known + 1;
          path.rows.push_back(row);
          crossed[row] = true;
        }
      }
      if (path.rows.back() >= request_.first_row) paths.push_back(std::move(path));
    }
    return paths;
  }

  /// A sequential model's outputs need the whole series, so they are found once for every path.
  void run_whole_series(const std::vector<Path>& paths) {
    if (fed_) {
      throw InputError("a model that carries a state cannot also feed on its own forecasts");
    }
    const auto [rows, chosen] = complete_rows(0);
    series_.resize(frame_.size());
    std::vector<bool> wanted(frame_.size());
    for (const Path& path : paths) {
      for (const std::size_t row : path.rows) wanted[row] = true;
    }
    Values outputs(width_ * rows.size());
    for (std::size_t s = 0; s < predictive_.samples(); ++s) {
      check_interrupt();
      run_.target.model().predict(predictive_.model_parameters(s), rows, outputs);
      for (std::size_t i = run_.target.layout().spin_up; i < chosen.size(); ++i) {
        for (std::size_t k = 0; k < width_ && wanted[chosen[i]]; ++k) {
          series_[chosen[i]].push_back(outputs[(k * rows.size()) + i]);
        }
      }
    }
  }

  /// An input at a step of a path: one value, or one for each sample, or none if it cannot be made.
  /// To be called once for each step, in order.
  Values input_at(Path& path, std::size_t step, std::size_t k) const {
    const Term& term = recipe_.terms[k];
    const double given = inputs_[k][path.rows[step]];
    Values direct = std::isnan(given) ? Values() : Values{given};
    if (!term.reads(recipe_.target) || std::cmp_less_equal(step, term.nearest)) return direct;
    const std::size_t latest = step - term.nearest;
    if (term.form == Term::Form::decay) return scaled_input(k, decay_along(path, latest, k));
    if (term.form == Term::Form::previous) {
      // It reads across a gap in the record, as it did in training.
      const bool forecast = request_.ahead > 1 || path.rows[step] > last_known_;
      return forecast ? scaled_input(k, last_seen(path, latest)) : direct;
    }
    bool fed = false;
    for (auto lag = term.nearest; lag <= term.farthest; ++lag) {
      fed = fed || (std::cmp_less(lag, step) && hidden(path, step - lag));
    }
    if (!fed) return direct;
    if (term.nearest < term.farthest) return scaled_input(k, window_along(path, step, term));

    // A column's lags share its transform, and differ only in their scaling.
    const Scale& from = data_.target_scale;
    const Scale& to = data_.input_scales[k];
    Values values = path.values[latest];
    for (double& value : values)
      value = ((value * from.spread) + from.centre - to.centre) / to.spread;
    return values;
  }

  /// Each sample's target at a step of a path, in its own units; empty if there is none.
  Values targets_at(const Path& path, std::size_t step) const {
    Values values = hidden(path, step) ? path.values[step]
                                       : Values(predictive_.samples(), target_[path.rows[step]]);
    for (double& value : values) value = data_.target_scale.to_original(value);
    return values;
  }

  /// Simulated values stand for observations only as often as the target is observed.
  Values last_seen(const Path& path, std::size_t step) const {
    std::size_t seen = step;
    while (hidden(path, seen)) --seen;
    return targets_at(path, step - ((step - seen) % stride_));
  }

  Values decay_along(Path& path, std::size_t step, std::size_t k) const {
    const Term::Decay& decay = recipe_.terms[k].decay;
    auto& [states, last] = path.decays[k];
    states.resize(predictive_.samples(), decays_.at(k)[path.rows.front()]);
    Values values = targets_at(path, step);
    for (std::size_t s = 0; s < values.size(); ++s) {
      states[s].add(decay, values[s], step - last);
      values[s] = states[s].value(decay);
    }
    if (!values.empty()) last = step;
    return values;
  }

  Values window_along(const Path& path, std::size_t step, const Term& term) const {
    std::vector<WindowSummary> windows(predictive_.samples());
    const std::int64_t now = ticks_[path.rows[step]];
    for (std::int64_t lag = term.nearest; lag <= term.farthest; ++lag) {
      const Values values = std::cmp_less(lag, step) ? targets_at(path, step - lag) : Values();
      const std::int64_t tick = now - (lag * frame_.step_ticks());
      const std::size_t row = std::ranges::lower_bound(ticks_, tick) - ticks_.begin();
      const bool before_path = std::cmp_greater_equal(lag, step) && ticks_[row] == tick;
      const double known = before_path ? data_.target_scale.to_original(target_[row]) : NAN;
      for (std::size_t s = 0; s < windows.size(); ++s)
        windows[s].add(values.empty() ? known : values[s]);
    }
    Values values(windows.size());
    std::ranges::transform(windows, values.begin(), [&](const auto& w) { return w.value(term); });
    return std::ranges::all_of(values, [](double x) { return std::isfinite(x); }) ? values
                                                                                  : Values();
  }

  Values scaled_input(std::size_t k, Values values) const {
    const Scale& to = data_.input_scales[k];
    // With an offset, simulated values may be negative enough for their sum to leave its range.
    const double floor = to.transformed ? (1e-9 * std::abs(to.offset)) - to.offset : -HUGE_VAL;
    for (double& value : values) value = to.to_model(std::max(value, floor));
    return values;
  }

  void follow(std::span<Path> paths) {
    std::size_t steps = 0;
    for (Path& path : paths) {
      path.outputs.resize(path.rows.size());
      path.values.resize(path.rows.size());
      path.strayed.resize(predictive_.samples());
      steps = std::max(steps, path.rows.size());
    }
    for (std::size_t step = 0; step < steps; ++step) {
      std::vector<Path*> active;
      std::vector<std::vector<Values>> inputs;
      for (Path& path : paths) {
        if (step >= path.rows.size()) continue;
        if (step > reach_) path.values[step - reach_ - 1] = Values();
        if (step > 1) path.outputs[step - 2] = Values();
        if (!series_.empty() && series_[path.rows[step]].empty()) continue;
        std::vector<Values> own(inputs_.size());
        for (std::size_t k = 0; k < own.size(); ++k) own[k] = input_at(path, step, k);
        if (std::ranges::any_of(own, &Values::empty)) continue;
        active.push_back(&path);
        inputs.push_back(std::move(own));
      }
      if (!active.empty()) advance(active, inputs, step);
      for (std::size_t p = 0; p < active.size(); ++p) {
        if (request_.ahead > 1 ? step == request_.ahead : step > 0)
          record(*active[p], inputs[p], step);
        extrapolation_.feed_back(active[p]->outputs[step], active[p]->values[step]);
      }
    }
    for (Path& path : paths) path = {};
  }

  /// Takes every sample of some paths one step on. The likelihood sees each as a pair of rows.
  void advance(std::span<Path* const> paths, const std::vector<std::vector<Values>>& inputs,
               std::size_t step) {
    check_interrupt();
    const Values probabilities = predictive_.probabilities(std::max<std::size_t>(step, 1) - 1);
    const Values deviates = predictive_.deviates(std::max<std::size_t>(step, 1) - 1);
    const bool varies = std::ranges::any_of(inputs, [](const std::vector<Values>& own) {
      return std::ranges::any_of(own, [](const Values& x) { return x.size() > 1; });
    });
    Rows rows(paths.size(), inputs_.size());
    Rows pairs(2 * paths.size(), inputs_.size());
    Values outputs(width_ * rows.size());
    Values paired_outputs(width_ * pairs.size());
    Values paired_values(pairs.size());
    for (std::size_t p = 0; p < paths.size(); ++p) {
      paths[p]->outputs[step].resize(width_ * probabilities.size());
      paths[p]->values[step].resize(probabilities.size());
      pairs.edit_follows()[(2 * p) + 1] =
          correlated_ && step > 0 && !paths[p]->outputs[step - 1].empty() ? 1 : 0;
    }
    for (std::size_t s = 0; s < probabilities.size(); ++s) {
      for (std::size_t k = 0; k < inputs_.size() && (s == 0 || varies); ++k) {
        const std::span<double> column = rows.edit_input(k);
        const std::span<double> paired = pairs.edit_input(k);
        for (std::size_t p = 0; p < paths.size(); ++p) {
          paired[(2 * p) + 1] = column[p] = inputs[p][k][inputs[p][k].size() == 1 ? 0 : s];
        }
      }
      if (s == 0 || varies) extrapolation_.set_rows(rows, varies);
      if (series_.empty()) {
        extrapolation_.evaluate(predictive_.model_parameters(s));
        extrapolation_.draw(deviates[s], outputs);
      }
      const std::span<double> earlier = pairs.edit_target();
      for (std::size_t p = 0; p < paths.size(); ++p) {
        Path& path = *paths[p];
        const bool follows = pairs.follows()[(2 * p) + 1] != 0;
        for (std::size_t k = 0; k < width_; ++k) {
          const std::size_t sample = (k * probabilities.size()) + s;
          const std::size_t row = (k * rows.size()) + p;
          path.outputs[step][sample] =
              series_.empty() ? outputs[row] : series_[path.rows[step]][(s * width_) + k];
          paired_outputs[(2 * row) + 1] = path.outputs[step][sample];
          if (follows) paired_outputs[2 * row] = path.outputs[step - 1][sample];
        }
        path.strayed[s] = step > 0 && (extrapolation_.outside(p) || (fed_ && path.strayed[s]));
        if (!follows) continue;
        earlier[2 * p] =
            hidden(path, step - 1) ? path.values[step - 1][s] : target_[path.rows[step - 1]];
      }
      if (step == 0) continue;
      run_.target.likelihood().quantiles(predictive_.likelihood_parameters(s), pairs,
                                         paired_outputs, probabilities[s], paired_values);
      for (std::size_t p = 0; p < paths.size(); ++p)
        paths[p]->values[step][s] = paired_values[(2 * p) + 1];
    }
  }

  void record(const Path& path, const std::vector<Values>& inputs, std::size_t step) {
    const std::size_t row = path.rows[step];
    Values outputs = path.outputs[step];
    Values values = path.values[step];
    outputs.resize(values.size());  // the first output alone
    Forecast result{row, predictive_.summarise(outputs, values, target_[row], request_.questions),
                    nearest_};
    while (result.ahead < step && hidden(path, step - result.ahead)) ++result.ahead;
    result.prediction.outside_share =
        static_cast<double>(std::ranges::count(path.strayed, true)) / path.strayed.size();
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      const auto count =
          std::ranges::count_if(inputs[k], [&](double x) { return extrapolation_.outside(k, x); });
      if (count > Prediction::telling_share * inputs[k].size()) result.outside.push_back(k);
    }
    results_[row] = std::move(result);
  }

  const Run& run_;
  const Dataset& data_;
  const Frame& frame_;
  const ForecastRequest& request_;
  Recipe recipe_;
  Predictive predictive_;
  Extrapolation extrapolation_;
  std::vector<std::int64_t> ticks_;
  std::size_t width_ = run_.target.layout().outputs;
  std::vector<std::size_t> previous_;  ///< each row's, at the step that lags count
  std::vector<std::size_t> earlier_;   ///< the same along a path, which may take longer steps
  bool fed_ = false;                   ///< the target is among the inputs
  bool correlated_ = false;            ///< a prediction uses the error of the step before
  Values target_;                      ///< this and the inputs are on the model's scale
  std::vector<Values> inputs_;
  std::vector<Values> series_;  ///< a sequential model's outputs, by row, sample and output
  /// The nearest and the farthest lag at which a prediction depends on the target; 0 if at none.
  std::size_t nearest_ = 0;
  std::size_t reach_ = 0;
  std::vector<std::optional<Forecast>> results_;
  bool crosses_gaps_ = false;  ///< an input needs the targets that a gap lacks
  std::size_t stride_ = 1;     ///< the usual steps between targets
  std::size_t last_known_ = 0;
  std::map<std::size_t, std::vector<DecayState>> decays_;  ///< of the target, by input and row
};

}  // namespace

Forecasts forecast(const Run& run, const Frame& frame, const ForecastRequest& request) {
  return Forecaster(run, frame, request).run();
}

}  // namespace bann
