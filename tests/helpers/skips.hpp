// Decorators for a test that cannot run everywhere, which is then reported as skipped:
//   BOOST_AUTO_TEST_CASE(name, *test::needs_shared("data/cotter.csv"))
#pragma once

#include <boost/test/unit_test.hpp>
#include <filesystem>
#include <string>

#include "helpers.hpp"

namespace bann::test {

inline boost::unit_test::precondition needs_file(const std::string& path) {
  return boost::unit_test::precondition([path](boost::unit_test::test_unit_id /*test*/) {
    boost::test_tools::assertion_result present(std::filesystem::exists(path));
    present.message() << path << " is absent";
    return present;
  });
}

/// A file under the folder `shared` beside the project.
inline boost::unit_test::precondition needs_shared(const std::string& relative) {
  return needs_file(source_path("../shared/" + relative));
}

}  // namespace bann::test
