#include "forecast_page.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <tuple>
#include <utility>

#include "bann/format.hpp"
#include "comparison.hpp"
#include "data/calendar.hpp"
#include "data/series.hpp"
#include "markup.hpp"
#include "svg.hpp"

namespace bann::report {
namespace {

using Step = Outlook::Step;
using Mark = Series::Mark;

/// A chart is drawn for each width, since one that is scaled down cannot be read.
constexpr double broad_chart = 760;
constexpr double slim_chart = 336;
constexpr std::string_view own_style = R"css(
header > div, main, footer { max-width: 864px }
main { padding-top: 24px }
.card + .card { margin-top: 16px }
.card h2 { margin: 0 0 8px; font-size: 18px }
.scroll { max-height: none }
table { font-size: 14px }
.table h4, .slim { display: none }
.answers li { padding: 5px 0 }
main > details { margin-top: 16px }
@media (max-width: 700px) {
  .broad { display: none }
  .slim { display: block }
  .slim svg { width: 100% }
  h1 { font-size: 26px }
  .lead { font-size: 19px }
  table { font-size: 12.5px }
  th, td { padding: 5px 4px }
  td { white-space: normal }
  .scroll { margin: 0 -6px }
}
)css";

/// To three significant figures, which is more than any forecast knows.
std::string rounded(double value, double spread) {
  constexpr int figures = 3;
  // A level of 152.34 m that moves by centimetres needs the figures of its movement.
  const double size = std::min(std::abs(value), spread > 0 ? 10 * spread : HUGE_VAL);
  if (!std::isnormal(size)) return readable(value);
  const int digit = static_cast<int>(std::floor(std::log10(size))) + 1 - figures;
  const double shown = std::round(value / std::pow(10, digit)) * std::pow(10, digit);
  if (digit >= 0 || shown == 0) return readable(std::round(shown));
  return fmt::format("{}{:.{}f}", shown < 0 ? "−" : "", std::abs(shown), -digit);
}

/// No forecast is certain, whatever its samples say.
std::string percent(double chance) {
  if (chance < 0.01) return "<1%";
  return chance > 0.99 ? ">99%" : fmt::format("{:.0f}%", 100 * chance);
}

/// "Flow (m³/s)" and "Flow [m³/s]" as a name and its units.
std::pair<std::string, std::string> name_and_units(const DataColumn& column) {
  const auto bare = [](const std::string& unit) {
    const bool bracketed = unit.size() > 1 && (unit.ends_with(')') || unit.ends_with(']')) &&
                           (unit.starts_with('(') || unit.starts_with('['));
    return bracketed ? unit.substr(1, unit.size() - 2) : unit;
  };
  const std::string& name = column.name;
  const std::size_t open = name.find_last_of("([");
  if (!column.unit.empty() || open == 0 || open == name.npos ||
      bare(name.substr(open)) == name.substr(open)) {
    return {name, bare(column.unit)};
  }
  return {name.substr(0, name.find_last_not_of(" _", open - 1) + 1), bare(name.substr(open))};
}

std::string tile(const std::string& name, const std::string& value) {
  return fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", escaped(name), escaped(value));
}

class Page {
 public:
  explicit Page(const ForecastPage& page)
      : page_(page),
        frame_(page.frame),
        steps_(page.outlook.steps),
        thresholds_(page.options.questions.thresholds),
        target_(frame_.columns[frame_.find(page.opened.run.target.data().target_name)]),
        step_(target_step(page.opened.run.target.data().recipe)) {
    std::tie(title_, units_) = name_and_units(target_);
    if (!page.options.page->title.empty()) title_ = page.options.page->title;
    if (!page.options.page->units.empty()) units_ = page.options.page->units;
    for (std::size_t row = 0; row < steps_.front().forecast.row; ++row) {
      if (!std::isnan(target_.values[row])) observed_.push_back(row);
    }
    for (const Step& step : steps_) {
      spread_ = std::max(spread_, step.forecast.prediction.upper - step.forecast.prediction.lower);
    }
  }

  std::string html() const {
    const Figure fan = chart();
    return fmt::format(
        R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0} · forecast</title><style>{1}{2}</style></head><body>
<header><div><p class=brand>Forecast</p><h1>{0}</h1><p style="padding-bottom:24px">{3}</p></div></header>
<main><div class=card><p class=lead>{4}</p><dl class=tiles>{5}</dl>{6}
<figure class=broad>{7}</figure><figure class=slim>{8}</figure></div>
<div class=card><h2>{9}</h2>{10}</div>
<div class=card><h2>How far to trust it</h2>{11}</div>
{12}</main><footer>Made by bann.</footer></body></html>
)",
        escaped(title_), style_sheet, own_style, escaped(subtitle()), escaped(answer()), tiles(),
        list_html(cautions(), "warnings"), draw(fan, broad_chart).svg, draw(fan, slim_chart).svg,
        escaped("Each " + noun() + (units_.empty() ? "" : ", in " + units_)),
        table_html(table(), ""), list_html(explanations(), "answers"), remarks());
  }

 private:
  bool dated() const { return !frame_.times.empty(); }
  bool within_days() const { return dated() && step_ != TimeStep{} && !in_days(step_); }

  /// On the rows' own clock, or else the row's number.
  double time_of(std::size_t row) const {
    if (!dated()) return row + 1.0;
    return frame_.times[row] + (frame_.offsets.empty() ? 0 : frame_.offsets[row]);
  }

  std::string date(std::size_t row, bool with_year = false) const {
    if (!dated()) return fmt::format("row {}", row + 1);
    const std::tm time = fmt::gmtime(static_cast<std::time_t>(std::llround(time_of(row))));
    if (step_.months > 0) return fmt::format("{:%b %Y}", time);
    std::string text = fmt::format("{:%a} {}\u00a0{:%b}", time, time.tm_mday, time);
    if (with_year) text += fmt::format(" {:%Y}", time);
    return within_days() ? fmt::format("{}, {:%H:%M}", text, time) : text;
  }

  /// What one row of the forecast is.
  std::string noun() const {
    if (dated() && frame_.step == one_day && step_ == one_day) return "day";
    return step_.months == 1 && frame_.step == step_ ? "month" : "step";
  }

  std::string number(double value) const { return rounded(value, spread_); }
  std::string with_units(const std::string& number) const {
    return units_.empty() ? number : number + " " + units_;
  }
  std::string threshold(std::size_t k) const {
    return with_units(thresholds_[k] == std::floor(thresholds_[k]) ? readable(thresholds_[k])
                                                                   : number_text(thresholds_[k]));
  }
  std::string range(double lower, double upper) const {
    return number(lower) + " to " + number(upper);
  }
  std::size_t last_row() const { return steps_.back().forecast.row; }

  std::string subtitle() const {
    std::string text = date(last_row(), true);
    if (steps_.size() > 1) text = date(steps_.front().forecast.row, true) + " to " + text;
    if (!frame_.offsets.empty()) text += " (UTC" + frame_.date(last_row()).substr(19) + ")";
    return observed_.empty() ? text : text + " · last measured " + date(observed_.back(), true);
  }

  std::string answer() const {
    const Prediction& last = steps_.back().forecast.prediction;
    if (thresholds_.empty()) {
      return fmt::format("Expect about {} on {}, and very likely {}.",
                         with_units(number(last.median)), date(last_row()),
                         with_units(range(last.lower, last.upper)));
    }
    return fmt::format("The chance of being above {} {} {} is {}.", threshold(0),
                       steps_.size() == 1 ? "on"
                       : noun() == "day"  ? "on at least one day up to"
                                          : "at least once up to",
                       date(last_row()), percent(steps_.back().passed[0]));
  }

  std::string tiles() const {
    std::string html;
    if (!observed_.empty()) {
      html += tile("Last measured, " + date(observed_.back()),
                   with_units(number(target_.values[observed_.back()])));
    }
    const Forecast& peak = std::ranges::max_element(steps_, {}, [](const Step& step) {
                             return step.forecast.prediction.median;
                           })->forecast;
    html +=
        tile((steps_.size() > 1 ? "Highest best estimate, " : "Best estimate, ") + date(peak.row),
             with_units(number(peak.prediction.median)));
    for (std::size_t k = 0; k < thresholds_.size(); ++k) {
      html += tile(fmt::format("Chance above {} by {}", threshold(k), date(last_row())),
                   percent(steps_.back().passed[k]));
    }
    return html;
  }

  /// The last observations: enough to show where the forecast comes from, and to leave it room.
  Series recent() const {
    constexpr std::size_t fewest = 14;
    const double span = 2 * (time_of(last_row()) - time_of(steps_.front().forecast.row));
    Series measured{.mark = Mark::points, .label = "measured", .colour = -1};
    for (std::size_t i = 0; i < observed_.size(); ++i) {
      const double time = time_of(observed_[i]);
      if (i + fewest < observed_.size() && time < time_of(observed_.back()) - span) continue;
      measured.x.push_back(time);
      measured.y.push_back(target_.values[observed_[i]]);
    }
    return measured;
  }

  Figure chart() const {
    constexpr int grey = 6;
    const Mark mark = steps_.size() > 1 ? Mark::band : Mark::intervals;
    Series wide{.mark = mark, .label = "very likely (95%)", .colour = grey};
    Series likely{.mark = Mark::band, .label = "as likely as not (50%)"};
    Series middle{.mark = steps_.size() > 1 ? Mark::line : Mark::points, .label = "best estimate"};
    for (const Step& step : steps_) {
      const Prediction& p = step.forecast.prediction;
      middle.x.push_back(time_of(step.forecast.row));
      middle.y.push_back(p.median);
      wide.lower.push_back(p.lower);
      wide.upper.push_back(p.upper);
      likely.lower.push_back(p.quantiles.end()[-2]);
      likely.upper.push_back(p.quantiles.back());
    }
    wide.x = likely.x = middle.x;
    Panel panel{.x = dated() ? Axis{"", Axis::Type::time} : Axis{"row"},
                .y = {units_.empty() ? title_ : units_}};
    const Series measured = recent();
    if (!observed_.empty()) panel.series.push_back(measured);
    panel.series.push_back(wide);
    if (steps_.size() > 1) panel.series.push_back(likely);
    panel.series.push_back(middle);
    const std::vector ends{observed_.empty() ? middle.x.front() : measured.x.front(),
                           middle.x.back()};
    for (std::size_t k = 0; k < thresholds_.size(); ++k) {
      panel.series.push_back({.mark = Mark::dashed,
                              .label = threshold(k),
                              .x = ends,
                              .y = {thresholds_[k], thresholds_[k]},
                              .colour = 1 + static_cast<int>(k % 4)});
    }
    return {.title = title_ + ": recent measurements and the forecast", .panels = {panel}};
  }

  Table table() const {
    Table table{.title = "forecast", .columns = {"Date", "Best estimate", "Very likely (95%)"}};
    for (std::size_t k = 0; k < thresholds_.size(); ++k) {
      table.columns.push_back("Chance above " + threshold(k));
      if (steps_.size() > 1) table.columns.emplace_back("At least once by then");
    }
    for (const Step& step : steps_) {
      const Prediction& p = step.forecast.prediction;
      auto& row = table.rows.emplace_back(
          std::vector<Cell>{date(step.forecast.row), number(p.median), range(p.lower, p.upper)});
      for (std::size_t k = 0; k < thresholds_.size(); ++k) {
        row.emplace_back(percent(p.exceedances[k]));
        if (steps_.size() > 1) row.emplace_back(percent(step.passed[k]));
      }
    }
    return table;
  }

  std::vector<std::string> cautions() const {
    std::vector<std::string> lines;
    std::size_t said = page_.outlook.short_members.empty() ? 0 : 1;
    const auto outside = std::ranges::find_if(
        steps_, [](const Step& step) { return step.forecast.prediction.outside_range(); });
    if (outside != steps_.end()) {
      ++said;
      lines.push_back(fmt::format(
          "From {}, conditions may go beyond any that the model learnt from, so its ranges are "
          "only a rough guide.",
          date(outside->forecast.row)));
    }
    if (!page_.outlook.short_members.empty()) {
      const Step& fewest = *std::ranges::min_element(steps_, {}, &Step::members);
      lines.push_back(fmt::format("Only {} of the {} scenarios reach {}.", fewest.members,
                                  page_.members, date(fewest.forecast.row)));
    }
    if (page_.warnings.size() > said) {
      lines.emplace_back(
          "The model's own checks found something to look into. Ask whoever runs it: the details "
          "are at the foot of this page.");
    }
    return lines;
  }

  /// From the run's table `skill`, at the furthest lead within this forecast.
  std::string track_record() const {
    std::string line;
    for (const Table& skill : gathered(page_.opened.findings, &Findings::tables)) {
      if (skill.name != "skill") continue;
      for (const std::vector<Cell>& row : skill.rows) {
        const double ahead = number_in(skill, row, "ahead");
        const bool free = std::isnan(ahead) && steps_.back().forecast.ahead > 0;
        if (text_in(skill, row, "group") != "all" || text_in(skill, row, "split") == "train" ||
            free || ahead > steps_.back().forecast.ahead)
          continue;
        line = fmt::format(
            "It was tested on {} past measurements that it had not learnt from, with its inputs "
            "known exactly. {} {:.0f}% of them fell in the very likely range.",
            readable(number_in(skill, row, "rows")),
            std::isnan(ahead)
                ? "In all,"
                : fmt::format("Looking {} ahead,", counted(std::lround(ahead), noun())),
            100 * number_in(skill, row, "coverage95"));
      }
    }
    return line;
  }

  /// Whether the forecast rests on values that had to be forecast themselves.
  bool needs_future_inputs() const {
    const Recipe recipe = Recipe::from(page_.opened.run.target.data().recipe);
    const auto ahead = static_cast<std::int64_t>(
        last_row() - (observed_.empty() ? steps_.front().forecast.row - 1 : observed_.back()));
    return std::ranges::any_of(recipe.terms, [&](const Term& term) {
      return !term.of_date() && !term.reads(recipe.target) && term.nearest < ahead;
    });
  }

  std::vector<std::string> explanations() const {
    std::vector<std::string> lines{
        "The real value is as likely to be above the best estimate as below it. It should fall in "
        "the very likely range 19 times in 20."};
    if (page_.members > 1) {
      lines.push_back(fmt::format(
          "The ranges take in {} scenarios of the inputs, such as the weather, as well as the "
          "model's own error.",
          page_.members));
    } else if (needs_future_inputs()) {
      lines.emplace_back(
          "The forecast of the inputs, such as the weather, is taken to be exact. It will not be, "
          "so the real uncertainty is greater than shown.");
    }
    if (std::string record = track_record(); !record.empty()) lines.push_back(std::move(record));
    return lines;
  }

  std::string remarks() const {
    const std::string lists =
        list_html(page_.warnings, "warnings") + list_html(page_.notes, "notes");
    return lists.empty()
               ? ""
               : "<details><summary>For the modeller</summary><div>" + lists + "</div></details>";
  }

  const ForecastPage& page_;
  const Frame& frame_;
  const std::vector<Step>& steps_;
  const std::vector<double>& thresholds_;
  const DataColumn& target_;
  TimeStep step_;
  std::string title_;
  std::string units_;
  std::vector<std::size_t> observed_;  ///< the rows before the forecast that have a target
  double spread_ = 0;                  ///< of the widest limits
};

}  // namespace

std::string forecast_page(const ForecastPage& page) { return Page(page).html(); }

}  // namespace bann::report
