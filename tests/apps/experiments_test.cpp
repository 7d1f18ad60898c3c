// Every shipped experiment is valid. Those whose data are not shipped are given made-up rows under
// the same columns, and the real ones too where they are at hand.
#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <filesystem>

#include "bann/text.hpp"
#include "helpers.hpp"
#include "skips.hpp"

namespace bann::test {
namespace {

namespace fs = std::filesystem;

/// The paths of the experiments that read this file, or none if it is empty.
std::vector<std::string> experiments_of(const std::string& file) {
  std::vector<std::string> paths;
  for (const auto& entry : fs::recursive_directory_iterator(source_path("experiments"))) {
    if (entry.path().extension() != ".toml") continue;
    if (entry.path().parent_path().filename() == "stan") continue;  // studies/stan_test runs it
    const Value named = Value::parse(read_file(entry.path()), entry.path())["data"]["file"];
    const std::string name = named.empty() ? "" : named.text();
    BOOST_TEST((name.empty() || name == "cotter.csv" || name == "concrete.txt"),
               name << " needs a test of its own");
    if (name == file) paths.push_back(entry.path());
  }
  BOOST_TEST(!paths.empty());
  return paths;
}

void validate(const std::string& file, const std::vector<std::string>& overrides) {
  for (const std::string& path : experiments_of(file)) {
    BOOST_TEST_INFO_SCOPE(path);
    BOOST_TEST(!Experiment::read(path, overrides).runs().empty());
  }
}

void validate_on(const std::string& path, const std::string& test_rows = "") {
  std::vector overrides{"data.file=" + Value(path).toml()};
  if (!test_rows.empty()) overrides.push_back("data.split.test_rows=" + Value(test_rows).toml());
  validate(fs::path(path).filename(), overrides);
}

}  // namespace

BOOST_AUTO_TEST_CASE(those_that_generate_their_data) { validate("", {}); }

BOOST_AUTO_TEST_CASE(the_others_on_made_up_rows) {
  constexpr double start_of_1994 = 757'382'400;
  Rng rng;
  std::string river = "Date,410730_P,410730_PET,410730_Q\n";
  std::string table;
  for (int day = 0; day < 800; ++day) {
    river += fmt::format("{},{:.2f},{:.2f},{:.2f}\n", date_text(start_of_1994 + (86'400.0 * day)),
                         rng.uniform(0, 10), rng.uniform(1, 5), rng.uniform(10, 100));
    for (int k = 1; k <= 9; ++k)
      table += fmt::format("{:.3f}{}", rng.uniform(), k < 9 ? ' ' : '\n');
  }
  const Folder folder;
  validate_on(folder.write("cotter.csv", river));
  validate_on(folder.write("concrete.txt", table), folder.write("rows.txt", "0 5 9\n1 2 799\n"));
}

BOOST_AUTO_TEST_CASE(on_the_cotter_river, *needs_shared("data/cotter.csv")) {
  validate_on(source_path("../shared/data/cotter.csv"));
}

BOOST_AUTO_TEST_CASE(on_concrete, *needs_shared("data/concrete.txt")) {
  validate_on(source_path("../shared/data/concrete.txt"),
              source_path("../shared/data/concrete_test_rows.txt"));
}

}  // namespace bann::test
