// Classes, counts, limits, several targets and categories, from the file to `bann predict`.
#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <functional>
#include <numeric>

#include "bann/error.hpp"
#include "bann/proposal.hpp"
#include "bann/support/statistics.hpp"
#include "bann/text.hpp"
#include "helpers.hpp"

namespace {

using namespace bann;
using std::size_t;
using test::contains;
using CsvRow = std::map<std::string, std::string>;

const std::string linear = "model = 'linear'\nchains = { count = 2, warmup = 200, draws = 200 }\n";

struct Files : test::Folder {
  Rng rng;

  /// `cells` makes the rest of a row from its x.
  void table(const std::string& header, size_t rows,
             const std::function<std::string(double)>& cells) {
    std::string text = "x," + header + '\n';
    for (size_t i = 0; i < rows; ++i) {
      const double x = rng.normal();
      text += fmt::format("{:.4f},{}\n", x, cells(x));
    }
    write("d.csv", text);
  }
  std::string toml(const std::string& data, const std::string& top = linear) const {
    return fmt::format("{}[data]\nfile = '{}'\n{}\n", top, *this / "d.csv", data);
  }
  Dataset data(const std::string& keys, const std::string& top = linear) const {
    return test::target_of(toml(keys, top)).data();
  }
  std::string refusal(const std::string& keys, const std::string& top = linear) const {
    try {
      data(keys, top);
    } catch (const InputError& error) {
      return error.what();
    }
    return "";
  }
  Value proposed(const std::string& target = "y") const {
    return Value::parse(
        propose_experiment(test::registry(), {{*this / "d.csv"}}, target).toml)["data"];
  }
  void run(const std::string& keys) const {
    write("e.toml", toml(keys));
    const test::Outcome ran =
        test::bann({"run", "e.toml", "--out", "out", "--threads", "1"}, path());
    BOOST_REQUIRE_MESSAGE(ran.status == 0, ran.error);
  }
  std::vector<CsvRow> csv(const std::string& name) const {
    return test::parse_csv(read_file(*this / ("out/" + name + ".csv")));
  }
  test::Outcome predict(const std::string& rows) const {
    write("new.csv", rows);
    return test::bann({"predict", "out", "new.csv"}, path());
  }
  double test_score(const std::string& score, const std::string& key,
                    const std::string& value) const {
    for (const CsvRow& row : csv("metrics")) {
      if (row.at("split") == "test" && row.at(key) == value) return std::stod(row.at(score));
    }
    return NAN;
  }
  std::string geometric(double mean) {
    return fmt::to_string(std::floor(std::log(rng.uniform()) / std::log(mean / (1 + mean))));
  }
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(init_and_a_bare_experiment_tell_each_kind, Files) {
  using Cells = std::function<std::string(double)>;
  const auto whole = [](double y) { return fmt::to_string(std::lround(y)); };
  const std::vector<std::pair<Cells, std::string>> cases{
      {[](double x) { return x > 0 ? "TRUE" : "FALSE"; }, "bernoulli"},
      {[&](double) { return whole(rng.below(10)); }, "categorical"},
      {[&](double x) { return geometric(std::exp(x)); }, "negative-binomial"},
      {[&](double x) { return whole(6 + (0.5 * x) + (0.6 * rng.normal())); }, "gaussian"},
      {[&](double x) { return whole(500 + (40 * x) + (9 * rng.normal())); }, "gaussian"}};
  for (const auto& [cells, likelihood] : cases) {
    table("y", 300, cells);
    BOOST_TEST(test::target_of(toml("target = 'y'")).settings()["likelihood"]["method"].text() ==
               likelihood);
    const Value kind = proposed()["kind"];
    const char* expected = likelihood == "negative-binomial" ? "counts" : "classes";
    BOOST_TEST((kind.empty() ? "continuous" : kind.text()) ==
               (likelihood == "gaussian" ? "continuous" : expected));
  }
  table("y", 100, [](double x) { return x > 0 ? "1" : "0"; });
  BOOST_TEST(contains(data("target = 'y'", linear + "likelihood = 'gaussian'\n").warnings.at(0),
                      "regressed"));
  BOOST_TEST(data("target = 'y'\nkind = 'continuous'").warnings.empty());
}

BOOST_FIXTURE_TEST_CASE(a_table_sorted_by_class_is_split_in_proportion, Files) {
  size_t row = 0;
  table("y", 200, [&](double) { return ++row <= 10 ? "rare" : (row <= 60 ? "some" : "most"); });
  for (const char* split : {"", "split = { folds = 5 }"}) {
    const Dataset found = data(std::string("target = 'y'\n") + split);
    BOOST_TEST(found.classes == std::vector<std::string>({"most", "rare", "some"}));
    BOOST_TEST(std::abs(std::ranges::count(found.train.target(), 1.0) - 8) == 0);
    BOOST_TEST(std::abs(std::ranges::count(found.train.target(), 2.0) - 40) <= 1);
  }
}

BOOST_FIXTURE_TEST_CASE(bad_targets_are_refused_with_their_line, Files) {
  const auto with_one = [&](const std::string& odd,
                            const std::function<std::string(double)>& cells) {
    size_t row = 0;
    table("y", 60, [&](double x) { return ++row == 7 ? odd : cells(x); });
  };
  with_one("-2", [&](double) { return geometric(9); });
  BOOST_TEST(
      contains(refusal("target = 'y'", linear + "likelihood = 'poisson'\n"), "d.csv:8: 'y' is -2"));
  with_one("yse", [](double x) { return x > 0 ? "yes" : "no"; });
  BOOST_TEST(
      contains(refusal("target = 'y'"), "d.csv:8: the class 'yse' of 'y' has one usable row"));
  BOOST_TEST(
      contains(refusal("target = 'y'", linear + "likelihood = 'gaussian'\n"), "holds labels"));
  with_one("<0.1", [](double) { return "<0.05"; });
  BOOST_TEST(contains(refusal("target = 'y'"), "censored on every training row"));
  with_one("ND", [](double x) { return fmt::to_string(std::exp(x)); });
  BOOST_TEST(contains(refusal("target = 'y'"), "as its limit"));
}

BOOST_FIXTURE_TEST_CASE(limits_are_read_however_they_are_written, Files) {
  const std::vector<double> sides{-1, 0, 1, -1, 0, 0};
  const std::string all = "target = 'y'\nsplit = { train = 1.0 }\n";
  for (const auto& [text, keys] : std::vector<std::pair<std::string, std::string>>{
           {"x,y\n1.5,<0.05\n2,0.3\n3,> 100\n4,≤0.05\n5,7\n6,2\n", ""},
           {"x;y\n1,5;<0,05\n2;0,3\n3;>=100\n4;<0,05\n5;7\n6;2\n", ""},
           {"x,mark,y\n1.5,<,0.05\n2,,0.3\n3,>,100\n4,<,0.05\n5,,7\n6,,2\n", ""},
           {"x,y\n1.5,0\n2,0.3\n3,140\n4,0.01\n5,7\n6,2\n",
            "censor = { y = { below = 0.05, above = 100 } }"}}) {
    write("d.csv", text);
    const Dataset found = data(all + keys);
    BOOST_TEST(found.observed == std::vector<double>({0.05, 0.3, 100, 0.05, 7, 2}));
    BOOST_TEST((found.train.censored() && std::ranges::equal(found.train.censoring(), sides)),
               text);
  }
}

// The standard errors of the slope and the noise are about 0.03 and 0.02.
BOOST_FIXTURE_TEST_CASE(censoring_recovers_what_dropping_and_halving_bias, Files) {
  const auto fit = [&](const std::string& undetected) {
    rng = Rng();
    table("y", 1000, [&](double x) {
      const double y = std::exp(x + (0.5 * rng.normal()));
      return y < 1 ? undetected : fmt::to_string(y);
    });
    const Run run = test::sample(
        toml("target = 'y'\ntransform = { y = 'log' }\nscaling = 'none'\nsplit = { train = 1.0 }"));
    const double variance =
        run.target.noise() ? support::mean(run.variances.column("noise_variance"))
                           : std::exp(support::mean(run.positions.column("log_noise_variance")));
    const std::pair found(support::mean(run.positions.column(0)), std::sqrt(variance));
    BOOST_TEST_MESSAGE(undetected << ": slope " << found.first << ", noise " << found.second);
    return found;
  };
  const auto [slope, noise] = fit("<1");
  BOOST_TEST(std::abs(slope - 1) < 0.09);
  BOOST_TEST(std::abs(noise - 0.5) < 0.055);
  BOOST_TEST(fit("NA").first < 0.85);
  BOOST_TEST(fit("0.5").first < 0.85);
}

BOOST_FIXTURE_TEST_CASE(labels_and_categories_reach_every_output, Files) {
  table("soil,y", 250, [&](double x) {
    const size_t soil = rng.below(3);
    const double logit = x + (2.0 * soil) - 2 + std::log((1 / rng.uniform()) - 1);
    return std::array{"clay", "loam", "sand"}.at(soil) + std::string(logit > 0 ? ",wet" : ",dry");
  });
  BOOST_TEST(proposed()["inputs"].toml() == R"(["x", "soil"])");
  run("target = 'y'");
  double right = 0;
  double logs = 0;
  for (const CsvRow& row : csv("runs/base/predictions")) {
    if (row.at("split") != "test") continue;
    right += row.at("observed") == row.at("predicted") ? 1.0 / 50 : 0;
    logs += std::log(std::stod(row.at("p_" + row.at("observed")))) / 50;
  }
  BOOST_TEST(test_score("accuracy", "predictor", "posterior") == right,
             boost::test_tools::tolerance(1e-9));
  BOOST_TEST(test_score("log_predictive", "predictor", "posterior") == logs,
             boost::test_tools::tolerance(1e-6));
  BOOST_TEST(std::abs(test_score("log_predictive", "predictor", "logistic") - logs) < 0.02);
  BOOST_TEST(test_score("auc", "predictor", "base-rate") == 0.5);
  for (const CsvRow& row : csv("runs/base/importance")) {
    BOOST_TEST((row.at("input") == "x" || row.at("input") == "soil"));
  }

  const test::Outcome predicted = predict("soil,x\nsand,1\npeat,1\nclay,-1\n");
  const std::vector<CsvRow> rows = test::parse_csv(predicted.out);
  BOOST_REQUIRE_MESSAGE(rows.size() == 3, predicted.error);
  BOOST_TEST(rows[0].at("predicted") + rows[1].at("predicted") + rows[2].at("predicted") ==
             "wetdry");
  BOOST_TEST(rows[1].at("p_wet") + rows[1].at("outside_range") + rows[1].at("outside_inputs") ==
             "truesoil");
  BOOST_TEST(contains(predicted.error, "new.csv:3: 'soil' is 'peat'"));
}

BOOST_FIXTURE_TEST_CASE(counts_have_whole_limits, Files) {
  table("y", 200, [&](double x) { return geometric(std::exp(1 + x)); });
  run("target = 'y'");
  for (const CsvRow& row : csv("runs/base/predictions")) {
    for (const char* column : {"lower", "median", "upper"}) {
      BOOST_TEST(row.at(column).find_first_not_of("0123456789") == std::string::npos);
    }
  }
  const CsvRow row = test::parse_csv(predict("x\n0\n").out).at(0);
  BOOST_TEST(std::abs(std::log(std::stod(row.at("mean"))) - 1) < 0.3);
  BOOST_TEST(std::stod(row.at("mean_lower")) < std::stod(row.at("mean")));
  BOOST_TEST(std::stod(row.at("mean_upper")) > std::stod(row.at("mean")));
}

// With a correlation of 0.8, a row that has both targets gains −ln(1 − 0.8²) / 2 = 0.51.
BOOST_FIXTURE_TEST_CASE(correlated_targets_with_gaps_beat_separate_fits, Files) {
  size_t row = 0;
  table("a,b", 500, [&](double x) {
    const double error = rng.normal();
    const double b = 50 - (20 * x) + (10 * ((0.8 * error) + (0.6 * rng.normal())));
    ++row;  // The last hundred are the test, and have no gaps.
    return (row < 400 && row % 5 == 0 ? "" : fmt::to_string(x + error)) + ',' +
           (row < 400 && row % 5 == 1 ? "" : fmt::to_string(b));
  });
  BOOST_TEST(proposed("a,b")["inputs"].toml() == R"(["x"])");
  double separate = 0;
  for (const char* target : {"target = 'a'\ninputs = 'x'", "target = 'b'\ninputs = 'x'"}) {
    run(std::string(target) + "\nsplit = { train = 0.7625 }");
    separate += test_score("log_predictive", "predictor", "posterior");
  }
  run("target = ['a', 'b']");
  const double joint = test_score("log_predictive", "target", "(joint)");
  BOOST_TEST_MESSAGE("joint " << joint << ", separate " << separate);
  BOOST_TEST(std::abs(joint - separate - 0.51) < 0.25);  // three standard errors
  const std::vector<CsvRow> rows = test::parse_csv(predict("x\n1\n").out);
  BOOST_REQUIRE(rows.size() == 2U);
  BOOST_TEST(rows[1].at("target") == "b");
  BOOST_TEST(std::abs(std::stod(rows[0].at("mean")) - 1) < 0.25);
  BOOST_TEST(std::abs(std::stod(rows[1].at("mean")) - 30) < 2.5);
}
