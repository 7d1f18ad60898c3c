// From a frame to a run's rows: which are usable, how they are split, and how they are scaled.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <utility>

#include "bann/error.hpp"
#include "bann/frame.hpp"
#include "bann/text.hpp"
#include "bann/training_range.hpp"
#include "data/calendar.hpp"
#include "data/hindcaster.hpp"
#include "data/load.hpp"
#include "data/scaling.hpp"
#include "data/series.hpp"
#include "data/split.hpp"
#include "data/term_values.hpp"

namespace bann {
namespace {

constexpr double most_values = 1e9;  // 8 GB of inputs

bool varies(std::span<const double> values) {
  const auto first = std::ranges::find_if(values, [](double x) { return !std::isnan(x); });
  return std::any_of(first, values.end(), [&](double x) { return !std::isnan(x) && x != *first; });
}

std::vector<double> picked(std::span<const double> values, std::span<const std::size_t> rows) {
  std::vector<double> result;
  result.reserve(rows.size());
  for (const std::size_t row : rows) result.push_back(values[row]);
  return result;
}

std::string variable_of(const Term& term) {
  if (term.form == Term::Form::trend) return term.name;
  if (term.of_date()) return term.column == "year" ? "season" : "time of day";
  return term.column;
}

class Builder {
 public:
  Builder(const Value& data, Frame frame) : data_(data), frame_(std::move(frame)) {
    keep_period(frame_, data["from"], data["to"]);
    dataset_.notes = frame_.notes;
    dataset_.warnings = frame_.warnings;
    dataset_.files = frame_.files;
    recipe_.step = frame_.step;
    choose_target();
    recipe_.terms = terms_of(data["inputs"]);
  }

  Dataset build(std::span<const Value> other_inputs, std::size_t replicate, Rng rng) {
    choose_rows(other_inputs);
    split(replicate, rng);
    if (!data_.has("inputs") && frame_.inputs.empty()) drop_constant_inputs();
    fit_terms();
    fill();
    describe();
    warn_of_skipped_rows();
    dataset_.recipe = recipe_.stored();
    dataset_.recipe.set("readings", frame_.readings);
    note_spin_up();
    if (is_series()) link_rows();
    bridge_missing_targets();

    if (is_series()) dataset_.hindcaster = hindcaster_of(std::move(frame_), recipe_, rows_);
    frame_ = {};  // A large table is never held three times over.
    dataset_.train = dataset_.all.select(dataset_.indices(Split::train));
    dataset_.recipe.set("training", TrainingRange::of(dataset_.train).stored());
    return std::move(dataset_);
  }

 private:
  const std::string& source() const { return frame_.source_of(target_).name; }

  bool is_series() const { return frame_.is_series() || counts_steps(recipe_, data_); }

  void choose_target() {
    if (!data_.has("target") && frame_.target.empty()) {
      data_.fail("[data] needs a `target`, the column to predict; there are " +
                 frame_.numeric_names());
    }
    const Value named = data_.has("target") ? data_["target"] : Value(frame_.target);
    const std::vector<Term> terms = parse_terms(named, frame_);
    const Term& term = terms.front();
    if (terms.size() > 1 || term.form != Term::Form::value || term.snow || term.nearest > 0) {
      named.fail("the target must be one column; use `lead` to predict it further ahead");
    }
    if (term.nearest < 0 && data_["lead"].integer() > 0) {
      named.fail("give the lead time once: in the target or in `lead`");
    }
    recipe_.target = term.column;
    recipe_.lead = data_["lead"].integer() - term.nearest;
    target_ = frame_.find(term.column);
    if (frame_.source_of(target_).match != Frame::Match::exact) {
      named.fail(
          fmt::format("the target is in {}, which is joined with `match`; make that the "
                      "first file, and match the others to it",
                      source()));
    }
    const auto nearest =
        std::ranges::find(frame_.sources, Frame::Match::nearest, &Frame::Source::match);
    if (recipe_.lead > 0 && nearest != frame_.sources.end()) {
      dataset_.warnings.push_back(
          fmt::format("The nearest value in {} may come after t, when a forecast could not know "
                      "it. Use match = \"previous\".",
                      nearest->name));
    }
  }

  std::vector<Term> default_terms() const {
    std::vector<Term> terms;
    for (std::size_t c = 0; c < frame_.columns.size(); ++c) {
      const DataColumn& column = frame_.columns[c];
      if (c == target_ || column.date_part || column.index || column.values.empty()) continue;
      if (column.problem.empty() && !varies(column.values)) continue;
      frame_.numeric(column.name, data_);
      terms.push_back({column.name, Term::Form::value, column.name, recipe_.lead, recipe_.lead});
    }
    return terms;
  }

  /// For a term that reads the target.
  void require_known(const Term& term, const Value& entry) const {
    if (term.snow) entry.fail(fmt::format("'{}': snowmelt cannot read the target", term.name));
    if (term.nearest >= std::max<std::int64_t>(1, recipe_.lead)) return;
    entry.fail(
        fmt::format("the input '{}' is not yet known when '{}' is predicted; use an "
                    "earlier value, such as {}[t-1]",
                    term.name, recipe_.target, recipe_.target));
  }

  std::vector<Term> terms_of(const Value& inputs) const {
    if (inputs.empty() && frame_.inputs.empty()) return default_terms();
    std::vector<Value> entries(frame_.inputs.begin(), frame_.inputs.end());
    if (!inputs.empty())
      entries = inputs.is(Value::Type::list) ? inputs.items() : std::vector{inputs};
    std::vector<Term> terms;
    std::set<std::string> seen;
    for (Value& entry : entries) {
      if (entry.place.empty()) entry.place = inputs.place;
      for (Term& term : parse_terms(entry, frame_, recipe_.lead)) {
        if (term.reads(recipe_.target)) require_known(term, entry);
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

  /// Drops the rows on which a term cannot be made. Returns how many each term lacks, in words.
  std::string require(const std::vector<Term>& terms) {
    std::vector<bool> lacking(frame_.size());
    std::vector<std::pair<std::size_t, std::string>> counts;
    for (const Term& term : terms) {
      check_interrupt();
      // Only a decay of the target carries held-out targets into the training rows.
      const std::int64_t memory = term.reads(recipe_.target) ? std::llround(term.decay.steps) : 0;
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

  void choose_rows(std::span<const Value> other_inputs) {
    const std::size_t offered =
        frame_.size() - std::ranges::count(frame_.source_of(target_).rows, 0U);
    for (std::size_t row = 0; row < frame_.size(); ++row) {
      if (!std::isnan(frame_.columns[target_].values[row])) rows_.push_back(row);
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
    report(fmt::format("the target '{}' is missing", recipe_.target));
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

  void split(std::size_t replicate, Rng& rng) {
    const Value& split = data_["split"];
    const std::vector<std::size_t> usable = std::exchange(rows_, {});
    const auto parts = split_rows({split, frame_, frame_.source_of(target_), usable,
                                   is_series() || reach_ > 0, reach_, replicate},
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

  void drop_constant_inputs() {
    std::erase_if(recipe_.terms, [&](const Term& term) {
      if (varies(picked(term_values(term, frame_), train_rows_))) return false;
      dataset_.notes.push_back("'" + term.name + "' is left out: it is constant in training");
      return true;
    });
  }

  Scale transform_of(const Term& term, std::span<const double> values, bool is_target) {
    Scale scale = checked_transform(data_, term, frame_, values, rows_, is_target);
    if (std::isnan(scale.power)) {
      // Fitted to the column itself, so that all of its lags share one power.
      const Term whole{term.column, Term::Form::value, term.column};
      std::vector<double> column = picked(term_values(whole, frame_), train_rows_);
      std::erase_if(column, [&](double x) { return !(x + scale.offset > 0); });
      scale.power = likeliest_power(column, scale.offset);
      const std::string note = fmt::format("'{}' has the Box–Cox power {}, fitted in training",
                                           term.column, scale.power);
      if (std::ranges::count(dataset_.notes, note) == 0) dataset_.notes.push_back(note);
    }
    return scale;
  }

  /// Gives decays and changes what they take from training.
  void fit_terms() {
    std::vector<std::size_t> history;  // up to the last training row, less those held out
    for (std::size_t row = 0; row <= train_rows_.back(); ++row) {
      if (!std::ranges::binary_search(rows_, row) || std::ranges::binary_search(train_rows_, row))
        history.push_back(row);
    }
    for (Term& term : recipe_.terms) {
      if (term.form == Term::Form::decay) fit_decay(term, frame_, history);
      if (term.form != Term::Form::change) continue;
      for (const std::int64_t lag : {term.nearest, term.farthest}) {
        const Term end{term.name, Term::Form::value, term.column, lag, lag, 1, term.snow};
        term.transform = transform_of(end, term_values(end, frame_), false);
      }
    }
  }

  /// Writes a term's values on the model's scale, and returns that scale.
  Scale place(const Term& term, bool is_target, std::span<double> out) {
    const std::vector<double> values = term_values(term, frame_);
    const std::vector<double> training = picked(values, train_rows_);
    const Value& asker = data_[is_target ? "target" : "inputs"];
    const auto [lowest, highest] = std::ranges::minmax(training);
    if (highest - lowest <= 1e-14 * std::abs(highest)) {
      asker.fail(
          fmt::format("'{}' is {} on every training row of {}, so nothing can be learnt "
                      "from it; {}",
                      term.name, lowest, source(),
                      is_target ? "choose another target" : "take it out of `inputs`"));
    }
    // A change is taken between values that are transformed already.
    Scale scale = term.form == Term::Form::change ? Scale{} : transform_of(term, values, is_target);
    if (data_["scaling"].text() == "standard") standardise(scale, training);
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      out[i] = scale.to_model(values[rows_[i]]);
      if (!std::isfinite(out[i]) || !std::isfinite(scale.spread)) {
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

  void fill() {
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
    dataset_.all = Rows(rows_.size(), terms.size());
    dataset_.target_name = recipe_.target;
    dataset_.target_scale = place({recipe_.target, Term::Form::value, recipe_.target}, true,
                                  dataset_.all.edit_target());
    for (std::size_t k = 0; k < terms.size(); ++k) {
      dataset_.input_names.push_back(terms[k].name);
      dataset_.input_variables.push_back(variable_of(terms[k]));
      dataset_.input_scales.push_back(place(terms[k], false, dataset_.all.edit_input(k)));
    }

    for (const std::size_t row : rows_) {
      dataset_.row_numbers.push_back(frame_.source_of(target_).rows[row]);
    }
    dataset_.observed = picked(frame_.columns[target_].values, rows_);
    if (!frame_.times.empty()) dataset_.times = picked(frame_.times, rows_);
    if (!frame_.offsets.empty()) dataset_.offsets = picked(frame_.offsets, rows_);
    if (!frame_.truth.empty() && recipe_.target == frame_.target) {
      dataset_.truth = picked(frame_.truth, rows_);
    }
  }

  /// The frame's step, unless the target's values in training usually lie further apart.
  TimeStep own_step() const {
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

  /// Says which rows follow one another, and what the target last was when each is predicted.
  void link_rows() {
    const TimeStep step = own_step();
    if (step != frame_.step) {
      dataset_.recipe.set("target_step", step.text());
      dataset_.notes.push_back(
          fmt::format("'{}' has a value every {}", recipe_.target, step.text()));
    }
    const std::vector<std::size_t> previous = previous_targets(frame_, target_, step);
    for (std::size_t i = 1; i < rows_.size(); ++i) {
      dataset_.all.edit_follows()[i] = previous[rows_[i]] == rows_[i - 1] ? 1 : 0;
    }
    const std::int64_t lag = recipe_.nearest_target_lag();
    const std::vector<std::size_t> latest = frame_.before(lag > 0 ? lag : recipe_.lead);
    const auto last_seen = std::ranges::find_if(recipe_.terms, [&](const Term& term) {
      return term.form == Term::Form::previous && term.reads(recipe_.target) && term.nearest == lag;
    });
    if (last_seen != recipe_.terms.end()) {
      dataset_.persistence = picked(term_values(*last_seen, frame_), rows_);
      return;
    }
    const bool by_lag = lag > 0 || (recipe_.lead > 0 && step == frame_.step);
    for (const std::size_t row : rows_) {
      std::size_t known = by_lag || latest[row] == Frame::none ? latest[row] : previous[row];
      while (known != Frame::none && known > latest[row]) known = previous[known];
      dataset_.persistence.push_back(known == Frame::none ? NAN
                                                          : frame_.columns[target_].values[known]);
    }
  }

  /// For a model that carries a state: the steps between the rows, or else the first that is lost.
  void bridge_missing_targets() {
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

  /// One value of a column that is finer than the target stands for all those between targets.
  void warn_of_skipped_rows() {
    const Frame::Source& own = frame_.source_of(target_);
    for (const Term& term : recipe_.terms) {
      const auto same = [&](const Term& other) { return other.reads(term.column); };
      if (term.form != Term::Form::value || std::ranges::count_if(recipe_.terms, same) > 1)
        continue;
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
  void note_spin_up() {
    const auto end_of = [&](const Term& term) { return spin_up_end(term, frame_); };
    for (const Term& term : recipe_.terms) {
      if (end_of(term) == 0 || frame_.times.empty()) continue;
      dataset_.recipe.entry("first_times").set(term.name, first_time(term, frame_));
    }
    const Term& slowest = *std::ranges::max_element(recipe_.terms, {}, end_of);
    const auto count = std::ranges::lower_bound(rows_, end_of(slowest)) - rows_.begin();
    if (count == 0) return;
    dataset_.notes.push_back(fmt::format(
        "the first {} rows have a short history for '{}', which starts from {}", count,
        slowest.name, slowest.form == Term::Form::decay ? "the training mean" : "no snow"));
  }

  void describe() {
    if (std::ranges::any_of(recipe_.terms, &Term::lagged)) {
      dataset_.notes.push_back(frame_.step == TimeStep{}
                                   ? "lags count rows"
                                   : "lags count steps of " + frame_.step.text());
    }
    std::string unused;
    for (const DataColumn& column : frame_.columns) {
      const auto reads = [&](const Term& term) { return term.reads(column.name); };
      if (column.date_part || column.index || column.values.empty() ||
          column.name == recipe_.target)
        continue;
      if (std::ranges::none_of(recipe_.terms, reads)) unused += " '" + column.name + "'";
    }
    if (!unused.empty()) dataset_.notes.push_back("columns of numbers that are not used:" + unused);
    std::string parts;
    for (const Split part : {Split::train, Split::validation, Split::test}) {
      const std::vector<std::size_t> rows = dataset_.indices(part);
      if (rows.empty()) continue;
      parts += fmt::format("{}{} {}", parts.empty() ? "" : ", ", rows.size(), name_of(part));
      if (!dataset_.times.empty() && rows.back() - rows.front() + 1 == rows.size()) {
        parts +=
            fmt::format(" ({} to {})", dataset_.date(rows.front()), dataset_.date(rows.back()));
      }
    }
    dataset_.notes.push_back(fmt::format("{} rows used: {}", rows_.size(), parts));
  }

  const Value& data_;
  Frame frame_;
  Recipe recipe_;
  Dataset dataset_;
  std::size_t target_ = 0;
  std::int64_t reach_ = 0;         ///< see SplitRequest
  std::vector<std::size_t> rows_;  ///< of the frame
  std::vector<std::size_t> train_rows_;
};

}  // namespace

Dataset load_dataset(const Registry& registry, const Value& data,
                     std::span<const Value> other_inputs, std::uint64_t seed,
                     std::size_t replicate) {
  return Builder(data, read_frame(registry, data, data_stream(data, seed, replicate, "data")))
      .build(other_inputs, replicate, data_stream(data, seed, replicate, "split"));
}

}  // namespace bann
