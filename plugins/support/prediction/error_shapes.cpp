#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>
#include <limits>
#include <numbers>

#include "bann/support/censoring.hpp"
#include "bann/support/joint_errors.hpp"
#include "bann/support/statistics.hpp"

namespace bann::support {
namespace {

namespace policies = boost::math::policies;
using Policy = policies::policy<policies::promote_double<false>,
                                policies::domain_error<policies::ignore_error>,
                                policies::overflow_error<policies::ignore_error>>;

class Student {
 public:
  explicit Student(double freedom)
      : freedom_(freedom),
        constant_(log_gamma((freedom + 1) / 2) - log_gamma(freedom / 2) -
                  (std::log(freedom * std::numbers::pi) / 2)) {}

  double log_density(double error) const {
    return constant_ - ((freedom_ + 1) * std::log1p(error * error / freedom_) / 2);
  }

  /// Through the nearer tail, whose probability keeps its digits.
  double to_normal(double error) const {
    const double square = error * error;
    if (!std::isfinite(square + freedom_)) return NAN;
    const double tail =
        (square < freedom_
             ? boost::math::ibetac(0.5, freedom_ / 2, square / (freedom_ + square), Policy())
             : boost::math::ibeta(freedom_ / 2, 0.5, freedom_ / (freedom_ + square), Policy())) /
        2;
    return std::copysign(normal_quantile(std::max(tail, std::numeric_limits<double>::min())),
                         error);
  }

 private:
  double freedom_;
  double constant_;
};

/// The distribution function has no closed derivative by the degrees of freedom, so those are
/// central differences.
class StudentShape final : public ErrorShape {
 public:
  StudentShape(double freedom, double by_own)
      : freedom_(freedom),
        per_difference_(by_own / (2 * step * freedom)),
        middle_(freedom),
        fewer_(freedom * (1 - step)),
        more_(freedom * (1 + step)) {}

  Sloped log_density(double error) const override {
    return {middle_.log_density(error),
            -(freedom_ + 1) * error / (freedom_ + (error * error)),
            {by_own(&Student::log_density, error)}};
  }

  Sloped to_normal(double error) const override {
    const double z = middle_.to_normal(error);
    return {z,
            std::exp(middle_.log_density(error) - NormalUpdate(z, 0).log_likelihood),
            {by_own(&Student::to_normal, error)}};
  }

  double from_normal(double z) const override {
    return std::copysign(student_t_quantile(normal_cdf(-std::abs(z)), freedom_), z);
  }

 private:
  static constexpr double step = 1e-4;  // of the degrees of freedom, for eight digits

  double by_own(double (Student::*function)(double) const, double error) const {
    if (per_difference_ == 0) return 0;
    return per_difference_ * ((more_.*function)(error) - (fewer_.*function)(error));
  }

  double freedom_;
  double per_difference_;
  Student middle_;
  Student fewer_;
  Student more_;
};

}  // namespace

ErrorShape::Sloped ErrorShape::log_density(double error) const {
  return {NormalUpdate(error, 0).log_likelihood, -error};
}

std::unique_ptr<ErrorShape> student_shape(double freedom, double by_own) {
  return std::make_unique<StudentShape>(freedom, by_own);
}

}  // namespace bann::support
