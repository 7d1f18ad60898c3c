// `bann plugin check` passes every built-in prior and likelihood, whatever the seed.
#include <boost/test/unit_test.hpp>

#include "bann/check.hpp"
#include "helpers.hpp"

namespace bann::test {

// Some 900 statistical lines, each of which fails once in 4,000, give two alarms one time in fifty.
BOOST_AUTO_TEST_CASE(twenty_seeds_raise_at_most_one_false_alarm) {
  int alarms = 0;
  for (const Method& method : registry().methods()) {
    if (method.kind != Kind::prior && method.kind != Kind::likelihood) continue;
    for (std::uint64_t seed = 1; seed <= 20; ++seed) {
      const CheckVerdict verdict = check_method(registry(), method, {.seed = seed});
      if (verdict.passed) continue;
      BOOST_TEST_MESSAGE("with the seed " << seed << ", " << verdict.text);
      ++alarms;
    }
  }
  BOOST_TEST(alarms <= 1);
}

}  // namespace bann::test
