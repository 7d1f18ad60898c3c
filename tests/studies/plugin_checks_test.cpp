// `bann plugin check` passes every built-in method, and the planted samplers without their bugs.
#include <boost/test/unit_test.hpp>
#include <chrono>

#include "helpers.hpp"

namespace bann::test {
namespace {

void expect_pass(std::vector<std::string> words) {
  words.insert(words.begin(), {"plugin", "check"});
  const auto began = std::chrono::steady_clock::now();
  const Outcome outcome = bann(words);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
  BOOST_TEST_MESSAGE(outcome.out << words[2] << " took " << taken.count() << " s");
  BOOST_TEST(outcome.status == 0, words[2] << ": " << outcome.out << outcome.error);
}

}  // namespace

BOOST_AUTO_TEST_CASE(every_built_in_method_passes) {
  const Folder folder;
  const std::string table = folder.write("table.csv", "x,y\n1,2\n2,3\n3,5\n");
  const std::map<std::string, std::string> needs{
      {"delimited", "file=" + table},
      {"file", "file=" + folder.write("start.txt", "0 0 0 0 0 0 0 0 0\n")}};
  for (const Method& method : registry().methods()) {
    if (method.choose) continue;          // the methods that it stands for are checked themselves
    if (method.name == "stan") continue;  // it needs CmdStan: see stan_test
    std::vector<std::string> words{method.name, "--kind", name_of(method.kind)};
    if (needs.contains(method.name)) words.insert(words.end(), {"--set", needs.at(method.name)});
    expect_pass(words);
  }
}

BOOST_AUTO_TEST_CASE(test_targets_are_normalised) {
  for (const char* name : {"correlated-gaussian", "funnel"}) {
    expect_pass({name, "--set", "dimension=2"});
  }
}

BOOST_AUTO_TEST_CASE(planted_samplers_pass_without_their_bugs) {
  for (const char* name : {"no-proposal-ratio", "stale-density", "wrong-jacobian", "non-reversible",
                           "state-not-saved"}) {
    expect_pass({name, "--set", "sound=true", "--plugins", build_path("tests/libraries/planted")});
  }
}

}  // namespace bann::test
