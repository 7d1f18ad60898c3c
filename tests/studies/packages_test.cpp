// The tarball, the Debian package and a fresh clone each run the quickstart.
#include <boost/test/unit_test.hpp>
#include <filesystem>
#include <sstream>

#include "bann/text.hpp"
#include "helpers.hpp"
#include "skips.hpp"

namespace bann::test {
namespace {

std::string succeed(const std::vector<std::string>& words, const Folder& folder) {
  const Outcome outcome = execute(words, folder.path());
  BOOST_TEST_REQUIRE(outcome.status == 0, words[0] << ": " << outcome.out << outcome.error);
  return outcome.out;
}

std::string package(const std::string& generator, const std::string& ending, const Folder& folder) {
  succeed({"cpack", "--config", build_path("CPackConfig.cmake"), "-G", generator, "-B",
           folder / "made"},
          folder);
  for (const auto& entry : std::filesystem::directory_iterator(folder / "made")) {
    if (entry.path().string().ends_with(ending)) return entry.path();
  }
  BOOST_FAIL("cpack made no " << ending);
  return "";
}

void expect_results(const Folder& folder) {
  const auto runs = parse_csv(read_file(folder / "results/runs.csv"));
  BOOST_TEST(!runs.empty());
  for (const auto& run : runs) BOOST_TEST(run.at("status") == "done");
  BOOST_TEST(contains(read_file(folder / "results/report.html"), "<svg"));
}

void run_quickstart(const std::string& prefix, const Folder& folder) {
  succeed({prefix + "/bin/bann", "run", prefix + "/share/bann/experiments/quickstart.toml", "--out",
           "results"},
          folder);
  expect_results(folder);
}

}  // namespace

BOOST_AUTO_TEST_CASE(the_tarball_needs_only_the_c_and_cpp_runtimes) {
  const Folder folder;
  succeed({"tar", "xf", package("TGZ", ".tar.gz", folder), "--one-top-level=bann",
           "--strip-components=1"},
          folder);
  std::vector<std::string> words{"ldd", folder / "bann/bin/bann"};
  for (const auto& entry : std::filesystem::directory_iterator(folder / "bann/lib/bann")) {
    words.push_back(entry.path());
  }
  std::istringstream lines(succeed(words, folder));
  for (std::string line; std::getline(lines, line);) {
    if (!contains(line, "=>")) continue;
    bool allowed = contains(line, "=> " + folder.path());
    for (const char* runtime : {"libc.so", "libm.so", "libgcc_s.so", "libstdc++.so"}) {
      allowed = allowed || contains(line, runtime);
    }
    BOOST_TEST(allowed, line);
  }
  run_quickstart(folder / "bann", folder);
}

BOOST_AUTO_TEST_CASE(the_debian_package_declares_its_libraries,
                     *needs_file("/usr/bin/dpkg-shlibdeps")) {
  const Folder folder;
  const std::string file = package("DEB", ".deb", folder);
  BOOST_TEST(contains(succeed({"dpkg-deb", "--field", file, "Depends"}, folder), "libfmt"));
  succeed({"dpkg-deb", "--extract", file, "root"}, folder);
  run_quickstart(folder / "root/usr", folder);
}

BOOST_AUTO_TEST_CASE(a_clone_builds_and_runs) {
  const Folder folder;
  succeed({"git", "clone", "file://" + source_path(""), "clone"}, folder);
  // With paths relative to the clone, ccache can serve it from the checkout's build.
  succeed({"env", "-u", "BANN_BUILD_DIR", "CCACHE_BASEDIR=" + folder.path(), "clone/dev", "run",
           "clone/experiments/quickstart.toml", "--out", "results"},
          folder);
  expect_results(folder);
}

}  // namespace bann::test
