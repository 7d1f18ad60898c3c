// The page: the answer, the comparison, then each run.
#include "bann/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>

#include "bann/error.hpp"
#include "bann/support/comparison.hpp"
#include "bann/support/factors.hpp"
#include "bann/support/mixing.hpp"
#include "bann/text.hpp"
#include "comparison.hpp"
#include "markup.hpp"
#include "own_files.hpp"
#include "print.hpp"
#include "svg.hpp"

namespace bann {
namespace report {
namespace {

namespace fs = std::filesystem;
using Runs = std::vector<const StoredRun*>;

constexpr std::size_t most_runs = 40;
constexpr std::size_t most_run_bytes = 8'500'000;

std::string flow(const std::string& html) {
  return html.empty() ? "" : "<div class=flow>" + html + "</div>\n";
}

std::string badge(const std::string& kind, const std::string& text) {
  return fmt::format(" <span class=\"badge {}\">{}</span>", escaped(kind), escaped(text));
}

std::string folded_text(const std::string& title, const Value& table) {
  if (!table.is(Value::Type::table)) return "";
  return fmt::format("<details><summary>{}</summary><pre>{}</pre></details>\n", title,
                     escaped(table.document()));
}

std::string tiles_html(const std::vector<Score>& scores) {
  std::string html;
  for (const auto& [name, value] : scores) {
    if (std::isnan(value)) continue;
    html += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", escaped(name),
                        readable(value, name.ends_with("R-hat") ? 4 : 3));
  }
  return html.empty() ? "" : "<dl class=tiles>" + html + "</dl>\n";
}

std::vector<Score> sampling_scores(const StoredRun& run) {
  return {{"largest R-hat", run.number("rhat_max")},
          {"effective draws", std::round(run.number("ess_median"))},
          {"CPU seconds", run.number("cpu_seconds")}};
}

std::string heading_of(const StoredRun& run, const std::vector<support::Factor>& factors,
                       bool replicated) {
  const std::string setting = factors.empty() ? setting_of(run) : support::label_of(run, factors);
  if (!replicated) return setting.empty() ? run.name : setting;
  return fmt::format("{}{}replicate {}", setting, setting.empty() ? "" : ", ", run.replicate);
}

class Report {
 public:
  explicit Report(const Study& study)
      : study_(study), settings_(compare_settings(study)), selected_(selected_runs(study)) {
    for (const StoredRun& run : study.runs) {
      by_name_[run.name] = &run;
      replicated_ = replicated_ || run.replicate > 1;
    }
  }

  void write(const std::vector<std::string>& wanted) {
    const std::string comparison = comparison_html();
    const std::string runs = runs_html(wanted);  // before the answer, which links to them
    write_file(study_.directory + "/report.html",
               fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{} · bann report</title><style>{}</style></head><body>
{}<main>{}{}{}<section id="experiment"><h2>Experiment</h2>{}{}</section></main>
<footer>Each figure is also a file in figures/, and each table is in tables/ as LaTeX and Markdown.
To rebuild this page: bann report DIR</footer>
</body></html>
)",
                           escaped(study_.name), style_sheet, header_html(!comparison.empty()),
                           answer_html(), comparison, runs,
                           folded_text("The experiment as run", study_.experiment),
                           folded_text("Provenance", study_.provenance)));
    for (const OwnFiles* files : {&figures_, &latex_, &markdown_}) files->remove_stale();
  }

 private:
  Runs with_status(const std::string& status) const {
    Runs runs;
    for (const StoredRun& run : study_.runs) {
      if (run.status == status) runs.push_back(&run);
    }
    return runs;
  }

  std::string header_html(bool compared) const {
    double seconds = 0;
    for (const StoredRun* run : with_status("done")) seconds += run->number("cpu_seconds");
    std::string badges;
    if (!with_status("unfinished").empty()) badges += badge("warning", "unfinished");
    if (const Runs failed = with_status("failed"); !failed.empty()) {
      badges += badge("failed", counted(failed.size(), "run") + " failed");
    }
    return fmt::format(
        "<header><div><p class=brand>bann report</p><h1>{}{}</h1><p>{} of {} done · {} CPU seconds "
        "of sampling</p><nav><a href=\"#answer\">Answer</a>{}<a href=\"#runs\">Runs</a>"
        "<a href=\"#experiment\">Experiment</a></nav></div></header>\n",
        escaped(study_.name), badges, readable(with_status("done").size()),
        counted(study_.runs.size(), "run"), readable(seconds, 3),
        compared ? "<a href=\"#comparison\">Comparison</a>" : "");
  }

  std::string link(const StoredRun& run) const {
    std::string title = escaped(run.name);
    if (!drawn_.contains(&run)) return title;
    return fmt::format("<a href=\"#run-{}\">{}</a>", &run - study_.runs.data(), title);
  }

  std::string warnings_html() const {
    std::vector<StudyWarning> kinds = warnings_of(study_);
    if (const Runs unfinished = with_status("unfinished"); !unfinished.empty()) {
      kinds.insert(kinds.begin(),
                   {"This study is unfinished, so its answer may change. Run it again to go on.",
                    unfinished});
    }
    std::string html;
    // Those of the comparison have no other place on the page.
    const std::size_t most_kinds = 12 + gathered(study_.comparison, &Findings::warnings).size();
    for (std::size_t k = 0; k < std::min(kinds.size(), most_kinds); ++k) {
      const auto& [text, runs] = kinds[k];
      html += "<li>" + escaped(text);
      if (study_.runs.size() > 1 && !runs.empty()) {
        html += "<small>" + link(*runs[0]);
        if (runs.size() > 1)
          html += fmt::format("; likewise {}: ", counted(runs.size() - 1, "other run"));
        for (std::size_t i = 1; i < std::min<std::size_t>(runs.size(), 5); ++i) {
          html += (i > 1 ? ", " : "") + link(*runs[i]);
        }
        html += runs.size() > 5 ? ", …</small>" : "</small>";
      }
      html += "</li>\n";
    }
    if (kinds.size() > most_kinds) {
      html += fmt::format("<li>And {}: see the runs.</li>",
                          counted(kinds.size() - most_kinds, "other warning"));
    }
    return html.empty() ? "" : "<ul class=warnings>" + html + "</ul>\n";
  }

  std::string answer_html() const {
    std::vector<std::string> headlines = headlines_of(study_);
    const StoredRun* featured = selected_.size() == 1 ? selected_[0] : nullptr;
    if (study_.runs.size() == 1) featured = study_.runs.data();
    if (gathered(study_.comparison, &Findings::headlines).empty()) {
      const std::vector<std::string>& effects = settings_.effects.headlines;
      headlines.insert(headlines.begin(), effects.begin(), effects.end());
      std::ranges::copy(settings_.findings.headlines, std::back_inserter(headlines));
    }
    if (headlines.empty()) {
      headlines.emplace_back(with_status("done").empty() ? "No run is done."
                             : study_.runs.size() == 1   ? "The run is done."
                                                         : "No model is selected.");
    }
    // The first sentence is set large.
    const std::size_t end = std::min(headlines[0].find(". "), headlines[0].size() - 1) + 1;
    std::string html = "<p class=lead>" + escaped(headlines[0].substr(0, end)) + "</p>\n";
    headlines[0].erase(0, end + 1);
    std::erase(headlines, "");
    html += list_html(headlines, "answers");
    if (featured != nullptr && featured->done() && study_.runs.size() > 1) {
      html += "<p class=caption>The selected run, " + link(*featured) + "</p>";
    }
    if (featured != nullptr && featured->done()) {
      std::vector<Score> scores = prediction_scores(*featured);
      scores.resize(std::min<std::size_t>(scores.size(), 3));
      for (const Score& score : sampling_scores(*featured)) scores.push_back(score);
      html += tiles_html(scores);
    }
    return "<section id=\"answer\"><h2>Answer</h2><div class=card>" + html + warnings_html() +
           "</div></section>\n";
  }

  std::string figures_html(const std::vector<Findings>& findings, const std::string& folder) {
    std::string html;
    for (const Figure& figure : gathered(findings, &Findings::figures)) {
      if (figure.panels.empty()) continue;
      const Drawing drawing = draw(figure);
      figures_.write(folder, figure.name, drawing.svg + '\n');
      html += fmt::format("<figure{}><figcaption><b>{}</b>{}</figcaption>{}</figure>\n",
                          drawing.wide ? " class=wide" : "", escaped(figure.title),
                          escaped(figure.caption), drawing.svg);
    }
    return html.empty() ? "" : "<div class=figures>" + html + "</div>\n";
  }

  /// `folder` is for its copies, and `file` has its numbers.
  std::string printed(const Table& table, const std::string& folder, const std::string& file) {
    if (!is_shown(table)) return "";
    const std::string name = table.name.empty() ? table.title : table.name;
    latex_.write(folder, name, table_latex(table));
    markdown_.write(folder, name, table_markdown(table));
    return table_html(table, file);
  }

  std::string tables_html(const std::vector<Table>& tables, const std::string& run) {
    std::string html;
    for (const Table& table : tables) {
      const std::string folder = table.place == Table::Place::run_file ? "runs/" + run + "/" : "";
      html += printed(table, run.empty() ? "" : file_name(run) + "/",
                      table.place == Table::Place::page ? "" : folder + table.name + ".csv");
    }
    return html;
  }

  std::string comparison_html() {
    const std::string file = study_.directory + "/comparison.csv";
    if (study_.runs.size() < 2) {
      fs::remove(file);
      return "";
    }

    write_file(file, csv_text(settings_.file));
    if (factors_.size() > 1) {
      write_file(study_.directory + "/effects.csv", csv_text(settings_.effects_file));
    }
    std::string html = figures_html(study_.comparison, "");
    for (const Findings& findings : study_.comparison) {
      html += flow(tables_html(findings.tables, "")) + list_html(findings.notes, "notes");
    }
    for (const auto& [findings, source] :
         {std::pair(&settings_.findings, "comparison.csv"), {&settings_.effects, "effects.csv"}}) {
      html += figures_html({*findings}, "");
      for (const Table& table : findings->tables) html += flow(printed(table, "", source));
    }
    return "<section id=\"comparison\"><h2>Comparison</h2><div class=card>" + html +
           list_html(settings_.findings.notes, "notes") + "</div></section>\n";
  }

  std::string run_html(const StoredRun& run, bool open) {
    std::vector<std::string> warnings = gathered(run.findings, &Findings::warnings);
    std::string badges = std::ranges::count(selected_, &run) > 0 ? badge("", "selected") : "";
    if (!run.done()) badges += badge(run.status == "failed" ? "failed" : "warning", run.status);
    if (!loss_to_baseline(run).empty()) badges += badge("warning", "loses to a baseline");
    if (const std::string mixing = support::mixing_of(run); mixing == "ensemble")
      badges += badge("", mixing);
    if (!warnings.empty()) badges += badge("warning", counted(warnings.size(), "warning"));
    if (!run.message.empty()) warnings.insert(warnings.begin(), run.message);

    std::vector<Score> scores = {{"parameters", run.number("parameters")},
                                 {"training rows", run.number("train_rows")},
                                 {"acceptance", run.number("acceptance")},
                                 {"evaluations", run.number("evaluations")}};
    for (const Score& score : sampling_scores(run)) scores.push_back(score);
    std::string brief;
    if (const auto skill = prediction_scores(run); !skill.empty()) {
      brief = fmt::format("{} {}", skill[0].name, readable(skill[0].value));
    }
    if (const double rhat = run.number("rhat_max"); !std::isnan(rhat)) {
      brief += fmt::format("{}R-hat {}", brief.empty() ? "" : " · ", readable(rhat));
    }

    const char* scale =
        support::knows_own_units(run) ? "in the target's own units" : "on the model's scale";
    Table evidence{.name = "evidence",
                   .title = fmt::format("Evidence, {}", scale),
                   .columns = {"method", "log evidence", "standard error", "reliable", "note"}};
    for (const StoredEvidence& e : run.evidence) {
      evidence.rows.push_back({e.label, e.log_evidence + support::to_own_units(run), e.std_error,
                               e.reliable ? "true" : "false", e.note});
    }
    std::string tables = printed(evidence, file_name(run.name) + "/", "evidence.csv");
    tables += tables_html(gathered(run.findings, &Findings::tables), run.name);
    // A lone run's answer is the study's, and stands above.
    const std::string answer = study_.runs.size() == 1 ? ""
                                                       : list_html(headlines_of(run), "answers") +
                                                             list_html(warnings, "warnings");
    return fmt::format(
        "<details id=\"run-{}\"{}><summary><b>{}</b>{}<span class=brief>{}</span></summary><div>"
        "{}{}{}{}{}{}</div></details>\n",
        &run - study_.runs.data(), open ? " open" : "",
        escaped(heading_of(run, factors_, replicated_)), badges, escaped(brief), answer,
        tiles_html(scores), figures_html(run.findings, file_name(run.name) + "/"), flow(tables),
        list_html(gathered(run.findings, &Findings::notes), "notes"),
        folded_text("Settings of " + escaped(run.name), run.settings));
  }

  std::string runs_html(const std::vector<std::string>& wanted) {
    Runs queue;
    for (const std::string& name : wanted) queue.push_back(by_name_.at(name));
    queue.insert(queue.end(), selected_.begin(), selected_.end());
    for (const char* status : {"done", "failed", "unfinished"}) {
      for (const StoredRun* run : with_status(status)) queue.push_back(run);
    }
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < queue.size(); ++i) {
      if (i >= wanted.size() && (drawn_.size() >= most_runs || bytes > most_run_bytes)) break;
      if (drawn_.contains(queue[i])) continue;
      bytes += (drawn_[queue[i]] = run_html(*queue[i], i == 0 || i < wanted.size())).size();
    }
    std::string html = "<section id=\"runs\"><h2>Runs</h2>\n";
    if (drawn_.size() < study_.runs.size()) {
      html += list_html({fmt::format("There is room here for {} of the {}; runs.csv has them all. "
                                     "To draw another: bann report DIR --run NAME",
                                     drawn_.size(), counted(study_.runs.size(), "run"))},
                        "notes");
    }
    for (const auto& [run, section] : drawn_) html += section;
    return html + "</section>\n";
  }

  const Study& study_;
  Comparison settings_;
  Runs selected_;
  std::map<std::string, const StoredRun*> by_name_;
  bool replicated_ = false;
  std::map<const StoredRun*, std::string> drawn_;  ///< in the study's order
  std::vector<support::Factor> factors_ = support::factors_of(study_);
  OwnFiles figures_{study_.directory + "/figures", ".svg", svg_opening};
  OwnFiles latex_{study_.directory + "/tables", ".tex", latex_opening};
  OwnFiles markdown_{study_.directory + "/tables", ".md", markdown_opening};
};

}  // namespace
}  // namespace report

void write_report(const Study& study, const std::vector<std::string>& wanted) {
  std::vector<std::string> names(study.runs.size());
  std::ranges::transform(study.runs, names.begin(), &StoredRun::name);
  for (const std::string& name : wanted) {
    if (std::ranges::count(names, name) > 0) continue;
    throw InputError(
        fmt::format("--run: {} has no run '{}'{}", study.directory, name, suggest(name, names)));
  }
  report::Report(study).write(wanted);
}

}  // namespace bann
