// The inputs that are tried for a series, in the groups that are taken or left together.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bann/frame.hpp"

namespace bann {

struct Candidate {
  /// In standard errors: how clear the gain must be. It is higher for one of many, and higher
  /// still for a trend, which will be followed beyond the training rows.
  static constexpr double plain = 1;
  static constexpr double strict = 1.5;
  static constexpr double beyond_doubt = 3;

  std::string variable;              ///< a column, a snowmelt, a runoff, "season" or "trend"
  std::vector<std::string> entries;  ///< of `inputs`, each of one term
  double clarity = plain;
  bool curved =
      false;  ///< the first is judged as a broken line, for what a network could make of it
};

/// `rows` are the training rows.
class Candidates {
 public:
  Candidates(const Frame& frame, std::span<const std::size_t> rows, std::int64_t lead);

  /// The first is its latest value.
  std::vector<Candidate> of_target(const std::string& target) const;
  /// Of a column or a snowmelt. The last is its longest ladder of decays.
  std::vector<Candidate> of_forcing(const std::string& series) const;
  std::vector<Candidate> of_date() const;
  /// The ways to make snowmelt of a column, if it is like precipitation and others like
  /// temperatures.
  std::vector<std::string> snowmelts(std::size_t column, std::span<const std::size_t> others) const;
  /// The water balances of a column like precipitation, or of `water`, a snowmelt of it: one for
  /// each other column that could dry a soil. Each is the runoff, the water and that column, with
  /// decays, and the deficit.
  std::vector<std::vector<Candidate>> water_balances(const std::string& water, std::size_t column,
                                                     std::span<const std::size_t> others) const;
  /// The same for a river, whose runoff is routed and so needs fewer decays.
  std::vector<Candidate> river(const std::string& column, Term::Stores stores) const;

 private:
  /// A millimetre in the column's units, if it is like precipitation.
  std::optional<double> millimetre_of(std::size_t column) const;
  /// The longest ladder of decays that stops at `steps`.
  Candidate ladder_to(const std::string& series, std::int64_t steps) const;
  void add_ladders(const std::string& variable, const std::string& latest,
                   std::vector<Candidate>& list) const;

  const Frame& frame_;
  std::span<const std::size_t> rows_;
  std::int64_t lead_;
  std::int64_t span_ = 0;    ///< the steps from the first training row to the last
  std::int64_t stride_ = 1;  ///< the usual steps between two
  bool regular_ = true;      ///< nearly all are that far apart
};

}  // namespace bann
