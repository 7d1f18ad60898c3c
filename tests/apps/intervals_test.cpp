// The intervals of comparisons hold the truth as often as they say, by simulation.
#include "report/intervals.hpp"

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <filesystem>
#include <numeric>

#include "autoregression.hpp"
#include "bann/report.hpp"
#include "bann/support/statistics.hpp"
#include "bann/text.hpp"
#include "helpers.hpp"

using namespace bann;
using test::autoregression;
using Vector = std::vector<double>;

namespace {

/// Each row's loss is its own part, a part for each of two models, and a shift for the replicate.
struct Design {
  const char* name;
  std::size_t rows;
  std::size_t tested;  ///< if fewer than `rows`, each replicate picks its own
  std::size_t replicates;
  double correlation = 0;
  bool fresh = false;  ///< each replicate has new rows
  double shift = 0.02;
};

/// Returns the mean loss.
double fill(report::ScoredRows& rows, const std::vector<std::size_t>& chosen,
            const Vector& losses) {
  Vector& influence = rows.influences["loss"];
  for (const std::size_t i : chosen) {
    rows.numbers.push_back(i);
    rows.from_end.push_back(losses.size() - i);
    influence.push_back(losses[i]);
  }
  const double mean = support::mean(influence);
  for (double& value : influence) value = (value - mean) / chosen.size();
  return mean;
}

/// The first model's mean loss, and its difference from the second's. Both are truly zero.
std::pair<report::Mean, report::Mean> simulate(const Design& design, Rng& rng) {
  std::vector rows(2 * design.replicates, report::ScoredRows{.series = design.correlation > 0});
  std::vector<report::Replicate> levels;
  std::vector<report::Replicate> differences;
  Vector first;
  Vector second;
  for (std::size_t r = 0; r < design.replicates; ++r) {
    if (r == 0 || design.fresh) {
      first = autoregression(design.rows, design.correlation, rng);
      second = autoregression(design.rows, design.correlation, rng);
      for (std::size_t i = 0; i < design.rows; ++i) second[i] = first[i] + (0.1 * second[i]);
    }
    std::vector<std::size_t> chosen = rng.permutation(design.rows);
    chosen.resize(design.tested);
    const double shift = design.replicates > 1 ? design.shift * rng.normal() : 0;
    const double a = fill(rows[2 * r], chosen, first) + shift;
    const double b = fill(rows[(2 * r) + 1], chosen, second) + (0.9 * shift);
    levels.push_back({a, &rows[2 * r]});
    differences.push_back({a - b, &rows[2 * r], &rows[(2 * r) + 1]});
  }
  return {report::mean_over_rows(levels, "loss", !design.fresh),
          report::mean_over_rows(differences, "loss", !design.fresh)};
}

}  // namespace

BOOST_AUTO_TEST_CASE(intervals_hold_the_truth_nineteen_times_in_twenty) {
  constexpr int trials = 1000;
  const double chance = 3 * std::sqrt(0.95 * 0.05 / trials);
  for (const Design& design : std::vector<Design>{{"one replicate", 20, 20, 1},
                                                  {"the same rows", 20, 20, 5},
                                                  {"noisy replicates", 50, 50, 5, 0, false, 1},
                                                  {"random splits", 100, 20, 20},
                                                  {"new rows", 20, 20, 3, 0, true},
                                                  {"a series", 200, 200, 3, 0.7},
                                                  {"a slow series", 200, 200, 1, 0.95}}) {
    Rng rng(1, 0, 0, design.name);
    Vector held(2);
    for (int trial = 0; trial < trials; ++trial) {
      const auto [level, difference] = simulate(design, rng);
      held[0] += std::abs(level.value) < level.half_width ? 1.0 / trials : 0;
      held[1] += std::abs(difference.value) < difference.half_width ? 1.0 / trials : 0;
    }
    BOOST_TEST_MESSAGE(design.name << ": " << held[0] << ", paired " << held[1]);
    // Blocks are never quite independent, least of all in a record of five autocorrelation times.
    const double least = design.correlation > 0.9 ? 0.93 : design.correlation > 0 ? 0.94 : 0.95;
    for (const double share : held) {
      BOOST_TEST((share > least - chance && share < 0.95 + chance), design.name << ": " << share);
    }
  }
}

BOOST_AUTO_TEST_CASE(replicates_on_the_same_test_rows_count_their_chance) {
  const test::Folder folder;
  Rng rng(1, 0, 0, "rows");
  Table data{.columns = {"x", "junk", "y"}};
  for (int i = 0; i < 100; ++i) {
    const double x = rng.normal();
    data.rows.push_back({x, rng.normal(), x + rng.normal()});
  }
  folder.write("f.csv", csv_text(data));
  folder.write("e.toml", R"(
    model = "linear"
    replicates = 3
    chains = { count = 2, warmup = 100, draws = 500 }
    data = { file = "f.csv", target = "y" }
    sweep = { "data.inputs" = [["x"], ["x", "junk"]] })");
  BOOST_TEST_REQUIRE(
      test::bann({"run", "e.toml", "--out", "out", "--threads", "1"}, folder.path()).status == 0);
  const auto rmse_rows = [&] {
    auto rows = test::parse_csv(read_file(folder / "out/comparison.csv"));
    std::erase_if(rows, [](const auto& row) { return row.at("quantity") != "test RMSE"; });
    return rows;
  };

  // The jackknife over the 20 test rows.
  Vector squares;
  for (const auto& row : test::parse_csv(read_file(folder / "out/runs/inputs-x/predictions.csv"))) {
    if (row.at("split") != "test") continue;
    squares.push_back(std::pow(std::stod(row.at("mean")) - std::stod(row.at("observed")), 2));
  }
  const double sum = std::accumulate(squares.begin(), squares.end(), 0.0);
  for (double& left_out : squares) left_out = std::sqrt((sum - left_out) / 19);
  const double half_width = 2.093 * std::sqrt(support::variance(squares) * 19 * 19 / 20);

  const auto rows = rmse_rows();
  const double found = std::stod(rows.at(0).at("upper")) - std::stod(rows.at(0).at("mean"));
  BOOST_TEST(found == half_width, boost::test_tools::tolerance(0.1));
  const double paired =
      std::stod(rows.at(1).at("difference_upper")) - std::stod(rows.at(1).at("difference"));
  BOOST_TEST(paired < found / 3);

  for (const auto& row : test::parse_csv(read_file(folder / "out/comparison.csv"))) {
    if (row.at("quantity").starts_with("test ")) BOOST_TEST(!row.at("lower").empty());
  }

  // Without the rows there is no interval, rather than one of Monte Carlo noise.
  const Study study = gather_study(folder / "out");
  std::filesystem::resize_file(folder / "out/runs/inputs-x/predictions.csv", 1000);
  write_report(study);
  BOOST_TEST(rmse_rows().at(0).at("upper").empty());
}
