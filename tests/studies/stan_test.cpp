// The programs of experiments/stan agree with CmdStan's own sampler, and each constrained type
// keeps its constants.
#include <fmt/core.h>

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <filesystem>
#include <regex>
#include <sstream>

#include "bann/evidence.hpp"
#include "bann/support/convergence.hpp"
#include "bann/support/statistics.hpp"
#include "bann/text.hpp"
#include "needs_cmdstan.hpp"

namespace bann::test {
namespace {

namespace fs = std::filesystem;
using ByName = std::map<std::string, std::vector<double>>;

constexpr std::size_t chains = 4;
constexpr int draws = 2500;

/// CmdStan's own executable, kept in the build folder.
std::string executable_of(const std::string& source) {
  const fs::path copy = build_path("cmdstan") / fs::path(source).filename();
  if (!fs::exists(copy) || read_file(copy) != read_file(source))
    write_file(copy, read_file(source));
  const std::string executable = fs::path(copy).replace_extension();
  const Outcome made = execute({"make", executable}, cmdstan_folder());
  BOOST_TEST_REQUIRE(made.status == 0, made.error);
  return executable;
}

ByName cmdstan_draws(const std::string& stem) {
  const std::string executable = executable_of(stem + ".stan");
  const Folder folder;
  ByName columns;
  for (std::size_t chain = 1; chain <= chains; ++chain) {
    const Outcome sampled =
        execute({executable, fmt::format("id={}", chain), "random", "seed=1", "sample",
                 fmt::format("num_samples={}", draws), "data", "file=" + stem + ".json"},
                folder.path());
    BOOST_TEST_REQUIRE(sampled.status == 0, sampled.error);
    std::istringstream lines(read_file(folder / "output.csv"));
    std::string table;
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with('#')) table += line + '\n';
    }
    for (const auto& row : parse_csv(table)) {
      for (const auto& [name, value] : row) columns[name].push_back(std::stod(value));
    }
  }
  return columns;
}

/// The difference of their means, in standard errors.
double distance(const std::vector<double>& a, const std::vector<double>& b) {
  return std::abs(support::mean(a) - support::mean(b)) /
         std::hypot(support::standard_error(a, chains), support::standard_error(b, chains));
}

std::vector<double> squares_about_mean(std::vector<double> values) {
  const double mean = support::mean(values);
  for (double& value : values) value = (value - mean) * (value - mean);
  return values;
}

}  // namespace

BOOST_FIXTURE_TEST_CASE(means_and_variances_agree_with_cmdstan, BuildCache, *needs_cmdstan()) {
  for (const std::string name : {"rating", "mixture", "sites"}) {
    const std::string stem = source_path("experiments/stan/" + name);
    const Experiment experiment = Experiment::read(
        source_path("experiments/stan/rating.toml"),
        {"model.file='" + stem + ".stan'", "model.data='" + stem + ".json'",
         fmt::format("chains={{count={}, warmup=1000, draws={}}}", chains, draws)});
    const Draws ours = experiment.sample(experiment.runs().front()).constrained;
    const ByName theirs = cmdstan_draws(stem);
    double worst = 0;
    for (const std::string& variable : ours.names) {
      const std::vector<double> a = ours.column(variable);
      const auto& b = theirs.at(std::regex_replace(variable, std::regex(R"(\[(\d+)\])"), ".$1"));
      for (const double z :
           {distance(a, b), distance(squares_about_mean(a), squares_about_mean(b))}) {
        BOOST_TEST(z < 4, name << ": " << variable);
        worst = std::max(worst, z);
      }
    }
    BOOST_TEST_MESSAGE(name << ": " << ours.names.size() << " quantities, the worst " << worst
                            << " standard errors apart");
  }
}

BOOST_FIXTURE_TEST_CASE(priors_alone_have_the_evidence_one, BuildCache, *needs_cmdstan()) {
  const Run run =
      sample(fmt::format("model = {{ method = 'stan', file = '{}' }}\nchains.draws = 2500",
                         source_path("tests/fixtures/stan/priors.stan")));
  BOOST_TEST(run.target.layout().missing_constants == "");
  Target target = run.target;
  Rng rng;
  const Estimate found = registry()
                             .create<EvidenceEstimator>("bridge", {target, run.settings["sampler"]})
                             ->estimate(run, rng);
  BOOST_TEST_MESSAGE("log evidence " << found.log_evidence << " ± " << found.std_error);
  BOOST_TEST(std::abs(found.log_evidence) < std::min(0.1, 4 * found.std_error));
  BOOST_TEST(std::abs(run.constrained.column("solver_error").at(0)) < 1e-6);
  BOOST_TEST(run.constrained.column("pairs.2[2,1]").at(0) == 5);
}

}  // namespace bann::test
