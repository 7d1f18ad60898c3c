// A run's targets: which columns they are, what they hold, and their values on the model's scale.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "bann/error.hpp"
#include "bann/targets.hpp"
#include "bann/training_range.hpp"
#include "data/builder.hpp"
#include "data/categories.hpp"
#include "data/target_kind.hpp"

namespace bann {
namespace {

/// Correlations grow in number as the square of this, and the work for each row as its cube.
constexpr std::size_t most_targets = 32;

bool names_column(const Value& table, const Frame& frame, std::size_t column) {
  return std::ranges::any_of(table.keys(),
                             [&](const std::string& key) { return frame.find(key) == column; });
}

}  // namespace

void Builder::choose_targets() {
  if (!data_.has("target") && frame_.target.empty()) {
    data_.fail("[data] needs a `target`, the column to predict; there are " +
               frame_.numeric_names());
  }
  const Value named = data_.has("target") ? data_["target"] : Value(frame_.target);
  std::vector<Value> entries = named.is(Value::Type::list) ? named.items() : std::vector{named};
  if (entries.empty() || entries.size() > most_targets) {
    named.fail(fmt::format("`target` must name from 1 to {} columns", most_targets));
  }
  for (Value& entry : entries) {
    if (entry.place.empty()) entry.place = named.place;
    add_target(entry);
  }
  dataset_.target_name = recipe_.target = frame_.columns[target()].name;
  for (const std::string& name : data_["censor"].keys()) {
    const Value& entry = data_["censor"][name];
    if (std::ranges::count(targets_, frame_.numeric(name, entry)) == 0)
      entry.fail(fmt::format("'{}' is no target, and only a target can be censored", name));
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

void Builder::add_target(const Value& named) {
  // Classes may be written partly as numbers.
  const bool labelled = target_kind_named(data_["kind"]) == TargetKind::classes &&
                        frame_.find(named.text()) != Frame::none;
  const std::vector<Term> terms =
      labelled ? std::vector{Term{.column = named.text()}} : parse_terms(named, frame_);
  const Term& term = terms.front();
  const bool plain = term.form == Term::Form::value || term.form == Term::Form::category;
  if (terms.size() > 1 || !plain || term.stores || term.nearest > 0) {
    named.fail("the target must be one column; use `lead` to predict it further ahead");
  }
  if (term.nearest < 0 && data_["lead"].integer() > 0) {
    named.fail("give the lead time once: in the target or in `lead`");
  }
  const std::int64_t lead = data_["lead"].integer() - term.nearest;
  const std::size_t column = frame_.find(term.column);
  if (frame_.source_of(column).match != Frame::Match::exact) {
    named.fail(
        fmt::format("the target is in {}, which is joined with `match`; make that the "
                    "first file, and match the others to it",
                    frame_.source_of(column).name));
  }
  if (std::ranges::count(targets_, column) > 0)
    named.fail(fmt::format("the target '{}' is named twice; remove one", term.column));
  if (!targets_.empty() &&
      (lead != recipe_.lead || frame_.owners[column] != frame_.owners[target()]))
    named.fail("several targets must be columns of one file, with one lead time");
  recipe_.lead = lead;
  targets_.push_back(column);
}

void Builder::choose_kind(std::optional<TargetKind> scored) {
  const DataColumn& column = frame_.columns[target()];
  const bool measured = targets_.size() > 1 || !frame_.truth.empty() ||
                        names_column(data_["transform"], frame_, target());
  apparent_ = measured && !holds_labels(column) ? TargetKind::continuous : apparent_kind(column);
  const std::optional<TargetKind> stated = target_kind_named(data_["kind"]);
  kind_is_guess_ = !stated && !scored;
  TargetKind& kind = dataset_.target_kind = stated.value_or(scored.value_or(apparent_));
  // A model that does not ask for "auto" may give the target itself, and not its log or logit.
  if (kind_is_guess_ && !data_.has("kind") && !holds_labels(column)) kind = TargetKind::continuous;

  for (const std::size_t c : targets_) {
    const DataColumn& own = frame_.columns[c];
    if (holds_labels(own) && (kind != TargetKind::classes || targets_.size() > 1)) {
      data_["target"].fail(fmt::format(
          "'{}' holds labels such as '{}', so it must be the only target, with a likelihood for "
          "classes; leave out [likelihood] and `kind`",
          own.name, own.labels.front()));
    }
  }
  if (kind == TargetKind::continuous) return;
  if (targets_.size() > 1) {
    data_["target"].fail(
        fmt::format("several targets must be continuous; fit {} one at a time", name_of(kind)));
  }
  if (kind == TargetKind::counts) return;
  if (column.doubtful) throw InputError(column.problem);
  if (data_.has("censor")) data_["censor"].fail("classes cannot be censored; remove `censor`");
  dataset_.classes = categories_of(frame_, target()).labels;
  number_classes(frame_, target(), dataset_.classes);
}

void Builder::check_classes() {
  const Categories own = categories_of(frame_, target());
  const std::vector<std::size_t> counts = own.counts(rows_);
  if (own.labels.size() < 2) {
    data_["target"].fail(fmt::format("every row of {} has the class '{}'; choose another target",
                                     source(), own.labels.front()));
  }
  const auto fail = [&](std::size_t c, const std::string& fault) {
    const std::size_t row =
        std::ranges::find(own.places, static_cast<double>(c)) - own.places.begin();
    throw InputError(fmt::format("{}: the class '{}' of '{}' {}", frame_.place(target(), row),
                                 own.labels[c], recipe_.target, fault));
  };
  if (const auto rarest = std::ranges::min_element(counts); *rarest < 2) {
    const bool numbers = frame_.columns[target()].labels.size() > rows_.size() / 2;
    fail(rarest - counts.begin(),
         fmt::format("has {} usable row, too few to learn from; {}", *rarest == 1 ? "one" : "no",
                     numbers ? "most rows have a class of their own, so choose another target or "
                               "another `kind`"
                             : "correct its spelling, merge it with another class, or remove it"));
  }
  const std::vector<std::size_t> trained = own.counts(train_rows_);
  if (const auto rarest = std::ranges::min_element(trained); *rarest == 0) {
    fail(rarest - trained.begin(),
         "is on no training row; choose a split that trains on every class, such as "
         "order = \"random\"");
  }
}

void Builder::check_counts() const {
  const DataColumn& column = frame_.columns[target()];
  for (const std::size_t row : rows_) {
    const double value = column.values[row];
    const bool limit = !column.censoring.empty() && column.censoring[row] != 0;
    if (!limit && value >= 0 && value == std::floor(value)) continue;
    throw InputError(fmt::format(
        "{}: '{}' is {}{}, and a count must be a whole number from 0 up; correct it{}, or set "
        "kind = \"continuous\" with a likelihood to suit",
        frame_.place(target(), row), column.name, limit ? "censored at " : "", value,
        value < 0 ? ", list it under `missing` if it marks a gap" : ""));
  }
}

/// Counts and classes are not scaled. Whether whole numbers are counts can be seen only now.
void Builder::fill_whole_numbers() {
  std::ranges::copy(dataset_.observed, dataset_.all.edit_target().begin());
  if (apparent_ != TargetKind::counts) return;
  if (scatters_as_counts(dataset_.all.select(dataset_.indices(Split::train)))) return;
  apparent_ = TargetKind::continuous;
  if (kind_is_guess_) dataset_.target_kind = TargetKind::continuous;
}

void Builder::fill_censoring(std::size_t k, Scale& scale) {
  const DataColumn& column = frame_.columns[targets_[k]];
  if (!is_censored(column)) return;
  const std::vector<std::int8_t> sides = picked(column.censoring, rows_);
  std::ranges::copy(sides, dataset_.all.edit_censoring(k).begin());
  const std::vector<std::int8_t> trained = picked(column.censoring, train_rows_);
  std::string marks;
  if (std::ranges::count(trained, -1) > 0) marks += '<';
  if (std::ranges::count(trained, 1) > 0) marks += '>';
  dataset_.recipe.entry("censored").set(column.name, marks);
  dataset_.notes.push_back(fmt::format("'{}' is censored: {} rows lie below a limit, and {} above",
                                       column.name, std::ranges::count(sides, -1),
                                       std::ranges::count(sides, 1)));
  // A river that is censored where it runs dry has no flow below zero.
  for (const std::string& name : data_["censor"].keys()) {
    const Value& below = data_["censor"][name]["below"];
    if (frame_.find(name) == targets_[k] && !below.empty() && below.real() == 0)
      scale.non_negative = true;
  }
}

void Builder::fill_targets() {
  dataset_.observed = picked(frame_.columns[target()].values, rows_);
  if (dataset_.target_kind == TargetKind::counts) check_counts();
  fill_whole_numbers();
  for (std::size_t k = 0; k < targets_.size(); ++k) {
    const DataColumn& column = frame_.columns[targets_[k]];
    const auto measured = std::ranges::count_if(train_rows_, [&](std::size_t row) {
      return !std::isnan(column.values[row]) &&
             (column.censoring.empty() || column.censoring[row] == 0);
    });
    if (measured < 2) {
      data_["target"].fail(
          fmt::format("'{}' is {} on {} training row of {}, so nothing can be learnt of its size; "
                      "choose another "
                      "target or split",
                      column.name, is_censored(column) ? "censored" : "missing",
                      measured == 0 ? "every" : "all but one", source()));
    }
    if (dataset_.target_kind != TargetKind::continuous) {
      require_varying({.name = column.name}, picked(column.values, train_rows_), true);
      continue;
    }
    Scale scale =
        place({column.name, Term::Form::value, column.name}, true, dataset_.all.edit_target(k));
    if (dataset_.all.censored()) fill_censoring(k, scale);
    if (k == 0) dataset_.target_scale = scale;
    if (k > 0) dataset_.other_targets.push_back({column.name, scale, picked(column.values, rows_)});
  }
}

void Builder::describe_targets() {
  constexpr std::size_t most_listed = 12;
  const std::string& name = recipe_.target;
  if (dataset_.target_kind == TargetKind::counts) {
    dataset_.notes.push_back(fmt::format("'{}' holds counts", name));
  } else if (dataset_.target_kind == TargetKind::classes) {
    const std::vector<std::size_t> counts = categories_of(frame_, target()).counts(rows_);
    std::vector<std::string> listed;
    for (std::size_t c = 0; c < std::min(counts.size(), most_listed); ++c) {
      listed.push_back(fmt::format("'{}' on {} rows", dataset_.classes[c], counts[c]));
    }
    dataset_.notes.push_back(fmt::format("'{}' holds {} classes: {}{}", name, counts.size(),
                                         fmt::join(listed, ", "),
                                         counts.size() > most_listed ? ", …" : ""));
  } else if (apparent_ != TargetKind::continuous && !target_kind_named(data_["kind"]) &&
             data_["scaling"].text() != "none") {
    // Unscaled, it may be meant for a likelihood of whole numbers that declares no kind.
    (apparent_ == TargetKind::classes ? dataset_.warnings : dataset_.notes)
        .push_back(fmt::format(
            R"('{0}' seems to hold {1}, but is regressed as a continuous number. Set data.kind = )"
            R"("{1}" and leave out [likelihood], or confirm this with data.kind = "continuous".)",
            name, name_of(apparent_)));
  }
  for (std::size_t k = 0; k < targets_.size() && targets_.size() > 1; ++k) {
    const auto gaps =
        std::ranges::count_if(dataset_.all.target(k), [](double y) { return std::isnan(y); });
    if (gaps == 0) continue;
    dataset_.notes.push_back(fmt::format("{} rows lack '{}', and are used for the other targets",
                                         gaps, frame_.columns[targets_[k]].name));
  }
}

void Builder::record_training_ranges() {
  if (dataset_.other_targets.empty()) {
    dataset_.recipe.set("training", TrainingRange::of(dataset_.train).stored());
    return;
  }
  Value ranges = Value::list();
  for (std::size_t k = 0; k < targets_.size(); ++k) {
    ranges.push(TrainingRange::of(rows_of_target(dataset_.train, k)).stored());
  }
  dataset_.recipe.set("training", ranges.items().front()).set("training_by_target", ranges);
}

}  // namespace bann
