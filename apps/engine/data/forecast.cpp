#include "bann/forecast.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "data/path_sampler.hpp"

namespace bann {
namespace {

/// The rows from about `first_row` on that have all their inputs as they stand.
std::vector<Forecast> predict_directly(const Run& run, Predictive& predictive,
                                       const PathSampler& sampler, const ForecastRequest& request) {
  const Layout& layout = run.target.layout();
  const std::size_t first = layout.sequential ? 0 : std::max<std::size_t>(request.first_row, 1) - 1;
  auto [rows, chosen] = sampler.inputs().complete_rows(first, layout.sequential);
  // A target that is not the next row's last reaches its own successor along a path, or not at all.
  for (std::size_t i = 1; i < chosen.size() && predictive.uses_last_error(); ++i) {
    if (rows.follows()[i] == 0) continue;
    if (!sampler.correlated() || sampler.earlier(chosen[i]) != chosen[i - 1])
      rows.edit_target()[i - 1] = NAN;
  }
  std::vector<Prediction> predictions = predictive.predict(rows, request.questions);
  std::vector<Forecast> results;
  for (std::size_t i = layout.spin_up; i < chosen.size(); ++i) {
    const bool unaided =
        !sampler.fed() && (rows.follows()[i] == 0 || std::isnan(rows.target()[i - 1]));
    Forecast& result = results.emplace_back(
        Forecast{chosen[i], std::move(predictions[i]), unaided ? 0 : sampler.nearest()});
    for (std::size_t k = 0; k < rows.inputs(); ++k) {
      if (sampler.extrapolation().outside(k, rows.input(k)[i])) result.outside.push_back(k);
    }
  }
  return results;
}

}  // namespace

Forecasts forecast(const Run& run, const Frame& frame, const ForecastRequest& request) {
  Predictive predictive(run);
  PathSampler sampler(run, predictive, frame);
  std::vector<std::optional<Forecast>> results(frame.size());
  const bool hiding = sampler.nearest() > 0 && request.ahead > 1;
  if (!hiding) {
    for (Forecast& result : predict_directly(run, predictive, sampler, request)) {
      results[result.row] = std::move(result);
    }
  }
  sampler.follow(hiding ? sampler.from_every_target(request.ahead, request.first_row)
                        : sampler.across_gaps(request.first_row),
                 [&](Sampled samples) {
                   const std::size_t row = samples.row;
                   if (row < request.first_row || (hiding && samples.step != request.ahead)) return;
                   results[row] = std::move(samples).summary(predictive, request.questions);
                 });
  Forecasts forecasts{.has_mean = predictive.has_mean()};
  for (auto& result : std::span(results).subspan(request.first_row)) {
    if (result) forecasts.rows.push_back(std::move(*result));
  }
  return forecasts;
}

}  // namespace bann
