// A study that is killed and resumed must equal one that was not. BANN_KILLS sets how many kills.
#include <fmt/core.h>
#include <unistd.h>

#include <boost/test/unit_test.hpp>
#include <chrono>
#include <cmath>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "bann/chain.hpp"
#include "bann/error.hpp"
#include "bann/text.hpp"
#include "helpers.hpp"
#include "results.hpp"
#include "skips.hpp"
#include "store/record.hpp"

using namespace bann;
using test::results_in;

namespace {

const char* const study = R"(
data = { method = "friedman", rows = 150 }
init = { method = "levenberg-marquardt", starts = 40 }
sampler = "adaptive-metropolis"
chains = { count = 2, warmup = 20000, draws = 1500, thin = 10 }
evidence = ["bic", "chib-jeliazkov", "laplace"]
sweep = { "model.hidden" = [1, 2, 3] }
)";

std::vector<std::string> command(const std::string& file, const std::string& out) {
  return {test::build_path("bin/bann"), "run", file, "--out", out, "--threads", "1",
          "--checkpoint-every",         "10ms"};
}

/// Where a killed run had got to, from what it left.
std::string stage_of(const std::string& folder) {
  const auto record = read_record(folder);
  if (!record) return "initialisation";
  if (record->status == "done") return "done";
  const std::string chunks = store_path(folder) + "/sample_stats/diverging/";
  if (std::filesystem::exists(folder + "/predictions.csv")) return "diagnostics";
  if (std::filesystem::exists(chunks + "c.1.1")) return "evidence, or the last draws";
  return std::filesystem::exists(chunks + "c.0.0") ? "sampling" : "warm-up";
}

std::vector<double> rows_of(const Experiment& experiment, const Start& start,
                            std::size_t restore_every) {
  const PlannedRun& run = experiment.runs()[0];
  const auto make = [&] {
    return std::make_unique<Chain>(run, experiment.target(run), 0, start.positions);
  };
  auto chain = make();
  std::vector<double> values;
  for (std::size_t iteration = 1; chain->draws() < ChainPlan::of(run.settings).draws; ++iteration) {
    if (chain->iterate()) values.insert(values.end(), chain->row().begin(), chain->row().end());
    if (iteration % restore_every != 0) continue;
    Archive saved;
    saved(*chain);
    chain = make();
    Archive restored(saved.bytes());
    restored(*chain);
  }
  for (const Result& result : chain->record().results) {
    values.insert(values.end(), result.values.begin(), result.values.end());
  }
  values.push_back(static_cast<double>(chain->counts().evaluations));
  // So that NaN equals NaN.
  for (double& value : values) value = std::isnan(value) ? 0 : value;
  return values;
}

}  // namespace

BOOST_AUTO_TEST_CASE(every_sampler_resumes_exactly) {
  std::size_t samplers = 0;
  for (const Method& method : test::registry().methods()) {
    if (method.kind != Kind::sampler) continue;
    const Experiment experiment(Value::parse(R"(
data = { method = "ar9-nonlinear", rows = 40 }
model.hidden = 2
init = { method = "levenberg-marquardt", starts = 2 }
chains = { count = 1, warmup = 200, draws = 40, thin = 1 })"),
                                "resume", {"sampler=" + method.name}, test::registry());
    const PlannedRun& run = experiment.runs()[0];
    const Start start = initialise(run, experiment.target(run));
    BOOST_TEST((rows_of(experiment, start, 13) == rows_of(experiment, start, 1'000'000)),
               method.name);
    ++samplers;
  }
  BOOST_TEST(samplers >= 5U);
}

BOOST_AUTO_TEST_CASE(a_killed_study_resumes_to_the_same_bytes) {
  const test::Folder folder;
  const std::string file = folder.write("study.toml", study);
  const auto began = std::chrono::steady_clock::now();
  BOOST_REQUIRE(test::execute(command(file, folder / "unbroken")).status == 0);
  const std::chrono::duration<double> length = std::chrono::steady_clock::now() - began;
  const auto expected = results_in(folder / "unbroken");

  const char* asked = std::getenv("BANN_KILLS");
  const int wanted = asked != nullptr ? std::stoi(asked) : 6;
  Rng rng(1);
  std::map<std::string, int> stages;
  for (int kills = 0; kills < wanted;) {
    const std::string out = folder / "killed";
    std::filesystem::remove_all(out);
    test::Background victim(command(file, out));
    usleep(static_cast<useconds_t>(1e6 * rng.uniform() * length.count()));
    if (victim.end(SIGKILL) == 0) continue;
    ++kills;
    std::string stage = "done";
    for (int hidden = 3; hidden > 0 && stage == "done"; --hidden) {
      stage = stage_of(fmt::format("{}/runs/hidden-{}", out, hidden));
    }
    ++stages[stage == "done" ? "tables and report" : stage];
    const test::Outcome resumed = test::execute(command(file, out));
    BOOST_TEST_REQUIRE(resumed.status == 0, resumed.error);
    BOOST_TEST((results_in(out) == expected), "killed in " << stage);
  }
  for (const auto& [stage, count] : stages) BOOST_TEST_MESSAGE(count << " killed in " << stage);
}

BOOST_AUTO_TEST_CASE(three_ranks_equal_one_process_even_if_one_is_killed,
                     *test::needs_file(test::build_path("bin/bann-mpi"))) {
  const std::string program = test::build_path("bin/bann-mpi");
  const test::Folder folder;
  const std::string file = folder.write("study.toml", study);
  BOOST_REQUIRE(test::execute(command(file, folder / "one")).status == 0);
  const auto ranks = [&](const std::string& out) {
    auto words = command(file, folder / out);
    words[0] = program;
    words.insert(words.begin(),
                 {"mpirun", "--oversubscribe", "--mca", "btl", "self,vader", "-n", "3"});
    if (geteuid() == 0) words.insert(words.begin() + 1, "--allow-run-as-root");
    return words;
  };
  const test::Outcome whole = test::execute(ranks("three"));
  BOOST_TEST_REQUIRE(whole.status == 0, whole.error);
  BOOST_TEST((results_in(folder / "three") == results_in(folder / "one")));

  test::Background job(ranks("killed"));
  BOOST_REQUIRE(job.wait_for_file(folder / "killed/runs/hidden-3/checkpoints/chain-0"));
  pid_t rank = 0;
  std::ifstream children(fmt::format("/proc/{0}/task/{0}/children", job.process()));
  BOOST_REQUIRE((children >> rank >> rank && rank > 0));
  kill(rank, SIGKILL);
  BOOST_TEST(job.end(0) != 0);
  BOOST_TEST(test::execute(ranks("killed")).status == 0);
  BOOST_TEST((results_in(folder / "killed") == results_in(folder / "one")));
}
