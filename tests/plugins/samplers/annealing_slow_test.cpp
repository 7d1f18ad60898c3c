// Annealing with the default sampler, and the schedules that the core takes.
#include <boost/test/unit_test.hpp>
#include <cmath>

#include "bann/annealing.hpp"
#include "bann/error.hpp"
#include "bann/support/statistics.hpp"
#include "helpers.hpp"
#include "results.hpp"

namespace bann::test {
namespace {

/// The logarithm of each chain's mean sum of squared errors.
std::vector<double> log_misfits(const Run& run) {
  const std::vector<double> misfit = run.statistics.column("misfit");
  std::vector<double> result;
  for (std::size_t first = 0; first < misfit.size(); first += run.positions.count) {
    result.push_back(
        std::log(support::mean(std::span(misfit).subspan(first, run.positions.count))));
  }
  return result;
}

/// Ends at the root of its option, which for a negative one is NaN.
class EndingAt : public Annealing {
 public:
  explicit EndingAt(const Options& options) : last_(std::sqrt(options.real("square"))) {}
  double temperature(std::size_t iteration) const override { return iteration < 5 ? 10 : last_; }

 private:
  double last_;
};

}  // namespace

// A chain that takes the data for noise has some twenty times the misfit of one that fits them;
// between the modes that fit, it differs by less than twofold.
BOOST_AUTO_TEST_CASE(no_chain_loses_its_fit_to_the_heat) {
  const std::string problem = R"(
data = { method = "friedman", rows = 200, irrelevant = 5, split = { train = 0.5 } }
model.hidden = 4
chains.draws = 100
)";
  for (const std::string prior : {"prior = 'ard'\n", "prior = 'hierarchical'\n"}) {
    const double plain = std::ranges::max(log_misfits(sample(problem + prior)));
    for (const std::string annealing :
         {"annealing = 'geometric'",
          "annealing = { method = 'linear', initial_temperature = 1000, fraction = 1 }"}) {
      const double annealed = std::ranges::max(log_misfits(sample(problem + prior + annealing)));
      BOOST_TEST(annealed < plain + std::log(2.0), prior << annealing);
    }
  }
}

BOOST_AUTO_TEST_CASE(annealed_draws_are_from_the_posterior) {
  const Run run = sample(R"(
data = { method = "ar9", rows = 60 }
model = "linear"
likelihood = { method = "gaussian", variance = 0.5 }
prior = "gaussian"
annealing = { method = "geometric", fraction = 1 }
)");
  const Conjugate exact = conjugate_answer(run.target);
  BOOST_TEST(worst_moment_error(run, exact.mean, exact.variance) < 4);
}

BOOST_AUTO_TEST_CASE(a_chain_resumes_exactly_while_it_chooses_its_start) {
  const Folder folder;
  const std::string file = folder.write("e.toml", R"(
data = { method = "friedman", rows = 100 }
model.hidden = 3
init = "prior"
annealing = "geometric"
chains = { count = 1, warmup = 60, draws = 20 }
diagnostics = [{ method = "importance", enabled = false }]
)");
  BOOST_TEST_REQUIRE(bann({"run", file, "--out", folder / "whole"}).status == 0);
  int status = 130;
  for (int limit = 2; status == 130; ++limit) {
    status =
        bann({"run", file, "--out", folder / "parts", "--time-limit", std::to_string(limit) + "ms"})
            .status;
  }
  BOOST_TEST((results_in(folder / "parts") == results_in(folder / "whole")));
}

BOOST_AUTO_TEST_CASE(a_schedule_must_end_at_one) {
  Registry own = registry();
  own.add<EndingAt>({.name = "ending-at", .options = {Option::real("square", 1.0, "")}});
  const auto plan = [&](const std::string& last) {
    return Experiment(Value::parse("model = 'banana'\nannealing = 'ending-at'"), "e",
                      {"annealing.square=" + last}, own)
        .runs()
        .size();
  };
  BOOST_TEST(plan("1") == 1U);
  for (const char* last : {"2", "0.5", "0", "-1"}) {
    BOOST_CHECK_EXCEPTION(plan(last), InputError, [](const InputError& error) {
      return contains(error.what(), "must end at 1");
    });
  }
}

}  // namespace bann::test
