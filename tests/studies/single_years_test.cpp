// A network that has seen one year of a river meets floods and droughts in the next that it knows
// nothing of. Its forecasts a week ahead must stay within reason.
#include <fmt/core.h>

#include <boost/test/unit_test.hpp>
#include <filesystem>

#include "helpers.hpp"
#include "skips.hpp"

using namespace bann;

namespace {

struct River {
  std::string file;
  std::string keys;
  int first_year = 0;
  int last_year = 0;  ///< of those trained on
  double record = 0;  ///< the highest flow in the file
};

struct Tally {
  double mean = 0;
  double median = 0;
  double rows = 0;
  double withheld = 0;
  double observed = 0;
  double inside = 0;

  void add(const std::map<std::string, std::string>& row) {
    const auto number = [&](const char* column) { return std::stod(row.at(column)); };
    ++rows;
    median = std::max(median, number("median"));
    if (row.at("mean").empty()) {
      ++withheld;
    } else {
      mean = std::max(mean, number("mean"));
    }
    if (row.at("observed").empty()) return;
    ++observed;
    inside +=
        number("observed") >= number("lower") && number("observed") <= number("upper") ? 1 : 0;
  }
};

void forecast_each_next_year(const River& river) {
  const std::string file = test::shared_path("data/" + river.file);
  Tally tally;
  for (int year = river.first_year; year <= river.last_year; ++year) {
    const test::Folder folder;
    folder.write("e.toml", fmt::format("[data]\nfile = '{0}'\nfrom = {1}-01-01\nto = {1}-12-31\n"
                                       "split.train = 1\n{2}",
                                       file, year, river.keys));
    const auto succeed = [&](const std::vector<std::string>& words) {
      const test::Outcome outcome = test::bann(words, folder.path());
      BOOST_TEST_REQUIRE(outcome.status == 0, year << ": " << outcome.error);
      return outcome.out;
    };
    // A smaller budget keeps the study to minutes, and leaves the chains less settled.
    succeed({"run", "e.toml", "--out", "run", "--threads", "1", "--set", "chains.budget=24000"});
    for (const auto& row : test::parse_csv(succeed(
             {"predict", "run", file, "--ahead", "7", "--from", fmt::format("{}-01-01", year + 1),
              "--set", fmt::format("data.to={}-12-31", year + 1)}))) {
      tally.add(row);
    }
  }
  BOOST_TEST_MESSAGE(fmt::format("| {} | {} | {:.2f} | {:.2f} | {} of {} | {:.1f}% |", river.file,
                                 river.last_year - river.first_year + 1, tally.mean / river.record,
                                 tally.median / river.record, tally.withheld, tally.rows,
                                 100 * tally.inside / tally.observed));
  BOOST_TEST(tally.mean <= 20 * river.record);
  BOOST_TEST(tally.median <= 20 * river.record);
  // Withholding means is no way to pass.
  BOOST_TEST(tally.withheld <= 0.05 * tally.rows);
}

}  // namespace

BOOST_AUTO_TEST_CASE(cotter, *test::needs_shared("data")) {
  forecast_each_next_year({"cotter.csv",
                           "target = '410730_Q'\ntransform = { 410730_Q = 'log' }\n"
                           "inputs = ['410730_P[t-0..2]', '410730_PET', '410730_Q[t-1..2]']",
                           1963, 2013, 4507.36});
}

BOOST_AUTO_TEST_CASE(verde, *test::needs_shared("data")) {
  forecast_each_next_year({"verde.rdb",
                           "target = '5707_00060_00003'\ntransform = { 5707_00060_00003 = 'log' }\n"
                           "inputs = ['5707_00060_00003[t-1..2]', '5707_00060_00003[t-5]', "
                           "'5707_00060_00003[t-8]']",
                           1989, 2022, 63400});
}

BOOST_AUTO_TEST_CASE(fulda, *test::needs_shared("data")) {
  forecast_each_next_year({"fulda_climate.csv",
                           "target = 'Q'\ntransform = { Q = 'log' }\n"
                           "inputs = ['Prec[t-0..2]', 'tmean', 'Q[t-1..2]']",
                           1979, 1987, 360});
}
