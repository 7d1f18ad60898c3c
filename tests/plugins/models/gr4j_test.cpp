#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/test/unit_test.hpp>
#include <cmath>

#include "bann/error.hpp"
#include "helpers.hpp"

namespace bann::test {
namespace {

// Rain, evaporation and simulated flow (mm/day) from 1 January 1991, in the example of the Léguer
// at Belle-Isle-en-Terre that comes with INRAE's GR4J spreadsheet.
constexpr std::array<std::array<double, 3>, 30> leguer{{
    {14.1, 0.46, 4.1007}, {3.7, 0.46, 4.5716},  {7.1, 0.47, 4.2102},  {9.3, 0.47, 4.4135},
    {7.1, 0.48, 4.6947},  {1.2, 0.48, 4.3459},  {11.7, 0.49, 4.2166}, {26.2, 0.49, 6.4772},
    {33.6, 0.5, 12.0496}, {51.1, 0.5, 22.4640}, {4.1, 0.54, 23.8325}, {2.7, 0.55, 12.1810},
    {0.2, 0.56, 7.9640},  {0, 0.56, 5.8467},    {0, 0.56, 4.6981},    {3.6, 0.56, 4.2517},
    {0.1, 0.56, 4.0824},  {16.5, 0.56, 4.9362}, {0.2, 0.55, 6.5211},  {0, 0.55, 4.9932},
    {0.2, 0.49, 4.0980},  {0.5, 0.48, 3.5792},  {0, 0.48, 3.2078},    {0, 0.47, 2.9245},
    {0, 0.47, 2.7030},    {0, 0.47, 2.5248},    {0, 0.48, 2.3780},    {0, 0.48, 2.2545},
    {0, 0.49, 2.1489},    {3.6, 0.49, 2.2236},
}};
const std::array published{320.11, 2.42, 69.63, 1.39};

/// The month as a file, less any day `left_out`, with its flow multiplied by `factor`.
std::string experiment(const Folder& folder, const std::string& data, const std::string& model,
                       double factor = 1, std::size_t left_out = 0) {
  std::string csv = "date,P,E,Q\n";
  for (std::size_t day = 1; day <= leguer.size(); ++day) {
    const auto [rain, evaporation, flow] = leguer[day - 1];
    if (day == left_out) continue;
    csv += fmt::format("1991-01-{:02},{},{},{}\n", day, rain, evaporation, factor * flow);
  }
  return fmt::format(
      "[data]\nfile = '{}'\ntarget = 'Q'\ninputs = ['P', 'E']\n{}\n[model]\nmethod = 'gr4j'\n"
      "spin_up = 3\ninitial_production = 0.6\ninitial_routing = 0.7\n{}",
      folder.write("flow.csv", csv), data, model);
}

std::vector<double> flows(const Target& target) {
  std::vector<double> outputs(target.data().all.size());
  target.model().predict(published, target.data().all, outputs);
  for (double& flow : outputs) flow = target.data().target_scale.to_original(flow);
  return outputs;
}

std::string complaint(const std::string& toml) {
  try {
    target_of(toml);
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

}  // namespace

// Its parameters are rounded to three figures.
BOOST_AUTO_TEST_CASE(matches_its_authors_spreadsheet) {
  const Folder folder;
  Target target = target_of(experiment(folder, "", ""));
  const std::vector<double> simulated = flows(target);
  for (std::size_t day = 0; day < leguer.size(); ++day) {
    BOOST_TEST(simulated[day] == leguer[day][2], boost::test_tools::tolerance(0.003));
  }
  BOOST_TEST(target.rows().size() == 21U);
  BOOST_TEST(target.point_at(published).misfit < 0.01);
}

BOOST_AUTO_TEST_CASE(units_transforms_and_scaling_leave_the_flow_as_it_is) {
  const Folder folder;
  const std::vector<double> depth = flows(target_of(experiment(folder, "", "")));
  const std::array<std::pair<const char*, double>, 4> units{
      {{"ML/day", 260}, {"m3/s", 3.009259}, {"L/s", 3009.259}, {"ft3/s", 106.27099}}};
  for (const auto& [name, factor] : units) {
    const std::vector<double> flow =
        flows(target_of(experiment(folder, "scaling = 'standard'\ntransform = { Q = 'log' }",
                                   fmt::format("area = 260\nunits = '{}'", name), factor)));
    BOOST_TEST(flow.back() == factor * depth.back(), boost::test_tools::tolerance(1e-6));
  }
}

BOOST_AUTO_TEST_CASE(a_steady_rain_all_reaches_the_river_when_nothing_is_exchanged) {
  Rows rows(3000, 2);
  std::ranges::fill(rows.edit_input(0), 5.0);
  std::ranges::fill(rows.edit_input(1), 1.0);
  std::ranges::fill(rows.edit_follows(), 1);
  const auto model = registry().create<Model>("gr4j", Dataset::of(rows));
  std::vector<double> outputs(rows.size());
  for (const double x4 : {0.5, 1.0, 2.7, 9.0}) {
    model->predict(std::array{300.0, 0.0, 80.0, x4}, rows, outputs);
    BOOST_TEST(outputs.back() == 4.0, boost::test_tools::tolerance(1e-9));
  }
}

BOOST_AUTO_TEST_CASE(snow_holds_precipitation_back_until_it_melts) {
  // 12 mm falls in a frost, and melts at 2 mm a day for each degree above 1 °C.
  const std::vector<std::array<double, 3>> days{{5, -4, 0}, {7, -1, 0}, {0, 3.5, 5},
                                                {1, 4, 7},  {0, 9, 1},  {2, 9, 2}};
  Rows snowy(days.size(), 3);
  Rows rainy(days.size(), 2);
  for (std::size_t day = 0; day < days.size(); ++day) {
    snowy.edit_input(0)[day] = days[day][0];
    snowy.edit_input(2)[day] = days[day][1];
    rainy.edit_input(0)[day] = days[day][2];
  }
  std::vector<double> flow(days.size());
  std::vector<double> expected(days.size());
  const Value settings = Value::parse("method = 'gr4j'\nsnow = true\nspin_up = 0");
  const auto model = registry().create<Model>(settings, Dataset::of(snowy));
  BOOST_TEST(model->layout().lower.size() == 6);
  model->predict(std::array{300.0, 0.0, 80.0, 1.5, 1.0, 2.0}, snowy, flow);
  registry()
      .create<Model>(Value::parse("method = 'gr4j'\nspin_up = 0"), Dataset::of(rainy))
      ->predict(std::array{300.0, 0.0, 80.0, 1.5}, rainy, expected);
  BOOST_TEST(flow == expected, boost::test_tools::per_element());

  const Folder folder;
  BOOST_TEST(contains(complaint(experiment(folder, "", "snow = true")), "three columns"));
}

BOOST_AUTO_TEST_CASE(refuses_what_would_give_wrong_numbers) {
  const Folder folder;
  BOOST_TEST(
      contains(complaint(experiment(folder, "", "", 1, 12)), "flow.csv has no row for 1991-01-12"));
  BOOST_TEST(contains(complaint(experiment(folder, "", "", 260)), "model.units"));
  BOOST_TEST(contains(complaint(experiment(folder, "", "units = 'm3/s'")), "area"));
  BOOST_TEST(contains(complaint(experiment(folder, "", "lower = [0, 0, 1, 1]")), "above 0"));
  BOOST_TEST(contains(
      complaint(experiment(folder, "split = { train = 0.8, order = 'random' }", "")), "time"));
  BOOST_TEST(contains(complaint(experiment(folder, "", "[sampler]\nmethod = 'nuts'")), "gradient"));
}

}  // namespace bann::test
