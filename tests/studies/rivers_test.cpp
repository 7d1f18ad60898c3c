// The figures of docs/forecasting.md and docs/data.md.
#include <fmt/core.h>
#include <sys/resource.h>

#include <boost/test/unit_test.hpp>
#include <filesystem>
#include <fstream>

#include "bann/random.hpp"
#include "bann/text.hpp"
#include "helpers.hpp"
#include "skips.hpp"

using namespace bann;

namespace {

using Row = std::map<std::string, std::string>;

double number(const Row& row, const char* column) { return std::stod(row.at(column)); }

struct Work : test::Folder {
  std::string succeed(const std::vector<std::string>& words) const {
    const test::Outcome outcome = test::bann(words, path());
    BOOST_TEST_REQUIRE(outcome.status == 0, outcome.error);
    return outcome.out;
  }

  Row test_metrics(const std::string& results, const std::string& predictor = "posterior") const {
    for (const Row& row : test::parse_csv(read_file(*this / (results + "/metrics.csv")))) {
      if (row.at("predictor") == predictor && row.at("split") == "test") return row;
    }
    return {};
  }

  /// Prints a run's row of the table by lead. Returns its skill by lead and group.
  std::map<std::pair<std::string, std::string>, Row> skill(const std::string& results) const {
    std::map<std::pair<std::string, std::string>, Row> rows;
    for (const Row& row : test::parse_csv(read_file(*this / (results + "/runs/base/skill.csv")))) {
      rows[{row.at("ahead"), row.at("group")}] = row;
    }
    for (const char* days : {"1", "3", "7", ""}) {
      const Row& all = rows.at({days, "all"});
      BOOST_TEST(all.at("rows") == "1461");
      BOOST_TEST_MESSAGE(fmt::format("| `{}` | {} | {:.1f} | {:.1f} | {:.0f} | {:.1f} | {:.5} |",
                                     results, days, 100 * number(all, "coverage95"),
                                     100 * number(rows.at({days, "highest tenth"}), "coverage95"),
                                     number(all, "width95"), number(all, "mae"), all.at("crps")));
    }
    return rows;
  }
};

}  // namespace

// First, since the peak memory is that of all children so far.
BOOST_FIXTURE_TEST_CASE(a_million_rows_load_in_under_three_times_their_size, Work) {
  Rng rng;
  std::ofstream file(*this / "large.csv");
  file << "time";
  for (int c = 1; c <= 20; ++c) file << ",x" << c;
  for (int row = 0; row < 1'000'000; ++row) {
    file << '\n' << date_text(900.0 * row);
    for (int c = 0; c < 20; ++c) file << fmt::format(",{:.6f}", 100 * rng.uniform());
  }
  file.close();
  write("large.toml", "[data]\nfile = 'large.csv'\ntarget = 'x20'\n");
  BOOST_TEST(test::contains(succeed({"data", "large.toml"}), "1000000 rows used"));
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  const double megabytes = usage.ru_maxrss * 1024 / 1e6;
  BOOST_TEST_MESSAGE(fmt::format("{} MB of text: {:.1f} CPU s, {:.0f} MB at the peak",
                                 std::filesystem::file_size(*this / "large.csv") / 1'000'000,
                                 usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
                                     ((usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6),
                                 megabytes));
  BOOST_TEST(megabytes < 3 * 160);
}

BOOST_FIXTURE_TEST_CASE(cotter_under_three_likelihoods, Work, *test::needs_shared("data")) {
  const std::string file = test::shared_path("data/cotter.csv");
  for (const std::string likelihood : {"gaussian", "heteroscedastic-ar1", "student-t"}) {
    succeed({"run", test::source_path("experiments/cotter.toml"), "--out", likelihood, "--threads",
             "1", "--set", "data.file=" + file, "--set", "likelihood.method=" + likelihood});
    const Row metrics = test_metrics(likelihood);
    const Row run = test::parse_csv(read_file(*this / (likelihood + "/runs.csv"))).at(0);
    BOOST_TEST_MESSAGE(fmt::format("| `{}` | {:.2f} | {:.3f} | {:.1f} | {:.3f} | {:.3f} |",
                                   likelihood, number(metrics, "mae"), number(metrics, "ce"),
                                   100 * number(metrics, "coverage95"),
                                   number(metrics, "log_predictive"), number(run, "rhat_max")));
    skill(likelihood);
  }
  const Row gaussian = test_metrics("gaussian");
  BOOST_TEST(number(gaussian, "mae") <= 14.5);
  BOOST_TEST((number(gaussian, "coverage95") >= 0.92 && number(gaussian, "coverage95") <= 0.97));
  BOOST_TEST(number(test_metrics("student-t"), "log_predictive") >
             number(gaussian, "log_predictive"));
}

BOOST_FIXTURE_TEST_CASE(cotter_under_the_default_model, Work, *test::needs_shared("data")) {
  write("e.toml", succeed({"init", test::shared_path("data/cotter.csv"), "--target", "410730_Q",
                           "--set", "data.split={train=2010-12-31}"}));
  BOOST_TEST_MESSAGE(succeed({"run", "e.toml", "--out", "auto", "--threads", "1"}));
  const auto rows = skill("auto");
  // The least CRPS of cotter.toml under its three likelihoods, from 200 quantiles of each forecast.
  for (const auto& [days, crps] : {std::pair{"1", 10.69}, {"3", 16.85}, {"7", 22.47}}) {
    const double coverage = number(rows.at({days, "all"}), "coverage95");
    BOOST_TEST((coverage >= 0.93 && coverage <= 0.97));
    BOOST_TEST(number(rows.at({days, "highest tenth"}), "coverage95") >= 0.92);
    BOOST_TEST(number(rows.at({days, "all"}), "crps") < crps);
  }
}

BOOST_FIXTURE_TEST_CASE(every_file_goes_from_its_bytes_to_a_report, Work,
                        *test::needs_shared("data")) {
  const std::string folder = test::shared_path("data");
  const std::vector<std::vector<std::string>> cases{
      {"410730_Q", "cotter.csv"},
      {"c5", "01022500_streamflow_qc.txt", "01022500_lump_cida_forcing_leap.txt"},
      {"5707_00060_00003", "verde.rdb"},
      {"Q", "fulda_climate.csv"},
      {"Discharge[ls-1]", "hymod_input.csv"},
      {"head", "well_heads.csv", "well_inputs.csv"},
      {"c7", "yacht.txt"},
      {"c9", "concrete.txt"}};
  for (const std::vector<std::string>& files : cases) {
    std::vector<std::string> words{"init", "--target", files[0]};
    for (std::size_t i = 1; i < files.size(); ++i) words.push_back(folder + "/" + files[i]);
    write("e.toml", succeed(words));
    const std::string summary = succeed({"run", "e.toml", "--out", files[1], "--threads", "1"});
    BOOST_TEST_MESSAGE(files[1] << '\n'
                                << summary.substr(std::min(summary.find("run  "), summary.size())));
    BOOST_TEST(std::filesystem::exists(*this / (files[1] + "/report.html")));
  }
}
