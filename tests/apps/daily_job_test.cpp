// Forecasts of a river that follows Q = 0.8 Q[t-1] + P + noise, whose answers are known.
#include <fmt/format.h>

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <filesystem>
#include <functional>
#include <numbers>

#include "bann/diagnostic.hpp"
#include "bann/error.hpp"
#include "bann/predict.hpp"
#include "bann/support/statistics.hpp"
#include "bann/text.hpp"
#include "helpers.hpp"

using namespace bann;
using boost::test_tools::tolerance;
using test::contains;

namespace {

using Row = std::map<std::string, std::string>;
using Words = std::vector<std::string>;

constexpr double memory = 0.8;
constexpr int days = 1500;
/// Three standard errors of a share of 4,000 samples, at their largest.
constexpr double share_error = 0.024;

std::string day(int number) { return date_text(86'400.0 * number); }
double number(const Row& row, const std::string& column) { return std::stod(row.at(column)); }
std::vector<Row> rows_of(const Table& table) { return test::parse_csv(csv_text(table)); }

/// The deviation of a forecast so many steps ahead.
double deviation(double steps) {
  return std::sqrt((1 - std::pow(memory, 2 * steps)) / (1 - (memory * memory)));
}

/// How often `next`, from a start, passes a threshold within five steps.
double chance_of_passing(double threshold, const std::function<double(Rng&)>& start,
                         const std::function<double(double, Rng&)>& next) {
  constexpr int trials = 40'000;
  Rng rng(7);
  int passed = 0;
  for (int trial = 0; trial < trials; ++trial) {
    double value = start(rng);
    double highest = -HUGE_VAL;
    for (int step = 0; step < 5; ++step) highest = std::max(highest, value = next(value, rng));
    passed += highest > threshold ? 1 : 0;
  }
  return static_cast<double>(passed) / trials;
}

struct River : test::Folder {
  /// The last flow is 10.
  River() {
    Rng rng;
    double flow = 5;
    for (int i = 0; i < days; ++i) {
      const double rain = rng.uniform(0, 2);
      flow = (memory * flow) + rain + rng.normal();
      lines.push_back(fmt::format("{},{},{}\n", day(i), rain, i + 1 == days ? 10 : flow));
    }
    write_record(days);
    write("e.toml", R"(model = "linear"
chains = { count = 2, warmup = 100, draws = 100 }
diagnostics = [{ method = "predictions", steps = 1 }, { method = "importance", enabled = false }]
[data]
file = "record.csv"
target = "Q"
inputs = ["Q[t-1]", "P"]
scaling = "none"
split = { train = 1970-12-31 })");
  }

  void write_record(int count) const {
    write("record.csv", fmt::format("date,P,Q\n{}", fmt::join(std::span(lines).first(count), "")));
  }

  /// Rows for days counted from the first of the forecast.
  static std::string future(int from, int to, const std::string& cells) {
    std::string text;
    for (int i = from; i < to; ++i) text += day(days + i) + "," + cells + "\n";
    return text;
  }

  Study train(const Words& settings = {}) const {
    return run_study(Experiment::read(*this / "e.toml", settings),
                     {.directory = *this / "out", .threads = 1, .in_process = true});
  }

  /// Gives it one draw: the slopes and the intercept, with noise of variance 1.
  static void fix(Run& run, const std::vector<double>& position) {
    run.positions = {run.target.position_names(), 1, 1, position};
    run.variances = {run.target.variance_names(), 1, 1};
    run.variances.values.assign(run.variances.names.size(), 1);
  }

  OpenedRun opened(const Words& settings = {},
                   const std::vector<double>& position = {memory, 1, 0}) const {
    train(settings);
    OpenedRun run = open_run(*this / "out");
    fix(run.run, position);
    return run;
  }

  Findings diagnose(const std::string& method, const Words& settings,
                    const std::vector<double>& position) const {
    const Experiment experiment = Experiment::read(*this / "e.toml", settings);
    Run run{experiment.target(experiment.runs().front())};
    fix(run, position);
    Rng rng;
    return test::registry().create<Diagnostic>(method, NoContext{})->diagnose(run, rng);
  }

  DataFiles with(const std::string& forecast) const {
    return {{*this / "record.csv", write("forecast.csv", forecast)}};
  }

  Words lines;
};

std::string refusal(const OpenedRun& run, const DataFiles& files, const PredictOptions& options) {
  try {
    predict_rows(run, files, options);
  } catch (const InputError& error) {
    return error.what();
  }
  return "nothing was refused";
}

std::vector<Row> table_in(const Findings& findings, const std::string& name) {
  const auto table = std::ranges::find(findings.tables, name, &Table::name);
  BOOST_TEST_REQUIRE((table != findings.tables.end()), name);
  return rows_of(*table);
}

}  // namespace

BOOST_FIXTURE_TEST_CASE(paths_give_the_chance_of_passing_on_any_day, River) {
  const auto rows = rows_of(predict_rows(opened(), with("date,P\n" + future(0, 9, "2")),
                                         {.questions = {{}, {11}}, .steps = 5, .paths = 2000})
                                .table);
  BOOST_TEST_REQUIRE(rows.size() == 5U);
  BOOST_TEST(rows.front().at("date") == day(days));
  const double expected = chance_of_passing(
      11, [](Rng&) { return 10; },
      [](double q, Rng& rng) { return (memory * q) + 2 + rng.normal(); });
  BOOST_TEST(std::abs(number(rows.back(), "exceeds_11_by_then") - expected) < share_error);
  BOOST_TEST(rows.front().at("exceeds_11_by_then") == rows.front().at("exceeds_11"));
  std::vector<double> noise;
  for (int k = 1; k <= 2000; ++k) {
    const std::string path = fmt::format("path_{}", k);
    noise.push_back(number(rows[4], path) - (memory * number(rows[3], path)));
  }
  BOOST_TEST(support::variance(noise) == 1, tolerance(3 * std::sqrt(2.0 / 2000)));
}

BOOST_FIXTURE_TEST_CASE(the_paths_of_a_simulation_keep_the_persistence_of_its_errors, River) {
  const OpenedRun run = opened({"data.inputs=P"}, {1, 0});
  const PredictedRows found =
      predict_rows(run, with("date,P\n" + future(0, 5, "0")), {.questions = {{}, {1}}, .paths = 1});
  const Row last = rows_of(found.table).at(4);
  const double expected = chance_of_passing(
      1, [](Rng& rng) { return rng.normal(); },
      [](double e, Rng& rng) { return (memory * e) + (rng.normal() / deviation(HUGE_VAL)); });
  // The correlation is estimated from a year. Independent days would give 0.58 for 0.35.
  BOOST_TEST(std::abs(number(last, "exceeds_1_by_then") - expected) < 2.5 * share_error);
  BOOST_TEST(number(last, "exceeds_1") == support::normal_cdf(-1), tolerance(0.01));
}

BOOST_FIXTURE_TEST_CASE(an_ensemble_is_a_mixture_however_its_files_are_laid_out, River) {
  const OpenedRun run = opened();
  const PredictOptions options{.questions = {{}, {9}}, .steps = 2, .member = "m"};
  const auto rows = rows_of(
      predict_rows(run, with("date,m,P\n" + future(0, 2, "dry,0") + future(0, 2, "wet,2")), options)
          .table);
  const auto above = [](double mean) { return support::normal_cdf((mean - 9) / deviation(2)); };
  BOOST_TEST(std::abs(number(rows.at(1), "exceeds_9") - ((above(6.4) + above(10)) / 2)) <
             share_error);
  BOOST_TEST(rows.at(1).at("members") == "2");

  const std::string dry = future(0, 2, "0,,1");
  const std::string wet = future(0, 2, "2,,2");
  for (const std::string& file : {future(-3, 0, "1,10,") + dry + wet,
                                  future(-3, 0, "1,10,1") + dry + future(-3, 0, "1,10,2") + wet}) {
    const auto same =
        rows_of(predict_rows(run, {{write("one.csv", "date,P,Q,m\n" + file)}}, options).table);
    BOOST_TEST(same.at(1).at("upper") == rows.at(1).at("upper"));
  }
}

BOOST_FIXTURE_TEST_CASE(an_awkward_forecast_is_used_as_far_as_it_goes_or_refused, River) {
  const OpenedRun run = opened();
  const std::string whole = "date,m,P\n" + future(0, 4, "1,0");
  const PredictOptions options{.steps = 4, .member = "m", .paths = 2};
  const PredictedRows cut = predict_rows(run, with(whole + future(0, 2, "2,2")), options);
  const Row last = rows_of(cut.table).at(3);
  BOOST_TEST((last.at("members") == "1" && last.at("path_2").empty()));
  BOOST_TEST(number(last, "mean") == 10 * std::pow(memory, 4), tolerance(1e-6));
  BOOST_TEST(contains(cut.warnings.back(), "member 2"));

  for (const auto& [file, message] : std::vector<std::pair<std::string, std::string>>{
           {"date,m,P\n" + future(2, 6, "1,0"),
            "jump from " + day(days - 1) + " to " + day(days + 2)},
           {"date,m,P\n" + future(0, 3, "1,0"),
            day(days + 3) + " cannot be predicted; rows lack P."},
           {whole + future(1, 2, "1,0"), "forecast.csv:6: member 1 has two rows"},
           {"date,m,rain\n" + future(0, 4, "1,0"), "no column that the model reads"},
           {"date,m,P\n" + day(days) + " 06:00,1,0\n" + day(days) + " 18:00,1,0\n", "aggregate"},
           {"date,n,P\n" + future(0, 4, "1,0"), "no file has a column 'm'"}}) {
    const std::string found = refusal(run, with(file), options);
    BOOST_TEST(contains(found, message), found);
  }
  BOOST_TEST(contains(refusal(run, with(whole + future(0, 4, "2,0")), {.steps = 1}), "--member"));
}

BOOST_FIXTURE_TEST_CASE(the_page_gives_the_chance_with_dates_and_units, River) {
  const PredictedRows found =
      predict_rows(opened(), with("date,P\n" + future(0, 1, "2")),
                   {.questions = {{}, {11}}, .page = PageOptions{"<Weir>", "m³/s"}});
  BOOST_TEST(contains(found.page, "above 11 m³/s on Sat 9\u00a0Feb is 16%"));
  BOOST_TEST((contains(found.page, "&lt;Weir&gt;") && !contains(found.page, "<Weir>")));
  BOOST_TEST(contains(found.page, "taken to be exact"));
}

BOOST_FIXTURE_TEST_CASE(new_test_rows_are_scored_with_no_new_sampling, River) {
  const auto state = [&] {
    const Study study = train();
    const std::string folder = study.runs.at(0).directory;
    return std::pair(study.runs[0].number("cpu_seconds"),
                     test::parse_csv(read_file(folder + "/predictions.csv")).size());
  };
  write_record(500);
  const auto [seconds, rows] = state();
  write_record(510);
  const auto [later_seconds, later_rows] = state();
  BOOST_TEST(later_seconds == seconds);
  BOOST_TEST(later_rows == rows + 10);

  const auto fingerprint = [&] { return Experiment::read(*this / "e.toml").runs()[0].fingerprint; };
  const std::string before = fingerprint();
  lines[100] = day(100) + ",1,5\n";
  write_record(510);
  BOOST_TEST(fingerprint() != before);
}

BOOST_FIXTURE_TEST_CASE(a_sweep_is_opened_at_its_selected_run, River) {
  const std::string sweep =
      read_file(*this / "e.toml") + "\n[sweep]\n'data.inputs' = [['Q[t-1]'], ['Q[t-1]', 'P']]\n";
  write_record(400);
  write("e.toml", sweep);
  train();
  BOOST_CHECK_EXCEPTION(open_run(*this / "out"), InputError, [](const InputError& error) {
    return contains(error.what(), "no one model is selected");
  });
  train({"evidence=bridge"});
  BOOST_TEST(open_run(*this / "out").run.target.data().input_names.size() == 2U);
}

BOOST_FIXTURE_TEST_CASE(skill_falls_with_the_lead_as_the_errors_gather, River) {
  lines.erase(lines.begin() + 900);
  write_record(days - 2);
  std::size_t leads = 0;
  for (const Row& row : table_in(diagnose("predictions", {}, {memory, 1, 0}), "skill")) {
    if (row.at("group") != "all") continue;
    ++leads;
    const double spread = deviation(row.at("ahead").empty() ? HUGE_VAL : number(row, "ahead"));
    BOOST_TEST(number(row, "rows") > 1100);
    BOOST_TEST(number(row, "width95") == 3.92 * spread, tolerance(0.03));
    // Errors that persist leave some 250 independent rows, and a CRPS to about 5%.
    BOOST_TEST(number(row, "crps") == spread * std::numbers::inv_sqrtpi, tolerance(0.15));
    BOOST_TEST(number(row, "coverage95") == 0.95, tolerance(0.04));
  }
  BOOST_TEST(leads == 6U);
}

BOOST_FIXTURE_TEST_CASE(tails_heavier_than_the_training_errors_do_not_compound, River) {
  const OpenedRun run =
      opened({"likelihood={method='student-t', freedom=1.2}"}, {memory, 1, 0, std::log(0.01)});
  const auto rows =
      rows_of(predict_rows(run, with("date,P\n" + future(0, 7, "1")), {.steps = 7}).table);
  // The first step keeps its tails. Unchecked, the seventh would be 4.3 times as wide.
  const auto width = [](const Row& row) { return number(row, "upper") - number(row, "lower"); };
  BOOST_TEST(width(rows[0]) == 0.2 * support::student_t_quantile(0.975, 1.2), tolerance(0.01));
  BOOST_TEST(width(rows[6]) < 3.92 * deviation(7));
}

BOOST_FIXTURE_TEST_CASE(a_variable_is_judged_with_all_its_lags, River) {
  const Words settings{"data.inputs=['P', 'P[t-1]', 'season']", "data.split={train=1.0}"};
  const Findings findings = diagnose("importance", settings, {4, 3, 1, 1, 0});
  // Rain has a variance of 1/3 on each of two days, and the sine and cosine 1/2 each.
  const double rain = 5 / std::sqrt(3);
  const Row first = table_in(findings, "variables").at(0);
  BOOST_TEST((first.at("variable") == "P" && first.at("inputs") == "2"));
  BOOST_TEST(number(first, "mean") == 100 * rain / (rain + 1), tolerance(0.03));
  std::size_t points = 0;
  for (const Row& row : table_in(findings, "responses")) {
    if (row.at("variable") != "P") continue;
    ++points;
    BOOST_TEST(row.at("along") == "P");
    // The other lag averages 1 over as few as 30 rows, with a standard error of 0.3.
    BOOST_TEST(std::abs(number(row, "median") - ((4 * number(row, "value")) + 3)) < 1);
  }
  BOOST_TEST(points == 14U);
}
