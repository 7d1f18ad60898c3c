// Diagnostics that compare runs, on studies made by hand.
#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <cmath>

#include "bann/diagnostic.hpp"
#include "bann/error.hpp"
#include "bann/support/statistics.hpp"
#include "bann/text.hpp"
#include "helpers.hpp"

using namespace bann;
using boost::test_tools::tolerance;
using test::contains;

namespace {

/// Adds a run for each estimate, with 1, 2, 3, … nodes.
std::span<StoredRun> add_sizes(Study& study, const std::vector<double>& estimates,
                               double error = 0.01, const std::string& variant = "",
                               const std::string& toml = "") {
  for (std::size_t hidden = 1; hidden <= estimates.size(); ++hidden) {
    study.runs.push_back(
        {.name = fmt::format("{}{}", variant, hidden),
         .variant = variant,
         .swept = {{"model.hidden", std::to_string(hidden)}},
         .settings = Value::parse(fmt::format("model.hidden = {}\n{}", hidden, toml)),
         .status = "done",
         .training_hash = "same",
         .summary = {{"parameters", 1.0 + (3 * hidden)}},
         .evidence = {{"e", "e", estimates[hidden - 1], error, true}}});
  }
  return std::span(study.runs).last(estimates.size());
}

struct Compared {
  Findings findings;
  std::map<std::string, std::map<std::string, std::string>> rows;
  std::string selected;

  double number(const std::string& run, const std::string& column) const {
    return std::stod(rows.at(run).at(column));
  }
};

Compared compare(const Study& study, const std::string& toml = "method = 'selection'") {
  Compared result{
      test::registry().create<Diagnostic>(Value::parse(toml), NoContext{})->compare(study)};
  for (auto row : test::parse_csv(csv_text(result.findings.tables.at(0)))) {
    result.rows[row["run"]] = row;
    if (row["selected"] == "true") result.selected += row["run"];
  }
  return result;
}

Compared compare(const std::vector<double>& estimates, double error) {
  Study study;
  add_sizes(study, estimates, error);
  return compare(study);
}

}  // namespace

BOOST_AUTO_TEST_CASE(the_smallest_model_not_strongly_beaten_is_selected) {
  const Compared result = compare({-50, -21, -18.5, -17.5, -17}, 0.01);
  BOOST_TEST(result.selected == "3");
  const std::vector<std::string> words{"very strong", "strong", "positive", "weak", "best"};
  for (std::size_t i = 0; i < 5; ++i) {
    BOOST_TEST(result.rows.at(std::to_string(i + 1)).at("strength") == words[i]);
    BOOST_TEST(result.number(std::to_string(i + 1), "rank") == 5.0 - i);
  }
  BOOST_TEST(result.number("2", "log_bayes_factor") == 4);
  BOOST_TEST(result.number("5", "probability") ==
                 1 / (1 + std::exp(-0.5) + std::exp(-1.5) + std::exp(-4) + std::exp(-33)),
             tolerance(1e-12));
  BOOST_TEST(contains(result.findings.headlines.at(0), "selects model.hidden = 3."));
  BOOST_TEST(result.findings.warnings.empty());
}

BOOST_AUTO_TEST_CASE(errors_are_counted) {
  BOOST_TEST(compare({-4, 0}, 0.1).selected == "2");
  BOOST_TEST(compare({-4, 0}, std::nan("")).selected == "2");
  for (const double lower : {-4.0, -2.0}) {
    const Compared close = compare({lower, 0}, 0.5);
    BOOST_TEST(close.selected == "1");
    BOOST_TEST(contains(close.findings.headlines.at(0), "too close to call"));
  }
  BOOST_TEST(!contains(compare({-1, 0}, 0.5).findings.headlines.at(0), "too close"));
}

BOOST_AUTO_TEST_CASE(prior_odds_weigh_the_probabilities) {
  Study study;
  add_sizes(study, {0, std::log(2)});
  BOOST_TEST(
      compare(study, "method = 'selection'\nodds = [6, 1]").number("1", "probability") == 0.75,
      tolerance(1e-12));
  const Compared wrong = compare(study, "method = 'selection'\nodds = [1, 2, 3]");
  BOOST_TEST(wrong.rows.at("1").at("probability").empty());
  BOOST_TEST(contains(wrong.findings.warnings.at(0), "3 values for 2 models"));
}

BOOST_AUTO_TEST_CASE(nothing_is_selected_while_a_rival_is_not_done) {
  for (const std::string status : {"failed", "unfinished"}) {
    Study study;
    const auto runs = add_sizes(study, {-9, 0, 1}, 0.01, "", "data.file = 'a'");
    runs[2] = {.name = "3", .swept = runs[2].swept, .settings = runs[2].settings, .status = status};
    runs[2].settings.entry("data").set("transform", Value::table().set("y", "log"));
    const Compared result = compare(study);
    BOOST_TEST(result.selected.empty());
    BOOST_TEST(contains(result.findings.headlines.at(0), "selects nothing"));
    BOOST_TEST(contains(result.rows.at("2").at("note"), status));
    BOOST_TEST(result.rows.at("2").at("probability").empty());
  }
}

BOOST_AUTO_TEST_CASE(an_unreliable_estimate_voids_the_ranking_unless_its_model_cannot_win) {
  const auto with = [](std::size_t unreliable, double estimate, double mean_log_likelihood) {
    Study study;
    StoredRun& run = add_sizes(study, {-50, 0, 1})[unreliable];
    run.evidence[0] = {"e", "e", estimate, 0.01, false};
    run.summary.emplace_back("mean_log_likelihood", mean_log_likelihood);
    return compare(study);
  };
  BOOST_TEST(with(0, -50, -40).selected == "2");
  BOOST_TEST(with(0, -50, -40).findings.warnings.empty());
  for (const Compared& result :
       {with(0, -50, 10), with(0, 0, -40), with(1, 0, 10), with(2, 1, 10), with(2, NAN, 10)}) {
    BOOST_TEST(result.selected.empty());
    BOOST_TEST(result.rows.at("2").at("probability").empty());
    BOOST_TEST(contains(result.findings.warnings.at(0), "failed its own checks"));
  }
}

BOOST_AUTO_TEST_CASE(scales_are_ranked_in_the_targets_own_units) {
  Study study;
  const auto runs = add_sizes(study, {289, 131});
  runs[0].summary.emplace_back("log_jacobian", -667);
  runs[1].summary.emplace_back("log_jacobian", -408);
  const Compared result = compare(study);
  BOOST_TEST(result.selected == "2");
  BOOST_TEST(result.number("1", "log_bayes_factor") == 101);
}

BOOST_AUTO_TEST_CASE(a_weight_scales_the_jacobian_and_parts_the_rivals) {
  Study study;
  const auto runs = add_sizes(study, {29, 13}, 0.01, "light", "likelihood.weight = 0.1");
  runs[0].summary.emplace_back("log_jacobian", -660);
  runs[1].summary.emplace_back("log_jacobian", -400);
  add_sizes(study, {-500, -600}, 0.01, "full");
  const Compared result = compare(study);
  BOOST_TEST(result.selected == "light2full1");
  BOOST_TEST(result.number("light1", "log_bayes_factor") == 10, tolerance(1e-9));
  BOOST_TEST(contains(result.findings.notes.at(0), "likelihood.weight"));
}

BOOST_AUTO_TEST_CASE(different_training_targets_are_never_ranked_together) {
  Study pair;
  add_sizes(pair, {0, 100})[1].training_hash = "other";
  const Compared refused = compare(pair);
  BOOST_TEST(refused.rows.empty());
  BOOST_TEST(contains(refused.findings.warnings.at(0), "training targets differ"));

  Study sets;
  add_sizes(sets, {0, -5}, 0.01, "a", "data.file = 'a'");
  for (StoredRun& run : add_sizes(sets, {100, 110}, 0.01, "b", "data.file = 'b'")) {
    run.training_hash = "other";
  }
  const Compared apart = compare(sets);
  BOOST_TEST(apart.selected == "a1b2");
  BOOST_TEST(contains(apart.findings.notes.at(0), "ranked apart"));
}

BOOST_AUTO_TEST_CASE(priors_compete_but_samplers_and_replicates_do_not) {
  const auto study_of = [](const std::string& table) {
    Study study;
    add_sizes(study, {0, -5}, 0.01, "a", table + ".method = 'a'");
    add_sizes(study, {2, 10}, 0.01, "b", table + ".method = 'b'");
    return study;
  };
  BOOST_TEST(compare(study_of("prior")).selected == "b2");
  BOOST_TEST(compare(study_of("prior"), "method = 'selection'\nwithin = 'prior'").selected ==
             "a1b2");
  BOOST_TEST(compare(study_of("sampler")).selected == "a1b2");
  BOOST_CHECK_THROW(compare(Study{}, "method = 'selection'\nwithin = 'priors'"), InputError);

  Study study;
  add_sizes(study, {0, -5});
  for (const std::size_t replicate : {2, 3}) {
    for (StoredRun& run : add_sizes(study, {-20, -9})) run.replicate = replicate;
  }
  BOOST_TEST(contains(compare(study).findings.headlines.at(0),
                      "model.hidden = 2 in 2 of 3 replicates (model.hidden = 1 in 1)"));
}

BOOST_AUTO_TEST_CASE(stacking_and_the_probability_of_predicting_better) {
  // Each model gives density 1 to its own rows and none to the other's, so the weights are the
  // shares of the rows; the differences sum to 80 ± √4800.
  const test::Folder folder;
  Study study;
  const auto runs = add_sizes(study, {0, 0});
  for (StoredRun& run : runs) run.directory = folder / run.name;
  write_file(folder / "1/loo_pointwise.csv", "row,elpd_loo\n1,0\n2,0\n3,0\n4,-40\n");
  write_file(folder / "2/loo_pointwise.csv", "row,elpd_loo\n1,-40\n2,-40\n3,-40\n4,0\n");
  runs[0].summary.emplace_back("elpd_loo", -40);
  runs[1].summary.emplace_back("elpd_loo", -120);
  const Compared result = compare(study, "method = 'loo'");
  BOOST_TEST(result.number("1", "stacking_weight") == 0.75, tolerance(1e-6));
  BOOST_TEST(result.number("2", "difference") == -80);
  BOOST_TEST(result.number("2", "std_error") == std::sqrt(4800), tolerance(1e-12));
  BOOST_TEST(result.number("2", "probability_better") == 0.124106539, tolerance(1e-6));
}

BOOST_AUTO_TEST_CASE(averaged_limits_are_those_of_the_mixture) {
  // One row, predicted as N(0, 1) and N(3, 2²) by models whose probabilities are 0.8 and 0.2.
  const test::Folder folder;
  Study study;
  const auto runs = add_sizes(study, {std::log(4), 0});
  for (std::size_t m = 0; m < 2; ++m) {
    Table table{.columns = {"row", "time", "split", "observed", "mean", "log_density"},
                .rows = {{7.0, 86400.0, 2.0, 1.0, 3.0 * m, -1.0 - m}}};
    for (int level = -14; level <= 14; ++level) {
      const double z = level * support::normal_quantile(0.975) / 8;
      table.columns.push_back(fmt::format("q{:.5f}", support::normal_cdf(z)));
      table.rows[0].emplace_back((3.0 * m) + ((1.0 + m) * z));
    }
    runs[m].directory = folder / runs[m].name;
    write_file(runs[m].directory + "/averaging_quantiles.csv", csv_text(table));
  }
  const Findings findings = compare(study, "method = 'averaging'").findings;
  const auto row = test::parse_csv(csv_text(findings.tables.at(2))).at(0);
  BOOST_TEST(row.at("date") + row.at("split") == "1970-01-02test");
  BOOST_TEST(std::stod(row.at("mean")) == 0.6, tolerance(1e-12));
  for (const auto& [column, probability] :
       std::map<std::string, double>{{"lower", 0.025}, {"median", 0.5}, {"upper", 0.975}}) {
    const double y = std::stod(row.at(column));
    BOOST_TEST(
        (0.8 * support::normal_cdf(y)) + (0.2 * support::normal_cdf((y - 3) / 2)) == probability,
        tolerance(1e-5));
  }
  BOOST_TEST(
      std::stod(test::parse_csv(csv_text(findings.tables.at(1))).at(0).at("log_predictive")) ==
          std::log((0.8 * std::exp(-1)) + (0.2 * std::exp(-2))),
      tolerance(1e-12));
}
