#include "data/split.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <map>
#include <numeric>
#include <set>
#include <sstream>

#include "bann/error.hpp"
#include "bann/text.hpp"
#include "data/calendar.hpp"

namespace bann {
namespace {

std::vector<Option> split_options() {
  return {
      Option::any("train", 0.8, "the share of the rows that train, or the last date that does"),
      Option::any("validation", {}, "the share, or the last date, of the validation rows"),
      Option::text("order", "time",
                   "time keeps the order of the dates, or of the file; a table's folds and classes "
                   "are random by default")
          .one_of({"time", "random"}),
      Option::path("test_rows", {},
                   "a file with a line for each replicate, which lists its test rows from 0"),
      Option::text("column", {}, "the column that marks each row as train, validation or test"),
      Option::path("test_file", {}, "a file of test rows, with the columns of `file`"),
      Option::integer("folds", {}, "cross-validation: each replicate tests one fold")
          .at_least(2)
          .at_most(10'000),
      Option::integer("gap", {},
                      "steps left out on each side of a fold of a series; by default the longest "
                      "lag, and at least 1")
          .at_least(0),
  };
}

using Parts = std::vector<std::optional<Split>>;

void check_shares(const Value& split) {
  const Value& train = split["train"];
  const Value& validation = split["validation"];
  const bool by_date = train.is(Value::Type::text);
  if (!validation.empty() && validation.is(Value::Type::text) != by_date) {
    validation.fail("split.train and split.validation must both be shares, or both be dates");
  }
  if (by_date) {
    const double end = period_end(train);
    if (split["order"].text() == "random") train.fail("a split by date needs order = \"time\"");
    if (!validation.empty() && period_end(validation) <= end) {
      validation.fail("split.validation must be a later date than split.train");
    }
    return;
  }
  if (!(train.real() > 0 && train.real() <= 1)) {
    train.fail("split.train must be a share above 0 and at most 1, or a date such as 2010-12-31");
  }
  if (!validation.empty() &&
      !(validation.real() >= 0 && train.real() + validation.real() <= 1 + 1e-9)) {
    validation.fail("split.validation must be a share of at most 1 less split.train");
  }
}

/// One line of `test_rows`.
struct Listing {
  std::string place;
  std::set<std::size_t> rows;  ///< from 0
};

std::size_t row_index(const std::string& word, const std::string& place) {
  // As a double, since NumPy's savetxt writes 121 as 1.21e+02.
  double index = -1;
  const char* end = std::from_chars(word.data(), word.data() + word.size(), index).ptr;
  if (end != word.data() + word.size() || !(index >= 0 && index <= UINT32_MAX) ||
      index != std::floor(index)) {
    throw InputError(fmt::format(
        "{}: '{:.40}' is not the index of a row; write whole numbers from 0, with spaces or commas "
        "between",
        place, word));
  }
  return static_cast<std::size_t>(index);
}

std::vector<Listing> read_listings(const Value& path) {
  if (!std::filesystem::is_regular_file(path.text())) {
    path.fail("split.test_rows names " + path.text() + ", which is no file; name one that exists");
  }
  std::string text = read_file(path.text());
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  std::ranges::replace(text, ',', ' ');
  std::istringstream lines(text);
  std::vector<Listing> listings;
  std::size_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    Listing listing{fmt::format("{}:{}", path.text(), ++number)};
    std::istringstream words(line.substr(0, line.find('#')));
    for (std::string word; words >> word;) {
      if (listing.rows.insert(row_index(word, listing.place)).second) continue;
      throw InputError(fmt::format("{}: row {} is listed twice; remove one", listing.place, word));
    }
    if (!listing.rows.empty()) listings.push_back(std::move(listing));
  }
  if (listings.empty()) path.fail(path.text() + " lists no rows; give a line for each split");
  if (listings.size() > 1 &&
      std::ranges::all_of(listings, [](const Listing& one) { return one.rows.size() == 1; })) {
    path.fail(path.text() +
              " has one row on each line, and each line is a split of its own; put all the test "
              "rows of a split on one line");
  }
  return listings;
}

/// A random order of the rows, in any stretch of which the classes are in proportion.
std::vector<std::size_t> random_ranks(const SplitRequest& request, Rng& rng) {
  std::vector<std::size_t> ranks = rng.permutation(request.rows.size());
  if (request.classes.empty()) return ranks;
  std::map<double, std::vector<std::size_t>> members;
  for (const std::size_t i : ranks) members[request.classes[request.rows[i]]].push_back(i);
  std::vector<double> places(ranks.size());  // each class lies evenly from 0 to 1
  for (const auto& [label, rows] : members) {
    const double first = rng.uniform();
    for (std::size_t j = 0; j < rows.size(); ++j) places[rows[j]] = (first + j) / rows.size();
  }
  std::vector<std::size_t> order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return places[i]; });
  for (std::size_t rank = 0; rank < order.size(); ++rank) ranks[order[rank]] = rank;
  return ranks;
}

Parts by_shares(const SplitRequest& request, Rng& rng) {
  const Value& split = request.split;
  const std::size_t count = request.rows.size();
  std::size_t train_end = 0;
  std::size_t validation_end = 0;
  if (split["train"].is(Value::Type::text)) {
    if (request.frame.times.empty()) {
      split["train"].fail("a split by date needs dates, and none were found in " +
                          request.source.name + "; name their column with `date`");
    }
    const auto through = [&](const Value& date) {
      return std::ranges::lower_bound(request.rows, request.frame.rows_through(date)) -
             request.rows.begin();
    };
    train_end = through(split["train"]);
    validation_end = split.has("validation") ? through(split["validation"]) : train_end;
  } else {
    const auto share = [&](double part) {
      return std::min(count, static_cast<std::size_t>((part * count) + 1e-6));
    };
    const double train = split["train"].real();
    train_end = share(train);
    validation_end = share(train + (split.has("validation") ? split["validation"].real() : 0));
  }
  // A table is often sorted by its class.
  const bool random = split.has("order") ? split["order"].text() == "random"
                                         : !request.series && !request.classes.empty();
  const auto ranks = random ? random_ranks(request, rng) : std::vector<std::size_t>();
  Parts parts;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t rank = random ? ranks[i] : i;
    const Split later = rank < validation_end ? Split::validation : Split::test;
    parts.emplace_back(rank < train_end ? Split::train : later);
  }
  return parts;
}

Parts by_listing(const SplitRequest& request) {
  const Listing listing = read_listings(request.split["test_rows"]).at(request.replicate - 1);
  const Frame::Source& source = request.source;
  if (const std::size_t last = *listing.rows.rbegin(); last >= source.size) {
    throw InputError(
        fmt::format("{}: there is no row {} in {}, whose {} rows count from 0 to {}; correct it",
                    listing.place, last, source.name, source.size, source.size - 1));
  }
  Parts parts;
  for (const std::size_t row : request.rows) {
    parts.emplace_back(listing.rows.contains(source.rows[row] - 1) ? Split::test : Split::train);
  }
  return parts;
}

Parts by_column(const SplitRequest& request) {
  const Frame& frame = request.frame;
  const Value& name = request.split["column"];
  const std::size_t found = frame.find(name.text());
  if (found == Frame::none) {
    name.fail(fmt::format("split.column: there is no column '{}' in {}{}", name.text(),
                          request.source.name, suggest(name.text(), frame.names())));
  }
  const DataColumn& column = frame.columns[found];
  static const std::map<std::string, Split> words{
      {"train", Split::train},      {"training", Split::train}, {"validation", Split::validation},
      {"valid", Split::validation}, {"val", Split::validation}, {"test", Split::test},
      {"testing", Split::test}};
  Parts parts;
  for (const std::size_t row : request.rows) {
    const std::size_t label = column.label_numbers.empty() ? 0 : column.label_numbers[row];
    const std::string written = label == 0 ? "" : column.labels.at(label - 1);
    std::string word;
    for (const unsigned char c : written) word += static_cast<char>(std::tolower(c));
    if (!words.contains(word)) {
      throw InputError(fmt::format(
          "{}: the column '{}' gives the split, and holds {} here; write train, validation or test",
          frame.place(found, row), column.name, label == 0 ? "no word" : "'" + written + "'"));
    }
    parts.emplace_back(words.at(word));
  }
  return parts;
}

Parts by_file(const SplitRequest& request) {
  Parts parts;
  for (const std::size_t row : request.rows) {
    parts.emplace_back(request.frame.sources.front().is_test(row) ? Split::test : Split::train);
  }
  return parts;
}

/// Leaves out the training rows within `gap` steps of the test rows, which are one block, so that
/// no value is in both (Racine 2000).
void leave_gap(const SplitRequest& request, double gap, Parts& parts) {
  const Frame& frame = request.frame;
  const bool by_row = frame.times.empty() || frame.step == TimeStep{};
  const auto place = [&](std::size_t i) {
    const std::size_t row = request.rows[i];
    return static_cast<double>(by_row ? row : tick(frame.times[row], frame.step));
  };
  const double width = by_row ? gap : gap * (frame.step.milliseconds + frame.step.months);
  const std::size_t first = std::ranges::find(parts, Split::test) - parts.begin();
  const std::size_t last = first + std::ranges::count(parts, Split::test) - 1;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const bool near = place(i) >= place(first) - width && place(i) <= place(last) + width;
    if (near && parts[i] == Split::train) parts[i].reset();
  }
}

Parts by_folds(const SplitRequest& request, Rng& rng) {
  const Value& split = request.split;
  const std::size_t count = request.rows.size();
  const std::size_t folds = split["folds"].integer();
  if (folds > count) {
    split["folds"].fail(fmt::format("{} has {} usable rows, too few for {} folds; ask for fewer",
                                    request.source.name, count, folds));
  }
  const bool blocks = split.has("order") ? split["order"].text() == "time" : request.series;
  if (!blocks && split.has("gap")) {
    split["gap"].fail(
        R"(these folds are random, and have no gap; remove it or set order = "time")");
  }
  const auto ranks = blocks ? std::vector<std::size_t>() : random_ranks(request, rng);
  Parts parts;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t fold = (blocks ? i : ranks[i]) * folds / count;
    parts.emplace_back(fold + 1 == request.replicate ? Split::test : Split::train);
  }
  const double usual_gap = request.series ? std::max<std::int64_t>(request.reach, 1) : 0;
  if (blocks) leave_gap(request, split.has("gap") ? split["gap"].real() : usual_gap, parts);
  return parts;
}

}  // namespace

Value resolve_split(const Value& given) {
  if (!given.is(Value::Type::table)) given.fail("expected a table, as in split = { train = 0.8 }");
  Value split = Options(given, split_options(), "data.split").table();
  if (given.has("gap") && !given.has("folds")) {
    given["gap"].fail("split.gap lies beside a fold; remove it, or give `folds`");
  }
  for (const std::string way : {"test_rows", "column", "test_file", "folds"}) {
    if (!given.has(way)) continue;
    for (const std::string& key : given.keys()) {
      if (!given.has(key) || key == way || (way == "folds" && (key == "order" || key == "gap")))
        continue;
      given[key].fail(
          fmt::format("split.{0} and split.{1} cannot go together; give one, as in --set "
                      "'data.split={{{0}={2}}}'",
                      way, key, given[way].toml()));
    }
    split.erase("train");
    if (!given.has("order")) split.erase("order");
    return split;
  }
  check_shares(split);
  if (!given.has("order")) split.erase("order");
  return split;
}

std::size_t listed_splits(const Value& split) {
  if (!split.has("folds") && !split.has("test_rows")) return 0;
  const Value resolved = resolve_split(split);
  return resolved.has("folds") ? resolved["folds"].integer()
                               : read_listings(resolved["test_rows"]).size();
}

Parts split_rows(const SplitRequest& request, Rng& rng) {
  const Value& split = request.split;
  Parts parts;
  if (split.has("train")) parts = by_shares(request, rng);
  if (split.has("test_rows")) parts = by_listing(request);
  if (split.has("column")) parts = by_column(request);
  if (split.has("test_file")) parts = by_file(request);
  if (split.has("folds")) parts = by_folds(request, rng);

  const std::string way = split.has("folds") ? "folds" : split.keys().front();
  const Value& asker = split[way];
  const std::string key = "split." + way;
  const std::size_t training = std::ranges::count(parts, Split::train);
  if (training < 2) {
    asker.fail(fmt::format(
        "{} leaves {} of the {} usable rows of {} to train on; {}", key, training, parts.size(),
        request.source.name,
        split.has("folds") ? "use more folds, shorter lags or a smaller `gap`" : "give it more"));
  }
  if (training == parts.size() && !split.has("train")) {
    asker.fail(fmt::format(
        "{} holds out none of the {} usable rows; a test row needs its target and every input", key,
        parts.size()));
  }
  return parts;
}

}  // namespace bann
