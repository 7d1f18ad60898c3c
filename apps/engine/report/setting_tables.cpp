// The comparison's tables: a column for each factor, and a row for each setting.
#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "markup.hpp"
#include "setting.hpp"

namespace bann::report {
namespace {

using Names = std::vector<std::string>;
using Measure = std::function<Mean(const Setting&, const std::string&)>;

/// "5 replicates", if every setting that is done has as many.
std::string replicates_in(const Design& design) {
  std::size_t count = 0;
  for (const Setting& setting : design.settings) {
    if (count > 0 && !setting.done.empty() && setting.done.size() != count) return "";
    count = std::max(count, setting.done.size());
  }
  return counted(count, "replicate");
}

/// A setting with none of the quantities has no row.
Table table_of(const Design& design, const Names& quantities, const Measure& value,
               const std::string& extra_name = "",
               const std::function<Cell(const Setting&)>& extra = nullptr) {
  Table table;
  for (const support::Factor& factor : design.factors) table.columns.push_back(factor.name);
  if (design.factors.empty()) table.columns.emplace_back("setting");
  if (extra) table.columns.push_back(extra_name);
  table.columns.insert(table.columns.end(), quantities.begin(), quantities.end());
  for (const Setting& setting : design.settings) {
    std::vector<Cell> row;
    row.reserve(table.columns.size());
    for (const support::Factor& factor : design.factors) {
      row.emplace_back(factor.labels[factor.level_of(*setting.first)]);
    }
    if (row.empty()) row.emplace_back(setting.label);
    std::get<std::string>(row.back()) += setting.mark();
    if (extra) row.push_back(extra(setting));
    bool any = false;
    for (const std::string& quantity : quantities) {
      const Mean mean = value(setting, quantity);
      any = any || mean.count > 0;
      row.push_back(cell_of(mean));
    }
    if (any) table.rows.push_back(std::move(row));
  }
  return table;
}

Table means_table(const Design& design, const Names& quantities) {
  if (!replicates_in(design).empty()) return table_of(design, quantities, level);
  return table_of(design, quantities, level, "replicates",
                  [](const Setting& setting) { return 1.0 * setting.done.size(); });
}

Mean with_standard_error(const Setting& setting, const std::string& quantity) {
  const Mean mean = level(setting, quantity);
  if (mean.count < 2) return {};
  return {.count = mean.count, .value = mean.value, .half_width = mean.std_error};
}

}  // namespace

Cell cell_of(const Mean& mean) {
  if (!(mean.half_width > 0)) return mean.value;
  const auto [value, error] = to_its_error(mean.value, mean.half_width);
  return fmt::format("{}\n± {}", value, error);
}

std::string Design::key_to_marks() const {
  const auto any = [&](std::string_view mark) {
    return std::ranges::any_of(settings,
                               [&](const Setting& one) { return one.mark().ends_with(mark); });
  };
  return std::string(any("†") ? " † Not converged." : "") +
         (any("‡") ? " ‡ An ensemble of chains that do not mix." : "");
}

void add_tables(const Design& design, Findings& findings) {
  const std::string count = replicates_in(design);
  const std::string means =
      design.replicated ? "means over " + (count.empty() ? "the replicates" : count) + ", " : "";
  const auto add = [&](const char* name, const std::string& title, Table table) {
    table.name = name;
    table.title = title + design.key_to_marks();
    findings.tables.push_back(std::move(table));
  };
  const auto titled = [&](const char* title) {
    return fmt::format("{}: {}with 95% intervals.", title, means);
  };
  Names skill;
  Names others;
  for (const std::string& name : design.results) (is_skill(name) ? skill : others).push_back(name);
  add("results", titled("Results"), means_table(design, skill));
  add("other_results", titled("Other results"), means_table(design, others));

  Names paired = skill;
  paired.insert(paired.end(), {"CPU seconds", "ESS per second"});
  add("differences", titled("Paired differences"),
      table_of(design, paired, difference, "less", [](const Setting& setting) {
        return setting.baseline == nullptr ? ""
                                           : setting.baseline->label + setting.baseline->mark();
      }));
  add("cost", design.replicated ? titled("Cost and efficiency") : "Cost and efficiency.",
      means_table(design, design.costs));
  add("standard_errors", "Means and standard errors over the replicates.",
      table_of(design, skill, with_standard_error));
}

}  // namespace bann::report
