// The figure for the Arkansas River in docs/targets.md.
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <set>

#include "bann/text.hpp"
#include "helpers.hpp"
#include "skips.hpp"

using namespace bann;

BOOST_AUTO_TEST_CASE(ammonia_passes_its_limit_as_often_as_predicted,
                     *test::needs_shared("data/arkansas_ammonia.csv")) {
  const test::Folder folder;
  const auto succeed = [&](const std::vector<std::string>& words) {
    const test::Outcome outcome = test::bann(words, folder.path());
    BOOST_TEST_REQUIRE(outcome.status == 0, outcome.error);
    return outcome.out;
  };
  const std::string ammonia = test::shared_path("data/arkansas_ammonia.csv");
  const std::string flow = test::shared_path("data/arkansas_flow.csv");
  folder.write("e.toml", succeed({"init", ammonia, flow, "--target", "NH3"}));
  succeed({"run", "e.toml", "--out", "out"});
  std::set<std::string> tested;
  for (const auto& row : test::parse_csv(read_file(folder / "out/runs/base/predictions.csv"))) {
    if (row.at("split") == "test") tested.insert(row.at("date"));
  }
  double predicted = 0;
  double observed = 0;
  for (const auto& row :
       test::parse_csv(succeed({"predict", "out", ammonia, flow, "--threshold", "0.05"}))) {
    if (!tested.contains(row.at("date"))) continue;
    predicted += std::stod(row.at("exceeds_0.05")) / tested.size();
    observed += std::stod(row.at("observed")) > 0.05 ? 1.0 / tested.size() : 0;
  }
  BOOST_TEST_MESSAGE("predicted " << predicted << ", observed " << observed);
  BOOST_TEST(std::abs(predicted - observed) <= 0.05);
}
