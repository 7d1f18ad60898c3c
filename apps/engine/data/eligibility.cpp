// Which columns may be proposed as inputs.
#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "bann/error.hpp"
#include "bann/support/statistics.hpp"
#include "input_choice.hpp"

namespace bann {
namespace {

using Values = std::vector<double>;
using RowList = std::span<const std::size_t>;

constexpr std::size_t fewest_rows = 10;  // on fewer, any two columns may agree by chance
/// A change of datum or of units leaves only rounding unexplained; no second instrument does that.
constexpr double exact_correlation = 0.9999;
constexpr std::int64_t longest_mean = 31;  // published moving means are of a month at most

/// Two series on the rows where both are known.
struct Pair {
  Values x, y;

  Pair(const Values& first, const Values& second, RowList rows) {
    for (const std::size_t row : rows) {
      if (!std::isfinite(first[row]) || !std::isfinite(second[row])) continue;
      x.push_back(first[row]);
      y.push_back(second[row]);
    }
  }

  double correlation() const {
    if (x.size() < fewest_rows) return 0;
    const double x_mean = support::mean(x);
    const double y_mean = support::mean(y);
    double xx = 0, xy = 0, yy = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      xx += (x[i] - x_mean) * (x[i] - x_mean);
      xy += (x[i] - x_mean) * (y[i] - y_mean);
      yy += (y[i] - y_mean) * (y[i] - y_mean);
    }
    return xx > 0 && yy > 0 ? xy / std::sqrt(xx * yy) : 0;
  }

  /// Whether x is the straight line through y to within the rounding of both, but for a few slips.
  bool exact() const { return std::abs(correlation()) > exact_correlation || rounded_line(); }

  bool rounded_line() const {
    constexpr double close = 0.99;
    if (std::abs(correlation()) < close) return false;
    // A change of datum leaves one sum or difference, whatever few digits are written.
    Values rest(x.size());
    const double sign = correlation() > 0 ? 1 : -1;
    for (std::size_t i = 0; i < x.size(); ++i) rest[i] = x[i] - (sign * y[i]);
    std::ranges::sort(rest);
    const auto [lowest, highest] = std::ranges::minmax(y);
    return rest[rest.size() * 9 / 10] - rest[rest.size() / 10] < 1e-6 * (highest - lowest);
  }

  bool one_bounds_other() const {
    return std::ranges::equal(x, y, std::less_equal()) ||
           std::ranges::equal(x, y, std::greater_equal());
  }
};

Values logs(Values values) {
  for (double& value : values) value = std::log(value);
  return values;
}

Values changes(const Values& values, const Frame& frame) {
  const std::vector<std::size_t> previous = frame.before(1);
  Values result(values.size(), NAN);
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (previous[row] != Frame::none) result[row] = values[row] - values[previous[row]];
  }
  return result;
}

/// A name in lower case, less any word for a statistic. The USGS numbers those 00001 to 00008.
std::string quantity_in(std::string name, bool& is_statistic) {
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  for (const std::string_view word : {"maximum", "minimum", "average", "median", "mean", "max",
                                      "min", "avg", "_00001", "_00002", "_00003", "_00008"}) {
    const std::size_t at = name.find(word);
    if (at == name.npos) continue;
    name.erase(at, word.size());
    if (word.front() == '_') name.erase(0, name.find('_'));  // the number of the series
    is_statistic = true;
  }
  std::erase_if(name, [](unsigned char c) { return c < 128 && std::isalnum(c) == 0; });
  return name;
}

/// As a day's maximum is to its mean: named so, or as tx is to tg, and always on one side of it.
bool other_statistic(const std::string& name, const std::string& target_name, const Pair& pair) {
  bool is_statistic = false;
  const std::string quantity = quantity_in(name, is_statistic);
  const std::string target_quantity = quantity_in(target_name, is_statistic);
  const bool lettered = name.size() == 2 && target_name.size() == 2 && name[0] == target_name[0] &&
                        std::isalpha(static_cast<unsigned char>(name[1])) != 0;
  constexpr double related = 0.5;
  const bool akin = quantity.starts_with(target_quantity.substr(0, 1)) || quantity.empty() ||
                    target_quantity.find(quantity) != std::string::npos;
  return pair.correlation() > related &&
         ((is_statistic && quantity == target_quantity) ||
          (((is_statistic && akin) || lettered) && pair.one_bounds_other()));
}

/// Whether one column is a moving mean of the other, up to its row or centred on it.
bool moving_mean(const Frame& frame, std::size_t mean, std::size_t source, RowList rows) {
  const std::string& name = frame.columns[source].name;
  for (std::int64_t length = 2; length <= longest_mean; ++length) {
    for (const std::int64_t nearest : {std::int64_t{0}, -(length / 2)}) {
      const Values means =
          term_values({"", Term::Form::mean, name, nearest, nearest + length - 1}, frame);
      const Pair pair(changes(frame.columns[mean].values, frame), changes(means, frame),
                      rows.first(rows.size() - std::min<std::size_t>(rows.size(), length)));
      if (pair.correlation() > 0.99) return true;
    }
  }
  return false;
}

/// Whole numbers that nearly always go up, or down, by one. In a table they also start at 0 or 1.
bool counts_rows(const Values& values, bool series) {
  double balance = 0;
  for (std::size_t i = 1; i < values.size(); ++i) {
    const double step = values[i] - values[i - 1];
    balance += values[i] == std::floor(values[i]) && std::abs(step) == 1 ? step : 0;
  }
  const bool unique = std::set(values.begin(), values.end()).size() == values.size();
  return values.size() >= fewest_rows && std::abs(balance) >= 0.8 * values.size() &&
         (series || (unique && std::abs(std::ranges::min(values)) <= 1));
}

/// Why a column gives the target away, if it does.
std::string disguise(const Frame& frame, std::size_t c, std::size_t target, RowList rows) {
  const DataColumn& column = frame.columns[c];
  const Values& y = frame.columns[target].values;
  const Pair pair(column.values, y, rows);
  const bool series = !frame.times.empty();
  // Two smooth series can agree closely in their levels, but only a copy does so in its changes.
  if ((pair.exact() || Pair(column.values, logs(y), rows).exact() ||
       Pair(logs(column.values), y, rows).exact()) ||
      (series && std::abs(pair.correlation()) > 0.999 &&
       std::abs(Pair(changes(column.values, frame), changes(y, frame), rows).correlation()) >
           0.99)) {
    return "it is the target in other units, or from another datum";
  }
  if (other_statistic(column.name, frame.columns[target].name, pair))
    return "it is another statistic of the target's own measurements";
  const bool averaged =
      series && pair.correlation() > 0.3 && frame.size() < 100'000 &&
      (moving_mean(frame, c, target, rows) || moving_mean(frame, target, c, rows));
  return averaged ? "it and the target are one series and its moving mean" : "";
}

}  // namespace

std::vector<std::size_t> eligible_columns(const Frame& frame, std::size_t target,
                                          std::span<const std::string> excluded, RowList rows,
                                          std::vector<std::string>& remarks) {
  std::vector<std::size_t> eligible;
  const auto leave_out = [&](std::size_t c, const std::string& why) {
    remarks.push_back("'" + frame.columns[c].name + "' is left out: " + why + ".");
  };
  for (std::size_t c = 0; c < frame.columns.size(); ++c) {
    const DataColumn& column = frame.columns[c];
    if (c == target || column.date_part || column.index || column.values.empty()) continue;
    if (std::ranges::count(excluded, column.name) > 0) continue;
    if (column.doubtful) throw InputError(column.problem);
    const Values values = Pair(column.values, column.values, rows).x;
    if (values.empty() && column.problem.empty()) continue;
    if (!column.problem.empty()) {
      leave_out(c, column.problem);
    } else if (std::ranges::count(frame.columns, column.name, &DataColumn::name) > 1) {
      leave_out(c, "two columns have that name");
    } else if (2 * values.size() < rows.size()) {
      leave_out(c, "most of it is missing");
    } else if (std::ranges::adjacent_find(values, std::not_equal_to()) != values.end()) {
      eligible.push_back(c);
    }
  }
  // In a table with no dates, the only other column is the one that the user means.
  for (std::size_t k = eligible.size(); k > 0 && (eligible.size() > 1 || !frame.times.empty());
       --k) {
    const std::size_t c = eligible[k - 1];
    Values whole(frame.columns[c].values.begin(),
                 frame.columns[c].values.begin() + (rows.empty() ? 0 : rows.back() + 1));
    std::erase_if(whole, [](double x) { return std::isnan(x); });
    const std::string why = counts_rows(whole, !frame.times.empty())
                                ? "it counts the rows"
                                : disguise(frame, c, target, rows);
    if (why.empty()) continue;
    leave_out(c, why);
    eligible.erase(eligible.begin() + k - 1);
  }
  return eligible;
}

}  // namespace bann
