// What a standard normal value tells when it is seen, or is known only to lie beyond a limit.
#pragma once

namespace bann::support {

/// Given what was seen, the value's mean and how much of its variance is gone. To go on as if it
/// were still normal is exact for a value that was seen, and otherwise the approximation of Mendell
/// and Elston (1974).
///
/// By `z`, log_likelihood has the derivative −mean, and mean has the derivative `explained`.
struct NormalUpdate {
  double log_likelihood = 0;  ///< of the density at z, or of the probability beyond it
  double mean = 0;
  double explained = 1;
  double explained_by_z = 0;

  /// `side` is as in Rows::censoring.
  NormalUpdate(double z, double side);
};

}  // namespace bann::support
