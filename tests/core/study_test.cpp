// A results folder through its life: extended, outdated, stopped, damaged, shared.
#include <boost/test/unit_test.hpp>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "bann/text.hpp"
#include "helpers.hpp"
#include "results.hpp"

using namespace bann;
using test::contains;
using test::results_in;
namespace fs = std::filesystem;

namespace {

struct Fixture {
  test::Folder folder;
  std::string file = folder.write("study.toml", R"(
data = { method = "ar9", rows = 40 }
init = { method = "levenberg-marquardt", starts = 2 }
sampler = "adaptive-metropolis"
chains = { count = 3, warmup = 200, draws = 40, thin = 2 }
evidence = ["bic"]
sweep = { "model.hidden" = [1, 2] }
)");

  std::vector<std::string> command(const std::string& out,
                                   const std::vector<std::string>& flags) const {
    std::vector<std::string> words{test::build_path("bin/bann"), "run", file, "--out",
                                   folder / out};
    words.insert(words.end(), flags.begin(), flags.end());
    return words;
  }
  test::Outcome run(const std::string& out, const std::vector<std::string>& flags = {},
                    int status = 0) const {
    test::Outcome outcome = test::execute(command(out, flags));
    BOOST_TEST_REQUIRE(outcome.status == status, outcome.error);
    return outcome;
  }
  bool same(const std::string& a, const std::string& b) const {
    return results_in(folder / a) == results_in(folder / b);
  }
  std::string cell(const std::string& out, std::size_t row, const std::string& column) const {
    return test::parse_csv(read_file(folder / (out + "/runs.csv"))).at(row).at(column);
  }
};

void flip_first_byte(const std::string& path) {
  std::string bytes = read_file(path);
  bytes[0] ^= 1;
  write_file(path, bytes);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(study, Fixture)

BOOST_AUTO_TEST_CASE(results_do_not_depend_on_threads_or_shards) {
  run("one", {"--threads", "1"});
  run("many", {"--threads", "5"});
  BOOST_TEST(same("one", "many"));
  test::Background first(command("shards", {"--shard", "1/3"}));
  test::Background third(command("shards", {"--shard", "3/3"}));
  run("shards", {"--shard", "2/3"});
  BOOST_TEST(first.end(0) == 0);
  BOOST_TEST(third.end(0) == 0);
  BOOST_TEST(test::bann({"report", folder / "shards"}).status == 0);
  BOOST_TEST(same("one", "shards"));
}

BOOST_AUTO_TEST_CASE(only_what_is_new_is_computed) {
  run("grown", {"--set", "model.hidden=2", "--set", "evidence=[]"});
  const std::string seconds = cell("grown", 0, "cpu_seconds");
  run("grown");  // a sweep that renames the run, and an estimator
  BOOST_TEST(cell("grown", 1, "cpu_seconds") == seconds);
  BOOST_TEST(!fs::exists(folder / "grown/outdated"));

  const std::vector<std::string> more{"--set", "chains.draws=1100"};  // past the first chunk
  BOOST_TEST(!contains(run("grown", more).error, "afresh"));
  run("whole", more);
  BOOST_TEST(same("grown", "whole"));
  BOOST_TEST(cell("grown", 1, "evaluations") == cell("whole", 1, "evaluations"));
  BOOST_TEST(contains(run("grown", more).error, "2 of 2 runs were done before"));
}

BOOST_AUTO_TEST_CASE(outdated_results_are_set_aside_and_fresh_spares_the_users_files) {
  run("out");
  const std::string predictions = read_file(folder / "out/runs/hidden-1/predictions.csv");
  BOOST_TEST(contains(run("out", {"--set", "prior.scale=0.02"}).error, "afresh"));
  BOOST_TEST(read_file(folder / "out/outdated/hidden-1.1/predictions.csv") == predictions);
  BOOST_TEST(read_file(folder / "out/runs/hidden-1/predictions.csv") != predictions);

  const std::string notes = folder.write("out/runs/hidden-1/mine.csv", "mine");
  run("out", {"--fresh", "--set", "sweep.model.hidden=[2]"});
  BOOST_TEST(read_file(notes) == "mine");
  BOOST_TEST(!fs::exists(folder / "out/runs/hidden-1/draws.zarr"));
  BOOST_TEST(!fs::exists(folder / "out/runs/hidden-1/predictions.csv"));

  const std::string theirs = folder.write("theirs/runs.csv", "theirs");
  run("theirs", {}, 2);
  BOOST_TEST(read_file(theirs) == "theirs");
}

BOOST_AUTO_TEST_CASE(a_faulty_plugin_costs_its_own_run_and_a_rebuilt_one_outdates_no_other) {
  fs::create_directory(folder / "mine");
  fs::copy(test::build_path("tests/faulty/faulty.so"), folder / "mine");
  const std::vector<std::string> flags{
      "--threads",
      "1",
      "--set",
      "plugins=" + folder / "mine",
      "--set",
      R"(sweep={ sampler = [{ method = "faulty", fault = "crash" }, { method = "faulty", fault = "throw" }, "faulty", "metropolis"] })"};
  run("out", flags, 1);
  BOOST_TEST(contains(cell("out", 0, "message"), "faulty.so"));
  BOOST_TEST(cell("out", 1, "message") == "a planted exception");
  BOOST_TEST(cell("out", 2, "status") == "done");
  BOOST_TEST(cell("out", 3, "status") == "done");

  std::ofstream(folder / "mine/faulty.so", std::ios::app) << "another build";
  const std::string told = run("out", flags, 1).error;
  BOOST_TEST(contains(told, "sampler-faulty starts afresh"));
  BOOST_TEST(contains(told, "1 of 4 runs were done before"));
}

BOOST_AUTO_TEST_CASE(a_stop_is_clean_and_a_second_command_is_turned_away) {
  const std::vector<std::string> endless{"--set",
                                         "chains={ warmup = 10, draws = 20000, thin = 1000 }",
                                         "--set",
                                         "model.hidden=1",
                                         "--checkpoint-every",
                                         "10ms"};
  test::Background first(command("out", endless));
  BOOST_REQUIRE(
      first.wait_for_file(folder / "out/runs/base/draws.zarr/posterior/output_bias/c.0.0"));
  BOOST_TEST(contains(run("out", {}, 2).error, "another bann"));
  BOOST_TEST(first.end(SIGTERM) == 130);
  BOOST_TEST(cell("out", 0, "status") == "unfinished");
  const auto kept = test::parse_csv(test::bann({"export", folder / "out/runs/base"}).out);
  BOOST_REQUIRE(!kept.empty());

  auto limited = endless;
  limited.insert(limited.end(), {"--time-limit", "0.2s"});
  BOOST_TEST(contains(run("out", limited, 130).error, "to go on"));
  const auto later = test::parse_csv(test::bann({"export", folder / "out/runs/base"}).out);
  BOOST_TEST(later.size() >= kept.size());
  BOOST_TEST((later.at(0) == kept[0]));
}

BOOST_AUTO_TEST_CASE(damage_and_a_full_disk_are_named_and_cost_nothing_else) {
  run("out");
  const std::string exported = test::bann({"export", folder / "out/runs/hidden-2"}).out;
  BOOST_TEST(test::parse_csv(exported).size() == 120U);

  // A limit on file size fails a write as a full disk does.
  auto cramped = command("out", {"--set", "chains.draws=50"});
  cramped.insert(cramped.begin(), {"prlimit", "--fsize=20000"});
  const test::Outcome full = test::execute(cramped);
  BOOST_TEST(full.status == 1);
  BOOST_TEST(contains(full.error, "make room"));
  BOOST_TEST(test::bann({"export", folder / "out/runs/hidden-2"}).out == exported);

  const std::string chunk = folder / "out/runs/hidden-1/draws.zarr/posterior/output_bias/c.1.0";
  flip_first_byte(chunk);
  const test::Outcome damaged = test::bann({"export", folder / "out/runs/hidden-1"});
  BOOST_TEST(damaged.status == 1);
  BOOST_TEST(contains(damaged.error, chunk));
  BOOST_TEST(damaged.out.empty());

  flip_first_byte(folder / "out/runs/hidden-2/checkpoints/chain-0");
  BOOST_TEST(
      contains(run("out", {"--set", "chains.draws=50"}, 1).error, "chain-0 is missing or damaged"));
  BOOST_TEST(test::bann({"export", folder / "out/runs/hidden-2"}).out == exported);
}

BOOST_AUTO_TEST_CASE(target_ess_goes_on_until_it_is_met_or_capped) {
  const std::vector<std::string> flags{
      "--set", "sweep={}", "--set", "model=linear", "--set", "chains.target_ess=300", "--set"};
  auto free = flags;
  free.emplace_back("chains.max_draws=20000");
  run("free", free);
  BOOST_TEST(std::stod(cell("free", 0, "draws")) > 120);
  BOOST_TEST(std::stod(cell("free", 0, "ess_median")) >= 300);
  BOOST_TEST(std::stod(cell("free", 0, "rhat_max")) <= 1.01);
  auto capped = flags;
  capped.emplace_back("chains.max_draws=50");
  BOOST_TEST(contains(run("capped", capped).out, "cap of 50"));
}

BOOST_AUTO_TEST_CASE(an_export_starts_another_run) {
  run("out", {"--set", "model.hidden=1"});
  const std::string exported = test::bann({"export", folder / "out"}).out;
  folder.write("draws.csv", exported);
  const std::string init = "init={ method = 'file', file = '" + folder / "draws.csv" + "' }";
  run("next", {"--set", "model.hidden=1", "--set", init, "--set", "sampler=faulty", "--set",
               "plugins=" + test::build_path("tests/faulty")});
  BOOST_TEST(test::parse_csv(test::bann({"export", folder / "next"}).out).at(0).at("output_bias") ==
             test::parse_csv(exported).at(39).at("output_bias"));
  BOOST_TEST(contains(run("wider", {"--set", init}, 2).error, "draws.csv: there is no column"));
}

BOOST_AUTO_TEST_SUITE_END()
