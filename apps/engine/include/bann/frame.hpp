// The tables of a `[data]` setting, joined and put in order of time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "bann/data_source.hpp"
#include "bann/recipe.hpp"
#include "bann/registry.hpp"

namespace bann {

/// Data for a call that takes files and no experiment.
struct DataFiles {
  std::vector<std::string> paths;  ///< the first, then one for each join; "-" is standard input
  /// data.KEY=VALUE for the first file, and data.join.KEY=VALUE for the others. With no value, it
  /// removes the key.
  std::vector<std::string> settings;
};

struct Frame {
  static constexpr std::size_t none = ~std::size_t{0};

  /// Which of a source's values answers for a time at which it has none.
  enum class Match : std::uint8_t { exact, nearest, previous };

  struct Source {
    std::string name;
    /// For each row of the frame, its number and its line in this source, or 0 if it is absent.
    std::vector<std::uint32_t> rows;
    std::vector<std::uint32_t> lines;
    Value judged;          ///< see DataTable
    TimeStep step;         ///< the usual one between its own rows
    std::size_t size = 0;  ///< its rows, whatever the frame keeps of them
    /// The rows of `split.test_file`, if there is one, are numbered on from those.
    std::string test_name;
    Match match = Match::exact;
    std::int64_t within = 0;  ///< how far a match may lie, in milliseconds

    bool is_test(std::size_t row) const { return rows[row] > size; }
  };

  std::vector<Source> sources;
  std::vector<DataColumn> columns;
  std::vector<std::size_t> owners;  ///< each column's source
  std::vector<double> times;        ///< rising; empty without dates
  std::vector<double> offsets;      ///< see DataTable
  TimeStep step;
  bool ordered = false;  ///< see DataTable

  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  Value files;
  Value readings;  ///< a list: each source's DataTable::reading

  // From a generator: see DataTable.
  std::string target;
  std::vector<std::string> inputs;
  std::vector<double> truth;

  std::size_t size() const { return sources.front().rows.size(); }
  const Source& source_of(std::size_t column) const { return sources[owners[column]]; }
  bool is_series() const { return !times.empty() || ordered; }
  std::vector<std::string> names() const;
  std::string numeric_names() const;  ///< the columns of numbers, for a message
  /// The column of that name, or else of that name in another case or spacing, or else `none`.
  /// Throws InputError if several have it.
  std::size_t find(std::string_view name) const;
  /// The same for a column that must exist and hold numbers. `asker` gives the place in errors.
  std::size_t numeric(std::string_view name, const Value& asker) const;
  std::string place(std::size_t column, std::size_t row) const;  ///< "flow.csv:12"
  std::string date(std::size_t row) const;  ///< with its zone; empty without dates
  /// How many rows lie before the start of an ISO date or time, and how many up to its end. It is
  /// read on the rows' own clock.
  std::size_t rows_before(const Value& date) const;
  std::size_t rows_through(const Value& date) const;

  /// Each row's place on the clock that lags count, and the length of a step on that clock.
  std::vector<std::int64_t> ticks() const;
  std::int64_t step_ticks() const;
  /// For each row, the row that many steps before it, or `none`.
  std::vector<std::size_t> before(std::int64_t steps) const;
  /// Keeps the rows from `first` up to, but without, `last`.
  void keep(std::size_t first, std::size_t last);
  /// Adds empty rows at the end, one step apart.
  void extend(std::size_t count);
};

/// The terms that an entry of `inputs` stands for: "P", "Q[t-1..3]", "sum(P[t-1..30])", "season".
/// `t` is `lead` steps before the target.
std::vector<Term> parse_terms(const Value& entry, const Frame& frame, std::int64_t lead = 0);

/// A term on every row, in the column's own units; NaN where it cannot be made.
std::vector<double> term_values(const Term& term, const Frame& frame);

/// Reads and joins the sources of a `[data]` table, and its test file. Applies `step`, but not
/// `from` and `to`.
/// For new rows of a stored run, `trained` has the `step` and `readings` of its Dataset::recipe.
Frame read_frame(const Registry& registry, const Value& data, Rng rng = Rng(),
                 const Value& trained = {});

/// A run's random stream for its "data" or its "split". `data.seed` overrides seed and replicate.
Rng data_stream(const Value& data, std::uint64_t seed, std::size_t replicate,
                std::string_view purpose);

/// Keeps the rows between two dates, either of which may be empty.
void keep_period(Frame& frame, const Value& from, const Value& to);

/// Seconds since 1970 at the start and at the end of an ISO date. With a time, both are that time.
double period_start(const Value& date);
double period_end(const Value& date);

}  // namespace bann
