// From a frame to a run's rows: which are usable, how they are split, and how they are scaled.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "bann/error.hpp"
#include "bann/frame.hpp"
#include "bann/text.hpp"
#include "data/builder.hpp"
#include "data/calendar.hpp"
#include "data/hindcaster.hpp"
#include "data/load.hpp"
#include "data/scaling.hpp"
#include "data/series.hpp"
#include "data/split.hpp"
#include "data/target_kind.hpp"
#include "data/term_values.hpp"

namespace bann {
namespace {

std::string variable_of(const Term& term) {
  if (term.form == Term::Form::trend) return term.name;
  if (term.of_date()) return term.column == "year" ? "season" : "time of day";
  return term.column;
}

}  // namespace

Builder::Builder(const Value& data, Frame frame, std::optional<TargetKind> scored)
    : data_(data), frame_(std::move(frame)) {
  keep_period(frame_, data["from"], data["to"]);
  dataset_.notes = frame_.notes;
  dataset_.warnings = frame_.warnings;
  dataset_.files = frame_.files;
  recipe_.step = frame_.step;
  choose_targets();
  choose_kind(scored);
  recipe_.terms = terms_of(data["inputs"]);
}

Dataset Builder::build(std::span<const Value> other_inputs, std::size_t replicate, Rng rng) {
  choose_rows(other_inputs);
  split(replicate, rng);
  if (!dataset_.classes.empty()) check_classes();
  expand_categories();
  drop_constant_inputs();
  fit_terms();
  fill();
  describe_targets();
  describe();
  warn_of_skipped_rows();
  const Value stored = recipe_.stored();
  for (const std::string& key : stored.keys()) dataset_.recipe.set(key, stored[key]);
  dataset_.recipe.set("readings", frame_.readings);
  note_spin_up();
  if (is_series()) link_rows();
  bridge_missing_targets();

  if (is_series() && targets_.size() == 1)
    dataset_.hindcaster = hindcaster_of(std::move(frame_), recipe_, rows_);
  frame_ = {};  // A large table is never held three times over.
  dataset_.train = dataset_.all.select(dataset_.indices(Split::train));
  record_training_ranges();
  return std::move(dataset_);
}

bool Builder::is_series() const { return frame_.is_series() || counts_steps(recipe_, data_); }

bool Builder::has_target(std::size_t row) const {
  return std::ranges::any_of(
      targets_, [&](std::size_t c) { return !std::isnan(frame_.columns[c].values[row]); });
}

/// Drops the rows on which a term cannot be made. Returns how many each term lacks, in words.
std::string Builder::require(const std::vector<Term>& terms) {
  std::vector<bool> lacking(frame_.size());
  std::vector<std::pair<std::size_t, std::string>> counts;
  for (const Term& term : terms) {
    check_interrupt();
    // Only a decay of the target carries held-out targets into the training rows.
    const auto read = [&](std::size_t c) { return term.reads(frame_.columns[c].name); };
    const std::int64_t memory =
        std::ranges::any_of(targets_, read) ? std::llround(term.decay.steps) : 0;
    reach_ = std::max({reach_, std::abs(term.nearest), std::abs(term.farthest) + memory});
    const std::vector<double> values = term_values(term, frame_);
    std::size_t count = 0;
    for (const std::size_t row : rows_) {
      if (!std::isnan(values[row])) continue;
      lacking[row] = true;
      ++count;
    }
    if (count > 0) counts.emplace_back(count, term.name);
  }
  std::erase_if(rows_, [&](std::size_t row) { return lacking[row]; });
  std::ranges::sort(counts, std::greater());
  std::string words;
  for (std::size_t i = 0; i < std::min<std::size_t>(counts.size(), 4); ++i) {
    words += fmt::format("{}{} on {}", i == 0 ? "" : ", ", counts[i].second, counts[i].first);
  }
  return counts.size() > 4 ? words + ", …" : words;
}

void Builder::choose_rows(std::span<const Value> other_inputs) {
  const std::size_t offered =
      frame_.size() - std::ranges::count(frame_.source_of(target()).rows, 0U);
  for (std::size_t row = 0; row < frame_.size(); ++row) {
    if (has_target(row)) rows_.push_back(row);
  }
  std::size_t left = offered;
  std::string reasons;
  const auto report = [&](const std::string& why) {
    const std::size_t dropped = left - rows_.size();
    left = rows_.size();
    if (dropped == 0) return;
    dataset_.notes.push_back(
        fmt::format("{} row{} dropped: {}", dropped, dropped == 1 ? "" : "s", why));
    reasons += "; " + dataset_.notes.back();
  };
  report(targets_.size() > 1 ? "every target is missing"
                             : fmt::format("the target '{}' is missing", recipe_.target));
  report("an input is missing, or lags past the start or into a gap (" + require(recipe_.terms) +
         ")");
  for (const Value& inputs : other_inputs) require(terms_of(inputs));
  report("another run's inputs cannot be made there");
  if (rows_.size() < 2) {
    throw InputError(
        fmt::format("{}: {} of {} rows can be used, which is too few{}; use more "
                    "data, shorter lags or fewer inputs",
                    source(), rows_.size(), offered, reasons));
  }
  if (rows_.size() < offered / 2) {
    dataset_.warnings.push_back(fmt::format("Only {} of the {} rows of {} can be used{}.",
                                            rows_.size(), offered, source(), reasons));
  }
}

void Builder::split(std::size_t replicate, Rng& rng) {
  const Value& split = data_["split"];
  const std::vector<std::size_t> usable = std::exchange(rows_, {});
  std::span<const double> classes;
  if (!dataset_.classes.empty()) classes = frame_.columns[target()].values;
  const auto parts = split_rows({split, frame_, frame_.source_of(target()), usable,
                                 is_series() || reach_ > 0, reach_, replicate, classes},
                                rng);
  for (std::size_t i = 0; i < usable.size(); ++i) {
    const std::optional<Split> part = parts[i];
    if (!part) continue;
    rows_.push_back(usable[i]);
    dataset_.split.push_back(*part);
    if (part == Split::train) train_rows_.push_back(usable[i]);
  }
  if (const std::size_t gap = usable.size() - rows_.size(); gap > 0) {
    dataset_.notes.push_back(
        fmt::format("{} row{} dropped: in the gap beside the fold", gap, gap == 1 ? "" : "s"));
  }
  const bool random = split.has("order") && split["order"].text() == "random";
  if (random && train_rows_.size() < rows_.size() && recipe_.nearest_target_lag() > 0) {
    dataset_.warnings.emplace_back(
        "The split is random and the target is a lagged input, so test values stand among the "
        "training inputs and test scores may flatter. Use order = \"time\".");
  }
}

Scale Builder::transform_of(const Term& term, std::span<const double> values, bool is_target) {
  Scale scale = checked_transform(data_, term, frame_, values, rows_, is_target);
  if (std::isnan(scale.power)) {
    // Fitted to the column itself, so that all of its lags share one power.
    const Term whole{term.column, Term::Form::value, term.column};
    std::vector<double> column = picked(term_values(whole, frame_), train_rows_);
    std::erase_if(column, [&](double x) { return !(x + scale.offset > 0); });
    scale.power = likeliest_power(column, scale.offset);
    const std::string note =
        fmt::format("'{}' has the Box–Cox power {}, fitted in training", term.column, scale.power);
    if (std::ranges::count(dataset_.notes, note) == 0) dataset_.notes.push_back(note);
  }
  return scale;
}

/// Gives decays and changes what they take from training.
void Builder::fit_terms() {
  std::vector<std::size_t> history;  // up to the last training row, less those held out
  for (std::size_t row = 0; row <= train_rows_.back(); ++row) {
    if (!std::ranges::binary_search(rows_, row) || std::ranges::binary_search(train_rows_, row))
      history.push_back(row);
  }
  for (Term& term : recipe_.terms) {
    if (term.form == Term::Form::decay) fit_decay(term, frame_, history);
    if (term.form != Term::Form::change) continue;
    for (const std::int64_t lag : {term.nearest, term.farthest}) {
      const Term end{term.name, Term::Form::value, term.column, lag, lag, 1, term.stores};
      term.transform = transform_of(end, term_values(end, frame_), false);
    }
  }
}

void Builder::require_varying(const Term& term, std::span<const double> training,
                              bool is_target) const {
  const auto [lowest, highest] = std::ranges::minmax(training);
  if (!(highest - lowest <= 1e-14 * std::abs(highest))) return;
  data_[is_target ? "target" : "inputs"].fail(fmt::format(
      "'{}' is {} on every training row of {}, so nothing can be learnt from it; {}", term.name,
      lowest, source(), is_target ? "choose another target" : "take it out of `inputs`"));
}

/// Writes a term's values on the model's scale, and returns that scale.
Scale Builder::place(const Term& term, bool is_target, std::span<double> out) {
  const std::vector<double> values = term_values(term, frame_);
  std::vector<double> training = picked(values, train_rows_);
  std::erase_if(training, [](double x) { return std::isnan(x); });  // one of several targets
  require_varying(term, training, is_target);
  const Value& asker = data_[is_target ? "target" : "inputs"];
  const auto [lowest, highest] = std::ranges::minmax(training);
  // A change is taken between values that are transformed already.
  Scale scale = term.form == Term::Form::change ? Scale{} : transform_of(term, values, is_target);
  if (data_["scaling"].text() == "standard") {
    standardise(scale, training);
    // That of an even split, so that a rare category is not expected to matter more (Gelman 2008).
    constexpr double indicator_spread = 0.5;
    if (term.form == Term::Form::category) scale.spread = indicator_spread;
  }
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    out[i] = scale.to_model(values[rows_[i]]);
    if ((!std::isfinite(out[i]) && !std::isnan(values[rows_[i]])) || !std::isfinite(scale.spread)) {
      asker.fail(
          fmt::format("'{}' in {} runs from {} to {}, which cannot be scaled; change its "
                      "units, or list a code for gaps under `missing`",
                      term.name, source(), lowest, highest));
    }
  }
  // An offset is there for the days of no flow, and is no licence to predict less than none.
  scale.non_negative = is_target && scale.offset > 0 && lowest >= 0;
  if (!is_target) {
    recipe_.lowest.push_back(lowest);
    recipe_.highest.push_back(highest);
  }
  return scale;
}

void Builder::fill() {
  const std::vector<Term>& terms = recipe_.terms;
  if (terms.empty()) {
    data_.fail(fmt::format("{} has no inputs for '{}'; name some, as in inputs = [\"{}[t-1]\"]",
                           source(), recipe_.target, recipe_.target));
  }
  if (static_cast<double>(rows_.size()) * terms.size() > most_values) {
    data_["inputs"].fail(
        fmt::format("{} rows of {} inputs pass the limit of 10^9 values; use "
                    "fewer lags, or a shorter period",
                    rows_.size(), terms.size()));
  }
  const auto censored = [&](std::size_t c) {
    const std::vector<std::int8_t>& sides = frame_.columns[c].censoring;
    return !sides.empty() &&
           std::ranges::any_of(rows_, [&](std::size_t row) { return sides[row] != 0; });
  };
  dataset_.all =
      Rows(rows_.size(), terms.size(), targets_.size(), std::ranges::any_of(targets_, censored));
  for (std::size_t k = 0; k < terms.size(); ++k) {
    dataset_.input_names.push_back(terms[k].name);
    dataset_.input_variables.push_back(variable_of(terms[k]));
    dataset_.input_scales.push_back(place(terms[k], false, dataset_.all.edit_input(k)));
  }
  fill_targets();

  for (const std::size_t row : rows_) {
    dataset_.row_numbers.push_back(frame_.source_of(target()).rows[row]);
  }
  if (!frame_.times.empty()) dataset_.times = picked(frame_.times, rows_);
  if (!frame_.offsets.empty()) dataset_.offsets = picked(frame_.offsets, rows_);
  if (!frame_.truth.empty() && recipe_.target == frame_.target) {
    dataset_.truth = picked(frame_.truth, rows_);
  }
}

/// One value of a column that is finer than the target stands for all those between targets.
void Builder::warn_of_skipped_rows() {
  const Frame::Source& own = frame_.source_of(target());
  for (const Term& term : recipe_.terms) {
    const auto same = [&](const Term& other) { return other.reads(term.column); };
    if (term.form != Term::Form::value || std::ranges::count_if(recipe_.terms, same) > 1) continue;
    const Frame::Source& other = frame_.source_of(frame_.find(term.column));
    if (other.match != Frame::Match::exact || !is_finer(other.step, own.step)) continue;
    dataset_.warnings.push_back(fmt::format(
        "{} has a row every {} and {} every {}: values are matched at equal times, so the input "
        "'{}' skips the rows between. To use them, name a sum or mean over its lags, or give the "
        "join `aggregate`.",
        other.name, other.step.text(), own.name, own.step.text(), term.name));
    return;
  }
}

/// Also records where each history starts, so that a prediction can tell if it starts there too.
void Builder::note_spin_up() {
  const auto end_of = [&](const Term& term) { return spin_up_end(term, frame_); };
  for (const Term& term : recipe_.terms) {
    if (end_of(term) == 0 || frame_.times.empty()) continue;
    dataset_.recipe.entry("first_times").set(term.name, first_time(term, frame_));
  }
  const Term& slowest = *std::ranges::max_element(recipe_.terms, {}, end_of);
  const auto count = std::ranges::lower_bound(rows_, end_of(slowest)) - rows_.begin();
  if (count == 0) return;
  dataset_.notes.push_back(fmt::format(
      "the first {} rows have a short history for '{}', which starts from {}", count, slowest.name,
      slowest.form == Term::Form::decay ? "the training mean"
                                        : "no snow or deficit, and half-full stores"));
}

void Builder::describe() {
  if (std::ranges::any_of(recipe_.terms, &Term::lagged)) {
    dataset_.notes.push_back(frame_.step == TimeStep{}
                                 ? "lags count rows"
                                 : "lags count steps of " + frame_.step.text());
  }
  std::string unused_numbers;
  std::string unused_text;
  for (std::size_t c = 0; c < frame_.columns.size(); ++c) {
    const DataColumn& column = frame_.columns[c];
    const auto reads = [&](const Term& term) { return term.reads(column.name); };
    if (std::ranges::any_of(recipe_.terms, reads)) {
      if (is_censored(column))
        dataset_.notes.push_back(fmt::format(
            "as an input, '{}' is taken at its limit where it is censored", column.name));
    } else if (!column.date_part && !column.index && std::ranges::count(targets_, c) == 0) {
      (column.values.empty() ? unused_text : unused_numbers) += " '" + column.name + "'";
    }
  }
  if (!unused_numbers.empty())
    dataset_.notes.push_back("columns of numbers that are not used:" + unused_numbers);
  if (!unused_text.empty())
    dataset_.notes.push_back("columns of text that are not used:" + unused_text);
  std::string parts;
  for (const Split part : {Split::train, Split::validation, Split::test}) {
    const std::vector<std::size_t> rows = dataset_.indices(part);
    if (rows.empty()) continue;
    parts += fmt::format("{}{} {}", parts.empty() ? "" : ", ", rows.size(), name_of(part));
    if (!dataset_.times.empty() && rows.back() - rows.front() + 1 == rows.size()) {
      parts += fmt::format(" ({} to {})", dataset_.date(rows.front()), dataset_.date(rows.back()));
    }
  }
  dataset_.notes.push_back(fmt::format("{} rows used: {}", rows_.size(), parts));
}

Dataset load_dataset(const Registry& registry, const Value& data,
                     std::span<const Value> other_inputs, std::uint64_t seed, std::size_t replicate,
                     std::optional<TargetKind> scored) {
  return Builder(data, read_frame(registry, data, data_stream(data, seed, replicate, "data")),
                 scored)
      .build(other_inputs, replicate, data_stream(data, seed, replicate, "split"));
}

}  // namespace bann
