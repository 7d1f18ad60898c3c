// From a method to its tests, and from their outcomes to a verdict.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "bann/text.hpp"
#include "bann/version.hpp"
#include "check.hpp"
#include "runner/expand.hpp"

namespace bann {
namespace check {
namespace {

void check_by_kind(Subject& subject) {
  static const std::map<Kind, void (*)(Subject&)> checks{
      {Kind::model, check_model},        {Kind::likelihood, check_likelihood},
      {Kind::prior, check_prior},        {Kind::initialiser, check_initialiser},
      {Kind::sampler, check_sampler},    {Kind::annealing, check_annealing},
      {Kind::evidence, check_estimator}, {Kind::diagnostic, check_diagnostic},
      {Kind::data, check_data_source}};
  checks.at(subject.method.kind)(subject);
}

CheckVerdict verdict_on(const Method& method, const std::vector<Finding::Outcome>& outcomes) {
  const std::size_t ran = outcomes.size() - std::ranges::count(outcomes, Finding::Outcome::skip);
  const std::size_t failed = std::ranges::count(outcomes, Finding::Outcome::fail);
  const std::size_t flagged = std::ranges::count(outcomes, Finding::Outcome::flagged);
  std::string text = fmt::format("passes {} {}", ran, ran == 1 ? "test" : "tests");
  if (ran == 0) {
    text = "is unchecked: it refuses every test problem";
  } else if (failed > 0) {
    text = fmt::format("fails {} of {} tests", failed, ran);
  } else if (flagged > 0) {
    text = fmt::format("is wrong in {} of {} tests, and calls each of those answers unreliable",
                       flagged, ran);
  } else if (!method.approximate.empty()) {
    text = "passes as an approximate method: " + method.approximate;
  } else if (std::ranges::count(outcomes, Finding::Outcome::inexact) > 0) {
    text += ", with a bias that shrinks with its " + method.step_option;
  }
  return {ran > 0 && failed == 0, fmt::format("{} {} {}", name_of(method.kind), method.name, text)};
}

}  // namespace
}  // namespace check

CheckVerdict check_method(Registry registry, const Method& method, const CheckOptions& options) {
  const std::string file = options.problems.empty()
                               ? installation_prefix() + "/share/bann/checks.toml"
                               : options.problems;
  const Value problems = Value::parse(read_file(file), file);
  Value settings = Value::table();
  for (const std::string& text : options.settings) {
    const auto [path, value] = parse_override(text);
    assign(settings, path, value);
  }
  const Options validated(settings, method.options, method.name);
  check::add_altered_model(registry, problems["altered_model"]);

  std::vector<CheckFinding::Outcome> outcomes;
  const auto tell = [&](const std::string& test, const CheckFinding& finding) {
    outcomes.push_back(finding.outcome);
    if (options.on_finding) options.on_finding(test, finding);
  };
  check::Subject subject{registry,
                         method,
                         settings.set("method", method.name),
                         problems[name_of(method.kind)],
                         options.seed,
                         options.effort,
                         tell};
  check::check_by_kind(subject);
  return check::verdict_on(method, outcomes);
}

}  // namespace bann
