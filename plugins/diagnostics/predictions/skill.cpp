// Rows are grouped by their prediction, which is known beforehand: sound limits need not hold 95%
// of the rows that are picked for having turned out high.
#include "skill.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "bann/error.hpp"
#include "bann/recipe.hpp"
#include "scores.hpp"

namespace bann::predictions {
namespace {

using Cases = std::vector<const Hindcast*>;
constexpr double blank = std::numeric_limits<double>::quiet_NaN();
/// With fewer, the highest tenth would hold fewer than three.
constexpr std::size_t fewest_rows = 30;
/// A smaller group is left out of the figure, which cannot show how little it says.
constexpr double fewest_drawn = 10;

struct Level {
  const char* name;
  const char* label;  ///< on an axis
  double from;        ///< shares of the rows, in order of their medians
  double to;
};
constexpr std::array levels{
    Level{"lowest third", "low", 0, 1.0 / 3}, Level{"middle third", "middle", 1.0 / 3, 2.0 / 3},
    Level{"highest third", "high", 2.0 / 3, 1}, Level{"highest tenth", "top tenth", 0.9, 1}};
/// By their months, which mean the same in both hemispheres.
constexpr std::array seasons{"Dec-Feb", "Mar-May", "Jun-Aug", "Sep-Nov"};

struct Skill {
  double rows = 0;
  double coverage = blank;
  double width = blank;
  double crps = blank;
  double mae = blank;
  double persistence_mae = blank;
  double ce = blank;
};

struct LeadSkill {
  double ahead = blank;
  std::string name;
  Skill all;
  std::vector<Skill> by_level;
  std::vector<Skill> by_season;  ///< empty without dates
};

std::size_t season_of(const Dataset& data, std::size_t row) {
  namespace chrono = std::chrono;
  const double local = data.times[row] + (data.offsets.empty() ? 0 : data.offsets[row]);
  const chrono::sys_seconds time{chrono::seconds(std::llround(local))};
  return static_cast<unsigned>(chrono::year_month_day(chrono::floor<chrono::days>(time)).month()) %
         12 / 3;
}

Skill skill_of(std::span<const Hindcast* const> cases, const Dataset& data) {
  if (cases.empty()) return {};
  std::vector<double> points(data.observed.size(), blank);
  std::vector<double> last_seen = points;
  std::vector<std::size_t> rows;
  double inside = 0;
  double width = 0;
  double crps = 0;
  for (const Hindcast* one : cases) {
    const Prediction& p = one->prediction;
    const double observed = data.observed[one->row];
    rows.push_back(one->row);
    points[one->row] = std::isnan(p.mean) ? p.median : p.mean;
    last_seen[one->row] = one->last_seen;
    inside += share_inside(p, observed, side_of(data, one->row));
    width += p.upper - p.lower;
    crps += data.all.censored() ? blank : p.crps;  // A path takes every target as measured.
  }
  const auto count = static_cast<double>(cases.size());
  const Scores scores = score(held_at_limits(data, points), data.observed, rows);
  return {count,         inside / count,
          width / count, crps / count,
          scores.mae,    score(held_at_limits(data, last_seen), data.observed, rows).mae,
          scores.ce};
}

LeadSkill lead_skill(double ahead, std::string name, Cases cases, const Dataset& data) {
  std::ranges::stable_sort(cases, {}, [](const Hindcast* one) { return one->prediction.median; });
  LeadSkill lead{ahead, std::move(name), skill_of(cases, data)};
  for (const Level& level : levels) {
    const std::size_t from = std::llround(level.from * cases.size());
    const std::size_t to = std::llround(level.to * cases.size());
    lead.by_level.push_back(skill_of(std::span(cases).subspan(from, to - from), data));
  }
  for (std::size_t season = 0; season < seasons.size() && !data.times.empty(); ++season) {
    Cases own = cases;
    std::erase_if(own, [&](const Hindcast* one) { return season_of(data, one->row) != season; });
    lead.by_season.push_back(skill_of(own, data));
  }
  return lead;
}

std::string ahead_name(std::size_t ahead) {
  return fmt::format("{} step{} ahead", ahead, ahead == 1 ? "" : "s");
}

/// The model's own lead first, and its free run last.
std::vector<LeadSkill> skill_by_lead(const Dataset& data, const OwnLead& own, Hindcasts found) {
  std::vector<LeadSkill> leads;
  const auto add = [&](double ahead, std::string name, const std::vector<Hindcast>& rows) {
    Cases cases;
    for (const Hindcast& one : rows) {
      if (std::ranges::binary_search(own.rows, one.row)) cases.push_back(&one);
    }
    if (cases.size() >= fewest_rows)
      leads.push_back(lead_skill(ahead, std::move(name), cases, data));
  };
  std::vector<Hindcast> direct;
  for (const std::size_t row : own.rows) {
    const bool seen = own.ahead > 0 && !data.persistence.empty();
    if (row >= found.first)
      direct.push_back({row, own.predictions[row], seen ? data.persistence[row] : blank});
  }
  add(own.ahead > 0 ? own.ahead : blank, own.ahead > 0 ? ahead_name(own.ahead) : "simulated",
      direct);
  if (leads.empty()) return leads;
  for (const Hindcasts::Lead& lead : found.leads)
    add(lead.ahead, ahead_name(lead.ahead), lead.rows);
  for (Hindcast& one : found.free) one.last_seen = blank;
  add(blank, "running free", found.free);
  return leads;
}

/// Calls `visit` with the name and the skill of each group that has rows.
template <class Visit>
void each_group(const LeadSkill& lead, Visit visit) {
  visit("all", lead.all);
  for (std::size_t k = 0; k < levels.size(); ++k) visit(levels[k].name, lead.by_level[k]);
  for (std::size_t k = 0; k < lead.by_season.size(); ++k) {
    if (lead.by_season[k].rows > 0) visit(seasons[k], lead.by_season[k]);
  }
}

std::vector<Table> tables_of(const std::vector<LeadSkill>& leads, const char* split) {
  Table file{.name = "skill",
             .place = Table::Place::run_file,
             .columns = {"split", "ahead", "group", "rows", "coverage95", "width95", "crps", "mae",
                         "persistence_mae", "ce"}};
  Table by_lead{.name = "skill-by-lead",
                .title = fmt::format("Skill by lead, on {} rows", split),
                .columns = {"forecast", "rows", "inside (%)", "in the top tenth", "CRPS", "MAE",
                            "of persistence", "CE"}};
  Table by_group{
      .name = "skill-by-group",
      .title = fmt::format("Skill by the level predicted and by season, {}", leads.front().name),
      .columns = {"group", "rows", "inside (%)", "CRPS", "MAE", "of persistence", "CE"}};
  for (const LeadSkill& lead : leads) {
    by_lead.rows.push_back({lead.name, lead.all.rows, 100 * lead.all.coverage,
                            100 * lead.by_level.back().coverage, lead.all.crps, lead.all.mae,
                            lead.all.persistence_mae, lead.all.ce});
    each_group(lead, [&](const char* group, const Skill& s) {
      file.rows.push_back({split, lead.ahead, group, s.rows, s.coverage, s.width, s.crps, s.mae,
                           s.persistence_mae, s.ce});
      if (&lead != leads.data()) return;
      by_group.rows.push_back(
          {group, s.rows, 100 * s.coverage, s.crps, s.mae, s.persistence_mae, s.ce});
    });
  }
  if (leads.size() == 1) return {file, by_group};
  return {file, by_lead, by_group};
}

/// One measure of skill, as the figure's rows show it.
struct Measure {
  Axis axis;
  double Skill::* value;
  double factor = 1;
  double ideal = blank;

  Series series(const std::vector<Skill>& groups, std::string label, int colour) const {
    Series dots{.mark = Series::Mark::intervals, .label = std::move(label), .colour = colour};
    for (const Skill& skill : groups) {
      dots.x.push_back(dots.x.size());
      dots.y.push_back(skill.rows < fewest_drawn ? blank : factor * (skill.*value));
    }
    return dots;
  }

  Panel panel(std::string title, std::vector<std::string> groups) const {
    Panel made{std::move(title), {"", Axis::Type::category, std::move(groups)}, axis};
    const double end = made.x.categories.size() - 0.5;
    if (!std::isnan(ideal))
      made.series.push_back({Series::Mark::dashed, "", {-0.5, end}, {ideal, ideal}, {}, {}, -1});
    return made;
  }
};

std::vector<Panel> panels_of(const std::vector<LeadSkill>& leads, const Measure& measure) {
  std::vector<std::string> names;
  names.reserve(levels.size());
  for (const Level& level : levels) names.emplace_back(level.label);
  Panel by_level = measure.panel("By the level predicted", names);
  Panel by_season = measure.panel("By season", {seasons.begin(), seasons.end()});
  names.clear();
  std::vector<Skill> overall;
  for (std::size_t i = 0; i < leads.size(); ++i) {
    const LeadSkill& lead = leads[i];
    names.push_back(std::isnan(lead.ahead) ? "free" : fmt::to_string(lead.ahead));
    overall.push_back(lead.all);
    // The nearest, the furthest and the free run are enough to read.
    if (i > 0 && i + 2 < leads.size()) continue;
    const int colour = i == 0 ? 0 : static_cast<int>(3 + i - leads.size());
    by_level.series.push_back(measure.series(lead.by_level, lead.name, colour));
    by_season.series.push_back(measure.series(lead.by_season, lead.name, colour));
  }
  std::vector<Panel> panels{by_level};
  if (!leads.front().by_season.empty()) panels.push_back(by_season);
  if (leads.size() == 1) return panels;
  panels.push_back(measure.panel("By steps ahead", names));
  panels.back().series.push_back(measure.series(overall, "all rows", -1));
  return panels;
}

Figure figure_of(const std::vector<LeadSkill>& leads, const Dataset& data, const char* split) {
  constexpr double nominal = 95;
  const bool has_crps = !std::isnan(leads.front().all.crps);
  std::vector<Panel> panels =
      panels_of(leads, {{"inside the limits (%)"}, &Skill::coverage, 100, nominal});
  for (Panel& panel :
       panels_of(leads, {{has_crps ? "CRPS" : "MAE"}, has_crps ? &Skill::crps : &Skill::mae})) {
    panels.push_back(std::move(panel));
  }
  return {
      "skill", "Where the limits hold, and how large the errors are",
      fmt::format("On {} {} rows. Sound limits hold 95% in every group. Errors are in the units "
                  "of {}, and lower is better. Other inputs are taken as known.",
                  leads.front().all.rows, split, data.target_name),
      std::move(panels)};
}

std::string headline_of(const std::vector<LeadSkill>& leads) {
  std::string line;
  for (std::size_t i = std::max<std::size_t>(leads.size(), 3) - 2; i < leads.size(); ++i) {
    const LeadSkill& lead = leads[i];
    line += fmt::format("{}{}: MAE {:.4g}, CE {:.3f}, and {:.1f}% inside.", line.empty() ? "" : " ",
                        std::isnan(lead.ahead) ? "Running free of the target" : "At " + lead.name,
                        lead.all.mae, lead.all.ce, 100 * lead.all.coverage);
  }
  return line;
}

}  // namespace

std::vector<Option> hindcast_options() {
  return {Option::integers("leads", Value::list({2, 3, 5, 7}),
                           "the target's steps ahead at which a series is also scored")
              .at_least(1)
              .at_most(longest_lag),
          Option::integer("steps", 2000, "the most steps, the latest, that are scored by lead")
              .at_least(1),
          Option::integer("samples", 400, "the paths that each of those forecasts follows")
              .at_least(100)};
}

HindcastRequest hindcast_request(const Options& options) {
  HindcastRequest request{.most_steps = options.count("steps"),
                          .samples = options.count("samples")};
  request.leads = options.counts("leads");
  std::ranges::sort(request.leads);
  request.leads.erase(std::ranges::unique(request.leads).begin(), request.leads.end());
  return request;
}

void add_skill(const Run& run, const OwnLead& own, HindcastRequest request, Findings& findings) {
  const Dataset& data = run.target.data();
  const bool series = !data.times.empty() || !data.persistence.empty();
  if (!series || own.rows.size() < fewest_rows) return;
  Hindcasts found;
  request.first = own.rows.front();
  request.last = own.rows.back();
  try {
    if (own.ahead > 0 && data.hindcaster) found = data.hindcaster->hindcast(run, request);
  } catch (const InputError& error) {
    findings.notes.push_back(fmt::format("No further lead is scored: {}.", error.what()));
  }
  const std::size_t starts = found.starts;
  const char* split = name_of(data.split[own.rows.front()]);
  const std::vector<LeadSkill> leads = skill_by_lead(data, own, std::move(found));
  if (leads.empty()) return;
  for (Table& table : tables_of(leads, split)) findings.tables.push_back(std::move(table));
  findings.figures.push_back(figure_of(leads, data, split));
  if (leads.size() == 1) return;
  const bool all_rows = leads.front().all.rows == own.rows.size();
  findings.headlines.push_back(
      (all_rows ? "" : fmt::format("On the last {} of those rows. ", leads.front().all.rows)) +
      headline_of(leads));
  if (starts > 1) {
    findings.notes.push_back(fmt::format(
        "Gaps in the inputs made the free run start again from an observation {} times.",
        starts - 1));
  }
}

}  // namespace bann::predictions
