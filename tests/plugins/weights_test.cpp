// The intervals of weights.csv keep their signs, and say when a bound sets them.
#include <boost/test/unit_test.hpp>

#include "simulated_runs.hpp"

namespace bann::test {
namespace {

using Row = std::map<std::string, std::string>;

/// By quantity and group.
std::map<std::string, Row> rows_of(const Findings& findings) {
  std::map<std::string, Row> rows;
  for (const Row& row : parse_csv(csv_text(findings.tables.at(0)))) {
    rows[row.at("quantity") + " " + row.at("group")] = row;
  }
  return rows;
}

/// y = x1 − x2, give or take 0.5; the slopes' standard errors are 0.5 / √100.
Findings of_slopes(const std::string& prior) {
  Rng rng;
  const Folder folder;
  const std::string file = folder.write("rows.csv", Simulation{.rows = 100}.csv(rng));
  return findings_of(
      "weights", sample(fmt::format(
                     "model = 'linear'\nprior = {}\nsampler = 'adaptive-metropolis'\n"
                     "chains = {{ count = 2, warmup = 2000, draws = 500, thin = 20 }}\n"
                     "data = {{ file = {}, target = 'y', scaling = 'none', split.train = 1.0 }}",
                     prior, Value(file).toml())));
}

}  // namespace

BOOST_AUTO_TEST_CASE(slopes_keep_their_signs) {
  const Findings findings = of_slopes("{ method = 'uniform', bound = 2 }");
  const auto rows = rows_of(findings);
  BOOST_TEST(std::abs(std::stod(rows.at("value input_weights[x1]").at("median")) - 1) < 0.2);
  BOOST_TEST(std::abs(std::stod(rows.at("value input_weights[x2]").at("median")) + 1) < 0.2);
  BOOST_TEST(std::stod(rows.at("value input_weights[x2]").at("upper")) < 0);
  BOOST_TEST(rows.contains("value output_bias"));
  BOOST_TEST(!rows.contains("root mean square output_bias"));
  BOOST_TEST(findings.warnings.empty());
}

BOOST_AUTO_TEST_CASE(draws_that_pile_up_at_a_bound_are_named) {
  const Findings findings = of_slopes("{ method = 'uniform', bound = 0.8 }");
  const auto rows = rows_of(findings);
  BOOST_TEST(rows.at("value input_weights[x1]").at("piled_at_bound") == "upper");
  BOOST_TEST(rows.at("value input_weights[x2]").at("piled_at_bound") == "lower");
  BOOST_TEST(rows.at("value output_bias").at("piled_at_bound").empty());
  BOOST_TEST_REQUIRE(findings.warnings.size() == 2);
  BOOST_TEST(contains(findings.warnings[1], "input_weights[x2] pile up at its lower bound"));
  BOOST_TEST(contains(findings.warnings[1], "near -0.8"));
}

BOOST_AUTO_TEST_CASE(draws_that_fill_their_range_are_piled_at_neither_bound) {
  BOOST_TEST(of_slopes("{ method = 'uniform', bound = 0.001 }").warnings.empty());
}

BOOST_AUTO_TEST_CASE(a_hidden_nodes_weights_are_given_by_size_alone) {
  const auto rows = rows_of(
      findings_of("weights", network_run(1, 1,
                                         "likelihood = 'student-t'\ninit.starts = 1\n"
                                         "chains = { count = 1, warmup = 20, draws = 20 }")));
  BOOST_TEST(rows.contains("root mean square output_weights"));
  BOOST_TEST(!rows.contains("value output_weights[1]"));
  BOOST_TEST(rows.contains("value output_bias"));
  BOOST_TEST(std::stod(rows.at("value log_noise_variance").at("median")) < 0);
}

BOOST_AUTO_TEST_CASE(a_scalar_of_a_conceptual_model_keeps_its_sign) {
  Rng rng;
  std::string text = "date,P,E,Q\n";
  for (int day = 0; day < 400; ++day) {
    text += fmt::format("{},{},{},{}\n", date_text(86'400.0 * day), 5 + (day % 3), 1 + (day % 2),
                        rng.uniform(1, 2));
  }
  const Folder folder;
  const Run run = sample(fmt::format(
      "model = {{ method = 'gr4j', lower = [10, -3, 1, 0.5], upper = [500, -1, 100, 3] }}\n"
      "init = 'prior'\nchains = {{ count = 1, warmup = 20, draws = 20, thin = 1 }}\n"
      "data = {{ file = {}, target = 'Q', inputs = ['P', 'E'], split.train = 1.0 }}",
      Value(folder.write("rows.csv", text)).toml()));
  const Findings findings = findings_of("weights", run);
  BOOST_TEST(std::stod(rows_of(findings).at("value x2").at("upper")) < -1);
  BOOST_TEST(std::ranges::count(findings.figures, "weight-magnitudes", &Figure::name) == 0);
}

}  // namespace bann::test
