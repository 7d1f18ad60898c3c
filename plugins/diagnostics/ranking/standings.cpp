#include "standings.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "bann/support/statistics.hpp"

namespace bann::ranking {
namespace {

/// What decides between two variants: the mean log rate, with no credit for an error that is
/// smaller than the reference can show.
struct Evidence {
  double log_rate = 0;
  double variance = 0;
  double replicates = 0;
  double problems = 0;
};

bool clearly_better(const Evidence& a, const Evidence& b) {
  constexpr double confidence = 0.975;
  return a.log_rate - b.log_rate >
         support::student_t_quantile(confidence, a.replicates + b.replicates) *
             std::sqrt(a.variance + b.variance);
}

/// Of the log of a gamma variable: the first terms of the trigamma function, after one step of its
/// recurrence.
double log_variance(double shape) {
  return (1 / (shape * shape)) + (1 / (shape + 1)) + (1 / (2 * std::pow(shape + 1, 2)));
}

}  // namespace

std::vector<Standing> standings_on(const std::vector<Entry>& entries,
                                   const std::vector<std::string>& problems) {
  const auto count = static_cast<double>(problems.size());
  std::vector<Entry> scored;
  std::map<std::string, Evidence> evidence;
  for (const Entry& entry : entries) {
    if (!entry.lacks.empty() || std::ranges::count(problems, entry.problem) == 0) continue;
    scored.push_back(entry);
    Evidence& own = evidence[entry.variant];
    own.log_rate -=
        std::log(std::max(entry.score.both, entry.resolution()) * entry.score.evaluations) / count;
    own.variance += log_variance(entry.shape) / (count * count);
    own.replicates += entry.replicates;
    own.problems += 1;
  }
  std::erase_if(scored,
                [&](const Entry& entry) { return evidence[entry.variant].problems < count; });

  const auto share = [&](const Entry& entry, double (Entry::*rate)() const) {
    double best = 0;
    for (const Entry& other : scored) {
      if (other.problem == entry.problem) best = std::max(best, (other.*rate)());
    }
    return best > 0 ? std::pow((entry.*rate)() / best, 1 / count) : 1;
  };
  std::vector<Standing> standings;
  for (const std::string& variant : distinct(scored, &Entry::variant)) {
    Standing& standing = standings.emplace_back(Standing{variant});
    for (const Entry& entry : scored) {
      if (entry.variant != variant) continue;
      standing.per_evaluation *= share(entry, &Entry::per_evaluation);
      standing.per_second *= share(entry, &Entry::per_second);
    }
  }
  std::ranges::stable_sort(standings, std::greater(), &Standing::per_evaluation);
  for (Standing& standing : standings) {
    standing.rank = &standing - standings.data() + 1;
    for (const Standing& other : standings) {
      if (clearly_better(evidence[other.variant], evidence[standing.variant])) {
        ++standing.rank_lower;
      } else if (&other != &standing &&
                 !clearly_better(evidence[standing.variant], evidence[other.variant])) {
        standing.tied_with.push_back(other.variant);
      }
    }
    standing.rank_upper = standing.rank_lower + standing.tied_with.size();
  }
  return standings;
}

}  // namespace bann::ranking
