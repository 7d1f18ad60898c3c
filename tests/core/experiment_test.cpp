// Experiment files: sweeps, variants, overrides, defaults and refusals.
#include <boost/test/unit_test.hpp>
#include <set>

#include "bann/error.hpp"
#include "bann/text.hpp"
#include "helpers.hpp"

using namespace bann;
using test::contains;

namespace {

const std::string data = "[data]\nmethod = \"friedman\"\nrows = 50\n";

Experiment experiment(const std::string& toml, const std::vector<std::string>& sets = {}) {
  return {Value::parse(toml, "study.toml"), "study", sets, test::registry()};
}

void refused(const std::string& toml, const std::vector<std::string>& parts,
             const std::vector<std::string>& sets = {}) {
  std::string message;
  try {
    experiment(toml, sets);
  } catch (const InputError& error) {
    message = error.what();
  }
  for (const auto& part : parts)
    BOOST_TEST(contains(message, part), "'" << message << "' lacks " << part);
}

const std::string varied = "replicates = 2\n" + data + R"(
[model]
hidden = 7
[sampler]
method = "adaptive-metropolis"
[chains]
warmup = 100000
[annealing]
method = "geometric"
[sweep]
"model.hidden" = [1, 2]
prior.method = ["ard", "uniform"]
[[variant]]
name = "thesis"
[[variant]]
name = "gradient"
sampler = { method = "nuts" }
chains = {}
annealing = false
sweep = { "model.hidden" = [3] }
)";

}  // namespace

BOOST_AUTO_TEST_CASE(a_named_case_sets_several_keys_and_is_repeated_from_the_folder) {
  const Experiment study = experiment(R"(
    sampler = "nuts"
    [[sweep.problem]]
    name = "a line"
    data = { method = "friedman", rows = 50 }
    model = "linear"
    [[sweep.problem]]
    name = "bent"
    model = "banana"
    "chains.draws" = 7)");
  const Experiment again(Value::parse(study.as_run().document()), "again");
  for (const Experiment* one : {&study, &again}) {
    const auto& runs = one->runs();
    BOOST_REQUIRE(runs.size() == 2U);
    BOOST_TEST(runs[0].swept[0].second == "a line");
    BOOST_TEST(runs[0].parameters == 6U);
    BOOST_TEST(runs[1].name == "problem-bent");
    BOOST_TEST(runs[1].settings["chains"]["draws"].integer() == 7);
    BOOST_TEST(runs[0].key == study.runs()[0].key);
  }
}

BOOST_AUTO_TEST_CASE(variants_cross_with_the_sweep_and_replicates) {
  const Experiment study = experiment(varied);
  const auto& runs = study.runs();
  BOOST_REQUIRE(runs.size() == 10U);
  BOOST_TEST(runs[0].name == "thesis_hidden-1_prior-ard");
  BOOST_TEST(runs[1].name == "thesis_hidden-1_prior-uniform");
  BOOST_TEST(runs[9].name == "gradient_hidden-3_r2");
  BOOST_TEST(runs[0].parameters == 8U);
  BOOST_TEST(runs[0].settings["chains"]["warmup"].integer() == 100000);
  BOOST_TEST(runs[4].settings["chains"]["warmup"].integer() < 100000);
  BOOST_TEST(runs[4].settings["annealing"].toml() == "false");
  BOOST_TEST(runs[0].data_hash == runs[4].data_hash);
  BOOST_TEST(runs[0].data_hash != runs[5].data_hash);
}

BOOST_AUTO_TEST_CASE(set_comes_last_and_replaces_a_sweep_of_its_key) {
  const Experiment study =
      experiment(varied, {"model.hidden=5", "replicates=1", "model.activation=softplus"});
  BOOST_REQUIRE(study.runs().size() == 3U);
  for (const PlannedRun& run : study.runs()) {
    BOOST_TEST(run.settings["model"].toml() ==
               R"({ method = "mlp", hidden = 5, activation = "softplus" })");
  }
}

BOOST_AUTO_TEST_CASE(the_stored_experiment_gives_the_same_runs) {
  for (const auto& toml :
       {varied, data,
        data +
            "[[evidence]]\nmethod = \"bic\"\n[sweep]\n\"sampler.method\" = [\"auto\", \"mala\"]"}) {
    const Experiment first = experiment(toml);
    const Experiment again = experiment(first.as_run().document());
    BOOST_REQUIRE(again.runs().size() == first.runs().size());
    for (std::size_t i = 0; i < first.runs().size(); ++i) {
      BOOST_TEST(again.runs()[i].name == first.runs()[i].name);
      BOOST_TEST(again.runs()[i].key == first.runs()[i].key);
    }
  }
  BOOST_TEST(experiment(data).as_run()["sampler"]["method"].text() != "auto");
}

BOOST_AUTO_TEST_CASE(names_that_would_collide_stay_apart) {
  const Experiment study = experiment(
      data +
      "[[variant]]\nname = \"a b\"\n[[variant]]\nname = \"a/b\"\n[[variant]]\nname = \"../..\"");
  std::set<std::string> names;
  for (const PlannedRun& run : study.runs()) {
    names.insert(run.name);
    BOOST_TEST(run.name == file_name(run.name));
  }
  BOOST_TEST(names.size() == 3U);
}

BOOST_AUTO_TEST_CASE(mistakes_name_their_line_and_their_mend) {
  refused(data + "[model]\nhiden = 3", {"study.toml:5", "'hiden'", "did you mean 'hidden'"});
  refused(data + "[modle]\nhidden = 3", {"study.toml:4", "did you mean 'model'"});
  refused(data + "[sampler]\nmethod = \"nutz\"", {"study.toml:5", "did you mean 'nuts'"});
  refused(data + "[model]\nhidden = \"three\"", {"study.toml:5", "an integer", "\"three\""});
  refused(data + "[chains]\n\ndraws = 0", {"study.toml:6", "at least 1"});
  refused(data + "[prior]\nscale = nan", {"study.toml:5", "above 0"});
  refused(data + "[model\n", {"study.toml:4", "not valid TOML"});
  refused(data, {"--set chains.thin", "an integer"}, {"chains.thin=lots"});
  refused("seed = 1", {"[data]"});
  refused(data + "[sweep]\n\"model.hidden\" = [1, -2]", {"study.toml:5", "hidden--2"});
  refused(data + "[sweep]\n\"model.hidden\" = 2", {"study.toml:5", "a list"});
  refused(data + "[[evidence]]\nmethod = \"bic\"\n[[evidence]]\nmethod = \"bic\"",
          {"study.toml:6", "`label`"});
}

BOOST_AUTO_TEST_CASE(what_cannot_fit_is_refused_with_the_figure) {
  refused("replicates = 20000\n" + data, {"20000 runs", "max_runs"});
  refused(data + "[chains]\ndraws = 100_000_000_000", {"GB of memory"});
}

BOOST_AUTO_TEST_CASE(text_stays_text) {
  BOOST_TEST(csv_field("=1+1") == "'=1+1");
  BOOST_TEST(csv_field(" @x") == "' @x");
  BOOST_TEST(csv_field("-1.5") == "-1.5");
  BOOST_TEST(csv_field("a,\"b\"") == "\"a,\"\"b\"\"\"");
  BOOST_TEST(shell_word("it's $x") == "'it'\\''s $x'");
  const std::string awkward = "a \"b\"\n\\ é";
  BOOST_TEST(Value::parse(Value::table().set(awkward, awkward).document())[awkward].text() ==
             awkward);
  BOOST_TEST(date_text(951782400) == "2000-02-29");
  BOOST_TEST(date_text(-1) == "1969-12-31T23:59:59");
}
