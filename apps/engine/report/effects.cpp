// The effects of a study's factors. An effect is the difference between a level and the factor's
// first, in settings that are otherwise the same; a main effect is its mean over all such pairs.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "bann/support/linear_algebra.hpp"
#include "markup.hpp"
#include "setting.hpp"

namespace bann::report {
namespace {

using Names = std::vector<std::string>;
using support::Factor;

struct Pair {
  const Setting* at;
  const Setting* first;

  std::string mark() const {
    return at->unsettled() || first->mark().empty() ? at->mark() : first->mark();
  }
};

struct Contrast {
  const Factor* factor;
  std::size_t level;
  std::size_t against;
  std::vector<Pair> pairs;

  std::string change() const { return factor->labels[level] + " − " + factor->labels[against]; }
  /// Rows of different data cannot be pooled.
  bool has_main_effect() const {
    return std::ranges::all_of(
        pairs, [&](const Pair& pair) { return source_of(*pair.at) == source_of(*pairs[0].at); });
  }
  std::string mark() const {
    const auto worst = std::ranges::find(pairs, " †", &Pair::mark);
    return (worst == pairs.end() ? pairs.front() : *worst).mark();
  }
};

std::vector<Contrast> contrasts_of(const Design& design) {
  const auto levels_of = [&](const Setting& setting) {
    std::vector<std::size_t> levels;
    levels.reserve(design.factors.size());
    for (const Factor& factor : design.factors) levels.push_back(factor.level_of(*setting.first));
    return levels;
  };
  std::map<std::vector<std::size_t>, const Setting*> by_levels;
  for (const Setting& setting : design.settings) by_levels[levels_of(setting)] = &setting;
  std::vector<Contrast> contrasts;
  for (const Factor& factor : design.factors) {
    const std::size_t place = &factor - design.factors.data();
    const std::size_t against = factor.values.front().empty() ? 1 : 0;
    std::vector<Contrast> own;
    own.reserve(factor.values.size());
    for (std::size_t level = 0; level < factor.values.size(); ++level) {
      own.push_back({&factor, level, against});
    }
    for (const Setting& setting : design.settings) {
      std::vector<std::size_t> levels = levels_of(setting);
      const std::size_t level = std::exchange(levels[place], against);
      const auto first = by_levels.find(levels);
      if (level > against && !factor.values[level].empty() && first != by_levels.end() &&
          source_of(setting) == source_of(*first->second)) {
        own[level].pairs.push_back({&setting, first->second});
      }
    }
    std::erase_if(own, [](const Contrast& contrast) { return contrast.pairs.empty(); });
    contrasts.insert(contrasts.end(), own.begin(), own.end());
  }
  return contrasts;
}

/// A row's influence on a mean of scores is the mean of its influences. Unknown if the rows differ.
ScoredRows mean_rows(const std::vector<const ScoredRows*>& all) {
  ScoredRows mean = *all.front();
  std::erase_if(mean.influences, [&](const auto& score) {
    return std::ranges::any_of(all, [&](const ScoredRows* rows) {
      return rows->numbers != mean.numbers || !rows->influences.contains(score.first);
    });
  });
  for (auto& [score, influence] : mean.influences) {
    std::ranges::fill(influence, 0.0);
    for (const ScoredRows* rows : all) {
      support::add_scaled(1.0 / all.size(), rows->influences.at(score), influence);
    }
  }
  return mean;
}

/// One side of the pairs as a single setting, in the replicates that all of them have.
Setting pooled(const std::vector<Pair>& pairs, const Setting* Pair::* side,
               const std::string& quantity) {
  const Setting& one = *(pairs.front().*side);
  Setting mean{.done = one.done, .shares_rows = one.shares_rows};
  for (const auto& [replicate, unused] : one.measured.at(quantity)) {
    double sum = 0;
    std::vector<const ScoredRows*> rows;
    for (const Pair& pair : pairs) {
      const auto& values = (pair.*side)->measured.at(quantity);
      if (!values.contains(replicate)) break;
      sum += values.at(replicate);
      rows.push_back(&(pair.*side)->rows.at(replicate));
    }
    if (rows.size() < pairs.size()) continue;
    mean.measured[quantity][replicate] = sum / pairs.size();
    mean.rows[replicate] = mean_rows(rows);
  }
  return mean;
}

Mean effect(std::vector<Pair> pairs, const std::string& quantity) {
  std::erase_if(pairs, [&](const Pair& pair) {
    return !pair.at->measured.contains(quantity) || !pair.first->measured.contains(quantity);
  });
  if (pairs.empty()) return {};
  const Setting first = pooled(pairs, &Pair::first, quantity);
  return mean_less(pooled(pairs, &Pair::at, quantity), quantity, &first);
}

class Effects {
 public:
  explicit Effects(const Design& design) : design_(design) {
    std::ranges::copy_if(design.results, std::back_inserter(quantities_), is_skill);
    quantities_.emplace_back("ESS per evaluation");
    for (const Factor& factor : design.factors) file_.columns.push_back(factor.key);
    main_.columns.insert(main_.columns.end(), quantities_.begin(), quantities_.end());
    for (const std::string& score : leading_scores(design)) {
      figure_.panels.push_back({.x = {.type = Axis::Type::category},
                                .y = {.label = "change in " + score},
                                .series = {{.mark = Series::Mark::intervals}}});
    }
    for (const Contrast& contrast : contrasts_of(design)) {
      if (contrast.has_main_effect()) add_main(contrast);
      for (const Pair& pair : contrast.pairs) add_within(contrast, pair);
    }
  }

  Table hand_over(Findings& findings) {
    std::erase_if(figure_.panels, [](const Panel& panel) { return panel.x.categories.empty(); });
    for (Panel& panel : figure_.panels) {
      panel.series.push_back({.mark = Series::Mark::dashed,
                              .x = {-0.5, panel.x.categories.size() - 0.5},
                              .y = {0, 0},
                              .colour = -1});
    }
    figure_.caption += design_.key_to_marks();
    main_.title += design_.key_to_marks();
    if (!headline_.empty()) findings.headlines.push_back(headline_);
    findings.figures.push_back(figure_);
    findings.tables.push_back(main_);
    findings.tables.insert(findings.tables.end(), within_.begin(), within_.end());
    return file_;
  }

 private:
  /// Adds the effects to the file and to the row. False if there are none. `within` is null for a
  /// main effect.
  bool record(const Contrast& contrast, const Pair* within, std::vector<Cell>& row) {
    const std::size_t before = file_.rows.size();
    for (const std::string& quantity : quantities_) {
      const Mean mean = effect(within == nullptr ? contrast.pairs : std::vector{*within}, quantity);
      row.push_back(cell_of(mean));
      if (mean.count == 0) continue;
      const Factor& varied = *contrast.factor;
      const bool sound = !(within == nullptr ? contrast.mark() : within->mark()).ends_with("†");
      auto& line = file_.rows.emplace_back(std::vector<Cell>{
          within == nullptr ? "main" : "within", varied.key, varied.labels[contrast.level],
          varied.labels[contrast.against], quantity, mean.count, mean.value,
          mean.value - mean.half_width, mean.value + mean.half_width, mean.std_error,
          sound ? "true" : "false"});
      for (const Factor& factor : design_.factors) {
        const bool held = within != nullptr && &factor != &varied;
        line.emplace_back(held ? factor.labels[factor.level_of(*within->at->first)] : "");
      }
    }
    return file_.rows.size() > before;
  }

  void add_main(const Contrast& contrast) {
    std::vector<Cell> row{contrast.factor->name, contrast.change() + contrast.mark()};
    if (record(contrast, nullptr, row)) main_.rows.push_back(std::move(row));
    const Names scores = leading_scores(design_);
    for (std::size_t k = 0; k < scores.size(); ++k) {
      const Mean mean = effect(contrast.pairs, scores[k]);
      if (mean.count == 0) continue;
      if (k == 0 && std::abs(mean.value) > std::max(mean.half_width, largest_)) {
        largest_ = std::abs(mean.value);
        const auto [value, error] = to_its_error(mean.value, mean.half_width);
        headline_ =
            fmt::format("The largest clear main effect on the {} is {} ± {}, for {} against {}{}.",
                        scores[k], value, error, contrast.factor->phrase(contrast.level),
                        contrast.factor->phrase(contrast.against),
                        contrast.mark().empty() ? "" : " (not converged)");
      }
      Panel& panel = figure_.panels[k];
      Series& dots = panel.series.front();
      dots.x.push_back(dots.x.size());
      dots.y.push_back(mean.value);
      dots.lower.push_back(mean.value - mean.half_width);
      dots.upper.push_back(mean.value + mean.half_width);
      panel.x.categories.push_back(contrast.factor->name + ": " + contrast.change() +
                                   contrast.mark());
    }
  }

  void add_within(const Contrast& contrast, const Pair& pair) {
    Table table{.name = "effects_of_" + contrast.factor->name,
                .title = fmt::format(
                    "The effect of {} within the other factors' levels, with 95% intervals.{}",
                    contrast.factor->name, design_.key_to_marks()),
                .columns = {contrast.factor->name}};
    std::vector<Cell> row{contrast.change()};
    for (const Factor& factor : design_.factors) {
      if (&factor == contrast.factor) continue;
      table.columns.push_back(factor.name);
      row.emplace_back(factor.labels[factor.level_of(*pair.at->first)]);
    }
    std::get<std::string>(row.back()) += pair.mark();
    table.columns.insert(table.columns.end(), quantities_.begin(), quantities_.end());
    if (!record(contrast, &pair, row)) return;
    if (within_.empty() || within_.back().name != table.name) within_.push_back(std::move(table));
    within_.back().rows.push_back(std::move(row));
  }

  const Design& design_;
  Names quantities_;
  double largest_ = 0;
  std::string headline_;
  Table file_{.columns = {"effect", "factor", "level", "against", "quantity", "pairs", "difference",
                          "lower", "upper", "std_error", "settled"}};
  Table main_{.name = "main_effects",
              .title =
                  "Main effects: paired differences, averaged over the other factors, with "
                  "95% intervals.",
              .columns = {"factor", "change"}};
  std::vector<Table> within_;
  Figure figure_{.name = "main_effects",
                 .title = "Main effects",
                 .caption =
                     "Each is a level less its factor's first, averaged over the other "
                     "factors. Bars are 95% intervals, paired by replicate and by row."};
};

}  // namespace

Table add_effects(const Design& design, Findings& findings) {
  return design.factors.size() < 2 ? Table() : Effects(design).hand_over(findings);
}

}  // namespace bann::report
