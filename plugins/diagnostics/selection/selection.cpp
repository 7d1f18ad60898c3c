// Bayesian model selection (Kingston 2006, §4.3): Bayes factors, in the words of Kass and Raftery
// (1995), and posterior model probabilities. A network's evidence goes nearly flat past the size
// that it needs, so the choice is the smallest model that the best does not beat strongly.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "bann/diagnostic.hpp"
#include "bann/plugin.hpp"
#include "bann/support/persistence.hpp"
#include "ranking.hpp"

namespace bann {
namespace {

using Entry = Ranking::Entry;
using Rankings = std::vector<const Ranking*>;
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr const char* own_name = "selection";
constexpr const char* selects_nothing = " selects nothing: ";
constexpr double weak = 1;  // the log Bayes factor below which a difference is not worth a mention

const char* strength(double log_bayes_factor) {
  if (log_bayes_factor < weak) return "weak";
  if (log_bayes_factor < 3) return "positive";
  return log_bayes_factor <= 5 ? "strong" : "very strong";
}

double or_zero(double error) { return std::isnan(error) ? 0 : error; }

double error_between(const Entry& a, const Entry& b) {
  return &a == &b ? 0 : std::hypot(a.evidence->std_error, b.evidence->std_error);
}

std::string margin(const Entry& higher, const Entry& lower) {
  const double difference = higher.log_evidence - lower.log_evidence;
  const double error = error_between(higher, lower);
  return fmt::format("ln BF {:.1f}{}, {}", difference,
                     error >= 0.05 ? fmt::format(" ± {:.1f}", error) : "", strength(difference));
}

/// How the one replicate's choice stands against its nearest rivals.
std::string grounds(const Ranking& ranking) {
  const auto& entries = ranking.entries;
  const Entry& selected = entries[ranking.selected];
  if (ranking.too_close()) {
    const auto [higher, lower] = std::minmax(ranking.selected, ranking.rival);
    return fmt::format(", but it is too close to call against {} ({}).",
                       ranking.name(ranking.rival), margin(entries[higher], entries[lower]));
  }
  std::string text = ".";
  const auto smaller = std::ranges::find_if(entries, [&](const Entry& entry) {
    return ranking.run(entry).number("parameters") < ranking.run(selected).number("parameters");
  });
  if (smaller != entries.end()) {
    text += fmt::format(" It beats every smaller model ({}).", margin(selected, *smaller));
  }
  if (ranking.selected != 0) {
    text += fmt::format(" The highest evidence, for {}, is not clearly enough higher ({}).",
                        ranking.name(0), margin(entries[0], selected));
  } else if (smaller != entries.begin() + 1) {
    text += fmt::format(" It has the highest evidence; next is {} ({}).", ranking.name(1),
                        margin(selected, entries[1]));
  }
  return text;
}

std::string subject_of(const Ranking& ranking) {
  const std::string& label = ranking.set->label;
  return fmt::format("{} by {}", label.empty() ? "Evidence" : "With " + label + ": evidence",
                     ranking.method);
}

/// The answer of one estimator for one candidate set, over its replicates.
void tell(const Rankings& replicates, Findings& findings) {
  const Ranking& first = *replicates.front();
  std::vector<std::string> choices;
  std::vector<std::string> missing;
  std::set<std::string> doubts;
  const support::Doubt* doubt = nullptr;
  std::size_t decided = 0;
  std::size_t close = 0;
  for (const Ranking* ranking : replicates) {
    if (ranking->doubt) {
      choices.emplace_back("nothing");
      doubt = &ranking->doubt;
      if (doubts.insert(doubt->note).second && !doubt->advice.empty()) {
        findings.warnings.push_back(fmt::format("{} decides nothing: {}. {}", subject_of(first),
                                                doubt->reason, doubt->advice));
      }
      continue;
    }
    ++decided;
    choices.push_back(ranking->name(ranking->selected));
    close += ranking->too_close() ? 1 : 0;
    for (const StoredRun* run : ranking->set->runs) {
      if (std::ranges::count(run->evidence, first.method, &StoredEvidence::label) == 0) {
        missing.push_back(run->name);
      }
    }
  }
  if (decided == 0) {
    findings.headlines.push_back(
        fmt::format("{}{}{}.", subject_of(first), selects_nothing, doubt->note));
    return;
  }
  std::vector<std::string> flags;
  if (first.entries[0].evidence->approximate) flags.emplace_back("an approximation");
  if (!missing.empty()) flags.emplace_back("incomplete");
  std::string line = fmt::format("{}{} selects {}", subject_of(first),
                                 flags.empty() ? "" : " (" + support::listed(flags) + ")",
                                 support::tally(choices));
  if (replicates.size() == 1) {
    line += grounds(first);
  } else {
    line += close == 0 ? "." : fmt::format("; too close to call in {}.", close);
  }
  findings.headlines.push_back(std::move(line));
  if (!missing.empty()) {
    findings.warnings.push_back(fmt::format("The ranking by {} leaves out {}, with no estimate.",
                                            first.method, support::listed(missing, 3)));
  }
}

void add_rows(const Ranking& ranking, Table& table) {
  for (std::size_t i = 0; i < ranking.entries.size(); ++i) {
    const Entry& entry = ranking.entries[i];
    std::vector<std::string> notes;
    if (ranking.doubt) {
      notes.push_back(ranking.doubt.note);
    } else if (ranking.too_close() && (i == ranking.selected || i == ranking.rival)) {
      notes.emplace_back("too close to call");
    }
    if (!ranking.doubt && !ranking.sure_of_probabilities) {
      notes.emplace_back("the errors persist too much for probabilities");
    }
    if (entry.evidence->approximate) {
      notes.emplace_back("approximate");
    } else if (!entry.evidence->reliable) {
      notes.emplace_back("unreliable");
    }
    if (ranking.run(entry).number("rhat_max") > 1.05) notes.emplace_back("R-hat above 1.05");
    const char* word = i == 0 ? "best" : strength(entry.log_bayes_factor);
    const bool sure = !ranking.doubt && ranking.sure_of_probabilities;
    table.rows.push_back({ranking.run(entry).name, ranking.method, i + 1.0, entry.log_bayes_factor,
                          ranking.doubt ? "" : word, ranking.selects(i) ? "true" : "false",
                          entry.std_error, sure ? entry.probability : not_a_number,
                          ranking.set->label, fmt::format("{}", fmt::join(notes, "; "))});
  }
}

std::vector<std::string> estimators_of(const support::CandidateSet& set) {
  std::vector<std::string> labels;
  for (const StoredRun* run : set.runs) {
    for (const StoredEvidence& evidence : run->evidence) {
      if (std::ranges::count(labels, evidence.label) == 0) labels.push_back(evidence.label);
    }
  }
  return labels;
}

bool weights_differ(const Study& study) {
  std::set<std::size_t> replicates;
  std::set<std::pair<std::size_t, double>> weights;
  for (const StoredRun& run : study.runs) {
    replicates.insert(run.replicate);
    weights.emplace(run.replicate, support::likelihood_weight(run));
  }
  return weights.size() > replicates.size();
}

template <class Key>
std::vector<Rankings> grouped(const Rankings& rankings, Key key) {
  std::vector<Rankings> groups;
  for (const Ranking* ranking : rankings) {
    const auto same = std::ranges::find_if(
        groups, [&](const Rankings& group) { return key(*group[0]) == key(*ranking); });
    (same == groups.end() ? groups.emplace_back() : *same).push_back(ranking);
  }
  return groups;
}

class Selection final : public Diagnostic {
 public:
  explicit Selection(const Options& options)
      : within_(support::within_of(options)),
        odds_(options.has("odds") ? options.reals("odds") : std::vector<double>()),
        threshold_(options.real("threshold")),
        errors_(options.real("errors")) {
    within_.emplace_back("likelihood.weight");
  }

  Findings diagnose(const Run& run, Rng& /*rng*/) override {
    Findings findings;
    support::record_fit(run, own_name, findings);
    return findings;
  }

  Findings compare(const Study& study) override {
    Table table{.name = "selection",
                .title = "Ranking by evidence",
                .place = Table::Place::study_file,
                .columns = {"run", "method", "rank", "log_bayes_factor", "strength", "selected",
                            "std_error", "probability", "among", "note"}};
    if (std::ranges::all_of(study.runs, [](const auto& run) { return run.evidence.empty(); })) {
      return {.tables = {table}};
    }
    const support::CandidateSets sets = support::candidate_sets(study, within_);
    Findings findings{.warnings = sets.warnings, .notes = sets.notes};
    if (weights_differ(study)) {
      findings.notes.emplace_back(
          "Runs with different values of likelihood.weight are not ranked against one another: a "
          "lower weight changes the evidence of every model.");
    }
    const std::vector<Ranking> rankings = rank_all(sets, findings.warnings);
    Rankings all;
    for (const Ranking& ranking : rankings) {
      add_rows(ranking, table);
      all.push_back(&ranking);
    }
    for (const Rankings& place : grouped(all, [](const Ranking& r) { return r.set->label; })) {
      for (const Rankings& method : grouped(place, [](const Ranking& r) { return r.method; })) {
        tell(method, findings);
      }
      if (findings.figures.size() < 12) findings.figures.push_back(evidence_figure(place));
    }
    if (!rankings.empty()) {
      findings.notes.push_back(fmt::format(
          "Each log Bayes factor is of the best model over the row's. One that passes {} by {} "
          "standard errors rules a model out, and the smallest that is left is selected. "
          "Probabilities are under {} prior odds.",
          threshold_, errors_, odds_.empty() ? "equal" : "the given"));
      if (!support::knows_own_units(all[0]->run(all[0]->entries[0]))) {
        findings.notes.emplace_back(
            "These runs were stored without their errors, so nothing checks whether those "
            "persist.");
      }
    }
    // Only so many are shown, and those that select must be among them.
    std::ranges::stable_partition(findings.headlines, [](const std::string& line) {
      return line.find(selects_nothing) == std::string::npos;
    });
    support::shorten(findings.headlines, 12, "selection.csv");
    support::shorten(findings.warnings, 8, "evidence.csv");
    findings.tables.push_back(std::move(table));
    return findings;
  }

 private:
  std::vector<Ranking> rank_all(const support::CandidateSets& sets,
                                std::vector<std::string>& warnings) const {
    std::vector<Ranking> rankings;
    std::set<std::string> problems;
    for (const support::CandidateSet& set : sets.all) {
      std::vector<Ranking> methods;
      for (const std::string& label : estimators_of(set)) {
        const support::Weighing weighing = support::weigh_evidence(set, label, own_name);
        Ranking ranking =
            rank({.set = &set, .method = label}, weighing.estimates, weighing.log_evidence);
        if (ranking.entries.size() < 2) {
          problems.insert(fmt::format("{} ranks nothing: fewer than two runs have an estimate.",
                                      subject_of(ranking)));
          continue;
        }
        ranking.doubt = weighing.doubt;
        if (!ranking.doubt && !survives(ranking, weighing)) {
          ranking.doubt = support::persistent_errors(weighing.inflation);
        }
        ranking.sure_of_probabilities = !weighing.probabilities_move();
        methods.push_back(std::move(ranking));
      }
      // An estimator that can be trusted throughout speaks first.
      std::ranges::stable_partition(methods, [](const Ranking& ranking) {
        return std::ranges::all_of(ranking.entries,
                                   [](const Entry& e) { return e.evidence->reliable; });
      });
      std::ranges::move(methods, std::back_inserter(rankings));
      if (!odds_.empty() && odds_.size() != set.runs.size()) {
        problems.insert(fmt::format(
            "No model probabilities: selection's `odds` has {} values for {} models. Give one for "
            "each, in the order of the sweep.",
            odds_.size(), set.runs.size()));
      }
    }
    warnings.insert(warnings.end(), problems.begin(), problems.end());
    return rankings;
  }

  Ranking rank(Ranking ranking, const std::vector<const StoredEvidence*>& estimates,
               const std::vector<double>& log_evidence) const {
    auto& entries = ranking.entries;
    std::vector<double> log_posterior = log_evidence;
    const bool odds_fit = odds_.size() == log_evidence.size();
    for (std::size_t i = 0; odds_fit && i < odds_.size(); ++i)
      log_posterior[i] += std::log(odds_[i]);
    const std::vector<double> probabilities = support::probabilities_of(log_posterior);
    for (std::size_t i = 0; i < log_evidence.size(); ++i) {
      if (std::isnan(log_evidence[i])) continue;
      entries.push_back(
          {.index = i,
           .evidence = estimates[i],
           .log_evidence = log_evidence[i],
           .probability = odds_fit || odds_.empty() ? probabilities[i] : not_a_number});
    }
    std::ranges::stable_sort(entries, std::greater(), &Entry::log_evidence);
    for (Entry& entry : entries) {
      entry.log_bayes_factor = entries[0].log_evidence - entry.log_evidence;
      entry.std_error = error_between(entries[0], entry);
    }
    if (!entries.empty()) select(ranking);
    return ranking;
  }

  /// Whether the choice stands once the differences in fit are discounted for persistent errors.
  bool survives(const Ranking& ranking, const support::Weighing& weighing) const {
    const Entry& selected = ranking.entries[ranking.selected];
    const Ranking again = rank({.set = ranking.set}, weighing.estimates, weighing.discounted);
    if (again.entries[again.selected].index != selected.index) return false;
    // A rival of the same size was parted from it by the evidence alone.
    return std::ranges::none_of(ranking.entries, [&](const Entry& other) {
      const double lead = selected.log_evidence - other.log_evidence;
      const double left = weighing.discounted[selected.index] - weighing.discounted[other.index];
      return ranking.run(other).number("parameters") ==
                 ranking.run(selected).number("parameters") &&
             left < std::min(threshold_, lead - weak);
    });
  }

  /// The smallest model that is not beaten once the Bayes factors are moved by so many errors.
  std::size_t smallest_unbeaten(const Ranking& ranking, double errors) const {
    std::size_t chosen = 0;
    for (std::size_t i = 1; i < ranking.entries.size(); ++i) {
      const Entry& entry = ranking.entries[i];
      if (entry.log_bayes_factor + (errors * or_zero(entry.std_error)) < threshold_ &&
          ranking.run(entry).number("parameters") <
              ranking.run(ranking.entries[chosen]).number("parameters")) {
        chosen = i;
      }
    }
    return chosen;
  }

  void select(Ranking& ranking) const {
    ranking.selected = smallest_unbeaten(ranking, -errors_);
    ranking.rival = smallest_unbeaten(ranking, errors_);
    // Size does not part models that are equally large: their evidence must.
    const Entry& selected = ranking.entries[ranking.selected];
    for (std::size_t i = ranking.selected + 1; i < ranking.entries.size(); ++i) {
      const Entry& other = ranking.entries[i];
      const double lead = other.log_bayes_factor - selected.log_bayes_factor;
      if (!ranking.too_close() &&
          ranking.run(other).number("parameters") == ranking.run(selected).number("parameters") &&
          lead < std::max(weak, errors_ * or_zero(error_between(selected, other)))) {
        ranking.rival = i;
      }
    }
  }

  std::vector<std::string> within_;
  std::vector<double> odds_;
  double threshold_;
  double errors_;
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  using bann::Option;
  registry.add<bann::Selection>(
      {.name = bann::own_name,
       .summary = "Bayes factors, ranks and model probabilities, and the model to choose",
       .details =
           "Kass and Raftery (1995); Kingston (2006), section 4.3. Ranks the models of each "
           "replicate by each estimator, in the target's own units, and never runs whose training "
           "targets or likelihood.weight differ. Selects the model with the fewest parameters that "
           "the best does not "
           "beat strongly, errors counted. Selects nothing while a rival is not done, an "
           "unreliable "
           "estimate could decide, or discounting for persistent errors changes the choice. "
           "Prior odds change the probabilities, not the ranks or the choice.",
       .options =
           {
               Option::reals("odds", {}, "prior odds of the models, in the order of the sweep")
                   .above(0),
               Option::real("threshold", 3, "the log Bayes factor that rules a model out")
                   .at_least(0),
               Option::real("errors", 2, "standard errors allowed on a Bayes factor").at_least(0),
               bann::support::within_option(),
           },
       .needs = {bann::Need::outputs}});
}
