#include "data/categories.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <utility>

#include "bann/error.hpp"
#include "bann/format.hpp"

namespace bann {
namespace {

constexpr std::size_t most_labels = std::numeric_limits<std::uint8_t>::max();

std::string lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

/// What tells labels apart and orders them: a number by its value, and then text by its spelling.
using Key = std::pair<double, std::string>;

Key key_of(const std::string& label) {
  const std::string lower = lower_case(label);
  if (lower == "true" || lower == "false") return {lower == "true" ? 1 : 0, ""};
  double value = NAN;
  const char* const end = label.data() + label.size();
  const char* const first = label.data() + (label.starts_with('+') ? 1 : 0);
  const bool number = std::from_chars(first, end, value).ptr == end && std::isfinite(value);
  return number ? Key{value, ""} : Key{HUGE_VAL, label};
}

bool is_numeric(const DataColumn& column) {
  return !column.values.empty() && column.problem.empty();
}

/// For a source that gives numbers and not their spelling. False if there are too many.
bool label_values(DataColumn& column) {
  std::map<double, std::uint8_t> numbers;
  for (const double value : column.values) {
    if (!std::isnan(value) && !numbers.contains(value)) {
      if (numbers.size() == most_labels) return false;
      column.labels.push_back(number_text(value));
      numbers[value] = column.labels.size();
    }
    column.label_numbers.push_back(std::isnan(value) ? 0 : numbers[value]);
  }
  return true;
}

/// The place among `known` of each of the labels; NaN for one that is not there.
std::vector<double> places_among(std::span<const std::string> labels,
                                 std::span<const std::string> known) {
  std::map<Key, double> places;
  for (const std::string& label : known) places.emplace(key_of(label), places.size());
  std::vector<double> result;
  for (const std::string& label : labels) {
    const auto found = places.find(key_of(label));
    result.push_back(found == places.end() ? NAN : found->second);
  }
  return result;
}

/// As agencies name the columns that qualify a measurement, and the labels of a split.
bool is_flag(const std::string& name, const std::vector<std::string>& labels) {
  const std::string lower = lower_case(name);
  const auto bears = [&](const char* word) { return lower.find(word) != std::string::npos; };
  const auto marks = [](const std::string& label) {
    return label == "<" || label == ">" || label == "A:e" || label == "P:e" ||
           lower_case(label).starts_with("train");
  };
  return lower.ends_with("_cd") || lower.ends_with("qc") || bears("flag") || bears("qualifier") ||
         bears("remark") || bears("comment") || std::ranges::any_of(labels, marks);
}

}  // namespace

bool has_word(const std::string& name, std::string_view list) {
  std::string word;
  for (const unsigned char c : name + ' ') {
    if (std::isalpha(c) != 0) {
      word += static_cast<char>(std::tolower(c));
    } else if (!word.empty() && list.find(' ' + word + ' ') != list.npos) {
      return true;
    } else {
      word.clear();
    }
  }
  return false;
}

std::size_t column_named(const Frame& frame, std::string_view name, const Value& asker) {
  const std::size_t column = frame.find(name);
  return column == Frame::none ? frame.numeric(name, asker) : column;
}

bool holds_labels(const DataColumn& column) {
  return column.values.empty() && !column.labels.empty() && !column.date_part;
}

std::vector<std::size_t> Categories::counts(std::span<const std::size_t> rows) const {
  std::vector<std::size_t> result(labels.size());
  for (const std::size_t row : rows) {
    if (!std::isnan(places[row])) ++result[static_cast<std::size_t>(places[row])];
  }
  return result;
}

Categories categories_of(const Frame& frame, std::size_t c) {
  DataColumn column = frame.columns[c];
  if (column.labels.empty() && !(is_numeric(column) && label_values(column))) {
    throw InputError(fmt::format(
        "{}: '{}' has more than {} different cells, too many for classes or categories; put them "
        "in fewer groups",
        frame.source_of(c).name, column.name, most_labels));
  }
  std::vector<bool> used(1 + column.labels.size());
  for (std::size_t row = 0; row < frame.size(); ++row) {
    if (is_numeric(column) && std::isnan(column.values[row])) column.label_numbers[row] = 0;
    used[column.label_numbers[row]] = true;
  }
  std::map<Key, std::string> spellings;
  for (std::size_t k = 0; k < column.labels.size(); ++k) {
    if (used[k + 1]) spellings.emplace(key_of(column.labels[k]), column.labels[k]);
  }
  Categories categories;
  for (const auto& [key, label] : spellings) categories.labels.push_back(label);
  const std::vector<double> places = places_among(column.labels, categories.labels);
  for (const std::uint8_t number : column.label_numbers) {
    categories.places.push_back(number == 0 ? NAN : places[number - 1]);
  }
  return categories;
}

std::vector<double> indicator(const Frame& frame, std::size_t column, const std::string& label) {
  auto [labels, values] = categories_of(frame, column);
  const double place = places_among({&label, 1}, labels).front();
  for (double& value : values) {
    if (!std::isnan(value)) value = value == place ? 1 : 0;
  }
  return values;
}

bool is_category(const Frame& frame, std::size_t column, std::span<const std::size_t> rows) {
  constexpr std::size_t rows_a_label = 5;  // with fewer, the labels are mostly names
  constexpr double least_present = 0.9;    // since a gap costs its row
  const DataColumn& own = frame.columns[column];
  const bool coded = is_numeric(own) && own.labels.size() > 2 &&
                     has_word(own.name, " site station region category type group code ") &&
                     std::ranges::none_of(own.values, [](double x) { return x > std::floor(x); });
  if (!(holds_labels(own) || coded) || is_flag(own.name, own.labels)) return false;
  std::vector<std::size_t> counts = categories_of(frame, column).counts(rows);
  std::erase(counts, 0);
  const std::size_t present = std::reduce(counts.begin(), counts.end());
  return counts.size() > 1 && present >= rows_a_label * counts.size() &&
         present >= least_present * rows.size();
}

std::vector<UnseenLabel> keep_labels(Frame& frame, std::size_t c,
                                     std::span<const std::string> labels) {
  const Categories own = categories_of(frame, c);
  const std::vector<double> places = places_among(own.labels, labels);
  DataColumn& column = frame.columns[c];
  column.labels.assign(labels.begin(), labels.end());
  column.label_numbers.assign(frame.size(), 0);
  std::vector<UnseenLabel> unseen;
  for (std::size_t row = 0; row < frame.size(); ++row) {
    if (std::isnan(own.places[row])) continue;
    const auto label = static_cast<std::size_t>(own.places[row]);
    if (std::isnan(places[label])) {
      unseen.push_back({row, column.name, own.labels[label]});
    } else {
      column.label_numbers[row] = static_cast<std::uint8_t>(places[label] + 1);
    }
  }
  return unseen;
}

std::vector<UnseenLabel> number_classes(Frame& frame, std::size_t c,
                                        std::span<const std::string> classes) {
  std::vector<UnseenLabel> unseen = keep_labels(frame, c, classes);
  DataColumn& column = frame.columns[c];
  column.problem.clear();
  column.censoring.clear();
  column.values.clear();
  for (const std::uint8_t number : column.label_numbers) {
    column.values.push_back(number == 0 ? NAN : number - 1.0);
  }
  return unseen;
}

void append_labels(DataColumn& column, const DataColumn& more, std::size_t total) {
  std::vector<std::uint8_t> numbers{0};
  // Without labels, a column either has too many or is all gaps.
  bool few = !column.labels.empty() && (!more.labels.empty() || more.problem.empty());
  if (more.labels.empty())
    few = few && std::ranges::all_of(more.values, [](double x) { return std::isnan(x); });
  for (const std::string& label : more.labels) {
    const std::size_t place = std::ranges::find(column.labels, label) - column.labels.begin();
    if (place == column.labels.size()) column.labels.push_back(label);
    numbers.push_back(place + 1);
  }
  if (!few || column.labels.size() > most_labels) {
    column.labels.clear();
    column.label_numbers.clear();
    return;
  }
  for (const std::uint8_t number : more.label_numbers)
    column.label_numbers.push_back(numbers[number]);
  column.label_numbers.resize(total);
}

std::vector<UnseenLabel> match_labels(const Dataset& trained, Frame& frame) {
  std::vector<UnseenLabel> unseen;
  const std::size_t target = frame.find(trained.target_name);
  if (!trained.classes.empty() && target != Frame::none) {
    unseen = number_classes(frame, target, trained.classes);
  }
  const Value& categories = trained.recipe["categories"];
  for (const std::string& name : categories.keys()) {
    std::vector<std::string> labels;
    for (const Value& label : categories[name].items()) labels.push_back(label.text());
    const auto more = keep_labels(frame, column_named(frame, name, {}), labels);
    unseen.insert(unseen.end(), more.begin(), more.end());
  }
  return unseen;
}

}  // namespace bann
