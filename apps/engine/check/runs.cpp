// The kinds that work on a finished run: evidence estimators and diagnostics.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bann/diagnostic.hpp"
#include "bann/error.hpp"
#include "bann/evidence.hpp"
#include "bann/experiment.hpp"
#include "bann/support/statistics.hpp"
#include "bann/text.hpp"
#include "check.hpp"

namespace bann::check {
namespace {

Experiment experiment_of(const Subject& subject, const Value& problem, const Value& sampling) {
  Value document = problem;
  document.erase("name");
  document.set("seed", subject.seed);
  for (const std::string& key : sampling.keys()) document.set(key, sampling[key]);
  return {document, "check", {}, subject.registry};
}

struct Reference {
  double log_evidence = 0;
  double std_error = 0;
};

Reference brute_force(Target target, Rng rng) {
  std::vector<double> batches(40);
  std::vector<double> log_likelihoods(15'000);
  for (double& batch : batches) {
    for (double& value : log_likelihoods) value = target.draw_from_prior(rng).log_likelihood;
    batch = support::log_mean_exp(log_likelihoods);
  }
  return {support::log_mean_exp(batches), std::sqrt(support::variance(batches) / batches.size())};
}

Reference reference_for(const Subject& subject, const Target& target) {
  if (!target.layout().has_outputs) return {};  // a bare density is normalised
  const bool conjugate = target.layout().linear == target.dimension() && target.noise()->fixed() &&
                         std::ranges::all_of(target.groups(), [](const NormalGroup& group) {
                           return group.variance.fixed();
                         });
  return conjugate ? Reference{NormalPosterior(target).log_evidence}
                   : brute_force(target, subject.rng("brute force"));
}

/// With the first of the listed samplers that the estimator accepts.
Finding exact_case(const Subject& subject, const Value& problem) {
  std::string refusals;
  for (const Value& sampling : subject.problems["samplers"].items()) {
    const Experiment experiment = experiment_of(subject, problem, sampling);
    const PlannedRun& planned = experiment.runs().front();
    Target target = experiment.target(planned);
    std::unique_ptr<EvidenceEstimator> estimator;
    try {
      estimator = subject.registry.create<EvidenceEstimator>(
          subject.settings, EvidenceContext{target, planned.settings["sampler"]});
    } catch (const Refusal& refusal) {
      if (refusals.empty()) refusals = refusal.what();
      continue;
    }
    const Reference exact = reference_for(subject, target);
    Rng rng = subject.rng("estimate");
    const Estimate estimate = estimator->estimate(experiment.sample(planned), rng);
    const double stated = std::isfinite(estimate.std_error) ? estimate.std_error : 0;
    const std::string figure = fmt::format("{:.3f} ± {:.3f} against {:.3f}", estimate.log_evidence,
                                           stated, exact.log_evidence);
    // Standard errors are themselves rough, hence five of them and a floor.
    const double allowed = 0.02 + (5 * std::hypot(stated, exact.std_error));
    if (std::abs(estimate.log_evidence - exact.log_evidence) <= allowed) {
      return judged(true, figure, "");
    }
    if (!estimate.reliable && subject.method.approximate.empty()) {
      return {Finding::Outcome::flagged, figure + ", and marked unreliable"};
    }
    return {Finding::Outcome::inexact, figure,
            "a missing constant, symmetric copies of a mode not counted, variances given and not "
            "integrated out, or a standard error that ignores autocorrelation"};
  }
  return skipped(refusals);
}

/// What is malformed in some findings, or nothing.
std::string flaw_in(const Findings& findings) {
  for (const Table& table : findings.tables) {
    for (const std::vector<Cell>& row : table.rows) {
      if (row.size() != table.columns.size()) return "a ragged row in table " + table.name;
    }
  }
  for (const Figure& figure : findings.figures) {
    for (const Panel& panel : figure.panels) {
      for (const Series& series : panel.series) {
        for (const auto* values : {&series.y, &series.lower, &series.upper}) {
          if (!values->empty() && values->size() != series.x.size()) {
            return "a series of unequal lengths in figure " + figure.name;
          }
        }
      }
    }
  }
  for (const StoredArray& array : findings.arrays) {
    std::size_t size = 1;
    for (const std::size_t extent : array.shape) size *= extent;
    if (size != array.values.size()) return "the wrong shape for array " + array.name;
  }
  return "";
}

std::string numbers_in(const Findings& findings) {
  std::string text;
  for (const Table& table : findings.tables) text += csv_text(table);
  for (const auto& [name, value] : findings.summary) text += name + number_text(value);
  return text;
}

Finding well_formed(const Subject& subject, const Value& problem) {
  const Experiment experiment = experiment_of(subject, problem, subject.problems["sampling"]);
  const Run run = experiment.sample(experiment.runs().front());
  const auto create = [&] {
    return subject.registry.create<Diagnostic>(subject.settings, NoContext{});
  };
  const auto diagnose = [&] {
    Rng rng = subject.rng("diagnose");
    return create()->diagnose(run, rng);
  };
  const Findings findings = diagnose();
  std::string flaw = flaw_in(findings);
  if (flaw.empty()) flaw = flaw_in(create()->compare(Study{}));
  if (!flaw.empty()) return judged(false, flaw, "a row or series built apart from its columns");
  return judged(
      numbers_in(findings) == numbers_in(diagnose()),
      fmt::format("{} tables, {} figures and {} summary columns, made twice",
                  findings.tables.size(), findings.figures.size(), findings.summary.size()),
      "the two differ: randomness that does not come from the Rng passed in");
}

}  // namespace

void check_estimator(Subject& subject) {
  for (const Value& problem : subject.problems["cases"].items()) {
    subject.line("exact case: " + problem["name"].text(),
                 [&] { return exact_case(subject, problem); });
  }
}

void check_diagnostic(Subject& subject) {
  for (const Value& problem : subject.problems["cases"].items()) {
    subject.line("well formed: " + problem["name"].text(),
                 [&] { return well_formed(subject, problem); });
  }
}

}  // namespace bann::check
