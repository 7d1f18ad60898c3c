#include "print.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <span>

#include "markup.hpp"

namespace bann::report {
namespace {

using Replacement = std::pair<std::string_view, std::string_view>;
using Line = std::vector<std::string>;

// A bracket or a star at the start of a row would be read as part of the last row's end.
constexpr auto for_latex = std::to_array<Replacement>({{"\\", "\\textbackslash{}"},
                                                       {"{", "\\{"},
                                                       {"}", "\\}"},
                                                       {"$", "\\$"},
                                                       {"&", "\\&"},
                                                       {"#", "\\#"},
                                                       {"%", "\\%"},
                                                       {"_", "\\_"},
                                                       {"^", "\\textasciicircum{}"},
                                                       {"~", "\\textasciitilde{}"},
                                                       {"<", "\\textless{}"},
                                                       {">", "\\textgreater{}"},
                                                       {"|", "\\textbar{}"},
                                                       {"[", "{[}"},
                                                       {"]", "{]}"},
                                                       {"*", "{*}"},
                                                       {"−", "$-$"},
                                                       {"±", "$\\pm$"},
                                                       {"†", "\\dag{}"},
                                                       {"‡", "\\ddag{}"},
                                                       {"–", "--"},
                                                       {"∞", "$\\infty$"},
                                                       {"√", "$\\surd$"},
                                                       {"≥", "$\\geq$"},
                                                       {"≤", "$\\leq$"},
                                                       {"σ", "$\\sigma$"},
                                                       {"φ", "$\\phi$"},
                                                       {"ν", "$\\nu$"},
                                                       {"μ", "$\\mu$"},
                                                       {"\n", " "}});
constexpr auto for_markdown = std::to_array<Replacement>({{"\\", "\\\\"},
                                                          {"|", "\\|"},
                                                          {"*", "\\*"},
                                                          {"_", "\\_"},
                                                          {"`", "\\`"},
                                                          {"[", "\\["},
                                                          {"]", "\\]"},
                                                          {"<", "&lt;"},
                                                          {">", "&gt;"},
                                                          {"&", "&amp;"},
                                                          {"$", "\\$"},
                                                          {"~", "\\~"},
                                                          {"^", "\\^"},
                                                          {"\n", " "}});

std::string replaced(std::string_view text, std::span<const Replacement> replacements) {
  std::string out;
  while (!text.empty()) {
    const auto found = std::ranges::find_if(
        replacements, [&](const Replacement& one) { return text.starts_with(one.first); });
    if (found == replacements.end()) {
      out += static_cast<unsigned char>(text.front()) < ' ' ? ' ' : text.front();
      text.remove_prefix(1);
    } else {
      out += found->second;
      text.remove_prefix(found->first.size());
    }
  }
  return out;
}

/// The headings, and then each row.
std::vector<Line> lines_of(const Table& table, const std::vector<ShownColumn>& columns) {
  std::vector<Line> lines(1 + table.rows.size());
  for (const ShownColumn& column : columns) {
    lines[0].push_back(column.heading);
    for (std::size_t r = 0; r < table.rows.size(); ++r) {
      const std::string text = cell_text(table, table.rows[r], column.place);
      lines[r + 1].push_back(text == "true" ? "yes" : text == "false" ? "no" : text);
    }
  }
  return lines;
}

std::string joined(Line line, std::span<const Replacement> replacements, const char* between) {
  for (std::string& text : line) text = replaced(text, replacements);
  return fmt::format("{}", fmt::join(line, between));
}

}  // namespace

std::string table_latex(const Table& table) {
  const std::vector<ShownColumn> columns = shown_columns(table);
  const std::vector<Line> lines = lines_of(table, columns);
  std::string alignment;
  for (const ShownColumn& column : columns) alignment += column.numeric ? 'r' : 'l';
  std::string body;
  for (const Line& line : lines) {
    body += joined(line, for_latex, " & ") + (body.empty() ? " \\\\\n\\midrule\n" : " \\\\\n");
  }
  return fmt::format(R"({} It needs the packages booktabs and adjustbox.
\begin{{table}}
\centering
\caption{{{}}}
\begin{{adjustbox}}{{max width=\linewidth}}
\begin{{tabular}}{{{}}}
\toprule
{}\bottomrule
\end{{tabular}}
\end{{adjustbox}}
\end{{table}}
)",
                     latex_opening, replaced(title_of(table), for_latex), alignment, body);
}

std::string table_markdown(const Table& table) {
  const std::vector<ShownColumn> columns = shown_columns(table);
  std::string rule = "|";
  for (const ShownColumn& column : columns) rule += column.numeric ? "--:|" : "---|";
  std::string body;
  for (const Line& line : lines_of(table, columns)) {
    body += "| " + joined(line, for_markdown, " | ") + " |\n" + (body.empty() ? rule + "\n" : "");
  }
  return fmt::format("{}\n\n**{}**\n\n{}", markdown_opening,
                     replaced(title_of(table), for_markdown), body);
}

}  // namespace bann::report
