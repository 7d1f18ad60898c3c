#include "markup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace bann::report {
namespace {

/// The bytes of the character that `text` starts with; 0 unless it is UTF-8 and allowed in XML.
std::size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= ' ' || lead == '\n' || lead == '\t' ? 1 : 0;
  const std::size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  unsigned code = lead & (0x7FU >> length);
  for (const char c : text.substr(1, length - 1)) {
    if ((static_cast<unsigned char>(c) & 0xC0U) != 0x80) return 0;
    code = (code << 6U) | (static_cast<unsigned char>(c) & 0x3FU);
  }
  const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  const bool reserved = (code >= 0xD800 && code < 0xE000) || code == 0xFFFE || code == 0xFFFF;
  return overlong || reserved || code > 0x10FFFF ? 0 : length;
}

bool blank(const Cell& cell) {
  const auto* text = std::get_if<std::string>(&cell);
  return text != nullptr ? text->empty() : std::isnan(std::get<double>(cell));
}

bool numeric(const Cell& cell) {
  const auto* text = std::get_if<std::string>(&cell);
  return text == nullptr ? !blank(cell) : text->find('\n') != std::string::npos;
}

std::string cell_html(const std::string& text) {
  if (text == "true") return "<b class=yes>yes</b>";
  if (text == "false") return "<span class=no>no</span>";
  if (const std::size_t end = text.find('\n'); end != std::string::npos) {
    return escaped(text.substr(0, end)) + "<small>" + escaped(text.substr(end + 1)) + "</small>";
  }
  return text.size() > 60 ? "<div class=long>" + escaped(text) + "</div>" : escaped(text);
}

bool is_plain(double size) { return size == 0 || (size >= 1e-4 && size < 1e12); }

/// With thousands apart. Negative `decimals` round to tens, hundreds and so on.
std::string fixed(double number, int decimals) {
  const double unit = std::pow(10, -std::min(decimals, 0));
  const double size = decimals < 0 ? unit * std::round(std::abs(number) / unit) : std::abs(number);
  std::string text = fmt::format("{:.{}f}", size, std::max(decimals, 0));
  for (std::size_t at = std::min(text.find('.'), text.size()); at > 3;) text.insert(at -= 3, ",");
  const bool zero = text.find_first_not_of("0.") == std::string::npos;
  return (number < 0 && !zero ? "−" : "") + text;
}

bool is_standard_error(const Table& table, std::size_t column) {
  return column > 0 && column < table.columns.size() &&
         (table.columns[column] == "std_error" || table.columns[column] == "standard error");
}

}  // namespace

std::string escaped(std::string_view text) {
  constexpr std::array entities{"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  std::string out;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    if (length == 0) {
      out += "\uFFFD";
    } else {
      const std::size_t special = std::string_view("&<>\"'").find(text[0]);
      out += special < entities.size() ? entities[special] : text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return out;
}

std::string readable(double number, int figures) {
  if (std::isnan(number)) return "–";
  const double size = std::abs(number);
  const std::string sign = number < 0 ? "−" : "";
  if (std::isinf(number)) return sign + "∞";
  if (!is_plain(size)) return sign + fmt::format("{:.2g}", size);
  int decimals = 0;
  if (size != std::floor(size) && size < std::pow(10, figures + 1)) {
    decimals = std::max(figures >= 4 ? 1 : 0,
                        figures - 1 - static_cast<int>(std::floor(std::log10(size))));
  }
  return fixed(number, decimals);
}

std::pair<std::string, std::string> to_its_error(double value, double error) {
  constexpr int most_decimals = 9;
  const int decimals = error > 0 && std::isfinite(error)
                           ? 1 - static_cast<int>(std::floor(std::log10(error)))
                           : most_decimals + 1;
  if (decimals > most_decimals || !(std::abs(value) + error < 1e12)) {
    return {readable(value), readable(error, 2)};
  }
  return {fixed(value, decimals), fixed(error, decimals)};
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", readable(count), noun, count == 1 ? "" : "s");
}

std::size_t column_of(const Table& table, std::string_view name) {
  return std::ranges::find(table.columns, name) - table.columns.begin();
}

std::string text_in(const Table& table, const std::vector<Cell>& row, std::string_view column) {
  const std::size_t at = column_of(table, column);
  const auto* text = at < row.size() ? std::get_if<std::string>(&row[at]) : nullptr;
  return text != nullptr ? *text : "";
}

double number_in(const Table& table, const std::vector<Cell>& row, std::string_view column) {
  const std::size_t at = column_of(table, column);
  const auto* number = at < row.size() ? std::get_if<double>(&row[at]) : nullptr;
  return number != nullptr ? *number : std::numeric_limits<double>::quiet_NaN();
}

bool is_shown(const Table& table) {
  return !table.rows.empty() && (!table.title.empty() || table.place == Table::Place::page);
}

std::string title_of(const Table& table) { return table.title.empty() ? table.name : table.title; }

std::vector<ShownColumn> shown_columns(const Table& table) {
  std::vector<ShownColumn> columns;
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    const auto any = [&](auto test) {
      return std::ranges::any_of(table.rows,
                                 [&](const auto& row) { return c < row.size() && test(row[c]); });
    };
    if (!any([](const Cell& cell) { return !blank(cell); })) continue;
    columns.push_back({c, table.columns[c], any(numeric)});
    std::ranges::replace(columns.back().heading, '_', ' ');  // so that it can wrap
  }
  return columns;
}

std::string cell_text(const Table& table, const std::vector<Cell>& row, std::size_t column) {
  const auto number = [&](std::size_t at) {
    const auto* value = at < row.size() ? std::get_if<double>(&row[at]) : nullptr;
    return value == nullptr ? std::numeric_limits<double>::quiet_NaN() : *value;
  };
  if (column >= row.size()) return "";
  if (const auto* text = std::get_if<std::string>(&row[column])) return *text;
  if (is_standard_error(table, column)) return to_its_error(0, number(column)).second;
  return is_standard_error(table, column + 1)
             ? to_its_error(number(column), number(column + 1)).first
             : readable(number(column));
}

std::string table_html(const Table& table, const std::string& file) {
  constexpr std::size_t most_rows = 200;
  if (!is_shown(table)) return "";
  const std::vector<ShownColumn> columns = shown_columns(table);
  const auto attributes = [](const ShownColumn& column) {
    return column.numeric ? " class=n" : "";
  };
  std::string html =
      fmt::format("<div class=\"table{}\"><h4>{}</h4><div class=scroll><table><thead><tr>",
                  columns.size() <= 4 ? " narrow" : "", escaped(title_of(table)));
  for (const ShownColumn& column : columns) {
    html += fmt::format("<th{}>{}</th>", attributes(column), escaped(column.heading));
  }
  html += "</tr></thead><tbody>\n";
  for (std::size_t r = 0; r < std::min(table.rows.size(), most_rows); ++r) {
    const std::vector<Cell>& row = table.rows[r];
    html += text_in(table, row, "selected") == "true" ? "<tr class=chosen>" : "<tr>";
    for (const ShownColumn& column : columns) {
      html += fmt::format("<td{}>{}</td>", attributes(column),
                          cell_html(cell_text(table, row, column.place)));
    }
    html += "</tr>\n";
  }
  html += "</tbody></table></div>";
  if (table.rows.size() > most_rows) {
    html += fmt::format("<p class=source>The first {} of {}{}.</p>", most_rows,
                        counted(table.rows.size(), "row"),
                        file.empty() ? "" : "; all are in " + escaped(file));
  } else if (table.rows.size() > 11) {  // it may scroll
    html += fmt::format("<p class=source>{} rows{}</p>", table.rows.size(),
                        file.empty() ? "" : " · " + escaped(file));
  } else if (!file.empty()) {
    html += fmt::format("<p class=source>{}</p>", escaped(file));
  }
  return html + "</div>\n";
}

std::string list_html(const std::vector<std::string>& lines, std::string_view css_class) {
  if (lines.empty()) return "";
  std::string html = fmt::format("<ul class={}>", css_class);
  for (const std::string& line : lines) html += "<li>" + escaped(line) + "</li>\n";
  return html + "</ul>\n";
}

}  // namespace bann::report
