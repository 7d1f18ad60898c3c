// A run's inputs: the terms that `inputs` names or that it stands for, and their categories.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "data/builder.hpp"
#include "data/categories.hpp"

namespace bann {
namespace {

bool varies(std::span<const double> values) {
  const auto first = std::ranges::find_if(values, [](double x) { return !std::isnan(x); });
  return std::any_of(first, values.end(), [&](double x) { return !std::isnan(x) && x != *first; });
}

}  // namespace

std::vector<Term> Builder::default_terms() const {
  std::vector<std::size_t> scored;
  for (std::size_t row = 0; row < frame_.size(); ++row) {
    if (has_target(row)) scored.push_back(row);
  }
  std::vector<Term> terms;
  for (std::size_t c = 0; c < frame_.columns.size(); ++c) {
    const DataColumn& column = frame_.columns[c];
    if (std::ranges::count(targets_, c) > 0 || column.date_part || column.index) continue;
    // Beside dated values, text is mostly a flag on them.
    const bool category =
        frame_.times.empty() && holds_labels(column) && is_category(frame_, c, scored);
    if (!category) {
      if (column.values.empty() || (column.problem.empty() && !varies(column.values))) continue;
      frame_.numeric(column.name, data_);
    }
    terms.push_back({column.name, category ? Term::Form::category : Term::Form::value, column.name,
                     recipe_.lead, recipe_.lead});
  }
  return terms;
}

void Builder::check_lagged_target(Term& term, const Value& entry) const {
  for (const std::size_t c : targets_) {
    const std::string& name = frame_.columns[c].name;
    if (!term.reads(name)) continue;
    if (term.stores)
      entry.fail(fmt::format("'{}': a snow or soil store cannot read the target", term.name));
    if (term.nearest < std::max<std::int64_t>(1, recipe_.lead)) {
      entry.fail(
          fmt::format("the input '{}' is not yet known when '{}' is predicted; use an "
                      "earlier value, such as {}[t-1]",
                      term.name, name, name));
    }
    if (dataset_.classes.empty() && term.form == Term::Form::category) {
      entry.fail(fmt::format("'{}' holds no classes; take its lag as a number", name));
    }
    if (dataset_.classes.size() <= 2) continue;
    if (term.form != Term::Form::value && term.form != Term::Form::category) {
      entry.fail(fmt::format("'{}' treats classes as numbers; use a lag, such as {}[t-1]",
                             term.name, name));
    }
    term.form = Term::Form::category;
  }
}

std::vector<Term> Builder::terms_of(const Value& inputs) const {
  if (inputs.empty() && frame_.inputs.empty()) return default_terms();
  std::vector<Value> entries(frame_.inputs.begin(), frame_.inputs.end());
  if (!inputs.empty())
    entries = inputs.is(Value::Type::list) ? inputs.items() : std::vector{inputs};
  std::vector<Term> terms;
  std::set<std::string> seen;
  for (Value& entry : entries) {
    if (entry.place.empty()) entry.place = inputs.place;
    for (Term& term : parse_terms(entry, frame_, recipe_.lead)) {
      if (term.form == Term::Form::category &&
          frame_.source_of(frame_.find(term.column)).match != Frame::Match::exact)
        entry.fail("a category must come from a file that is joined without `match`");
      check_lagged_target(term, entry);
      if (data_.has("coverage")) term.coverage = data_["coverage"].real();
      if (!seen.insert(term.name).second) {
        entry.fail(fmt::format("the input '{}' is named twice; remove one", term.name));
      }
      terms.push_back(std::move(term));
    }
    if (terms.size() > most_inputs) {
      entry.fail(fmt::format("a model may have at most {} inputs; use fewer lags", most_inputs));
    }
  }
  return terms;
}

/// A held-out row whose category no training row has cannot be predicted.
void Builder::drop_unseen(const std::string& column, const std::vector<std::string>& labels) {
  const std::size_t c = frame_.find(column);
  const std::vector<UnseenLabel> unseen = keep_labels(frame_, c, labels);
  if (unseen.empty()) return;
  std::vector<bool> lacking(frame_.size());
  for (const Term& term : recipe_.terms) {
    if (term.form != Term::Form::category || term.column != column) continue;
    const std::vector<double> values = term_values(term, frame_);
    for (const std::size_t row : rows_) lacking[row] = lacking[row] || std::isnan(values[row]);
  }
  const std::size_t before = rows_.size();
  std::size_t kept = 0;
  for (std::size_t i = 0; i < before; ++i) {
    if (lacking[rows_[i]]) continue;
    rows_[kept] = rows_[i];
    dataset_.split[kept++] = dataset_.split[i];
  }
  rows_.resize(kept);
  dataset_.split.resize(kept);
  if (kept == before) return;
  const auto shown = std::ranges::find_if(unseen, [&](auto& one) { return lacking[one.row]; });
  const UnseenLabel& example = shown == unseen.end() ? unseen.front() : *shown;
  dataset_.warnings.push_back(fmt::format(
      "{}: '{}' is '{}', a category never seen in training. Held-out rows with such a category ({} "
      "in all) are neither predicted nor scored; merge it with another to keep them.",
      frame_.place(c, example.row), column, example.label, before - kept));
}

/// Each category becomes an indicator for each label that training has. Of two, one says it all.
void Builder::expand_categories() {
  Value known;  // the labels of each column
  for (const Term& term : recipe_.terms) {
    if (term.form != Term::Form::category || known.has(term.column)) continue;
    std::vector<std::size_t> read;
    for (const Term& other : recipe_.terms) {
      if (other.form != Term::Form::category || other.column != term.column) continue;
      const std::vector<std::size_t> rows = picked(frame_.before(other.nearest), train_rows_);
      read.insert(read.end(), rows.begin(), rows.end());
    }
    const std::size_t column = frame_.find(term.column);
    const Categories all = categories_of(frame_, column);
    const std::vector<std::size_t> counts = all.counts(read);
    std::vector<std::string> labels;
    for (std::size_t k = 0; k < counts.size(); ++k) {
      if (counts[k] > 0 || column == target()) labels.push_back(all.labels[k]);
    }
    known.set(term.column, Value::list({labels.begin(), labels.end()}));
    if (column == target()) continue;
    drop_unseen(term.column, labels);
    dataset_.recipe.entry("categories").set(term.column, known[term.column]);
  }
  for (Term& term : std::exchange(recipe_.terms, {})) {
    if (term.form != Term::Form::category) {
      recipe_.terms.push_back(std::move(term));
      continue;
    }
    const std::vector<Value>& labels = known[term.column].items();
    for (const Value& label : std::span(labels).subspan(labels.size() == 2 ? 1 : 0)) {
      Term& own = recipe_.terms.emplace_back(term);
      own.label = label.text();
      own.name += '=' + own.label;
    }
  }
}

/// One that was named and is the same on every row is a mistake, which place() reports.
void Builder::drop_constant_inputs() {
  const bool named = data_.has("inputs") || !frame_.inputs.empty();
  std::erase_if(recipe_.terms, [&](const Term& term) {
    const bool fitted = term.form == Term::Form::decay || term.form == Term::Form::change;
    if (fitted) return false;
    const std::vector<double> values = term_values(term, frame_);
    if (varies(picked(values, train_rows_))) return false;
    if (named && term.form != Term::Form::category && !varies(picked(values, rows_))) return false;
    dataset_.notes.push_back("'" + term.name + "' is left out: it is constant in training");
    return true;
  });
}

}  // namespace bann
