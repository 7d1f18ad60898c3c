// The engine's public calls, as a second front end would make them: with no terminal, signal
// handler or child process.
#include <fmt/format.h>
#include <pthread.h>

#include <atomic>
#include <boost/test/unit_test.hpp>
#include <csignal>
#include <thread>

#include "bann/check.hpp"
#include "bann/error.hpp"
#include "bann/predict.hpp"
#include "bann/proposal.hpp"
#include "bann/report.hpp"
#include "bann/text.hpp"
#include "helpers.hpp"
#include "results.hpp"

using namespace bann;
using test::contains;

namespace {

std::string day(int number) {
  constexpr double start_of_2000 = 946'684'800;
  return date_text(start_of_2000 + (86'400.0 * number));
}

/// A well that is read weekly to day 420, and its daily rain to day 436.
struct Well : test::Folder {
  Well() {
    Rng rng;
    std::string heads = "date,head\n";
    std::string rains = "date,rain\n";
    double week = 0;
    for (int i = 1; i <= 436; ++i) {
      const double rain = rng.uniform(0, 10);
      week += rain;
      rains += fmt::format("{},{:.2f}\n", day(i), rain);
      if (i % 7 != 0 || i > 420) continue;
      heads += fmt::format("{},{:.2f}\n", day(i), std::exchange(week, 0) + rng.normal());
    }
    files.paths = {write("head.csv", heads), write("rain.csv", rains)};
  }

  /// The proposed experiment, with a model that is quick to fit.
  Experiment experiment(const std::vector<std::string>& overrides) const {
    Value document = Value::parse(propose_experiment(test::registry(), files, "head").toml);
    document.set("model", "linear");
    document.set("chains", Value::parse("count = 2\nwarmup = 100\ndraws = 200"));
    return {document, "well", overrides};
  }

  DataFiles files;
};

std::string text_of(const Table& table, std::size_t row, const std::string& column) {
  return test::parse_csv(csv_text(table)).at(row).at(column);
}

}  // namespace

BOOST_FIXTURE_TEST_CASE(from_files_to_a_forecast_in_one_process, Well) {
  static std::atomic<int> forks;
  pthread_atfork([] { ++forks; }, nullptr, nullptr);
  const Experiment proposed = experiment({"replicates=2"});
  BOOST_TEST(proposed.data(proposed.runs()[0])->input_names.at(0) == "mean(rain[t-0..6])");

  const auto handler = [] {
    struct sigaction action{};
    sigaction(SIGINT, nullptr, &action);
    return action.sa_handler;
  };
  int calls = 0;
  const auto on_progress = [&, own = handler(), caller = std::this_thread::get_id()](auto&) {
    BOOST_TEST((handler() == own && std::this_thread::get_id() == caller));
    ++calls;
  };
  const Study study = run_study(proposed, {.directory = *this / "threads",
                                           .threads = 2,
                                           .on_progress = on_progress,
                                           .in_process = true});
  BOOST_TEST_REQUIRE(study.finished());
  BOOST_TEST(calls > 0);

  write_report(study);
  BOOST_TEST(contains(headlines_of(study).at(0), "test RMSE"));
  BOOST_TEST(contains(read_file(*this / "threads/report.html"), "test RMSE"));
  const PredictedRows rows =
      predict_rows(open_run(study.runs[0].directory), files, {.from = day(420)});
  BOOST_TEST(std::abs(std::stod(text_of(rows.table, 0, "median")) -
                      std::stod(text_of(rows.table, 0, "observed"))) < 4);
  BOOST_TEST(forks == 0);

  run_study(proposed, {.directory = *this / "processes", .threads = 1});
  BOOST_TEST(forks > 0);
  BOOST_TEST((test::results_in(*this / "threads") == test::results_in(*this / "processes")));
}

BOOST_FIXTURE_TEST_CASE(a_study_stops_when_asked_and_the_next_one_runs, Well) {
  const Experiment endless = experiment({"chains.warmup=1000000000"});
  StudyOptions options{.directory = *this / "out", .threads = 2, .in_process = true};
  double fraction = 0;
  options.on_progress = [&](const Progress& progress) { fraction = progress.fraction; };
  options.should_stop = [&] { return fraction > 0; };
  BOOST_TEST(work_on_study(endless, options).interrupted);

  options.should_stop = []() -> bool {
    static int calls = 0;
    return ++calls < 3 ? false : throw std::domain_error("the caller's own");
  };
  BOOST_CHECK_THROW(work_on_study(endless, options), std::domain_error);

  options.should_stop = {};
  BOOST_TEST(run_study(experiment({}), options).finished());
}

BOOST_FIXTURE_TEST_CASE(a_weekly_target_is_forecast_in_weeks, Well) {
  const Experiment sound = experiment({"data.inputs=mean(rain[t-0..6])"});
  BOOST_TEST(sound.data(sound.runs()[0])->warnings.empty());
  const Experiment skipping = experiment({"data.inputs=rain"});
  BOOST_TEST(contains(skipping.data(skipping.runs()[0])->warnings.at(0), "'rain' skips the rows"));

  const Study study = run_study(sound, {.directory = *this / "out", .in_process = true});
  const OpenedRun run = open_run(study.runs[0].directory);
  const Table table = predict_rows(run, files, {.steps = 2}).table;
  BOOST_TEST(text_of(table, table.rows.size() - 1, "date") == day(434));
  BOOST_CHECK_EXCEPTION(predict_rows(run, files, {.steps = 3}), InputError, [](const auto& error) {
    return contains(error.what(),
                    day(437) + " to " + day(441) + " cannot be predicted; rows lack mean(rain");
  });
}

BOOST_AUTO_TEST_CASE(a_check_tells_its_findings_to_a_callback) {
  std::size_t passes = 0;
  const auto count = [&](const std::string& /*test*/, const CheckFinding& finding) {
    passes += finding.outcome == CheckFinding::Outcome::pass ? 1 : 0;
  };
  const Method& method = test::registry().find(Kind::model, "linear");
  const CheckVerdict verdict = check_method(test::registry(), method, {.on_finding = count});
  BOOST_TEST(verdict.passed);
  BOOST_TEST(verdict.text == fmt::format("model linear passes {} tests", passes));
  BOOST_CHECK_THROW(check_method(test::registry(), method, {.settings = {"colour=3"}}), InputError);
}
