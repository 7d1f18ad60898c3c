// What a run on a series needs beside its rows: which follow which, and what lies between them.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/builder.hpp"
#include "data/calendar.hpp"
#include "data/series.hpp"

namespace bann {

/// The frame's step, unless the target's values in training usually lie further apart.
TimeStep Builder::own_step() const {
  if (frame_.step == TimeStep{}) return {};
  const std::vector<std::size_t> previous = frame_.before(1);
  std::vector<double> times{frame_.times[rows_.front()]};
  std::size_t adjacent = 0;
  for (std::size_t i = 1; i < rows_.size() && rows_[i] <= train_rows_.back(); ++i) {
    times.push_back(frame_.times[rows_[i]]);
    adjacent += previous[rows_[i]] == rows_[i - 1] ? 1 : 0;
  }
  return 2 * adjacent >= times.size() ? frame_.step : usual_step(times);
}

/// What a target last was when each row is predicted.
std::vector<double> Builder::last_known(std::size_t column, const TimeStep& step) const {
  Recipe own = recipe_;
  own.target = frame_.columns[column].name;
  const std::int64_t lag = own.nearest_target_lag();
  const auto last_seen = std::ranges::find_if(own.terms, [&](const Term& term) {
    return term.form == Term::Form::previous && term.reads(own.target) && term.nearest == lag;
  });
  if (last_seen != own.terms.end()) return picked(term_values(*last_seen, frame_), rows_);
  const std::vector<std::size_t> previous = previous_targets(frame_, column, step);
  const std::vector<std::size_t> latest = frame_.before(lag > 0 ? lag : own.lead);
  const bool by_lag = lag > 0 || (own.lead > 0 && step == frame_.step);
  std::vector<double> values;
  for (const std::size_t row : rows_) {
    std::size_t known = by_lag || latest[row] == Frame::none ? latest[row] : previous[row];
    while (known != Frame::none && known > latest[row]) known = previous[known];
    values.push_back(known == Frame::none ? NAN : frame_.columns[column].values[known]);
  }
  return values;
}

/// Says which rows follow one another, and what the target last was when each is predicted.
void Builder::link_rows() {
  const TimeStep step = own_step();
  if (step != frame_.step) {
    dataset_.recipe.set("target_step", step.text());
    dataset_.notes.push_back(fmt::format("'{}' has a value every {}", recipe_.target, step.text()));
  }
  const std::vector<std::size_t> previous = previous_targets(frame_, target(), step);
  for (std::size_t i = 1; i < rows_.size(); ++i) {
    dataset_.all.edit_follows()[i] = previous[rows_[i]] == rows_[i - 1] ? 1 : 0;
  }
  dataset_.persistence = last_known(target(), step);
  for (std::size_t k = 1; k < targets_.size(); ++k) {
    dataset_.other_targets[k - 1].persistence = last_known(targets_[k], step);
  }
}

/// For a model that carries a state: the steps between the rows, or else the first that is lost.
void Builder::bridge_missing_targets() {
  const std::size_t first = rows_.front();
  const std::size_t span = rows_.back() - first + 1;
  const std::vector<std::size_t> previous = frame_.before(1);
  std::size_t count = 1;
  while (count < span && previous[first + count] == first + count - 1) ++count;
  const auto scaled = [&](std::size_t k) {
    std::vector<double> values = term_values(recipe_.terms[k], frame_);
    for (double& value : values) value = dataset_.input_scales[k].to_model(value);
    return values;
  };
  for (std::size_t k = 0; k < recipe_.terms.size() && span > rows_.size(); ++k) {
    const std::vector<double> values = scaled(k);
    const auto part = std::span(values).subspan(first, count);
    count = std::ranges::find_if(part, [](double x) { return !std::isfinite(x); }) - part.begin();
  }
  if (count < span) {
    dataset_.recipe.set("first_gap", gap_after(frame_, recipe_.terms, first + count - 1));
    return;
  }
  if (span == rows_.size() || static_cast<double>(span) * recipe_.terms.size() > most_values)
    return;
  Rows::Unbroken series{Rows(span, recipe_.terms.size()), {}};
  for (std::size_t k = 0; k < recipe_.terms.size(); ++k) {
    std::copy_n(scaled(k).begin() + first, span, series.rows.edit_input(k).begin());
  }
  std::ranges::fill(series.rows.edit_target(), NAN);
  std::ranges::fill(series.rows.edit_follows().subspan(1), 1);
  for (const std::size_t row : rows_) series.places.push_back(row - first);
  dataset_.all.set_unbroken(std::move(series));
}

}  // namespace bann
