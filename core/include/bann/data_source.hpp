#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "bann/kind.hpp"
#include "bann/random.hpp"
#include "bann/value.hpp"

namespace bann {

struct DataColumn {
  std::string name;
  std::vector<double> values;  ///< NaN where missing; empty for a column that is not numeric
  std::string problem;         ///< why it is not numeric, with the line and the mend
  bool date_part = false;
  bool index = false;     ///< it only numbers the rows
  bool doubtful = false;  ///< its `problem` is a number that may be a gap code
  /// If it has few different cells: those as they are written, and each row's from 1, 0 for a gap.
  std::vector<std::string> labels;
  std::vector<std::uint8_t> label_numbers;
  std::string unit;                    ///< where the source states one apart from the name
  std::vector<std::int8_t> censoring;  ///< −1 for <0.05, 1 for >100, else 0; may be empty
};

/// What a source read or made. The core does the rest: joins, lags, transforms, split and scaling.
struct DataTable {
  std::string source;  ///< names it in messages
  std::string file;    ///< the file that it came from, if any
  std::vector<DataColumn> columns;
  std::vector<double> times;       ///< seconds since 1970 for each row; empty without dates
  std::vector<std::size_t> lines;  ///< each row's line in the file
  std::vector<std::string> notes;
  std::vector<std::string> warnings;

  /// If the times have a zone they are in UTC, and each row's clock was this many seconds ahead.
  std::vector<double> offsets;
  std::string unknown_day;  ///< why those clocks may not give the local day, with the mend
  bool ordered = false;     ///< the rows are evenly spaced in time, though they have no dates

  Value judged;   ///< the source's options that it had to judge, as an experiment would give them
  Value reading;  ///< all that it settled about the file, which a run stores: see read_like()

  // A generator knows these; the experiment may still name its own target and inputs.
  std::string target;
  std::vector<std::string> inputs;
  std::vector<double> truth;  ///< the target without its noise

  std::string date(std::size_t row) const;  ///< with its zone
};

class DataSource : public Component {
 public:
  static constexpr Kind kind = Kind::data;
  using Context = const NoContext;

  virtual DataTable read(Rng& rng) = 0;
  /// Called before read() for new rows of a stored run, with the options and DataTable::reading of
  /// its training file. They are to settle what the new file, which may be one row, leaves open.
  virtual void read_like(const Value& /*reading*/) {}
};

}  // namespace bann
