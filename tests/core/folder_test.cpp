// A results folder among the user's files and other experiments, and after damage.
#include <boost/test/unit_test.hpp>
#include <filesystem>

#include "bann/text.hpp"
#include "helpers.hpp"
#include "results.hpp"

namespace bann::test {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

const std::string one_run = R"(
data = { method = "ar9", rows = 140 }
model = "linear"
sampler = "adaptive-metropolis"
chains = { count = 2, warmup = 100, draws = 30, thin = 1 }
diagnostics = [{ method = "importance", enabled = false }, { method = "loo", store = true }]
)";
const std::string two_runs = one_run + "sweep = { 'prior.scale' = [0.01, 1.0] }\n";
const std::string other = "seed = 2" + one_run;

struct Project : Folder {
  /// Returns all that it printed.
  std::string bann(Words words, int status = 0) const {
    if (words[0] == "run") words.insert(words.end(), {"--threads", "1"});
    const Outcome outcome = test::bann(words, path());
    BOOST_TEST_REQUIRE(outcome.status == status, outcome.error);
    return outcome.out + outcome.error;
  }
  std::string read(const std::string& name) const { return read_file(*this / name); }
  bool has(const std::string& name) const { return fs::exists(*this / name); }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(folder, Project)

BOOST_AUTO_TEST_CASE(a_users_file_is_never_replaced) {
  write("one.toml", one_run);
  write("two.toml", two_runs);
  for (const std::string name :
       {"comparison.csv", "report.html", "experiment.toml", "study.json", "provenance.json",
        "metrics.csv", "figures/traces.svg", "runs/base/predictions.csv", "loo.csv"}) {
    const std::string out = file_name(name);
    write(out + "/" + name, "mine");
    write(out + "/.lock", "");
    BOOST_TEST(contains(bann({"run", "one.toml", "--out", out, "--fresh"}, 2), "is not bann's"));
    BOOST_TEST(read(out + "/" + name) == "mine");
  }
  // A method's table is known only once it has run, and the runs are then kept.
  fs::rename(*this / "loo.csv/loo.csv", *this / "loo.csv/my_loo.csv");
  bann({"report", "loo.csv"});
  BOOST_TEST(parse_csv(read("loo.csv/loo.csv")).size() == 1U);

  for (const char* json : {"{}", R"({"format": 1, "name": "a trial"})", R"({"format": 7})"}) {
    write("trial/study.json", json);
    write("trial/runs.csv", "mine");
    bann({"run", "two.toml", "--out", "trial"}, 2);
    bann({"report", "trial"}, 2);
    BOOST_TEST(read("trial/study.json") == json);
    BOOST_TEST(read("trial/runs.csv") == "mine");
  }
}

BOOST_AUTO_TEST_CASE(nor_is_one_that_was_added_to_the_results_or_edited_there) {
  write("e.toml", two_runs);
  write("flow.csv", "mine");
  bann({"run", "e.toml", "--out", "."});
  write("e.toml", one_run);
  bann({"run", "e.toml", "--out", "."});
  BOOST_TEST(!has("comparison.csv"));
  BOOST_TEST(!has("outdated"));

  write("comparison.csv", "mine");
  bann({"report", "."}, 2);
  bann({"run", "e.toml", "--out", "."}, 2);
  BOOST_TEST(read("comparison.csv") == "mine");
  fs::remove(*this / "comparison.csv");

  write("figures/base/traces.svg", "mine");
  write("metrics.csv", "annotated");
  BOOST_TEST(contains(bann({"report", "."}), "outdated/metrics.csv.1"));
  BOOST_TEST(read("outdated/metrics.csv.1") == "annotated");
  BOOST_TEST(read("figures/base/traces.svg") == "mine");
  BOOST_TEST(has("figures/base/traces-2.svg"));

  const std::string edited = read("experiment.toml") + "# my note\n";
  write("experiment.toml", edited);
  BOOST_TEST(contains(bann({"run", "experiment.toml", "--out", "."}), "done before"));
  BOOST_TEST(read("experiment.toml") == edited);

  write("runs/base/predictions.csv", "mine");
  bann({"run", "e.toml", "--out", ".", "--fresh"});
  BOOST_TEST(read("outdated/experiment.toml.1") == edited);
  BOOST_TEST(read("outdated/predictions.csv.1") == "mine");
  BOOST_TEST(read("flow.csv") == "mine");
}

BOOST_AUTO_TEST_CASE(two_experiments_of_one_name_do_not_share_a_folder) {
  write("a/river.toml", one_run);
  write("b/river.toml", other);
  bann({"run", "a/river.toml"});
  const auto first = results_in(*this / "results/river");
  BOOST_TEST(contains(bann({"run", "b/river.toml"}, 2), "a/river.toml"));
  bann({"run", "b/river.toml", "--fresh"}, 2);

  // A copy may use the runs, and may not remove them.
  write("b/river.toml", one_run);
  BOOST_TEST(contains(bann({"run", "b/river.toml"}), "done before"));
  bann({"run", "b/river.toml", "--fresh"}, 2);
  BOOST_TEST((results_in(*this / "results/river") == first));
}

BOOST_AUTO_TEST_CASE(an_experiment_keeps_its_folder_when_it_is_moved_or_edited) {
  write("a/river.toml", one_run);
  bann({"run", "a/river.toml", "--out", "a/out"});
  fs::copy(*this / "a", *this / "b", fs::copy_options::recursive);
  write("b/river.toml", other);
  BOOST_TEST(contains(bann({"run", "b/river.toml", "--out", "b/out"}), "afresh"));

  fs::rename(*this / "a/river.toml", *this / "moved.toml");
  BOOST_TEST(contains(bann({"run", "moved.toml", "--out", "a/out"}), "done before"));
  bann({"run", "moved.toml", "--out", "a/out", "--fresh"});
  BOOST_TEST(!has("a/out/outdated"));

  // With its file gone, nothing shows whose the draws are.
  const std::string draws = bann({"export", "a/out"});
  fs::remove(*this / "moved.toml");
  bann({"run", "b/river.toml", "--out", "a/out", "--fresh"});
  BOOST_TEST(bann({"export", "a/out/outdated/base.1"}) == draws);
}

BOOST_AUTO_TEST_CASE(a_name_of_dots_stays_within_results) {
  for (const std::string name : {"...toml", "..toml"}) {
    write(name, one_run);
    bann({"run", name});
    BOOST_TEST(has("results/" + name + "/runs.csv"));
  }
  BOOST_TEST(!has("runs.csv"));
  BOOST_TEST(!has("results/runs.csv"));
}

BOOST_AUTO_TEST_CASE(a_released_folder_is_taken_up_with_or_without_its_hidden_files) {
  write("e.toml", one_run);
  for (const std::string out : {"whole", "bare"}) {
    fs::copy(source_path("tests/core/stored/format-1"), *this / out, fs::copy_options::recursive);
    if (out == "bare") fs::remove(*this / "bare/.tables");
    const std::string flow = read(out + "/flow.csv");
    BOOST_TEST(!contains(bann({"report", out}), "damaged"));
    BOOST_TEST(contains(bann({"run", "e.toml", "--out", out}), "afresh"));
    BOOST_TEST(has(out + "/outdated/base.1/draws.zarr"));
    BOOST_TEST(!has(out + "/outdated/experiment.toml.1"));
    BOOST_TEST(read(out + "/flow.csv") == flow);
  }
  BOOST_TEST(!has("whole/bic.csv"));
  BOOST_TEST(!has("whole/outdated/runs.csv.1"));
}

BOOST_AUTO_TEST_CASE(damage_is_named_by_report_and_rebuilt_by_run) {
  write("e.toml", two_runs);
  bann({"run", "e.toml", "--out", "out"});
  const auto whole = results_in(*this / "out");
  const std::string ranking = read("out/loo_ranking.csv");
  BOOST_TEST_REQUIRE(parse_csv(ranking).size() == 2U);

  bool cut = false;
  for (const std::string name :
       {"predictions.csv", "predictions.csv", "loo_pointwise.csv", "loo_pointwise.csv", "run.json",
        "run.json", "draws.zarr/posterior/zarr.json", "draws.zarr",
        "draws.zarr/sample_stats/lp/c.1.0", "draws.zarr/zarr.json",
        "draws.zarr/log_likelihood/y/c.0.0.0", "draws.zarr/observed_data/y/c.0"}) {
    BOOST_TEST_CONTEXT(name) {
      const std::string file = "out/runs/scale-1.0/" + name;
      cut = !cut;
      if (cut) {
        const std::string bytes = read(file);
        const std::size_t half = bytes.size() / 2;
        write(file, bytes.substr(0, name.ends_with(".csv") ? bytes.find('\n', half) + 1 : half));
      } else {
        BOOST_TEST_REQUIRE(fs::remove_all(*this / file) > 0U);
      }
      // The tables can be trusted without the draws, and not without the runs' own.
      const std::string told = bann({"report", "out"}, name.starts_with("draws") ? 0 : 1);
      BOOST_TEST((contains(told, file) && contains(told, "damaged")), told);
      BOOST_TEST(read("out/loo_ranking.csv") == ranking);

      const std::string rebuilt = bann({"run", "e.toml", "--out", "out"});
      BOOST_TEST(contains(rebuilt, "1 of 2 runs were done before"));
      BOOST_TEST(contains(rebuilt, "afresh") ==
                 (!name.ends_with(".csv") && !name.ends_with("zarr.json") &&
                  !contains(name, "log_likelihood")));
      BOOST_TEST((results_in(*this / "out") == whole));
      BOOST_TEST(read("out/loo_ranking.csv") == ranking);
    }
  }
}

BOOST_AUTO_TEST_CASE(predict_repeats_what_is_wrong_with_its_run) {
  fs::copy(source_path("tests/core/stored/format-1/flow.csv"), *this / "flow.csv");
  write("e.toml", R"(
data = { file = "flow.csv", target = "Q", inputs = ["P"] }
model = "linear"
sampler = "adaptive-metropolis"
chains = { count = 1, warmup = 10, draws = 20, thin = 1 }
)");
  bann({"run", "e.toml", "--out", "out"});
  BOOST_TEST(contains(bann({"predict", "out", "flow.csv"}), "not converged"));

  bann({"run", "e.toml", "--out", "out", "--set", "chains.draws=200000", "--time-limit", "20ms"},
       130);
  const OpenedRun opened = open_run(*this / "out");
  BOOST_TEST(contains(opened.warnings.at(0), "unfinished"));
  BOOST_TEST(opened.run.positions.count >= 20U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace bann::test
