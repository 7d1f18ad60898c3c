// Summaries of samples.
#pragma once

#include <span>
#include <vector>

namespace bann::support {

double mean(std::span<const double> x);
double variance(std::span<const double> x);  ///< with n − 1
/// By linear interpolation, as NumPy and R do by default.
double sorted_quantile(std::span<const double> sorted, double probability);
double quantile(std::vector<double> x, double probability);
double log_sum_exp(std::span<const double> x);
double log_mean_exp(std::span<const double> x);

double normal_cdf(double z);
double normal_quantile(double probability);
double chi_squared_cdf(double x, double degrees);
double chi_squared_quantile(double probability, double degrees);
double student_t_quantile(double probability, double degrees);
double log_gamma(double x);  ///< safe on threads, as std::lgamma is not

}  // namespace bann::support
