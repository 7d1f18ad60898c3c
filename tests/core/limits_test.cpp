// What is too large is refused quickly and clearly, under caps on memory and time.
#include <fmt/core.h>

#include <boost/test/unit_test.hpp>
#include <filesystem>

#include "helpers.hpp"

namespace bann::test {
namespace {

using Words = std::vector<std::string>;

const std::string data = "data = { method = 'friedman', rows = 50 }\n";

Outcome capped(const std::string& file, const Words& flags = {}) {
  Words words{"prlimit", "--cpu=10", build_path("bin/bann"), "run", file, "--dry-run"};
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  words.insert(words.begin() + 1, "--as=500000000");  // a sanitizer reserves terabytes
#endif
  words.insert(words.end(), flags.begin(), flags.end());
  return execute(words);
}

void expect_refusal(const Outcome& outcome, const std::string& part) {
  BOOST_TEST(outcome.status == 2, part);
  BOOST_TEST(contains(outcome.error, part), outcome.error.substr(0, 300) << " lacks " << part);
  BOOST_TEST(outcome.error.size() < 2500U);
}

void refused(const std::string& toml, const std::string& part, const Words& flags = {}) {
  expect_refusal(capped(Folder().write("e.toml", data + toml), flags), part);
}

/// The pattern, with 0, 1, 2, … for its {}.
std::string repeated(const std::string& pattern, std::size_t times) {
  std::string text;
  for (std::size_t i = 0; i < times; ++i) text += fmt::format(fmt::runtime(pattern), i);
  return text;
}

}  // namespace

BOOST_AUTO_TEST_CASE(deep_nesting) {
  const std::string key = repeated("a.", 20'000) + "a";
  for (const std::string& toml :
       {key + " = 1", "[" + key + "]", "[[" + key + "]]", "x = { " + key + " = 1 }",
        repeated("'a' . ", 20'000) + "a = 1", R"(x = { y = """"a"""", )" + key + " = 1 }"}) {
    refused(toml, "e.toml:2: there are more than 32 parts in this key");
  }
  refused("x = " + repeated("[", 20'000), "e.toml:2: there are more than 32 brackets");
  refused("x = " + repeated("{{a=", 20'000), "e.toml:2: there are more than 32 brackets");
  refused("sweep = { '" + key + "' = [1] }", "more than 32 parts");
  refused("", "more than 32 parts", {"--set", key + "=1"});
  refused("", "--set model.hidden", {"--set", "model.hidden={" + key + "=1}"});
  refused("", "--set model.hidden", {"--set", "model.hidden=" + repeated("[", 20'000)});
}

BOOST_AUTO_TEST_CASE(strings_and_comments_do_not_nest) {
  const std::string text = repeated("[{{.", 100);
  for (const std::string quote : {"'", "\"", "'''", R"(""")"}) {
    const std::string toml = fmt::format("# it's {0}\na = {1}{0}{1}\nb = \"\\\"{0}\"\nc = [{2}]",
                                         text, quote, repeated("{}.5, ", 100));
    BOOST_TEST(Value::parse(toml)["a"].text() == text);
  }
}

BOOST_AUTO_TEST_CASE(huge_files) {
  const Folder folder;
  const std::string file = folder.write("e.toml", data);
  std::filesystem::resize_file(file, 4'000'000'000);  // sparse
  expect_refusal(capped(file), "too long for an experiment");
  refused("x = [" + repeated("1,", 1'000'000) + "]", "more than 100000 keys and values");
  refused(repeated("k{} = 1\n", 50'000), "a table has 50001 keys");
  refused(std::string(1'000'000, 'k') + " = 1", "e.toml:2");
  refused("[sweep]\n" + repeated("k{} = [1]\n", 4000), "the sweep has more than 100 keys");
  refused("max_runs = 1_000_000_000_000\nreplicates = 100_000_000_000", "GB of memory");
}

BOOST_AUTO_TEST_CASE(counts_of_iterations_that_overflow) {
  const std::string largest = "9223372036854775807";
  for (const std::string key : {"thin", "draws", "warmup"}) {
    refused(fmt::format("chains.{} = {}", key, largest), "lower '" + key + "'");
  }
  refused("chains = { draws = 4, thin = 4611686018427387904 }", "e.toml:2");  // 2⁶⁴, or 0
  refused("chains = { target_ess = 100, draws = 576460752303423488 }", "lower 'draws'");
  refused("chains = { target_ess = 100, max_draws = " + largest + " }", "lower 'max_draws'");
}

BOOST_AUTO_TEST_CASE(networks_too_large_to_sample) {
  refused("model.hidden = [4096, 4096]", "16809985 parameters");
  refused("model.hidden = [" + repeated("4096, ", 1000) + "]", "use fewer nodes");
  refused("model.hidden = [1500, 1500]\nchains.draws = 1_000_000", "for 2262001 parameters");
  // Its covariance would take 13 GB.
  refused("model.hidden = [200, 200]\nsampler = 'adaptive-metropolis'\nchains.draws = 10_000_000",
          "for 41601 parameters");
}

}  // namespace bann::test
