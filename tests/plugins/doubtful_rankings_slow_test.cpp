// Whole studies whose rankings must be given, or withheld.
#include <fmt/core.h>

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <functional>
#include <numbers>

#include "autoregression.hpp"
#include "bann/diagnostic.hpp"
#include "bann/support/persistence.hpp"
#include "bann/text.hpp"
#include "helpers.hpp"

using namespace bann;
using test::autoregression;
using test::contains;
using Vector = std::vector<double>;

namespace {

struct Record {
  double errors = 0;     ///< their correlation from day to day
  double inputs = 0.97;  ///< likewise
  std::function<double(double, double)> target = [](double a, double error) { return a + error; };
  std::size_t days = 300;
  std::uint64_t seed = 1;
};

/// A study of a daily record, in which y depends on a, and not on b or c.
struct Trial : test::Folder {
  Trial(const Record& record, const std::string& toml, const std::vector<std::string>& flags = {}) {
    Rng rng(record.seed, 0, 0, "record");
    const Vector a = autoregression(record.days, record.inputs, rng);
    const Vector b = autoregression(record.days, record.inputs, rng);
    const Vector c = autoregression(record.days, record.inputs, rng);
    const Vector errors = autoregression(record.days, record.errors, rng);
    Table table{.columns = {"date", "a", "b", "c", "y"}};
    for (std::size_t i = 0; i < record.days; ++i) {
      table.rows.push_back(
          {date_text(86400.0 * (11'000 + i)), a[i], b[i], c[i], record.target(a[i], errors[i])});
    }
    write("f.csv", csv_text(table));
    write("e.toml", R"(
      data.file = "f.csv"
      data.target = "y"
      chains = { count = 2, warmup = 200, draws = 400 }
      diagnostics = [{ method = "loo" }, { method = "averaging" },
                     { method = "residuals", enabled = false }, { method = "importance", enabled = false }]
      )" + toml);
    std::vector<std::string> words{"run", "e.toml", "--out", "out", "--threads", "1"};
    words.insert(words.end(), flags.begin(), flags.end());
    const test::Outcome outcome = test::bann(words, path());
    BOOST_TEST_REQUIRE(outcome.status == 0, outcome.error);
    summary = outcome.out;
  }

  void report() { summary = test::bann({"report", "out"}, path()).out; }
  auto table(const std::string& name) const {
    return test::parse_csv(read_file(*this / ("out/" + name + ".csv")));
  }
  std::string selected() const {
    std::string runs;
    for (const auto& row : table("selection"))
      runs += row.at("selected") == "true" ? row.at("run") : "";
    return runs;
  }
  void expect_nothing_decided(const std::string& note) const {
    BOOST_TEST(selected().empty());
    for (const auto& [name, column] : {std::pair("selection", "probability"),
                                       {"loo_ranking", "probability_better"},
                                       {"loo_ranking", "stacking_weight"}}) {
      BOOST_TEST(!table(name).empty());
      for (const auto& row : table(name)) {
        BOOST_TEST(row.at(column).empty());
        BOOST_TEST(contains(row.at("note"), note), row.at("note"));
      }
    }
    BOOST_TEST(!contains(read_file(*this / "out/report.html"), ">selected</span>"));
    BOOST_TEST(!contains(read_file(*this / "out/figures/evidence.svg"), "selected"));
    BOOST_TEST(contains(summary, "Nothing is averaged"), summary);
  }
  void expect_chosen(const std::string& run) const {
    BOOST_TEST(selected() == run);
    BOOST_TEST(std::stod(table("selection").at(0).at("probability")) > 0.95);
    BOOST_TEST(table("loo_ranking").at(0).at("run") == run);
    BOOST_TEST(table("loo_ranking").at(0).at("note").empty());
    BOOST_TEST(table("averaging_weights").size() == 2);
  }

  std::string summary;
};

const std::string linear = "model = 'linear'\nevidence = ['bic']\n";
const std::string unweighted = "likelihood.weight = 1\n";
const std::string sizes = R"(
  evidence = [{ method = "auto", tolerance = 0.3 }]
  init = { method = "levenberg-marquardt", starts = 3 }
  sweep = { "model.hidden" = [1, 3] })";

}  // namespace

BOOST_AUTO_TEST_CASE(a_network_that_fits_persistent_errors_is_not_selected) {
  BOOST_TEST(Trial({.errors = 0.95}, sizes).selected() == "hidden-1");
  Trial({.errors = 0.95}, unweighted + sizes).expect_nothing_decided("the errors persist");
}

BOOST_AUTO_TEST_CASE(errors_persist_at_any_lead) {
  Trial({.errors = 0.95},
        unweighted + "data.lead = 14\ndata.inputs = ['y', 'a', 'b', 'c']\n" + sizes)
      .expect_nothing_decided("the errors persist");
}

BOOST_AUTO_TEST_CASE(a_slow_signal_under_white_errors_is_no_persistence) {
  Trial({}, linear + "sweep = { 'data.inputs' = [['b'], ['a', 'b']] }").expect_chosen("inputs-a-b");
}

BOOST_AUTO_TEST_CASE(persistent_errors_do_not_inflate_the_gain_from_a_white_input) {
  Trial({.errors = 0.9, .inputs = 0}, linear + "sweep = { 'data.inputs' = [['b'], ['a', 'b']] }")
      .expect_chosen("inputs-a-b");
}

BOOST_AUTO_TEST_CASE(persistence_that_the_winner_models_is_no_fault) {
  Trial({.errors = 0.99},
        linear + "sweep = { 'likelihood.method' = ['gaussian', 'heteroscedastic-ar1'] }")
      .expect_chosen("likelihood-heteroscedastic-ar1");
}

BOOST_AUTO_TEST_CASE(a_winner_cannot_hide_the_persistence) {
  Rng rng(1, 0, 0, "errors");
  const support::Errors small{autoregression(200, 0.9, rng)};
  const support::Errors large{autoregression(200, 0, rng)};
  // AR(1) errors would give the small model about 160 nats.
  BOOST_TEST(support::inflation(large, small, 50) > 2);
  BOOST_TEST(support::inflation(large, small, 300) == 1);
}

BOOST_AUTO_TEST_CASE(inflation_and_false_alarms_match_theory) {
  Rng rng(1, 0, 0, "theory");
  const Vector errors = autoregression(50'000, 0.9, rng);
  BOOST_TEST(support::inflation(errors, autoregression(50'000, 0.8, rng)) == 1.72 / 0.28,
             boost::test_tools::tolerance(0.05));
  int alarms = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    // White, with a spread that comes and goes.
    Vector values = autoregression(200, 0.9, rng);
    for (double& value : values) value = std::exp(value / 2) * rng.normal();
    alarms += support::persists(values) ? 1 : 0;
  }
  BOOST_TEST(alarms < 50);
}

BOOST_AUTO_TEST_CASE(nothing_is_decided_until_every_shard_has_run) {
  Trial trial({.inputs = 0}, linear + "sweep = { 'data.inputs' = [['b'], ['a'], ['b', 'c']] }",
              {"--shard", "1/2"});
  trial.report();
  trial.expect_nothing_decided("a rival is unfinished");
  test::bann({"run", "e.toml", "--out", "out", "--threads", "1"}, trial.path());
  BOOST_TEST(trial.selected() == "inputs-a");
}

BOOST_AUTO_TEST_CASE(a_pointwise_table_that_is_cut_short_is_not_ranked) {
  const Trial trial({.inputs = 0}, linear + "sweep = { 'data.inputs' = [['b'], ['a'], ['c']] }");
  const Study study = gather_study(trial / "out");
  const std::string file = trial / "out/runs/inputs-a/loo_pointwise.csv";
  const std::string whole = read_file(file);
  for (const std::size_t length : {whole.size() - 3, whole.find('\n', 1000) + 1, std::size_t{0}}) {
    write_file(file, whole.substr(0, length));
    const Findings findings =
        test::registry().create<Diagnostic>("loo", NoContext{})->compare(study);
    BOOST_TEST(contains(findings.warnings.at(0), "inputs-a/loo_pointwise.csv is missing or cut"));
    const auto rows = test::parse_csv(csv_text(findings.tables.at(0)));
    BOOST_TEST(rows.size() == 3);
    for (const auto& row : rows) BOOST_TEST(row.at("rank").empty());
  }
}

BOOST_AUTO_TEST_CASE(transforms_are_ranked_in_the_targets_own_units) {
  const auto target = [](double a, double error) { return 100 * std::exp(a + (error / 2)); };
  const Trial trial({.inputs = 0, .target = target}, R"(
    model = "linear"
    evidence = ["bridge"]
    data.inputs = ["a"]
    sweep = { "data.transform.y" = ["none", "log"] })");
  trial.expect_chosen("y-log");

  // The true model's log-normal density, which the fit of three parameters is within a few nats of.
  double truth = 0;
  const auto rows = test::parse_csv(read_file(trial / "f.csv"));
  for (const auto& row : std::span(rows).first(240)) {
    const double y = std::stod(row.at("y"));
    const double z = 2 * (std::log(y / 100) - std::stod(row.at("a")));
    truth -= (z * z / 2) + std::log(y * std::sqrt(2 * std::numbers::pi) / 2);
  }
  const auto best = trial.table("loo_ranking").at(0);
  BOOST_TEST(std::abs(std::stod(best.at("elpd_loo_own_units")) - truth) < 5);
  BOOST_TEST(best.at("elpd_loo").empty());

  const auto evidence = trial.table("evidence");
  const auto own = [&](std::size_t i) {
    return std::stod(evidence.at(i).at("log_evidence_own_units"));
  };
  BOOST_TEST(std::stod(trial.table("selection").at(1).at("log_bayes_factor")) == own(1) - own(0),
             boost::test_tools::tolerance(1e-9));
  BOOST_TEST(contains(trial.summary, fmt::format("{:.2f}", own(1))));
  for (const auto& row : evidence) {
    BOOST_TEST(!contains(trial.summary, fmt::format("{:.2f}", std::stod(row.at("log_evidence")))));
  }
  for (const auto& row : trial.table("comparison")) {
    BOOST_TEST((row.at("quantity") != "log evidence: bridge" && row.at("quantity") != "elpd_loo"));
  }
}

BOOST_AUTO_TEST_CASE(a_sampler_between_sizes_gives_no_probability_under_persistent_errors) {
  for (const double correlation : {0.0, 0.95}) {
    const Trial trial({.errors = correlation},
                      unweighted + "model.hidden = 3\nsampler = 'reversible-jump'");
    BOOST_TEST(trial.table("runs/base/sizes").at(0).at("probability").empty() == (correlation > 0));
  }
}

BOOST_AUTO_TEST_CASE(leave_one_out_seldom_warns_on_a_networks_own_data) {
  const test::Folder folder;
  const std::string file = folder.write("e.toml", R"(
    replicates = 20
    data = { method = "teacher", hidden = 2, dimensions = 2, rows = 150 }
    model.hidden = 2
    init = { method = "levenberg-marquardt", starts = 4 }
    diagnostics = [{ method = "loo" }, { method = "predictions", enabled = false },
                   { method = "importance", enabled = false }])");
  const Study study =
      run_study(Experiment::read(file), {.directory = folder / "out", .threads = 1});
  int warned = 0;
  for (const StoredRun& run : study.runs) {
    BOOST_TEST_REQUIRE(run.done());
    warned += std::ranges::find(run.findings, "loo", &Findings::source)->warnings.empty() ? 0 : 1;
  }
  BOOST_TEST(warned <= 1);
}

BOOST_AUTO_TEST_CASE(leave_one_out_warns_of_a_row_that_holds_the_fit) {
  const test::Folder folder;
  Rng rng(1, 0, 0, "rows");
  Table table{.columns = {"x", "y"}, .rows = {{40.0, -10.0}}};
  for (int i = 0; i < 99; ++i) {
    const double x = rng.normal();
    table.rows.push_back({x, x + rng.normal()});
  }
  const Run run = test::sample("model = 'linear'\ndata.target = 'y'\ndata.file = " +
                               Value(folder.write("f.csv", csv_text(table))).toml());
  const Findings findings =
      test::registry().create<Diagnostic>("loo", NoContext{})->diagnose(run, rng);
  BOOST_TEST(contains(findings.warnings.at(0), "too optimistic"));
}
