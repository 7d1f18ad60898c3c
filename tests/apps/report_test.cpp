// The report and its plotting layer, on studies made by hand.
#include "bann/report.hpp"

#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <filesystem>

#include "bann/text.hpp"
#include "helpers.hpp"
#include "report/markup.hpp"
#include "report/ruler.hpp"
#include "report/svg.hpp"

using namespace bann;
using boost::test_tools::tolerance;
using test::contains;
namespace fs = std::filesystem;

namespace {

std::string ticks(Axis::Type type, const std::vector<double>& values) {
  const report::Ruler ruler({.type = type}, values, 5);
  std::string text;
  for (const auto& tick : ruler.ticks()) text += tick.label + "|";
  return text;
}

StoredRun run_of(const std::string& variant, std::size_t replicate, double rmse) {
  const Table metrics{
      "metrics",
      "Metrics",
      Table::Place::study_file,
      {"predictor", "split", "against", "rmse"},
      {{"posterior", "train", "measured", 0.0}, {"posterior", "test", "measured", rmse}}};
  const Figure figure{"line", "A line", "", {{.series = {{.x = {1, 2}, .y = {rmse, 0}}}}}};
  return {.name = file_name(variant) + std::to_string(replicate),
          .replicate = replicate,
          .variant = variant,
          .status = "done",
          .summary = {{"cpu_seconds", 2}, {"ess_median", 100}},
          .findings = {{.tables = {metrics}, .figures = {figure}}}};
}

std::string page_of(const Study& study, const std::vector<std::string>& wanted = {}) {
  write_report(study, wanted);
  return read_file(study.directory + "/report.html");
}

}  // namespace

BOOST_AUTO_TEST_CASE(axes_have_round_ticks) {
  using Type = Axis::Type;
  BOOST_TEST(ticks(Type::linear, {-0.21, 0.27}) == "−0.2|−0.1|0|0.1|0.2|");
  BOOST_TEST(ticks(Type::linear, {1, 3}) == "1|2|3|");
  BOOST_TEST(ticks(Type::linear, {0, 800'000}) == "0|200k|400k|600k|800k|");
  BOOST_TEST(ticks(Type::log, {0, 0.8, 2000}) == "1|10|100|1000|");
  BOOST_TEST(ticks(Type::log, {1e-6, 1e-3}) == "10⁻⁶|10⁻⁵|10⁻⁴|10⁻³|");
  // 15 December 1999 to 15 December 2000, and 28 February to 2 March 2000.
  BOOST_TEST(ticks(Type::time, {945216000, 976838400}) == "Jan 2000|Apr 2000|Jul 2000|Oct 2000|");
  BOOST_TEST(ticks(Type::time, {951696000, 951955200}) ==
             "28 Feb 2000|29 Feb 2000|1 Mar 2000|2 Mar 2000|");
}

BOOST_AUTO_TEST_CASE(any_figure_draws_without_a_bad_coordinate) {
  const std::vector<std::vector<double>> awkward{{},
                                                 {0},
                                                 {5, 5},
                                                 {NAN, INFINITY, -INFINITY},
                                                 {-1, 0, NAN, 2},
                                                 {1e-320, 2e-320},
                                                 {-1e308, 1e308, 1e299}};
  for (int type = 0; type < 4; ++type) {
    for (int mark = 0; mark < 6; ++mark) {
      for (const auto& x : awkward) {
        for (const auto& y : awkward) {
          const Axis axis{.type = static_cast<Axis::Type>(type)};
          const Series series{static_cast<Series::Mark>(mark), "s", x, y, x, y, 9};
          const std::string svg = report::draw({.panels = {{"", axis, axis, {series}}}}).svg;
          BOOST_TEST_REQUIRE(!(contains(svg, "nan") || contains(svg, "inf")), svg);
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(users_text_stays_text) {
  const std::string name = "=<script>\"a\"&'b'";
  const test::Folder folder;
  Study study{folder.path(), name, Value::table().set("key", name)};
  study.runs = {run_of(name, 1, 1), run_of("plain", 1, 2)};
  const Axis axis{name, Axis::Type::category, {name}};
  study.runs[0].findings.push_back(
      {.headlines = {name},
       .warnings = {name},
       .notes = {name},
       .summary = {{name, 1}},
       .tables = {{name, name, Table::Place::run_file, {name}, {{name}}}},
       .figures = {{"../../" + name, name, name, {{name, axis, axis, {{.label = name}}}}}}});
  const std::string page = page_of(study);
  BOOST_TEST(!contains(page, "<script"));
  BOOST_TEST(contains(page, "=&lt;script&gt;&quot;a&quot;&amp;&#39;b&#39;"));
  std::size_t figures = 0;
  for (const auto& file :
       fs::recursive_directory_iterator(folder / "figures/" + study.runs[0].name)) {
    BOOST_TEST(!contains(read_file(file.path()), "<script"));
    ++figures;
  }
  BOOST_TEST(figures == 2);
  BOOST_TEST(test::parse_csv(read_file(folder / "comparison.csv")).at(0).at("setting") ==
             "'" + name);
  BOOST_TEST(report::escaped("m³\x01\xB0") == "m³\uFFFD\uFFFD");
}

BOOST_AUTO_TEST_CASE(differences_are_paired_by_replicate) {
  const test::Folder folder;
  Study study{folder.path(), "study"};
  study.runs = {run_of("a", 1, 10), run_of("a", 2, 20), run_of("a", 3, 30), run_of("a", 4, 99),
                run_of("b", 1, 11), run_of("b", 2, 22), run_of("b", 3, 33)};
  study.runs.push_back({.name = "b4", .replicate = 4, .variant = "b", .status = "unfinished"});
  BOOST_TEST(contains(page_of(study), "This study is unfinished"));
  const auto rows = test::parse_csv(read_file(folder / "comparison.csv"));
  const auto& row = rows.back();
  BOOST_TEST(row.at("setting") + row.at("quantity") + row.at("baseline") == "btest RMSEa");
  const double t = 4.302652729749;  // the 97.5% point with two degrees of freedom
  BOOST_TEST(std::stod(row.at("upper")) == 22 + (t * 11 / std::sqrt(3)), tolerance(1e-9));
  BOOST_TEST(std::stod(row.at("difference_lower")) == 2 - (t / std::sqrt(3)), tolerance(1e-9));
}

BOOST_AUTO_TEST_CASE(factors_have_columns_and_effects) {
  const test::Folder folder;
  Study study{folder.path(), "study"};
  for (std::size_t replicate = 1; replicate <= 3; ++replicate) {
    for (const int sparse : {0, 1}) {
      for (const int annealed : {0, 1}) {
        // The prior adds 1, 2 and 3 in the replicates, and 4 more if there is annealing.
        const double rmse = 10.0 + (sparse * (replicate + (4.0 * annealed)));
        StoredRun& run = study.runs.emplace_back(run_of("", replicate, rmse));
        run.name += fmt::format("-{}-{}", sparse, annealed);
        run.swept = {{"prior", sparse == 1 ? "{ method = \"r&d_50%\", scale = 2 }" : "gaussian"},
                     {"annealing", annealed == 1 ? "geometric" : "false"}};
        run.summary.emplace_back("mixing", sparse * annealed == 1 ? 0 : 2);
      }
    }
  }
  page_of(study);
  std::map<std::string, std::map<std::string, std::string>> of_prior;
  for (const auto& row : test::parse_csv(read_file(folder / "effects.csv"))) {
    if (row.at("factor") == "prior") of_prior[row.at("annealing")] = row;
  }
  const double t = 4.302652729749;  // the 97.5% point with two degrees of freedom
  BOOST_TEST(std::stod(of_prior[""].at("upper")) == 4 + (t / std::sqrt(3)), tolerance(1e-9));
  BOOST_TEST(of_prior["off"].at("difference") + of_prior["off"].at("settled") == "2true");
  BOOST_TEST(of_prior["geometric"].at("difference") + of_prior["geometric"].at("settled") ==
             "6false");

  BOOST_TEST(contains(read_file(folder / "tables/results.tex"),
                      R"(r\&d\_50\% & geometric \dag{} & 16.0 $\pm$ 2.5 \\)"));
  BOOST_TEST(
      contains(read_file(folder / "tables/results.md"), R"(| r&amp;d\_50% | off | 12.0 ± 2.5 |)"));
  const std::string figure = read_file(folder / "figures/skill.svg");
  BOOST_TEST((contains(figure, "no annealing") && contains(figure, "not converged")));
  BOOST_TEST(!contains(figure, "method"));
}

BOOST_AUTO_TEST_CASE(digits_follow_the_error) {
  const auto text = [](double value, double error) {
    const auto [first, second] = report::to_its_error(value, error);
    return first + " " + second;
  };
  BOOST_TEST(text(0.123456, 0.00234) == "0.1235 0.0023");
  BOOST_TEST(text(-123456, 2345) == "−123,500 2,300");
  BOOST_TEST(text(-0.001, 1.26) == "0.0 1.3");
}

BOOST_AUTO_TEST_CASE(evidence_stored_without_a_jacobian_is_shown_only_on_one_scale) {
  const test::Folder folder;
  Study study{folder.path(), "study"};
  study.runs = {run_of("a", 1, 1), run_of("b", 1, 2)};
  for (StoredRun& run : study.runs) run.evidence = {{"e", "e", 123.5, 0.1, true}};
  page_of(study);
  BOOST_TEST(contains(read_file(folder / "comparison.csv"), "123.5"));

  study.runs[1].settings = Value::parse("data.transform.y = 'log'");
  study.runs[1].training_hash = "other";
  const std::string page = page_of(study);
  BOOST_TEST(!contains(read_file(folder / "comparison.csv"), "123.5"));
  BOOST_TEST(page.find("123.5") > page.find("<section id=\"runs\">"));
}

BOOST_AUTO_TEST_CASE(a_loss_to_a_baseline_is_said_first) {
  const test::Folder folder;
  Study study{folder.path(), "study"};
  study.runs = {run_of("a", 1, 1)};
  auto& findings = study.runs[0].findings;
  findings[0].headlines = {"The model loses to persistence. On 9 test rows."};
  findings.insert(findings.begin(), {.headlines = {"The chains agree."}});
  BOOST_TEST(contains(page_of(study), "<p class=lead>The model loses to persistence.</p>"));

  study.runs.push_back(run_of("b", 1, 2));
  for (const std::string chosen : {"a1", "b1"}) {
    study.comparison = {{.headlines = {"One is selected."},
                         .tables = {{.columns = {"run", "selected"}, .rows = {{chosen, "true"}}}}}};
    const std::string page = page_of(study);
    BOOST_TEST(contains(page, "In a1: The model loses to persistence."));
    BOOST_TEST(contains(page, "<p class=lead>In a1") == (chosen == "a1"));
  }
}

BOOST_AUTO_TEST_CASE(a_large_study_draws_the_runs_that_matter) {
  const test::Folder folder;
  Study study{folder.path(), "study"};
  for (std::size_t r = 1; r <= 100; ++r) {
    study.runs.push_back(run_of("a", r, 1));
    study.runs.back().findings[0].warnings = {fmt::format("Off by {}.", r)};
  }
  study.comparison = {
      {.tables = {
           {"choice", "Choice", Table::Place::page, {"run", "selected"}, {{"a99", "true"}}}}}};
  const std::string page = page_of(study, {"a77"});
  BOOST_TEST(contains(page, "likewise 99 other runs"));
  BOOST_TEST(fs::exists(folder / "figures/a99/line.svg"));
  BOOST_TEST(fs::exists(folder / "figures/a77/line.svg"));
  BOOST_TEST(!fs::exists(folder / "figures/a78"));

  write_file(folder / "figures/mine.svg", "<svg/>");
  page_of(study);
  BOOST_TEST(!fs::exists(folder / "figures/a77"));
  BOOST_TEST(fs::exists(folder / "figures/mine.svg"));
}

BOOST_AUTO_TEST_CASE(a_run_ends_in_a_report_that_the_command_rebuilds) {
  const test::Folder folder;
  folder.write("study.toml", R"(
    data = { method = "teacher", hidden = 2, dimensions = 2, rows = 80, noise = 0.1 }
    chains = { count = 2, warmup = 60, draws = 40 }
    evidence = [{ method = "bic" }]
    diagnostics = [{ method = "loo" }, { method = "averaging" }]
    sweep = { "model.hidden" = [1, 2] })");
  BOOST_TEST_REQUIRE(
      test::bann({"run", "study.toml", "--out", "out", "--threads", "1"}, folder.path()).status ==
      0);
  const std::string page = read_file(folder / "out/report.html");
  BOOST_TEST(contains(page, "selects model.hidden = 2."));
  for (const char* name :
       {"evidence", "hidden-2/traces", "hidden-2/variances", "hidden-2/importance"}) {
    BOOST_TEST(fs::exists(folder / "out/figures/" + name + ".svg"), name);
  }
  // One model has all the probability, so the average is that model.
  const auto own = test::parse_csv(read_file(folder / "out/runs/hidden-2/predictions.csv")).back();
  const auto mixed = test::parse_csv(read_file(folder / "out/averaged_predictions.csv")).back();
  for (const char* column : {"row", "mean", "median", "lower", "upper"}) {
    BOOST_TEST(std::stod(mixed.at(column)) == std::stod(own.at(column)), tolerance(1e-6));
  }

  fs::remove(folder / "out/report.html");
  BOOST_TEST(test::bann({"report", "out"}, folder.path()).status == 0);
  BOOST_TEST((read_file(folder / "out/report.html") == page));
  BOOST_TEST(test::bann({"report", "out", "--run", "hidden-9"}, folder.path()).status == 2);
  BOOST_TEST(test::bann({"report", "nowhere"}, folder.path()).status == 2);
}
