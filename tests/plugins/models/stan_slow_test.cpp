// Stan programs as models. Every case that compiles uses fixtures/stan/conjugate.stan, so that only
// one library is built.
#include <fmt/core.h>

#include <array>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <filesystem>
#include <numbers>

#include "bann/error.hpp"
#include "bann/support/convergence.hpp"
#include "bann/support/linear_algebra.hpp"
#include "bann/support/statistics.hpp"
#include "bann/text.hpp"
#include "constants.hpp"
#include "needs_cmdstan.hpp"
#include "results.hpp"
#include "variables.hpp"

namespace bann::test {
namespace {

namespace fs = std::filesystem;
using boost::test_tools::tolerance;

constexpr double never = -100;  // as `least`, so that nothing is rejected

std::string data_with(double least = never, int index = 1, double noise = 1) {
  return fmt::format(R"({{"N": 5, "y": [1.5, 0.5, 2.5, 1, 2], "counts": [6, 3, 1], "least": {},
                        "index": {}, "noise": {}}})",
                     least, index, noise);
}

// The posterior with `least` at −0.5: normal-inverse-gamma, Dirichlet and a truncated normal.
constexpr double posterior_shape = 3 + (5 / 2.0);
constexpr double posterior_rate = 2 + ((13.75 - (7.5 * 7.5 / 6)) / 2);
const double kept = std::erfc(-0.5 / std::numbers::sqrt2) / 2;

double exact_evidence() {
  using std::lgamma;
  using std::log;
  const double normal = (-2.5 * log(2 * std::numbers::pi)) - (log(6.0) / 2) + (3 * log(2.0)) -
                        lgamma(3.0) + lgamma(posterior_shape) -
                        (posterior_shape * log(posterior_rate));
  double multinomial = lgamma(11.0) + lgamma(6.0) - lgamma(16.0);
  for (const double count : {6, 3, 1}) multinomial += lgamma(count + 2) - lgamma(count + 1);
  return normal + multinomial + log(kept);
}

/// The program and its data, in a folder whose name neither make nor a shell would take.
struct Project : BuildCache {
  Project() {
    fs::copy(source_path("tests/fixtures/stan"), path, fs::copy_options::recursive);
    write("d.json", data_with());
    write("e.toml", "model = { method = 'stan', file = 'conjugate.stan', data = 'd.json' }");
  }
  void write(const std::string& name, const std::string& text) const {
    write_file(path + "/" + name, text);
  }
  Outcome run(const std::vector<std::string>& settings = {}) const {
    std::vector<std::string> words{"run", "e.toml", "--out", "out", "--threads", "2"};
    for (const std::string& setting : settings) words.insert(words.end(), {"--set", setting});
    return bann(words, path);
  }
  Experiment experiment(const std::vector<std::string>& settings = {}) const {
    return Experiment::read(path + "/e.toml", settings);
  }
  auto table(const std::string& name) const { return parse_csv(read_file(path + "/out/" + name)); }

  Folder folder;
  std::string path = folder / "Ann's models, $5";
};

void expect_failure(const Outcome& outcome, const std::string& message) {
  BOOST_TEST(outcome.status != 0);
  BOOST_TEST(contains(outcome.out + outcome.error, message), outcome.out + outcome.error);
}

void expect_mean(const Run& run, const std::string& name, double mean) {
  const std::vector<double> draws = run.constrained.column(name);
  BOOST_TEST(std::abs(support::mean(draws) - mean) <
                 4 * support::standard_error(draws, run.constrained.chains),
             run.settings["sampler"]["method"].text() << ": " << name);
}

std::string faults_of(const std::string& parameters, const std::string& model) {
  return stan::missing_constants("parameters {" + parameters + "} model {" + model + "}");
}

}  // namespace

BOOST_AUTO_TEST_CASE(values_are_put_into_arrays_with_the_last_index_fastest) {
  const auto [groups, places] = stan::variables_of(
      "s\nm.1.1\nm.2.1\nm.1.2\nm.2.2\nq.1:1\nq.1:2\nq.2:1\nq.2:2\nz.real\nz.imag\n");
  const std::vector<std::string> names = names_of(groups);
  std::string order;
  for (const std::size_t place : places) order += names.at(place) + ' ';
  BOOST_TEST(order == "s m[1,1] m[2,1] m[1,2] m[2,2] q.1[1] q.2[1] q.1[2] q.2[2] z.real z.imag ");
}

BOOST_AUTO_TEST_CASE(a_normalised_prior_raises_no_doubt) {
  for (const auto& [parameters, model] : std::vector<std::pair<std::string, std::string>>{
           {"real a, b; // real c;\n",
            "/* a ~ } */ a ~ normal(0, 1); b ~ gamma(a, 1); y ~ normal(a, b);"},
           {"real<lower=0> s;", "s ~ cauchy(0, 1) T[0.0, ];"},
           {"real<lower=0> s;", "lprior += normal_lpdf(s | 0, 1) - 1 * normal_lccdf(0 | 0, 1);"},
           {"vector<lower=0, upper=1>[max(K, 2)] p;", "print(\"p ~ }\");"},
           {"real<lower=-h, upper=min(x)> u;", "u ~ uniform(-h, min(x));"},
           {"array[2, n[1]] simplex[3] p;", "for (i in 1 : 2) p[i][1] ~ dirichlet(a);"},
           {"matrix<offset=m, multiplier=s>[2, 2] w;", "to_vector(w) ~ std_normal();"}}) {
    BOOST_TEST(faults_of(parameters, model) == "");
  }
}

BOOST_AUTO_TEST_CASE(each_way_to_lose_a_constant_is_named) {
  for (const auto& [parameters, model, fault] : std::vector<std::array<std::string, 3>>{
           {"real<lower=0> s;", "s ~ normal(0, 1);", "cut its normal prior, which needs T[0, ]"},
           {"real<lower=1> s;", "target += gamma_lpdf(s | 2, 1);", "cut its gamma prior"},
           {"real<lower=0, upper=5> s;", "s ~ normal(0, 1) T[0, ];", "needs T[0, 5]"},
           {"ordered[3] m;", "m ~ normal(0, 1);", "over its type, ordered"},
           {"real a, b;", "a ~ normal(b, 1);", "b has no prior"},
           {"real<lower=0> s;", "log(s) ~ normal(0, 1); 2 * s ~ gamma(2, 1);", "s has no prior"},
           {"tuple(real, real) t;", "t.1 ~ normal(0, 1);", "t has no prior"},
           {"real a;", "a ~ normal(0, 1); a ~ normal(1, 1);", "more than one prior"},
           {"real a;", "a ~ normal(0, 1); if (a < 0) reject(\"no\");", "reject() may cut"}}) {
    BOOST_TEST(contains(faults_of(parameters, model), fault), fault);
  }
}

BOOST_FIXTURE_TEST_CASE(without_cmdstan_the_error_says_how_to_get_it, Project) {
  const Outcome outcome = execute({"env", "-u", "CMDSTAN", "-u", "CONDA_PREFIX", "HOME=" + path,
                                   build_path("bin/bann"), "run", "e.toml"},
                                  path);
  expect_failure(outcome, "conda install -c conda-forge cmdstan");
}

BOOST_FIXTURE_TEST_CASE(two_commands_at_once_share_a_library_and_agree, Project, *needs_cmdstan()) {
  Background other({build_path("bin/bann"), "run", path + "/e.toml", "--out", path + "/other",
                    "--threads", "1"});
  const Outcome outcome = run();
  BOOST_TEST_REQUIRE(outcome.status == 0, outcome.error);
  BOOST_TEST(other.end(0) == 0);
  BOOST_TEST((bann({"export", path + "/out"}).out == bann({"export", path + "/other"}).out));
  BOOST_TEST(contains(outcome.error, "conjugate.stan: there are 5 values"));
  BOOST_TEST(!contains(outcome.out, "warning"), outcome.out);
  const auto summary = table("runs/base/summary.csv");
  BOOST_TEST(summary.front().at("variable") == "mu");
  BOOST_TEST(std::abs(std::stod(summary.front().at("mean")) - 1.25) <
             4 * std::stod(summary.front().at("std_error")));
  BOOST_TEST(fs::exists(path + "/out/runs/base/draws.zarr/posterior/table"));
  BOOST_TEST(!contains(run({"seed=2"}).error, "Compiling"));
}

BOOST_FIXTURE_TEST_CASE(samplers_find_the_exact_posterior, Project, *needs_cmdstan()) {
  write("d.json", data_with(-0.5));
  for (const std::string sampler : {"nuts", "mala", "adaptive-metropolis"}) {
    const Experiment planned = experiment({"sampler='" + sampler + "'"});
    const Run run = planned.sample(planned.runs().front());
    expect_mean(run, "mu", 1.25);
    expect_mean(run, "variance", posterior_rate / (posterior_shape - 1));
    expect_mean(run, "share[1]", 8 / 16.0);
    expect_mean(run, "table[1,3]", 3 / 16.0);
    expect_mean(run, "table[2,2]", 1.25 * 5 / 16);
    expect_mean(run, "cut", std::exp(-0.125) / std::sqrt(2 * std::numbers::pi) / kept);
    std::vector<double> noise = run.constrained.column("draw__");
    support::add_scaled(-1, run.constrained.column("mu"), noise);
    BOOST_TEST(support::variance(noise) == 1, tolerance(4 * std::sqrt(2.0 / noise.size())));
  }
}

BOOST_FIXTURE_TEST_CASE(the_evidence_is_exact, Project, *needs_cmdstan()) {
  write("d.json", data_with(-0.5));
  const std::string walk =
      "sampler='adaptive-metropolis'";  // a gradient sampler diverges at a wall
  const Outcome outcome = run({walk, "model.normalised=true",
                               "evidence=['bridge', {method='stepping-stone', tolerance=0.1}, "
                               "{method='smc', tolerance=0.1}]"});
  BOOST_TEST_REQUIRE(outcome.status == 0, outcome.out + outcome.error);
  for (const auto& estimate : table("evidence.csv")) {
    BOOST_TEST(estimate.at("reliable") == "true", estimate.at("note"));
    BOOST_TEST(std::abs(std::stod(estimate.at("log_evidence")) - exact_evidence()) <
                   4 * std::stod(estimate.at("std_error")),
               estimate.at("method"));
  }
  const auto bridged = [&] { return table("evidence.csv").at(0); };
  BOOST_TEST(std::abs(std::stod(bridged().at("log_evidence")) - exact_evidence()) < 0.1);

  run({walk, "evidence=['bridge']"});
  BOOST_TEST(bridged().at("reliable") == "false");
  BOOST_TEST(contains(bridged().at("note"), "reject() may cut the prior"));
}

BOOST_FIXTURE_TEST_CASE(a_changed_file_outdates_the_run, Project, *needs_cmdstan()) {
  const Experiment first = experiment();
  BOOST_TEST(Project().experiment().runs()[0].fingerprint == first.runs()[0].fingerprint);
  write("d.json", data_with(-1));
  BOOST_TEST(experiment().runs()[0].fingerprint != first.runs()[0].fingerprint);
  BOOST_CHECK_THROW(first.target(first.runs()[0]), std::runtime_error);
  // Only a second translation can find this fault.
  write("parts/normal.stanfunctions", "real broken(");
  BOOST_CHECK_THROW(experiment(), InputError);
}

BOOST_FIXTURE_TEST_CASE(chains_start_at_given_values, Project, *needs_cmdstan()) {
  write("d.json", data_with(3));
  expect_failure(run(), "cut is too low");
  const Experiment planned = experiment(
      {"init.file='" + folder.write("start.json", R"({"cut": 3.5, "variance": 2})") + "'"});
  const Start start = initialise(planned.runs()[0], planned.target(planned.runs()[0]));
  BOOST_TEST(start.positions[0][1] == std::numbers::ln2, tolerance(1e-12));
  BOOST_TEST(start.positions[0].back() == 3.5);
  BOOST_TEST(start.positions[0][0] != start.positions[1][0]);
}

BOOST_FIXTURE_TEST_CASE(faults_are_given_in_stans_words, Project, *needs_cmdstan()) {
  write("d.json", R"({"N": 0})");
  expect_failure(run(), "N is 0, but must be greater than or equal to 1");
  write("d.json", "N <- 5");
  expect_failure(run(), "d.json");
  write("d.json", data_with(0, 6));
  expect_failure(run(), "index 6 out of range");

  write("d.json", data_with(never, 1, -1));
  const Outcome outcome = run();
  BOOST_TEST(outcome.status == 0);
  BOOST_TEST(contains(outcome.out, "Some draws of draw__ are missing"));
  BOOST_TEST(contains(outcome.error, "normal_rng: Scale parameter is -1"));

  write("conjugate.stan", "parameters { real x; } model { x ~ normal(0, sigma); }");
  expect_failure(run(), "not in scope");
}

}  // namespace bann::test
