#include "data/stepwise.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "bann/error.hpp"

namespace bann {
namespace {

class Stepwise {
 public:
  Stepwise(FeatureTrials& trials, const Features& start) : trials_(trials), start_(start) {}

  /// Candidates are judged on the rows that all of them have. Where those that are not chosen cost
  /// many rows, the choice is made again without them.
  Features select(const std::vector<Candidate>& offered) {
    std::vector<std::pair<double, Candidate>> by_gaps;
    by_gaps.reserve(offered.size());
    for (const Candidate& candidate : offered) {
      by_gaps.emplace_back(1 - (static_cast<double>(trials_.complete(with({}, candidate)).size()) /
                                trials_.rows().size()),
                           candidate);
    }
    std::ranges::stable_sort(by_gaps, {}, [](const auto& pair) { return pair.first; });
    const auto choose_among = [&](Features all, double least_rows) {
      std::vector<Candidate> usable;
      for (const auto& [gaps, candidate] : by_gaps) {
        const Features more = with(all, candidate);
        const std::size_t count = trials_.complete(more).size();
        if (!trials_.enough(count) || count < least_rows) continue;
        all = more;
        usable.push_back(candidate);
      }
      return std::pair(usable.empty() ? start_ : stepwise(trials_.judge_of(all), usable),
                       trials_.complete(all).size());
    };
    const auto [chosen, judged] = choose_among(start_, 0);
    const double wanted = FeatureTrials::most_of_them * trials_.complete(chosen).size();
    return judged >= wanted ? chosen : choose_among(chosen, wanted).first;
  }

 private:
  Features stepwise(const Judge& judge, const std::vector<Candidate>& offered) {
    Features chosen = start_;
    for (bool grown = true; grown;) {
      check_interrupt();
      const BlockErrors before = judge.errors(chosen);
      Features best = chosen;
      double best_gain = 0;
      for (const Candidate& candidate : offered) {
        const Features more = with(chosen, candidate);
        if (more.size() == chosen.size() || count_inputs(more) > most_proposed) continue;
        const Gain gain = net_gain(trials_, chosen, before, more, judge.errors(more));
        if (gain.log_ratio <= best_gain || gain.clarity < candidate.clarity) continue;
        best = more;
        best_gain = gain.log_ratio;
      }
      grown = best_gain > 0;
      chosen = best;
    }
    return with_stand_ins(judge, offered, pruned(judge, chosen));
  }

  /// An early choice may have stood in for later ones, and goes if it no longer earns its cost.
  Features pruned(const Judge& judge, Features chosen) {
    const auto drop = [&](double clarity, const auto& doubtful) {
      Features fewer = chosen;
      const auto may_go = [&](const Feature& feature) {
        return doubtful(feature) && std::ranges::count(start_, feature) == 0;
      };
      if (std::erase_if(fewer, may_go) == 0) return;
      const Gain gain = net_gain(trials_, fewer, judge.errors(fewer), chosen, judge.errors(chosen));
      if (gain.log_ratio <= 0 || gain.clarity < clarity) chosen = fewer;
    };
    for (const std::string& variable : variables_of(chosen)) {
      drop(-HUGE_VAL, [&](const Feature& feature) { return feature.variable == variable; });
    }
    // The target's own past holds the memory that decays and distant lags were chosen for.
    if (without(chosen, trials_.target().name).size() == chosen.size()) return chosen;
    for (const std::string& variable : variables_of(chosen)) {
      drop(Candidate::plain, [&](const Feature& feature) {
        return feature.variable == variable &&
               trials_.input(feature.entry).term.form == Term::Form::decay;
      });
    }
    for (const Feature& lag : Features(chosen)) {
      const Term& term = trials_.input(lag.entry).term;
      if (term.form != Term::Form::value ||
          term.nearest <= std::max<std::int64_t>(trials_.lead(), 1))
        continue;
      drop(Candidate::plain, [&](const Feature& feature) { return feature.entry == lag.entry; });
    }
    return chosen;
  }

  /// Two variables that tell a line the same may differ to a network, and in other years. So each
  /// that is chosen brings the one that best makes up for its loss, if that makes up half of it.
  Features with_stand_ins(const Judge& judge, const std::vector<Candidate>& offered,
                          const Features& chosen) {
    constexpr double harmless_loss = 0.02;  // of the squared error, which is 1% of the error
    Features all = chosen;
    for (const std::string& variable : variables_of(chosen)) {
      const Features fewer = without(chosen, variable);
      const BlockErrors before = judge.errors(fewer);
      double best_gain = gain_of(before, judge.errors(chosen)).log_ratio / 2;
      const std::vector<std::string> taken = variables_of(all);
      Features best = all;
      for (const Candidate& candidate : offered) {
        if (std::ranges::count(taken, candidate.variable) > 0 ||
            candidate.clarity > Candidate::plain ||
            count_inputs(with(all, candidate)) > most_proposed)
          continue;
        const Features more = with(fewer, candidate);
        const Gain gain = net_gain(trials_, fewer, before, more, judge.errors(more));
        if (gain.log_ratio <= best_gain || gain.clarity < Candidate::strict) continue;
        const Gain beside = gain_of(judge.errors(all), judge.errors(with(all, candidate)));
        if (beside.log_ratio < -harmless_loss) continue;
        best = with(all, candidate);
        best_gain = gain.log_ratio;
      }
      all = best;
    }
    return all;
  }

  FeatureTrials& trials_;
  const Features& start_;
};

}  // namespace

Gain net_gain(FeatureTrials& trials, const Features& fewer, const BlockErrors& before,
              const Features& more, const BlockErrors& after) {
  // As shares of the squared error: for each input, and for the share of the rows that is lost.
  constexpr double input_cost = 0.002;
  constexpr double gap_cost = 0.5;
  Gain gain = gain_of(before, after);
  gain.log_ratio -= group_cost + (input_cost * (count_inputs(more) - count_inputs(fewer)));
  if (gain.log_ratio > 0) {
    gain.log_ratio -= gap_cost * std::log(static_cast<double>(trials.complete(fewer).size()) /
                                          trials.complete(more).size());
  }
  return gain;
}

Features select_stepwise(FeatureTrials& trials, const Features& start,
                         const std::vector<Candidate>& offered) {
  return Stepwise(trials, start).select(offered);
}

}  // namespace bann
