#include "entries.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "bann/support/factors.hpp"
#include "bann/support/statistics.hpp"

namespace bann::ranking {
namespace {

using Runs = std::vector<const StoredRun*>;
using Curve = std::vector<Reading>;

/// All that defines a run's posterior. A bare density's prior is only where its chains start.
std::string posterior_of(const StoredRun& run) {
  const Value& settings = run.settings;
  std::string key = settings["model"].toml();
  if (!settings.has("likelihood")) return key;
  for (const char* part : {"data", "likelihood", "prior"}) key += settings[part].toml();
  const Value& temperature = settings["chains"]["temperature"];
  if (temperature.is(Value::Type::text)) return key + temperature.text();
  return key + fmt::to_string(temperature.empty() ? 1 : temperature.real());
}

/// Runs face one problem if they have one posterior in each replicate. Data that are generated or
/// split at random differ with the seed, and a model may choose its settings from them.
std::vector<Runs> by_problem(const Study& study) {
  std::map<std::pair<std::string, decltype(StoredRun::swept)>, Runs> settings;
  for (const StoredRun& run : study.runs) settings[{run.variant, run.swept}].push_back(&run);
  std::map<std::string, std::size_t> places;
  std::vector<Runs> problems;
  for (const StoredRun& run : study.runs) {
    const StoredRun& first = *settings[{run.variant, run.swept}].front();
    const Value& data = first.settings["data"];
    const bool seeded = first.settings.has("likelihood") && !data.has("seed");
    const std::string key = posterior_of(first) + (seeded ? first.settings["seed"].toml() : "");
    const auto [place, added] = places.emplace(key, problems.size());
    if (added) problems.emplace_back();
    problems[place->second].push_back(&run);
  }
  return problems;
}

Curve curve_of(const StoredRun& run) {
  const double evaluations = run.number("evaluations");
  const double seconds = run.number("cpu_seconds");
  const Table* table = run.table(errors_table);
  if (table == nullptr) {
    // As a run of an earlier release has it.
    const double error = std::pow(run.number("moment_error"), 2);
    return std::isnan(error) ? Curve() : Curve{{evaluations, seconds, error, error, NAN}};
  }
  Curve curve;
  for (const std::vector<Cell>& row : table->rows) {
    const auto square = [&](std::size_t column) {
      return std::pow(std::get<double>(row[column]), 2);
    };
    const double spent = std::max(evaluations - std::get<double>(row[1]), 1.0);
    curve.push_back({spent, seconds * spent / evaluations, square(2), square(3), square(4)});
  }
  return curve;
}

/// Between two readings the errors are taken to follow a power of the cost. A run that ends short
/// of the budget has no more to give, and one that is still warming up has nothing.
Reading read_at(const Curve& curve, double budget) {
  const auto after = std::ranges::upper_bound(curve, budget, {}, &Reading::evaluations);
  const Reading& near = after == curve.begin() ? *after : *(after - 1);
  Reading reading = near;
  reading.evaluations = budget;
  reading.seconds *= budget / near.evaluations;
  if (after == curve.end()) return reading;
  const double share = (budget - near.evaluations) / (after->evaluations - near.evaluations);
  for (const auto error : {&Reading::both, &Reading::predictions, &Reading::log_likelihood}) {
    reading.*error = after == curve.begin()
                         ? HUGE_VAL
                         : std::pow(near.*error, 1 - share) * std::pow((*after).*error, share);
  }
  return reading;
}

Reading mean_of(const std::vector<Reading>& readings) {
  Reading mean;
  for (const auto part : {&Reading::evaluations, &Reading::seconds, &Reading::both,
                          &Reading::predictions, &Reading::log_likelihood}) {
    for (const Reading& reading : readings) mean.*part += reading.*part / readings.size();
  }
  return mean;
}

/// One run's squared error varies at most as a normal's square does, but for a chain that sticks.
/// That counts as one more replicate, so that a few which happen to agree do not seem exact.
double shape_of(const std::vector<Reading>& readings, double mean) {
  constexpr double worst_relative_variance = 2;
  double sum = worst_relative_variance;
  for (const Reading& reading : readings) sum += std::pow((reading.both / mean) - 1, 2);
  const auto count = static_cast<double>(readings.size());
  return count * count / (std::isfinite(sum) ? sum : worst_relative_variance);
}

void score(Entry& entry, const Runs& runs, double budget) {
  std::vector<Curve> curves;
  std::vector<Reading> readings;
  for (const StoredRun* run : runs) {
    if (!run->done()) entry.lacks = "not done";
    const Curve& curve = curves.emplace_back(curve_of(*run));
    if (curve.empty() && entry.lacks.empty()) entry.lacks = "no reference";
    if (!entry.lacks.empty()) return;
    readings.push_back(std::isfinite(budget) ? read_at(curve, budget) : curve.back());
    const double reference = run->number("reference_draws");
    if (reference > 0) entry.reference_error += 1 / (reference * runs.size());
  }
  entry.equal_budget = std::isfinite(budget);
  entry.score = mean_of(readings);
  entry.replicates = runs.size();
  entry.shape = shape_of(readings, entry.score.both);
  // From the end, where runs of any length have the same shares of their draws.
  for (std::size_t left = std::ranges::min(curves, {}, &Curve::size).size(); left > 0; --left) {
    readings.clear();
    for (const Curve& curve : curves) readings.push_back(curve[curve.size() - left]);
    entry.curve.push_back(mean_of(readings));
  }
}

/// Infinite unless every run was given the same.
double budget_of(const Runs& runs) {
  const Value& first = runs.front()->settings["chains"]["evaluations"];
  const bool equal = !first.empty() && std::ranges::all_of(runs, [&](const StoredRun* run) {
    const Value& given = run->settings["chains"]["evaluations"];
    return !given.empty() && given.integer() == first.integer();
  });
  return equal ? first.real() : HUGE_VAL;
}

}  // namespace

double Entry::draws_quantile(double probability) const {
  return draws() * support::chi_squared_quantile(probability, 2 * shape) / (2 * shape);
}

double Entry::resolution() const {
  constexpr double telling = 3;  // at which the sampler's own part is twice the reference's
  return telling * reference_error;
}

std::vector<Entry> entries_of(const Study& study) {
  const std::vector<Runs> problems = by_problem(study);
  // A factor that varies within a problem tells samplers apart, and any other names the problems.
  std::vector<support::Factor> of_samplers;
  std::vector<support::Factor> of_problems;
  for (const support::Factor& factor : support::factors_of(study)) {
    const bool varies = std::ranges::any_of(problems, [&](const Runs& runs) {
      return std::ranges::any_of(runs, [&](const StoredRun* run) {
        return factor.level_of(*run) != factor.level_of(*runs.front());
      });
    });
    (varies ? of_samplers : of_problems).push_back(factor);
  }
  std::vector<Entry> entries;
  for (const Runs& runs : problems) {
    std::string problem = support::label_of(*runs.front(), of_problems);
    if (problem.empty()) problem = runs.front()->settings["model"]["method"].text();
    if (std::ranges::count(entries, problem, &Entry::problem) > 0) {
      problem += fmt::format(" (problem {})", &runs - problems.data() + 1);
    }
    std::vector<std::string> variants;
    std::map<std::string, Runs> replicates;
    for (const StoredRun* run : runs) {
      std::string variant = support::label_of(*run, of_samplers);
      if (variant.empty()) variant = run->variant;
      if (variant.empty()) variant = run->settings["sampler"]["method"].text();
      if (!replicates.contains(variant)) variants.push_back(variant);
      replicates[variant].push_back(run);
    }
    for (const std::string& variant : variants) {
      score(entries.emplace_back(Entry{problem, variant}), replicates[variant], budget_of(runs));
    }
  }
  return entries;
}

std::vector<std::string> distinct(const std::vector<Entry>& entries, std::string Entry::* member) {
  std::vector<std::string> values;
  for (const Entry& entry : entries) {
    if (std::ranges::count(values, entry.*member) == 0) values.push_back(entry.*member);
  }
  return values;
}

}  // namespace bann::ranking
