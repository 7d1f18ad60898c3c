#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "bann/rows.hpp"
#include "bann/value.hpp"

namespace bann {

class Hindcaster;

enum class Split : std::uint8_t { train, validation, test };
const char* name_of(Split split);

/// From a column's own units to the model's: a Box–Cox transform of x + offset (power 0 is the
/// log) if `transformed`, then (· − centre) / spread.
struct Scale {
  bool transformed = false;
  double power = 0;
  double offset = 0;
  double centre = 0;
  double spread = 1;
  bool non_negative = false;  ///< to_original() stops at zero, though an offset would let it pass

  double to_model(double original) const;
  double to_original(double scaled) const;
  double log_jacobian(double original) const;  ///< ln |d to_model / d original|
};

enum class TargetKind : std::uint8_t { continuous, counts, classes };

/// A target after the first, with what Dataset holds of that one.
struct OtherTarget {
  std::string name;
  Scale scale;
  std::vector<double> observed;
  std::vector<double> persistence;
};

/// The rows of one run. Empty for a model that needs no data.
struct Dataset {
  std::vector<std::string> input_names;
  std::vector<Scale> input_scales;
  std::string target_name;
  Scale target_scale;

  Rows train;  ///< the training rows of `all`, in the same order
  Rows all;    ///< every row used, in order of time or of the file

  // One entry for each row of `all`.
  std::vector<Split> split;
  std::vector<std::size_t> row_numbers;  ///< in the source, from 1
  std::vector<double> observed;          ///< the target in its own units
  std::vector<double> times;             ///< seconds since 1970; empty without dates
  std::vector<double> offsets;           ///< of the clock from UTC, in seconds; empty if unzoned
  std::vector<double> truth;             ///< noise-free target, own units; generators only
  std::vector<double> persistence;       ///< last known target, own units; NaN or empty if none

  std::vector<std::string> notes;     ///< what was read, kept and dropped
  std::vector<std::string> warnings;  ///< what the user should look at
  Value files;                        ///< a table: path → hash of the bytes
  Value recipe;  ///< how inputs and target are made from a table; stored, to predict new rows
  /// Of a series: see bann/hindcast.hpp. Null for a table, and for a stored run.
  std::shared_ptr<const Hindcaster> hindcaster;

  /// For each input, what it is made of: a column's lags, or a category's indicators, share a name.
  std::vector<std::string> input_variables;
  TargetKind target_kind = TargetKind::continuous;  ///< only a continuous one is scaled
  std::vector<std::string> classes;        ///< their labels; the target is a place among them
  std::vector<OtherTarget> other_targets;  ///< with any, a row may lack some targets: they are NaN

  std::vector<std::size_t> indices(Split which) const;  ///< into `all`
  std::string date(std::size_t row) const;              ///< with its zone; empty without dates
  /// Unscaled training rows and nothing else, for checks and simulations.
  static Dataset of(const Rows& rows);
};

/// For a model that carries a state, to which any table is a series. Keeps `table` alive.
std::shared_ptr<const Dataset> as_series(std::shared_ptr<const Dataset> table);

}  // namespace bann
