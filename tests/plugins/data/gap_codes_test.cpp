// Gap codes among made-up records, and real extremes that must not be taken for them.
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <functional>

#include "reading.hpp"

using namespace bann;
using namespace bann::test;

namespace {

using Values = std::vector<double>;

DataColumn column_of(const Values& values, const std::string& keys = "") {
  std::string text = "x\n";
  for (const double value : values) text += number_text(value) + '\n';
  return read(text, keys).columns.front();
}

double rounded(double value, double unit) { return std::round(value / unit) / (1 / unit); }

/// Flows, rain, temperatures, heads and whole-number flows that reach four digits.
std::vector<Values> records(std::uint64_t seed) {
  Rng rng(seed);
  std::vector<Values> all(5);
  double store = 0;
  for (std::size_t day = 0, days = 60 + rng.below(900); day < days; ++day) {
    const double rain = rng.uniform() < 0.7 ? 0 : std::exp(1 + rng.normal());
    store = (0.8 * store) + std::pow(rain, 1.5);
    all[0].push_back(rounded(0.05 + (0.2 * store), 0.01));
    all[1].push_back(rounded(rain, 0.1));
    all[2].push_back(rounded(8 - (10 * std::cos(day / 58.0)) + (3 * rng.normal()), 0.1));
    all[3].push_back(rounded(151 + (0.01 * store) + (0.1 * rng.normal()), 0.01));
    all[4].push_back(std::round(700 * std::exp(0.5 * rng.normal())));
  }
  return all;
}

}  // namespace

BOOST_AUTO_TEST_CASE(real_records_and_floods_pass_unasked) {
  for (std::uint64_t seed = 1; seed <= 40; ++seed) {
    std::vector<Values> all = records(seed);
    all.push_back(all[0]);
    all.back()[30] = rounded(200 * std::ranges::max(all[0]), 0.01);
    for (const Values& values : all) {
      const DataColumn column = column_of(values);
      BOOST_TEST(column.problem.empty(), "seed " << seed << ": " << column.problem);
      BOOST_TEST((column.values == values), "seed " << seed);
    }
  }
  for (const Values& values : {Values{-9, -8.5, 4},
                               {999, 990, 20},
                               {-1, 1, 1, -1},
                               {0, 1, 10, 1e5, 1e5},
                               {-9, 0, 9},
                               {250, 400, 700, 2999, 2999}}) {
    BOOST_TEST((column_of(values).values == values && column_of(values).problem.empty()));
  }
}

BOOST_AUTO_TEST_CASE(no_code_is_ever_a_value) {
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    for (const double code :
         {-999.0, -9999.0, -7999.0, -99.9, -99.0, -8888.0, 99'999.0, -32'768.0, 1e20, 9.96921e36}) {
      for (Values values : records(seed)) {
        for (std::size_t i = 0; i < seed * seed; ++i) values[3 * i] = code;
        const DataColumn column = column_of(values);
        const auto gaps =
            std::ranges::count_if(column.values, [](double x) { return std::isnan(x); });
        BOOST_TEST((column.doubtful ? code > 0 : gaps == static_cast<int>(seed * seed)),
                   "seed " << seed << ", " << code << ": " << column.problem);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_value_that_may_be_real_is_refused_until_the_user_says) {
  const std::vector<Values> all = records(1);
  const std::vector<std::pair<std::size_t, double>> cases{
      {1, 1e9}, {3, 0}, {1, -1}, {0, -5000}, {4, 999}};
  for (const auto& [record, value] : cases) {
    Values values = all[record];
    std::fill_n(values.begin() + 7, value == 1e9 ? 1 : 25, value);
    const std::string number = number_text(value);
    const std::string problem = column_of(values).problem;
    BOOST_TEST((contains(problem, "t.csv:") && contains(problem, "missing = [" + number) &&
                contains(problem, "genuine = [" + number)),
               number << ": " << problem);
    BOOST_TEST(std::isnan(column_of(values, "missing = " + number).values[7]));
    const DataColumn kept = column_of(values, "genuine = " + number);
    BOOST_TEST((kept.values == values && kept.problem.empty()));
  }
}

BOOST_AUTO_TEST_CASE(short_codes_among_small_numbers_are_refused) {
  for (const double code : {-9, 99}) {
    BOOST_TEST(contains(column_of({1, 2, 3, 4, 5, 2, code, 3}).problem,
                        fmt::format("t.csv:8: column 'x' holds {}", code)));
  }
}
