// On rows that follow the model, each warning fires in one run in twenty at most, for each
// likelihood, size and kind of data.
#include <boost/test/unit_test.hpp>
#include <map>
#include <sstream>

#include "simulated_runs.hpp"

namespace bann::test {
namespace {

template <class Warnings>
void expect_rare(const std::string& label, std::size_t runs, Warnings warnings_at) {
  std::map<std::string, std::size_t> counts;  // by their words, without figures
  for (std::uint64_t seed = 1; seed <= runs; ++seed) {
    std::istringstream lines(warnings_at(seed));
    for (std::string line; std::getline(lines, line);) {
      std::erase_if(line, [](char c) { return c >= '0' && c <= '9'; });
      ++counts[line];
    }
  }
  BOOST_TEST_MESSAGE(label << ", " << runs << " runs");
  std::size_t most = 0;
  for (const auto& [warning, count] : counts) {
    BOOST_TEST_MESSAGE("  " << count << ": " << warning);
    most = std::max(most, count);
  }
  BOOST_TEST(20 * most <= runs, label);
}

}  // namespace

BOOST_AUTO_TEST_CASE(linear_models) {
  for (const Simulation& each : sound_simulations({40, 200, 2000})) {
    expect_rare(fmt::format("{} on a {} of {} rows and {} inputs", each.likelihood,
                            each.dated ? "series" : "table", each.rows, each.inputs),
                each.rows > 1000 ? 40 : 100,
                [&](std::uint64_t seed) { return warnings_of(each.run(seed)); });
  }
}

BOOST_AUTO_TEST_CASE(networks) {
  expect_rare("the true size", 40, [](std::uint64_t seed) {
    const Run run = network_run(2, seed);
    return warnings_of(run) + (prunable_nodes(run) > 0 ? "A true node can be pruned.\n" : "");
  });
  expect_rare("two surplus nodes", 40,
              [](std::uint64_t seed) { return warnings_of(network_run(4, seed)); });
}

}  // namespace bann::test
