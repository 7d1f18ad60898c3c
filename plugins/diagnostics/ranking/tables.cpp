// A study's ranking as files, tables for the page, and words.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "bann/support/comparison.hpp"
#include "standings.hpp"

namespace bann::ranking {
namespace {

using Names = std::vector<std::string>;

constexpr double tail = 0.025;

/// Two significant figures, which is all that a squared error can bear.
std::string rounded(double value) {
  if (!(value >= 100 && std::isfinite(value))) return fmt::format("{:.2g}", value);
  const double unit = std::pow(10, std::floor(std::log10(value)) - 1);
  return fmt::format("{:.0f}", unit * std::round(value / unit));
}

std::string range_of(const Standing& standing) {
  if (standing.rank_lower == standing.rank_upper) return std::to_string(standing.rank);
  return fmt::format("{} to {}", standing.rank_lower, standing.rank_upper);
}

std::string note_on(const Entry& entry) {
  if (!entry.lacks.empty()) return "";
  if (std::isinf(entry.score.both)) return "no finite draws within the budget";
  return entry.score.both < entry.resolution() ? "as good as the reference can show" : "";
}

Table efficiency_file(const std::vector<Entry>& entries) {
  Table table{.name = "efficiency",
              .place = Table::Place::study_file,
              .columns = {"problem", "variant", "measure", "effective_draws",
                          "per_1000_evaluations", "per_second", "effective_draws_lower",
                          "effective_draws_upper", "evaluations", "prediction_error",
                          "log_likelihood_error", "rank", "rank_lower", "rank_upper", "note"}};
  for (const Entry& entry : entries) {
    if (!entry.lacks.empty()) {
      table.rows.push_back({entry.problem, entry.variant, entry.lacks});
      table.rows.back().resize(table.columns.size(), NAN);
      continue;
    }
    const std::vector<Standing> standings = standings_on(entries, {entry.problem});
    const Standing& own = *std::ranges::find(standings, entry.variant, &Standing::variant);
    table.rows.push_back({entry.problem, entry.variant, "error", entry.draws(),
                          1000 * entry.per_evaluation(), entry.per_second(),
                          entry.draws_quantile(tail), entry.draws_quantile(1 - tail),
                          entry.score.evaluations, std::sqrt(entry.score.predictions),
                          std::sqrt(entry.score.log_likelihood), 1.0 * own.rank,
                          1.0 * own.rank_lower, 1.0 * own.rank_upper, note_on(entry)});
  }
  return table;
}

Table curves_file(const std::vector<Entry>& entries) {
  Table table{.name = "error_curves",
              .place = Table::Place::study_file,
              .columns = {"problem", "variant", "evaluations", "seconds", "error",
                          "prediction_error", "log_likelihood_error"}};
  for (const Entry& entry : entries) {
    for (const Reading& at : entry.curve) {
      table.rows.push_back({entry.problem, entry.variant, at.evaluations, at.seconds,
                            std::sqrt(at.both), std::sqrt(at.predictions),
                            std::sqrt(at.log_likelihood)});
    }
  }
  return table;
}

/// A row for each variant and a column for each problem.
Table rates_table(const std::vector<Entry>& entries) {
  const Names problems = distinct(entries, &Entry::problem);
  Table table{.name = "efficiency",
              .title = "Independent draws that 1,000 evaluations are worth, with 95% intervals",
              .columns = {"sampler"}};
  table.columns.insert(table.columns.end(), problems.begin(), problems.end());
  for (const std::string& variant : distinct(entries, &Entry::variant)) {
    auto& row = table.rows.emplace_back(table.columns.size(), "");
    row[0] = variant;
    for (const Entry& entry : entries) {
      if (entry.variant != variant || !entry.lacks.empty()) continue;
      const auto rate = [&](double draws) {
        return rounded(1000 * draws / entry.score.evaluations);
      };
      row[1 + (std::ranges::find(problems, entry.problem) - problems.begin())] =
          entry.score.both < entry.resolution()
              ? fmt::format("{}\nor more", rate(1 / entry.resolution()))
              : fmt::format("{}\n({} to {})", rate(entry.draws()), rate(entry.draws_quantile(tail)),
                            rate(entry.draws_quantile(1 - tail)));
    }
  }
  return table;
}

Table standings_table(const std::vector<Standing>& standings, const std::string& problems) {
  Table table{.name = "ranking",
              .title = "Share of the best rate, as a geometric mean over " + problems,
              .columns = {"sampler", "rank", "per evaluation", "per second", "ties with"}};
  for (const Standing& standing : standings) {
    table.rows.push_back({standing.variant, range_of(standing), rounded(standing.per_evaluation),
                          rounded(standing.per_second),
                          fmt::format("{}", fmt::join(standing.tied_with, "; "))});
  }
  return table;
}

/// Each set of problems that some variant has a score on, the largest first.
std::vector<Names> problem_sets(const std::vector<Entry>& entries) {
  std::vector<Names> sets;
  for (const std::string& variant : distinct(entries, &Entry::variant)) {
    Names problems;
    for (const Entry& entry : entries) {
      if (entry.variant == variant && entry.lacks.empty()) problems.push_back(entry.problem);
    }
    if (!problems.empty() && std::ranges::count(sets, problems) == 0) sets.push_back(problems);
  }
  std::ranges::stable_sort(sets, std::greater(), &Names::size);
  return sets;
}

void add_headlines(const std::vector<Standing>& standings, const std::string& problems,
                   Findings& findings) {
  Names leaders;
  for (const Standing& standing : standings) {
    if (standing.rank_lower == 1) leaders.push_back(standing.variant);
  }
  findings.headlines.push_back(fmt::format("{} {} on {}.", support::listed(leaders),
                                           leaders.size() == 1 ? "ranks first" : "tie for first",
                                           problems));
  for (const Standing& standing : standings) {
    findings.headlines.push_back(fmt::format(
        "Rank {}: {}, at {} of the best rate per evaluation and {} per second.", range_of(standing),
        standing.variant, rounded(standing.per_evaluation), rounded(standing.per_second)));
  }
}

void add_remarks(const std::vector<Entry>& entries, Findings& findings) {
  Names unscored;
  Names unstarted;
  for (const Entry& entry : entries) {
    const std::string name = entry.variant + " on " + entry.problem;
    if (!entry.lacks.empty()) unscored.push_back(fmt::format("{} ({})", name, entry.lacks));
    if (entry.lacks.empty() && std::isinf(entry.score.both)) unstarted.push_back(name);
  }
  if (!unscored.empty()) {
    findings.warnings.push_back("The ranking leaves out " + support::listed(unscored) + ".");
  }
  if (!unstarted.empty()) {
    findings.warnings.push_back(
        fmt::format("There are no finite draws within the budget from {}, which scores 0. Shorten "
                    "chains.warmup, or raise chains.evaluations.",
                    support::listed(unstarted)));
  }
  if (std::ranges::any_of(entries,
                          [](const Entry& e) { return e.lacks.empty() && !e.equal_budget; })) {
    findings.notes.emplace_back(
        "Each sampler is scored at the length that it ran, which flatters a short run with a bias. "
        "For equal budgets, give every run on a problem the same chains.evaluations.");
  }
  findings.notes.emplace_back(
      "Two samplers tie unless their rates differ by more than the replicates could by chance, one "
      "time in twenty. Samplers are ranked together only where they share a posterior.");
}

}  // namespace

Findings rank(const std::vector<Entry>& entries) {
  Findings findings;
  Table file{.name = "ranking",
             .place = Table::Place::study_file,
             .columns = {"rank", "variant", "per_evaluation", "per_second", "rank_lower",
                         "rank_upper", "tied_with", "problems"}};
  for (const Names& problems : problem_sets(entries)) {
    const std::vector<Standing> standings = standings_on(entries, problems);
    for (const Standing& standing : standings) {
      file.rows.push_back({1.0 * standing.rank, standing.variant, standing.per_evaluation,
                           standing.per_second, 1.0 * standing.rank_lower,
                           1.0 * standing.rank_upper,
                           fmt::format("{}", fmt::join(standing.tied_with, "; ")),
                           fmt::format("{}", fmt::join(problems, "; "))});
    }
    if (standings.size() < 2) continue;
    const bool all = problems.size() > 1 && problems == distinct(entries, &Entry::problem);
    const std::string words =
        all ? fmt::format("the {} problems", problems.size()) : support::listed(problems);
    findings.tables.push_back(standings_table(standings, words));
    if (!findings.headlines.empty()) continue;
    add_headlines(standings, words, findings);
    findings.figures.push_back(rank_figure(standings));
  }
  if (findings.headlines.empty() && distinct(entries, &Entry::problem).size() > 1) {
    findings.headlines.emplace_back("No samplers are ranked, since no two share their posteriors.");
  }
  std::ranges::move(curve_figures(entries), std::back_inserter(findings.figures));
  findings.tables.insert(findings.tables.end(), {rates_table(entries), file,
                                                 efficiency_file(entries), curves_file(entries)});
  add_remarks(entries, findings);
  return findings;
}

}  // namespace bann::ranking
