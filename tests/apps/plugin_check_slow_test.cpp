// `bann plugin check` finds planted bugs, and passes the same methods without them.
#include <boost/test/unit_test.hpp>
#include <filesystem>
#include <sstream>

#include "bann/text.hpp"
#include "helpers.hpp"

namespace bann::test {
namespace {

Outcome check(const std::string& method, const std::vector<std::string>& more = {}) {
  std::vector<std::string> words{"plugin", "check", method, "--plugins",
                                 build_path("tests/libraries/planted")};
  words.insert(words.end(), more.begin(), more.end());
  return bann(words);
}

void expect_failure(const Outcome& outcome, const std::string& line, const std::string& cause) {
  BOOST_TEST_CONTEXT(outcome.out << outcome.error) {
    BOOST_TEST(outcome.status == 1);
    const std::size_t at = outcome.out.find("FAIL   " + line);
    BOOST_REQUIRE(at != std::string::npos);
    std::istringstream rest(outcome.out.substr(at));
    std::string next;
    std::getline(std::getline(rest, next), next);
    BOOST_TEST(contains(next, cause));
  }
}

/// A file of the first problem of each list, at the least effort.
std::string first_problems(const Folder& folder) {
  Value problems = Value::parse(read_file(source_path("apps/share/checks.toml")));
  for (const char* list : {"known", "joint"}) {
    std::vector<Value>& items = problems.entry("sampler").entry(list).items();
    items.resize(1);
    items.front().set("evaluations", 1);
  }
  return folder.write("problems.toml", problems.document());
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_proposal_ratio_left_out) {
  expect_failure(check("no-proposal-ratio"), "joint distribution: fixed", "proposal ratio");
}

BOOST_AUTO_TEST_CASE(a_density_stale_after_a_gibbs_draw) {
  const Outcome outcome = check("stale-density");
  expect_failure(outcome, "joint distribution: inferred", "before the variances were redrawn");
  BOOST_TEST(contains(outcome.out, "pass   joint distribution: fixed"));
}

BOOST_AUTO_TEST_CASE(a_wrong_jacobian) {
  expect_failure(check("wrong-jacobian"), "joint distribution: fixed", "Jacobian");
}

BOOST_AUTO_TEST_CASE(an_integrator_that_is_not_reversible) {
  expect_failure(check("non-reversible"), "joint distribution: fixed", "not reversible");
}

BOOST_AUTO_TEST_CASE(state_not_saved) {
  const Outcome outcome = check("state-not-saved");
  expect_failure(outcome, "save and restore", "state()");
  BOOST_TEST(contains(outcome.out, "fails 1 of"));
}

// Its trajectories bypass the model, so it is the likeliest to miss what the model rules out.
BOOST_AUTO_TEST_CASE(the_default_sampler_passes) {
  const Outcome outcome = check("curvature-hmc");
  BOOST_TEST(outcome.status == 0, outcome.out);
}

BOOST_AUTO_TEST_CASE(an_approximate_method_is_reported_as_such) {
  const Outcome outcome = check("unadjusted");
  BOOST_TEST(outcome.status == 0, outcome.out);
  BOOST_TEST(contains(outcome.out, "approx joint distribution"));
  BOOST_TEST(contains(outcome.out, "approximate method: it has no proposal ratio"));
}

BOOST_AUTO_TEST_CASE(being_approximate_does_not_excuse_standing_still) {
  const Folder folder;
  const Outcome outcome = check("motionless", {"--problems", first_problems(folder)});
  expect_failure(outcome, "learns from the data", "stay where they are");
  expect_failure(outcome, "movement", "never accepted");
}

BOOST_AUTO_TEST_CASE(a_bias_must_shrink_with_the_step) {
  const Folder folder;
  const std::string problems = first_problems(folder);
  expect_failure(check("too-hot", {"--problems", problems}), "known moments", "smaller steps");
  const Outcome sound =
      check("too-hot", {"--problems", problems, "--set", "sound=true", "--set", "step=0.25"});
  BOOST_TEST(sound.status == 0, sound.out);
  BOOST_TEST(contains(sound.out, "approx known moments"));
  BOOST_TEST(contains(sound.out, "a bias that shrinks with its step"));
}

BOOST_AUTO_TEST_CASE(a_likelihood_for_counts) {
  const Outcome sound = check("faulty-counts");
  BOOST_TEST(sound.status == 0, sound.out);
  expect_failure(check("faulty-counts", {"--set", "fault=constant"}), "normalisation", "constant");
  expect_failure(check("faulty-counts", {"--set", "fault=quantiles"}), "normalisation",
                 "quantiles");
  expect_failure(check("faulty-counts", {"--set", "fault=draws"}), "draws match", "simulate()");
}

BOOST_AUTO_TEST_CASE(a_sampler_that_keeps_nan_or_stands_still) {
  const Outcome outcome = check("careless");
  expect_failure(outcome, "a target that returns NaN", "Rng::accept");
  expect_failure(outcome, "movement", "never accepted");
}

BOOST_AUTO_TEST_CASE(faults_in_other_kinds) {
  BOOST_TEST(check("faulty-prior").status == 0);
  expect_failure(check("faulty-prior", {"--set", "fault=gradient"}), "gradient", "term");
  expect_failure(check("faulty-prior", {"--set", "fault=constant"}), "normalisation", "constant");
  expect_failure(check("faulty-prior", {"--set", "fault=draws"}), "draws match", "different");
  expect_failure(check("wrong-slope"), "gradient", "backpropagate()");
  expect_failure(check("overconfident"), "exact case", "constant");
}

BOOST_AUTO_TEST_CASE(bad_input) {
  const Outcome misspelt = check("metropolys");
  BOOST_TEST(misspelt.status == 2);
  BOOST_TEST(contains(misspelt.error, "'metropolis'"));
  const Outcome option = check("metropolis", {"--set", "step_sise=1"});
  BOOST_TEST(option.status == 2);
  BOOST_TEST(contains(option.error, "step_size"));

  const Folder folder;
  for (const char* name : {"../up", "Capital", "a;b", "auto", "metropolis"}) {
    BOOST_TEST(bann({"plugin", "new", "sampler", name}, folder.path()).status == 2, name);
  }
  BOOST_TEST(bann({"plugin", "new", "walker", "mine"}, folder.path()).status == 2);
  BOOST_TEST(bann({"plugin", "build", "."}, folder.path()).status == 2);
  BOOST_TEST(std::filesystem::is_empty(folder.path()));
  BOOST_TEST(bann({"plugin", "new", "prior", "mine"}, folder.path()).status == 0);
  BOOST_TEST(contains(bann({"plugin", "new", "model", "mine"}, folder.path()).error, "exists"));
  BOOST_TEST(contains(bann({"plugin", "check", "mine"}, folder.path()).error, "plugin build"));
}

// The libraries are built from the templates with the tests; the install test builds one afresh.
BOOST_AUTO_TEST_CASE(every_kind_of_new_plugin_passes_and_has_a_valid_experiment) {
  std::map<std::string, std::vector<std::string>> commands{
      {"discrete-likelihood", {"plugin", "new", "likelihood", "my-method", "--discrete"}}};
  for (int index = 0; index < kind_count; ++index) {
    const std::string kind = name_of(static_cast<Kind>(index));
    commands[kind] = {"plugin", "new", kind, "my-method"};
  }
  for (const auto& [kind, command] : commands) {
    const Folder folder;
    BOOST_REQUIRE(bann(command, folder.path()).status == 0);
    std::filesystem::copy(build_path("tests/libraries/" + kind), folder / "my-method/build");
    const Outcome planned = bann({"run", "my-method/my-method.toml", "--dry-run"}, folder.path());
    BOOST_TEST(planned.status == 0, kind << ": " << planned.error);
    if (kind == "sampler") continue;
    const Outcome checked = bann({"plugin", "check", "my-method"}, folder.path());
    BOOST_TEST(checked.status == 0, checked.out << checked.error);
  }
}

}  // namespace bann::test
