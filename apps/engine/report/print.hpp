// A table as the page shows it, for a paper or for notes.
#pragma once

#include <string>
#include <string_view>

#include "bann/findings.hpp"

namespace bann::report {

/// How each file starts.
inline constexpr std::string_view latex_opening = "% From bann report.";
inline constexpr std::string_view markdown_opening = "<!-- From bann report. -->";

/// A `table` with a caption, ruled by the package booktabs.
std::string table_latex(const Table& table);
/// A pipe table, as GitHub and Pandoc read it.
std::string table_markdown(const Table& table);

}  // namespace bann::report
