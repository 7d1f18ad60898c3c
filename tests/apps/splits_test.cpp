// The splits that papers use: listed rows, a column, a second file and folds.
#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <numeric>
#include <set>

#include "bann/error.hpp"
#include "bann/text.hpp"
#include "helpers.hpp"

using namespace bann;
using boost::test_tools::per_element;
using test::contains;

namespace {

using Numbers = std::vector<std::size_t>;

Numbers from_to(std::size_t first, std::size_t last) {
  Numbers numbers(last - first + 1);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

/// Counted from 1, as in predictions.csv.
Numbers rows_in(const Experiment& experiment, std::size_t run, Split part) {
  const auto data = experiment.data(experiment.runs().at(run));
  Numbers numbers;
  for (const std::size_t i : data->indices(part)) numbers.push_back(data->row_numbers[i]);
  return numbers;
}

struct Files : test::Folder {
  Files() {
    constexpr double start_of_2000 = 946'684'800;
    Rng rng;
    std::string table = "x,set,y\n";
    std::string series = "date,x,y\n";
    for (int i = 0; i < 30; ++i) {
      const double x = rng.normal();
      const double y = x + rng.normal();
      const char* set = i % 10 == 0 ? "Test" : (i == 7 ? "validation" : "train");
      table += fmt::format("{:.3f},{},{:.3f}\n", x, set, y);
      series += fmt::format("{},{:.3f},{:.3f}\n", date_text(start_of_2000 + (86'400.0 * i)), x, y);
    }
    write("table.csv", table);
    write("series.csv", series);
    write("rows.txt", "0 29 4\n\n# the second\n1,2,3.0e+00\r\n5 6 7 8\n");
  }

  Experiment read(const std::string& split, const std::vector<std::string>& overrides = {}) const {
    return Experiment::read(write("e.toml", R"(
      model = "linear"
      chains = { count = 2, warmup = 100, draws = 200 }
      data = { file = "table.csv", target = "y", split = { )" +
                                                split + " } }"),
                            overrides);
  }

  std::string refusal(const std::string& split,
                      const std::vector<std::string>& overrides = {}) const {
    try {
      read(split, overrides);
    } catch (const InputError& error) {
      return error.what();
    }
    return "";
  }

  std::string series() const { return "data.file=" + (*this / "series.csv"); }
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(each_line_of_test_rows_is_a_replicate, Files) {
  const std::string split = "test_rows = 'rows.txt'";
  const Experiment all = read(split);
  BOOST_TEST(all.runs().size() == 3);
  BOOST_TEST(rows_in(all, 0, Split::test) == (Numbers{1, 5, 30}), per_element());
  BOOST_TEST(rows_in(all, 1, Split::test) == (Numbers{2, 3, 4}), per_element());
  BOOST_TEST(rows_in(all, 2, Split::train).size() == 26);
  BOOST_TEST(read(split, {"replicates=2"}).runs().size() == 2);
  BOOST_TEST(Experiment(all.as_run(), "again").runs().at(2).key == all.runs().at(2).key);
  // Indices are the file's, whatever is dropped.
  BOOST_TEST(
      rows_in(read(split, {series(), "data.from=2000-01-03"}), 0, Split::test) == (Numbers{5, 30}),
      per_element());
  BOOST_TEST(contains(refusal(split, {"replicates=4"}), "split.test_rows gives 3 splits"));

  write("rows.txt", "0 29 4\n1 2 9\n");
  const Experiment changed = read(split);
  BOOST_TEST(changed.runs().at(0).fingerprint == all.runs().at(0).fingerprint);
  BOOST_TEST(changed.runs().at(1).fingerprint != all.runs().at(1).fingerprint);
}

BOOST_FIXTURE_TEST_CASE(bad_listings_are_refused_with_their_line, Files) {
  for (const auto& [text, message] : {std::pair("1 2\n3 30\n", "rows.txt:2: there is no row 30"),
                                      {"1 -2\n", "rows.txt:1: '-2' is not the index"},
                                      {"1 2.5\n", "'2.5' is not the index"},
                                      {"1 2\n3 x\n", "rows.txt:2: 'x'"},
                                      {"1 2 1\n", "row 1 is listed twice"},
                                      {"1\n2\n3\n", "on one line"},
                                      {"\n", "lists no rows"}}) {
    write("rows.txt", text);
    BOOST_TEST(contains(refusal("test_rows = 'rows.txt'"), message), message);
  }
  BOOST_TEST(contains(refusal("test_rows = 'absent.txt'"), "absent.txt, which is no file"));
  BOOST_TEST(contains(refusal("folds = 3, train = 0.5"), "cannot go together"));
  BOOST_TEST(contains(refusal("folds = 3, column = 'set'"), "cannot go together"));
}

BOOST_FIXTURE_TEST_CASE(a_column_marks_the_rows, Files) {
  const Experiment marked = read("column = 'set'");
  BOOST_TEST(rows_in(marked, 0, Split::test) == (Numbers{1, 11, 21}), per_element());
  BOOST_TEST(rows_in(marked, 0, Split::validation) == (Numbers{8}), per_element());
  BOOST_TEST(marked.data(marked.runs().at(0))->input_names == std::vector<std::string>{"x"});
  BOOST_TEST(contains(refusal("column = 'sets'"), "did you mean 'set'"));
  BOOST_TEST(contains(refusal("column = 'x'"), "table.csv:2: the column 'x' gives the split"));
  write("table.csv", "x,set,y\n1,train,2\n2,train,1\n4,tset,3\n3,test,7\n");
  BOOST_TEST(contains(refusal("column = 'set'"), "table.csv:4"));
  write("table.csv",
        "date,x,set,y\n2000-01-04,1,test,2\n2000-01-01,2,train,1\n2000-01-02,4,train,3\n");
  BOOST_TEST(rows_in(read("column = 'set'"), 0, Split::test) == (Numbers{1}), per_element());
}

BOOST_FIXTURE_TEST_CASE(a_second_file_holds_the_test_rows, Files) {
  const std::string split = "test_file = 'test.csv'";
  write("test.csv", "y,x\n100,7\n200,9\n");
  const Experiment two = read(split);
  const auto data = two.data(two.runs().at(0));
  BOOST_TEST(rows_in(two, 0, Split::test) == (Numbers{31, 32}), per_element());
  BOOST_TEST(data->observed.back() == 200);
  BOOST_TEST(data->input_scales[0].to_original(data->all.input(0).back()) == 9,
             boost::test_tools::tolerance(1e-12));
  const Experiment one = read("train = 1");
  BOOST_TEST(data->target_scale.centre == one.data(one.runs().at(0))->target_scale.centre);

  write("test.csv", "y,x\n100,7\n200,8\n");
  BOOST_TEST(read(split).runs().at(0).key != two.runs().at(0).key);
  BOOST_TEST(read(split).runs().at(0).fingerprint == two.runs().at(0).fingerprint);
  BOOST_TEST(contains(refusal(split, {series()}), "only one of"));
  write("test.csv", "y,z\n100,7\n200,8\n");
  BOOST_TEST(contains(refusal(split), "test.csv has no column 'x'"));
  write("test.csv", "y,x\n100,7\n200,-80\n");
  BOOST_TEST(contains(refusal(split, {"data.transform.x={method='log',offset=9}"}), "test.csv:3"));

  write("test.csv", "date,x,y\n2000-01-31,1,2\n2000-02-01,3,4\n");
  BOOST_TEST(rows_in(read(split, {series(), "data.inputs=y[t-1]"}), 0, Split::test).size() == 2);
  write("test.csv", "date,x,y\n2000-01-30,1,2\n2000-01-31,3,4\n");
  BOOST_TEST(contains(refusal(split, {series()}), "both have a row for 2000-01-30"));
}

BOOST_FIXTURE_TEST_CASE(folds_of_a_table_test_each_row_once, Files) {
  const Experiment folded = read("folds = 4");
  BOOST_TEST_REQUIRE(folded.runs().size() == 4);
  std::multiset<std::size_t> tested;
  for (std::size_t fold = 0; fold < 4; ++fold) {
    const Numbers rows = rows_in(folded, fold, Split::test);
    BOOST_TEST((rows.size() == 7 || rows.size() == 8));
    BOOST_TEST(rows.back() - rows.front() >= rows.size());
    BOOST_TEST(rows_in(folded, fold, Split::train).size() == 30 - rows.size());
    tested.insert(rows.begin(), rows.end());
  }
  BOOST_TEST(tested == from_to(1, 30), per_element());
  BOOST_TEST(contains(refusal("folds = 31"), "too few for 31 folds"));
  BOOST_TEST(contains(refusal("folds = 3", {"replicates=4"}), "split.folds gives 3 splits"));
  BOOST_TEST(contains(refusal("folds = 3, gap = 2"), "have no gap"));
}

BOOST_FIXTURE_TEST_CASE(folds_of_a_series_are_blocks_with_a_gap, Files) {
  // The longest lag of either run sets the gap, so that they train on the same rows.
  const Experiment folded =
      read("folds = 3", {series(), "sweep.data.inputs=[['x'], ['x', 'y[t-3]']]"});
  for (const std::size_t run : {2, 3}) {
    BOOST_TEST(rows_in(folded, run, Split::test) == from_to(13, 21), per_element());
    BOOST_TEST(
        rows_in(folded, run, Split::train) == (Numbers{4, 5, 6, 7, 8, 9, 25, 26, 27, 28, 29, 30}),
        per_element());
  }
  BOOST_TEST(rows_in(read("folds = 3, gap = 5", {series()}), 0, Split::train) == from_to(16, 30),
             per_element());
}

BOOST_FIXTURE_TEST_CASE(scores_have_a_mean_and_standard_error_over_the_splits, Files) {
  read("test_rows = 'rows.txt'");
  const test::Outcome run = test::bann({"run", "e.toml", "--out", "out", "--threads", "1"}, path());
  BOOST_TEST_REQUIRE(run.status == 0, run.error);
  std::vector<double> errors;
  for (const auto& row : test::parse_csv(read_file(*this / "out/metrics.csv"))) {
    if (row.at("predictor") == "posterior" && row.at("split") == "test")
      errors.push_back(std::stod(row.at("rmse")));
  }
  BOOST_TEST_REQUIRE(errors.size() == 3);
  const double mean = (errors[0] + errors[1] + errors[2]) / 3;
  const double std_error =
      std::hypot(errors[0] - mean, errors[1] - mean, errors[2] - mean) / std::sqrt(2 * 3);
  auto rows = test::parse_csv(read_file(*this / "out/comparison.csv"));
  std::erase_if(rows, [](const auto& row) { return row.at("quantity") != "test RMSE"; });
  BOOST_TEST(std::stod(rows.at(0).at("mean")) == mean, boost::test_tools::tolerance(1e-9));
  BOOST_TEST(std::stod(rows.at(0).at("std_error")) == std_error,
             boost::test_tools::tolerance(1e-9));
  const int decimals = 1 - static_cast<int>(std::floor(std::log10(std_error)));
  const std::string line =
      fmt::format("Over 3 splits, with standard errors: test RMSE {:.{}f} ± {:.{}f}", mean,
                  decimals, std_error, decimals);
  BOOST_TEST(contains(run.out, line), run.out);
  BOOST_TEST(contains(read_file(*this / "out/report.html"), line));
}

BOOST_FIXTURE_TEST_CASE(new_rows_are_predicted_without_the_test_file, Files) {
  write("test.csv", "y,x\n100,7\n200,9\n");
  read("test_file = 'test.csv'");
  BOOST_TEST_REQUIRE(test::bann({"run", "e.toml", "--out", "out"}, path()).status == 0);
  BOOST_TEST(test::parse_csv(test::bann({"data", "e.toml", "--csv"}, path()).out).size() == 32);
  write("new.csv", "x\n0.5\n");
  BOOST_TEST(
      test::parse_csv(test::bann({"predict", "out/runs/base", "new.csv"}, path()).out).size() == 1);
}
