#include "data/prediction_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <string>

#include "bann/format.hpp"
#include "data/target_kind.hpp"

namespace bann {
namespace {

void add_value_columns(const Dataset& data, const Questions& questions, Table& table) {
  std::vector<std::string>& columns = table.columns;
  if (!data.classes.empty()) {
    columns.emplace_back("predicted");
    for (const std::string& label : data.classes) columns.push_back("p_" + label);
    return;
  }
  columns.insert(columns.end(), {"mean", "median", "lower", "upper", "mean_lower", "mean_upper"});
  if (questions.deviation) columns.emplace_back("sd");
  for (const double p : questions.probabilities) columns.push_back("quantile_" + number_text(p));
  for (const double t : questions.thresholds) columns.push_back("exceeds_" + number_text(t));
}

void add_values(const Dataset& data, const Questions& questions, const Prediction& p,
                std::vector<Cell>& cells) {
  if (const std::vector<double>& shares = p.class_probabilities; !shares.empty()) {
    cells.emplace_back(data.classes[std::ranges::max_element(shares) - shares.begin()]);
    cells.insert(cells.end(), shares.begin(), shares.end());
    return;
  }
  cells.insert(cells.end(), {p.mean, p.median, p.lower, p.upper, p.mean_lower, p.mean_upper});
  if (questions.deviation) cells.emplace_back(p.deviation);
  std::copy_n(p.quantiles.begin(), questions.probabilities.size(), std::back_inserter(cells));
  cells.insert(cells.end(), p.exceedances.begin(), p.exceedances.end());
}

/// Each input that is out of range, and once each category that is new.
std::string outside_names(const Dataset& data, const Forecast& forecast) {
  std::vector<std::string> names;
  for (const std::size_t k : forecast.outside) {
    const std::string& name = forecast.withheld ? data.input_variables[k] : data.input_names[k];
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return fmt::to_string(fmt::join(names, "; "));
}

}  // namespace

const UnseenLabel* flag_unseen(const Dataset& data, const Frame& frame,
                               std::span<const UnseenLabel> unseen, std::size_t first,
                               Forecasts& forecasts) {
  if (unseen.empty()) return nullptr;
  const std::vector<Term> terms = Recipe::from(data.recipe).terms;
  std::map<std::size_t, Forecast> flagged;
  const UnseenLabel* example = nullptr;
  for (std::size_t k = 0; k < terms.size(); ++k) {
    if (terms[k].form != Term::Form::category || terms[k].column == data.target_name) continue;
    const std::vector<std::size_t> readers = frame.before(-terms[k].nearest);
    for (const UnseenLabel& one : unseen) {
      const std::size_t row = readers[one.row];
      if (frame.find(one.column) != frame.find(terms[k].column) || row == Frame::none ||
          row < first)
        continue;
      const Forecast empty{.row = row, .prediction = {.outside_share = 1}, .withheld = true};
      flagged.try_emplace(row, empty).first->second.outside.push_back(k);
      if (example == nullptr) example = &one;
    }
  }
  for (auto& [row, forecast] : flagged) forecasts.rows.push_back(std::move(forecast));
  std::ranges::stable_sort(forecasts.rows, {}, &Forecast::row);
  return example;
}

Table prediction_table(const Dataset& data, const Frame& frame, std::span<const UnseenLabel> unseen,
                       const Forecasts& forecasts, const Questions& questions) {
  Table table{.name = "predictions", .columns = {"row", "date", "observed"}};
  add_value_columns(data, questions, table);
  const std::size_t values_end = table.columns.size();
  table.columns.insert(table.columns.end(),
                       {"ahead", "outside_range", "outside_inputs", "outside_share"});
  const std::size_t target = frame.find(data.target_name);
  const DataColumn& column = frame.columns[target];
  const bool censored = data.train.censored() || std::ranges::any_of(frame.columns, is_censored);
  if (censored) table.columns.emplace_back("censored");

  std::map<std::size_t, std::string> new_classes;
  for (const UnseenLabel& one : unseen) {
    if (one.column == column.name) new_classes[one.row] = one.label;
  }
  const auto observed = [&](std::size_t row) -> Cell {
    const double value = column.values[row];
    if (data.classes.empty()) return value;
    return std::isnan(value) ? new_classes[row] : data.classes[static_cast<std::size_t>(value)];
  };
  const auto count = [](std::size_t n) { return n > 0 ? std::to_string(n) : ""; };
  for (const Forecast& forecast : forecasts.rows) {
    const std::size_t row = forecast.row;
    const Prediction& p = forecast.prediction;
    auto& cells = table.rows.emplace_back(std::vector<Cell>{
        count(frame.source_of(target).rows[row]), frame.date(row), observed(row)});
    if (!forecast.withheld) add_values(data, questions, p, cells);
    cells.resize(values_end, double{NAN});
    cells.insert(cells.end(), {count(forecast.ahead), fmt::to_string(p.outside_range()),
                               outside_names(data, forecast), p.outside_share});
    if (!censored) continue;
    const bool beyond = !column.censoring.empty() && column.censoring[row] != 0;
    cells.emplace_back(beyond ? (column.censoring[row] < 0 ? "below" : "above") : "");
  }
  return table;
}

}  // namespace bann
