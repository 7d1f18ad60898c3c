#include "input_choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bann/frame.hpp"
#include "bann/information.hpp"
#include "bann/support/statistics.hpp"

namespace bann {
namespace {

using Indices = std::vector<std::size_t>;

std::vector<double> known(const std::vector<double>& values, const Indices& rows) {
  std::vector<double> result;
  for (const std::size_t row : rows) {
    if (!std::isnan(values[row])) result.push_back(values[row]);
  }
  return result;
}

double skewness(const std::vector<double>& values) {
  const double mean = support::mean(values);
  double squares = 0;
  double cubes = 0;
  for (const double value : values) {
    squares += std::pow(value - mean, 2);
    cubes += std::pow(value - mean, 3);
  }
  return cubes * std::sqrt(values.size()) / std::pow(squares, 1.5);
}

/// A log, if the values are skewed as flows are and it mends most of that.
Scale choose_transform(const std::vector<double>& column, const Indices& rows) {
  if (std::ranges::any_of(column, [](double y) { return y < 0; })) return {};
  std::vector<double> values = known(column, rows);
  const double before = skewness(values);
  Scale log{.transformed = true};
  if (std::ranges::count(column, 0.0) > 0) {
    log.offset = std::pow(10, std::round(std::log10(support::mean(values) / 100)));
  }
  for (double& value : values) value = log.to_model(value);
  return before > 1.5 && std::abs(skewness(values)) < 0.7 * before ? log : Scale{};
}

std::vector<Term> candidates(const Frame& frame, std::size_t target, const Indices& columns,
                             std::int64_t lead) {
  const std::string& name = frame.columns[target].name;
  std::vector<std::string> entries{name + (lead > 0 ? "[t-0..11]" : "[t-1..12]")};
  for (const std::size_t c : columns) {
    const std::string& other = frame.columns[c].name;
    entries.push_back(columns.size() > 50 ? other : other + "[t-0..3]");
    if (columns.size() > 50) continue;
    entries.push_back("mean(" + other + "[t-0..6])");
    entries.push_back("mean(" + other + "[t-0..29])");
  }
  constexpr std::int64_t day = 86'400'000;
  if (!frame.times.empty() && frame.times.back() - frame.times.front() > 3 * 365 * 86'400.0 &&
      frame.step.months < 12) {
    entries.insert(entries.end(), {"sin(year)", "cos(year)"});
  }
  if (frame.step.milliseconds > 0 && frame.step.milliseconds <= day / 4) {
    entries.insert(entries.end(), {"sin(day)", "cos(day)"});
  }
  std::vector<Term> terms;
  for (const std::string& entry : entries) {
    for (Term& term : parse_terms(entry, frame, lead)) terms.push_back(std::move(term));
  }
  return terms;
}

void choose_lags(const Frame& frame, std::size_t target, const Indices& columns, std::int64_t lead,
                 Indices rows, InputChoice& choice) {
  if (rows.size() > 20'000) {
    const Indices order = Rng().permutation(rows.size());
    Indices some(20'000);
    for (std::size_t i = 0; i < some.size(); ++i) some[i] = rows[order[i]];
    rows = some;
  }
  struct Candidate {
    std::string name;
    std::vector<double> values;
    std::size_t gaps = 0;
  };
  const std::string& target_name = frame.columns[target].name;
  std::vector<Candidate> offered;
  for (const Term& term : candidates(frame, target, columns, lead)) {
    const std::vector<double> values = term_values(term, frame);
    Candidate& candidate = offered.emplace_back(Candidate{term.name});
    for (const std::size_t row : rows) {
      candidate.values.push_back(term.reads(target_name) ? choice.transform.to_model(values[row])
                                                         : values[row]);
      candidate.gaps += std::isnan(values[row]) ? 1 : 0;
    }
  }
  // Candidates are judged on the same rows, so those with most gaps go until half the rows are
  // left.
  std::ranges::stable_sort(offered, {}, &Candidate::gaps);
  Indices kept(rows.size());
  std::iota(kept.begin(), kept.end(), 0);
  std::erase_if(offered, [&](const Candidate& candidate) {
    Indices fewer = kept;
    std::erase_if(fewer, [&](std::size_t i) { return std::isnan(candidate.values[i]); });
    if (2 * fewer.size() < rows.size()) return true;
    kept = fewer;
    return false;
  });

  Rows table(kept.size(), offered.size());
  for (std::size_t i = 0; i < kept.size(); ++i) {
    for (std::size_t k = 0; k < offered.size(); ++k)
      table.edit_input(k)[i] = offered[k].values[kept[i]];
    table.edit_target()[i] = choice.transform.to_model(frame.columns[target].values[rows[kept[i]]]);
  }
  for (const auto& [input, information] : informative_inputs(table, 8)) {
    choice.inputs.push_back({offered[input].name, information});
  }
  if (!choice.inputs.empty()) return;
  choice.remarks.emplace_back("No column or lag showed any information about the target.");
  if (columns.empty()) choice.inputs.push_back({target_name + (lead > 0 ? "" : "[t-1]")});
}

}  // namespace

InputChoice choose_inputs(const Frame& frame, std::size_t target, std::int64_t lead,
                          const Indices& rows) {
  const std::vector<double>& values = frame.columns[target].values;
  InputChoice choice;
  const Indices columns = eligible_columns(frame, target, rows, choice.remarks);
  if (frame.is_series()) {
    choice.transform = choose_transform(values, rows);
    choose_lags(frame, target, columns, lead, rows, choice);
  } else if (columns.empty()) {
    choice.inputs.push_back({frame.columns[target].name + (lead > 0 ? "" : "[t-1]")});
  }
  if (choice.inputs.empty()) {
    for (const std::size_t c : columns) choice.inputs.push_back({frame.columns[c].name});
  }
  return choice;
}

}  // namespace bann
