#include "filter.hpp"

namespace bann::heteroscedastic {
namespace {

struct Step {
  Belief last;      ///< of the row before's error, given that row
  Belief expected;  ///< of this row's, before it is seen
  double deviation;
  double error;  ///< over the deviation
  double z;
  support::NormalUpdate update;
};

}  // namespace

Filtered filter_rows(const Noise& noise, const Rows& rows, std::span<const double> outputs,
                     std::span<double> by_output) {
  Filtered result;
  std::vector<Step> steps;
  steps.reserve(rows.size());
  Belief last;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Belief expected = last.carried(rows.follows()[i] != 0 ? noise.correlation : 0);
    const double deviation = deviation_at(noise, outputs[i]);
    const double error = (rows.target()[i] - outputs[i]) / deviation;
    const double z = (error - expected.mean) / std::sqrt(expected.variance);
    const support::NormalUpdate update(z, rows.censoring()[i]);
    steps.push_back({last, expected, deviation, error, z, update});
    result.log_density += update.log_likelihood;
    if (rows.censoring()[i] == 0)
      result.log_density -= std::log(deviation * std::sqrt(expected.variance));
    last = expected.updated(update);
  }
  if (by_output.empty()) return result;

  Belief by_last{0, 0};
  for (std::size_t i = rows.size(); i-- > 0;) {
    const auto& [before, expected, deviation, error, z, update] = steps[i];
    const double measured = rows.censoring()[i] == 0 ? 1 : 0;
    const double spread = std::sqrt(expected.variance);
    const double by_z = (by_last.mean * spread * update.explained) -
                        (by_last.variance * expected.variance * update.explained_by_z) -
                        update.mean;
    const double by_mean = by_last.mean - (by_z / spread);
    const double by_variance =
        (by_last.variance * (1 - update.explained)) +
        (((by_last.mean * spread * update.mean) - (by_z * z) - measured) / (2 * expected.variance));
    const double by_log_deviation = -(by_z * error / spread) - measured;
    const double by_u = by_log_deviation / std::hypot(1, noise.growth * outputs[i]);
    by_output[i] = (by_u * noise.growth) - (by_z / (spread * deviation));
    result.by_log_deviation += by_log_deviation;
    result.by_growth += by_u * outputs[i];
    const double link = rows.follows()[i] != 0 ? 1 : 0;
    const double phi = link * noise.correlation;
    result.by_correlation +=
        link * ((by_mean * before.mean) - (2 * phi * by_variance * (1 - before.variance)));
    by_last = {phi * by_mean, phi * phi * by_variance};
  }
  return result;
}

}  // namespace bann::heteroscedastic
