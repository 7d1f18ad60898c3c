// What the model `auto` chooses, and that it keeps to what a file sets.
#include <fmt/core.h>

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <functional>

#include "bann/error.hpp"
#include "helpers.hpp"

namespace {

using namespace bann;

struct Files {
  test::Folder folder;
  Rng rng{1};

  /// A table with the target `y`, and an experiment's first lines for it.
  std::string table(const std::string& header, int rows,
                    const std::function<std::string(int)>& row) const {
    std::string text = header + "\n";
    for (int i = 0; i < rows; ++i) text += row(i) + "\n";
    return fmt::format("data = {{ file = '{}', target = 'y' }}\n", folder.write("table.csv", text));
  }
  std::string plain(int rows = 300) {
    return table("x,y", rows, [&](int) {
      const double x = rng.normal();
      return fmt::format("{},{}", x, x + rng.normal());
    });
  }
};

Experiment experiment_of(const std::string& toml) { return {Value::parse(toml), "test"}; }
Value settings_of(const std::string& toml) { return experiment_of(toml).runs().front().settings; }
std::string hidden_of(const std::string& toml) {
  return settings_of(toml)["model"]["hidden"].toml();
}

const std::string deep = "[16, 16, 16, 16]";

}  // namespace

BOOST_FIXTURE_TEST_CASE(only_a_file_with_no_model_key_gets_the_deep_network, Files) {
  const std::string data = plain();
  BOOST_TEST(hidden_of(data) == deep);
  BOOST_TEST(hidden_of(data + "model = 'auto'") == deep);
  BOOST_TEST(hidden_of(data + "model.hidden = 3") == "3");
  BOOST_TEST(hidden_of(data + "model = { method = 'auto', hidden = 2 }") == "2");
  BOOST_TEST(hidden_of(data + "variant = [{ name = 'a' }, { name = 'b', model = 'linear' }]") ==
             "3");
  BOOST_TEST(settings_of(data + "model.hidden = 3")["likelihood"]["method"].text() == "gaussian");
}

BOOST_FIXTURE_TEST_CASE(a_series_that_is_given_its_last_value_infers_the_shape_of_its_noise,
                        Files) {
  const auto with_lag = [](std::string data) {
    return data.insert(data.rfind('}'), ", inputs = ['x', 'y[t-1]'] ");
  };
  BOOST_TEST(!settings_of(with_lag(plain(365)))["likelihood"]["infer_shape"].flag());
  BOOST_TEST(!settings_of(plain(1000))["likelihood"]["infer_shape"].flag());
  const std::string data = with_lag(plain(1000));
  BOOST_TEST(settings_of(data)["likelihood"]["infer_shape"].flag());
  const std::string named = "likelihood = { method = 'heteroscedastic', degrees = 4 }";
  BOOST_TEST(!settings_of(data + named)["likelihood"]["infer_shape"].flag());
}

BOOST_FIXTURE_TEST_CASE(what_a_file_sets_is_kept, Files) {
  const std::string data = plain();
  for (const char* asks : {"evidence = 'bic'", "sampler = 'adaptive-metropolis'",
                           "diagnostics = ['loo']", "sweep.sampler = ['mclmc', 'metropolis']"}) {
    BOOST_TEST(hidden_of(data + asks) == "3", asks);
  }
  const Value set =
      settings_of(data + "likelihood = 'student-t'\nchains.count = 3\nsampler.steps = 7");
  BOOST_TEST(set["model"]["hidden"].toml() == deep);
  BOOST_TEST(set["likelihood"]["method"].text() == "student-t");
  BOOST_TEST(set["sampler"]["steps"].integer() == 7);
  BOOST_TEST(set["chains"]["count"].integer() == 3);
  BOOST_TEST(!set["chains"].has("target_error"));
  BOOST_TEST(
      !settings_of(data + "chains = { count = 4, budget = 90000 }")["chains"].has("target_ess"));
  BOOST_CHECK_THROW(settings_of(data + "likelihood.weight = 0"), InputError);
}

BOOST_FIXTURE_TEST_CASE(the_stored_experiment_repeats_every_choice, Files) {
  const std::string data = table("x,z,y", 300, [&](int) {
    const double log = rng.normal();
    return fmt::format("{},{},{}", std::exp(log), rng.normal(), log + (0.3 * rng.normal()));
  });
  for (const char* more : {"", "chains = { count = 4, budget = 90000 }", "replicates = 3",
                           "sweep.model = ['auto', 'linear']"}) {
    const Experiment first = experiment_of(data + more);
    const Experiment again = experiment_of(first.as_run().document());
    BOOST_TEST_REQUIRE(first.runs().size() == again.runs().size());
    for (std::size_t r = 0; r < first.runs().size(); ++r)
      BOOST_TEST(first.runs()[r].key == again.runs()[r].key, more);
  }
  BOOST_TEST(experiment_of(data).as_run()["model"]["method"].text() == "mlp");
}

BOOST_FIXTURE_TEST_CASE(a_long_tail_is_compressed_unless_it_acts_in_proportion, Files) {
  const Value compress = settings_of(table("a,b,y", 400, [&](int) {
    const double a = std::exp(rng.normal());
    const double b = std::exp(rng.normal());
    return fmt::format("{},{},{}", a, b, a + std::log(b) + (0.3 * rng.normal()));
  }))["model"]["compress"];
  BOOST_TEST_REQUIRE(compress.items().size() == 1U);
  BOOST_TEST(compress.items().front()["input"].integer() == 2);
}

BOOST_FIXTURE_TEST_CASE(rounding_sets_a_floor_and_copies_count_once, Files) {
  BOOST_TEST(settings_of(plain())["likelihood"]["floor"].real() == 0);
  std::string row;
  const Value likelihood = settings_of(table("x,y", 400, [&](int i) {
    const double x = rng.normal();
    if (i % 4 == 0) row = fmt::format("{},{:.0f}", x, 10 + x + rng.normal());
    return row;
  }))["likelihood"];
  BOOST_TEST(likelihood["floor"].real() == 0.29);
  // Nearly every row of the hundred has a copy among the 320 that train.
  BOOST_TEST(likelihood["weight"].real() == 0.31, boost::test_tools::tolerance(0.25));
}

BOOST_FIXTURE_TEST_CASE(one_row_that_stands_often_does_not_discount_the_rest, Files) {
  const Value likelihood = settings_of(table("x,y", 500, [&](int i) {
    const double x = rng.normal();
    return i % 5 == 0 ? fmt::format("{},{}", x, x + rng.normal()) : "0,0";
  }))["likelihood"];
  BOOST_TEST(likelihood["weight"].real() > 0.95);
}
