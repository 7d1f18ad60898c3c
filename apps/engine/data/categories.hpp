// Columns whose cells are names: the classes of a target, and the categories of an input.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bann/frame.hpp"
#include "bann/labels.hpp"

namespace bann {

/// Whether one of the words of a name is in a list with a space around each word.
bool has_word(const std::string& name, std::string_view list);

/// As Frame::numeric, for a column that may hold anything.
std::size_t column_named(const Frame& frame, std::string_view name, const Value& asker);

/// Whether it is a column of text with few enough different cells to be categories.
bool holds_labels(const DataColumn& column);

struct Categories {
  /// As they are written, in order of value or else of the alphabet. 1 and 1.0 are one.
  std::vector<std::string> labels;
  std::vector<double> places;  ///< of each row among the labels; NaN for a gap

  /// How many of these rows have each label.
  std::vector<std::size_t> counts(std::span<const std::size_t> rows) const;
};
/// Throws InputError if the column has too many different cells.
Categories categories_of(const Frame& frame, std::size_t column);

/// 1 where the column has the label, 0 where it has another, and NaN for a gap.
std::vector<double> indicator(const Frame& frame, std::size_t column, const std::string& label);

/// Whether a column sorts these rows into groups, rather than naming each or flagging it. One of
/// whole numbers does so only under a name such as `site`.
bool is_category(const Frame& frame, std::size_t column, std::span<const std::size_t> rows);

/// Makes a gap of each cell that has none of these labels, and returns those.
std::vector<UnseenLabel> keep_labels(Frame& frame, std::size_t column,
                                     std::span<const std::string> labels);
/// The same, and the column's values become the places of its labels among these.
std::vector<UnseenLabel> number_classes(Frame& frame, std::size_t column,
                                        std::span<const std::string> classes);

/// Gives a column the labels of more rows, which bring it to `total`.
void append_labels(DataColumn& column, const DataColumn& more, std::size_t total);

}  // namespace bann
