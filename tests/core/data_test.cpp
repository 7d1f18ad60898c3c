#include "data/load.hpp"

#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <numbers>
#include <numeric>

#include "bann/error.hpp"
#include "bann/frame.hpp"
#include "bann/information.hpp"
#include "bann/support/statistics.hpp"
#include "bann/text.hpp"
#include "helpers.hpp"

using namespace bann;
using boost::test_tools::per_element;
using boost::test_tools::tolerance;
using test::contains;

namespace {

using Values = std::vector<double>;

struct Files : test::Folder {
  Files() {
    // Out of order, with 5 January absent and a flow missing.
    write("flow.csv",
          "date,P,Q\n2000-01-02,2,20\n2000-01-01,1,10\n2000-01-03,3,30\n2000-01-04,0,40\n"
          "2000-01-06,6,60\n2000-01-07,7,70\n2000-01-08,8,\n2000-01-09,9,90\n2000-01-10,10,100\n");
  }

  Dataset load(const std::string& keys, std::span<const Value> others = {},
               std::size_t replicate = 1) const {
    const Value data = resolve_data(test::registry(), Value::parse(keys, *this / "e.toml"));
    BOOST_TEST(resolve_data(test::registry(), data).toml() == data.toml());
    return load_dataset(test::registry(), data, others, 1, replicate);
  }

  Dataset flow(const std::string& keys) const {
    return load("file = 'flow.csv'\ntarget = 'Q'\nscaling = 'none'\nsplit.train = 1\n" + keys);
  }

  std::string refusal(const std::string& keys) const {
    try {
      load(keys);
    } catch (const InputError& error) {
      return error.what();
    }
    return "";
  }
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(lags_go_by_time_and_dropped_rows_are_counted, Files) {
  const Dataset data = flow("inputs = ['p', ' Q [t-1]']");
  BOOST_TEST(data.input_names == (std::vector<std::string>{"P", "Q[t-1]"}), per_element());
  BOOST_TEST(data.observed == (Values{20, 30, 40, 70, 100}), per_element());
  BOOST_TEST(data.all.input(1) == (Values{10, 20, 30, 60, 90}), per_element());
  BOOST_TEST(data.persistence == (Values{10, 20, 30, 60, 90}), per_element());
  BOOST_TEST(data.all.follows() == (Values{0, 1, 1, 0, 0}), per_element());
  BOOST_TEST(data.row_numbers == (Values{1, 3, 4, 6, 9}), per_element());
  const std::string notes = fmt::format("{}", fmt::join(data.notes, "\n"));
  BOOST_TEST(contains(notes, "1 row dropped: the target"));
  BOOST_TEST(contains(notes, "3 rows dropped: an input"));
  BOOST_TEST(flow("inputs = 'Q[t-1]'\nfrom = 2000-01-02\nto = 2000-01-07").observed ==
                 (Values{30, 40, 70}),
             per_element());
}

BOOST_FIXTURE_TEST_CASE(sums_means_leads_and_seasons, Files) {
  const Dataset windows = flow("inputs = ['sum(P[t-0..2])', 'mean(P[t-1..t-2])', 'season']");
  BOOST_TEST(windows.all.input(0) == (Values{6, 5, 24, 27}), per_element());
  BOOST_TEST(windows.all.input(1) == (Values{1.5, 2.5, 7.5, 8.5}), per_element());
  BOOST_TEST(windows.all.input(2)[0] == std::sin(2 * std::numbers::pi * 2 / 366), tolerance(1e-12));
  BOOST_TEST(Recipe::from(windows.recipe).stored()["terms"].toml() ==
             windows.recipe["terms"].toml());

  const Dataset ahead = flow("lead = 2\ninputs = ['Q', 'P[t+2]']");
  BOOST_TEST(ahead.observed == (Values{30, 40, 60, 90}), per_element());
  BOOST_TEST(ahead.all.input(0) == (Values{10, 20, 40, 70}), per_element());
  BOOST_TEST(ahead.all.input(1) == (Values{3, 0, 6, 9}), per_element());
  BOOST_TEST(ahead.persistence == (Values{10, 20, 40, 70}), per_element());

  write("months.csv",
        "date,Q\n2000-01-31,1\n2000-02-29,2\n2000-03-31,4\n2000-05-31,8\n2000-06-30,9\n");
  BOOST_TEST(
      load("file = 'months.csv'\ntarget = 'Q'\ninputs = 'Q[t-1]'").persistence == (Values{1, 2, 8}),
      per_element());
}

BOOST_FIXTURE_TEST_CASE(files_join_by_date, Files) {
  write("noon.txt",
        "Year Mnth Day Hr T P\n1999 12 31 12 5 0\n2000 1 1 12 6 0\n2000 1 2 12 8 1\n2000 1 5 12 9 "
        "0\n");
  const Dataset data = flow("inputs = ['x_T[t-1]']\n[[join]]\nfile = 'noon.txt'\nprefix = 'x_'");
  BOOST_TEST(data.observed == (Values{10, 20, 30, 60}), per_element());
  BOOST_TEST(data.all.input(0) == (Values{5, 6, 8, 9}), per_element());
  BOOST_TEST(data.files.keys().size() == 2);
  BOOST_TEST(contains(refusal("file = 'flow.csv'\ntarget = 'Q'\njoin = [{ file = 'noon.txt' }]"),
                      "prefix"));
}

BOOST_FIXTURE_TEST_CASE(runs_share_the_rows_that_all_can_use, Files) {
  const std::vector<Value> others{Value::list({"Q[t-1]"})};
  BOOST_TEST(
      load("file = 'flow.csv'\ntarget = 'Q'", others).observed == (Values{20, 30, 40, 70, 100}),
      per_element());
}

BOOST_FIXTURE_TEST_CASE(no_statistic_of_the_test_rows_reaches_training, Files) {
  const auto with_test_rows_times = [&](double factor) {
    Rng rng;
    std::string text = "date,P,Q\n";
    for (int day = 0; day < 200; ++day) {
      const double scale = day < 150 ? 1 : factor;
      const double rain = scale * rng.uniform();
      text += fmt::format("{},{},{}\n", date_text(86'400.0 * day), rain,
                          scale * std::pow(5 + rng.normal(), 4));
    }
    write("series.csv", text);
    return load(
        "file = 'series.csv'\ntarget = 'Q'\ninputs = ['mean(P[t-0..3])', 'Q[t-1]']\n"
        "transform = { Q = 'box-cox', P = { method = 'log', offset = 1 } }\n"
        "split = { train = 1970-05-30, validation = 1970-06-09 }");
  };
  const Dataset a = with_test_rows_times(1);
  const Dataset b = with_test_rows_times(1000);
  BOOST_TEST(a.train.size() == 147);
  BOOST_TEST(a.indices(Split::validation).size() == 10);
  BOOST_TEST(std::abs(a.target_scale.power - 0.25) <= 0.15);
  BOOST_TEST(a.input_scales[1].power == a.target_scale.power);
  BOOST_TEST(a.recipe.toml() == b.recipe.toml());
  for (std::size_t k = 0; k <= 2; ++k) {
    BOOST_TEST(a.train.input(k) == b.train.input(k), per_element());
    BOOST_TEST(std::abs(support::mean(a.train.input(k))) < 1e-12);
    BOOST_TEST(support::variance(a.train.input(k)) == 1, tolerance(1e-12));
  }
}

BOOST_FIXTURE_TEST_CASE(bad_input_names_the_place_and_the_mend, Files) {
  write("twice.csv", "date,P,Q\n2000-01-01,1,2\n2000-01-02,2,3\n2000-01-01,3,4\n");
  write("flat.csv", "a,b,Q\n1,1,2\n1,2,3\n1,x,5\n1,4,4\n");
  const std::string flow = "file = 'flow.csv'\ntarget = 'Q'\n";
  const std::vector<std::array<std::string, 3>> cases{
      {flow + "input = 'P'", "e.toml:3", "did you mean 'inputs'"},
      {flow + "inputs = ['PP']", "e.toml:3", "no column 'PP' in flow.csv"},
      {flow + "inputs = ['Q']", "e.toml:3", "Q[t-1]"},
      {flow + "inputs = ['sum(Q[t-0..2])']", "e.toml:3", "not yet known"},
      {flow + "inputs = ['P[t-1..]']", "e.toml:3", "cannot read the lag"},
      {flow + "inputs = ['P[t-99999999999999999999]']", "e.toml:3", "longest lag"},
      {flow + "inputs = ['P', 'P[t]']", "e.toml:3", "twice"},
      {flow + "inputs = ['P[t-20]']", "flow.csv", "too few"},
      {flow + "transform = { P = 'log' }", "flow.csv:5", "offset"},
      {flow + "transform = { R = 'log' }", "e.toml:3", "no column 'R'"},
      {flow + "transform = { Q = 'ln' }", "e.toml:3", "\"log\""},
      {flow + "split = { train = 80 }", "e.toml:3", "at most 1"},
      {flow + "from = 2010-01-01", "e.toml:3", "2000-01-10"},
      {"file = 'none.csv'\ntarget = 'Q'", "e.toml:1", "none.csv"},
      {"file = 'twice.csv'\ntarget = 'Q'", "twice.csv:4", "duplicate of line 2"},
      {"file = 'flat.csv'\ntarget = 'Q'\ninputs = 'a'", "flat.csv", "take it out"},
      {"file = 'flat.csv'\ntarget = 'Q'", "flat.csv:4", "missing = [\"x\"]"},
  };
  for (const auto& [keys, place, mend] : cases) {
    const std::string message = refusal(keys);
    BOOST_TEST((contains(message, place) && contains(message, mend)),
               keys << "\ngave: " << message);
  }
}

BOOST_FIXTURE_TEST_CASE(generators_follow_their_formulas, Files) {
  for (const auto& [name, rows] :
       {std::pair{"ar9", 560U}, {"ar9-nonlinear", 715U}, {"friedman", 1216U}, {"teacher", 800U}}) {
    const Dataset data = load(fmt::format("method = '{}'\nscaling = 'none'", name));
    BOOST_TEST(data.train.size() == rows);
    Values noise(data.all.size());
    for (std::size_t i = 0; i < noise.size(); ++i) noise[i] = data.observed[i] - data.truth[i];
    BOOST_TEST(std::abs(support::variance(noise) - 1) < 4 * std::sqrt(2.0 / rows));
    const auto x = [&](std::size_t k) { return data.all.input(k)[7]; };
    if (name == std::string("ar9-nonlinear")) {
      BOOST_TEST(data.truth[7] == 0.3 * x(0) - 0.6 * x(1) - 0.5 * x(2) + 0.8 * std::cos(2 * x(3)),
                 tolerance(1e-12));
    } else if (name == std::string("friedman")) {
      BOOST_TEST(data.truth[7] == 10 * std::sin(std::numbers::pi * x(0) * x(1)) +
                                      20 * std::pow(x(2) - 0.5, 2) + 10 * x(3) + 5 * x(4),
                 tolerance(1e-12));
    }
  }
  const auto first = [&](const std::string& keys, std::size_t replicate) {
    return load("method = 'friedman'\nrows = 10\n" + keys, {}, replicate).observed[0];
  };
  BOOST_TEST(first("", 1) != first("", 2));
  BOOST_TEST(first("seed = 5", 1) == first("seed = 5", 2));
  BOOST_TEST(first("", 1) == first("irrelevant = 3", 1));
}

BOOST_AUTO_TEST_CASE(mutual_information_of_known_pairs) {
  Rng rng;
  Values x(4000);
  Values noise(x.size());
  rng.normals(x);
  rng.normals(noise);
  Values linear = noise;
  Values folded = noise;
  for (std::size_t i = 0; i < x.size(); ++i) {
    linear[i] = std::exp(x[i] + noise[i]);
    folded[i] += 2 * std::abs(x[i]);
  }
  BOOST_TEST(mutual_information(x, noise) < 0.01);
  BOOST_TEST(std::abs(mutual_information(x, linear) - (std::log(2) / 2)) < 0.04);
  BOOST_TEST(mutual_information(x, folded) > 0.2);  // though their correlation is zero
}

BOOST_FIXTURE_TEST_CASE(partial_information_finds_the_true_inputs, Files) {
  const auto leading = [](const Dataset& data, std::size_t count) {
    const Values shares = partial_information_shares(data.all);
    std::vector<std::size_t> inputs(shares.size());
    std::iota(inputs.begin(), inputs.end(), 1);
    std::ranges::sort(inputs, std::greater(), [&](std::size_t k) { return shares[k - 1]; });
    inputs.resize(count);
    std::ranges::sort(inputs);
    return inputs;
  };
  const Dataset friedman = load("method = 'friedman'\nirrelevant = 5");
  BOOST_TEST(leading(friedman, 5) == (Values{1, 2, 3, 4, 5}), per_element());
  const Values shares = partial_information_shares(friedman.all);
  BOOST_TEST(std::reduce(shares.begin(), shares.end()) == 100, tolerance(1e-9));
  BOOST_TEST(std::reduce(shares.begin() + 5, shares.end()) < 3);
  const std::vector<std::size_t> lags = leading(load("method = 'ar9'\ninputs = 'y[t-1..15]'"), 3);
  BOOST_TEST_MESSAGE(fmt::format("ar9 lags {}", fmt::join(lags, " ")));
  BOOST_TEST(lags == (Values{1, 4, 9}), per_element());
}
