// Numbers as they are written in different countries, and a column of them.
#pragma once

#include <map>

#include "bann/data_source.hpp"
#include "records.hpp"

namespace bann::delimited {

/// What the text is worth if `decimal` marks its fraction; other marks may group thousands.
/// 45% is 45.
std::optional<double> parse_number(std::string_view text, char decimal);
bool is_number(std::string_view text);    ///< under either mark
double number_in(std::string_view text);  ///< with a point if it can be; NaN if it is none
bool is_missing(std::string_view text, const Settings& settings);

/// Gathers a column's cells. 1,234 cannot be read until some other cell shows what a comma means.
class NumberColumn {
 public:
  void add(std::string_view text, std::size_t line, const Settings& settings);
  bool shows(char decimal) const { return (decimal == '.' ? point_ : comma_).sure.line > 0; }

  void reserve(std::size_t rows) { values_.reserve(rows); }
  void drop_last() { values_.pop_back(); }
  const std::vector<double>& values() const { return values_; }
  /// How often each of the first few words stands in it.
  const std::map<std::string, std::size_t, std::less<>>& labels() const { return labels_; }

  /// `decimal` is the mark that the file's columns agree on, if any.
  DataColumn finish(std::string name, char decimal, char delimiter, const Settings& settings,
                    std::vector<std::string>& warnings);

 private:
  struct Example {
    std::size_t line = 0;
    std::string text;
    void note(std::string_view cell, std::size_t at) {
      if (line == 0) *this = {at, std::string(cell)};
    }
  };
  /// The cells that show a point, or a comma, to be the decimal mark, and those where it was
  /// read so but may group thousands.
  struct Mark {
    Example sure, doubtful;
    std::vector<bool> doubtful_rows;
  };
  std::string settle(const std::string& name, char decimal, char delimiter,
                     const Settings& settings, std::vector<std::string>& warnings);

  std::vector<double> values_;
  Mark point_, comma_;
  Example word_, percent_, fraction_;
  std::map<std::string, std::size_t, std::less<>> labels_;
  std::vector<std::string> label_order_;
  std::vector<std::uint8_t> label_numbers_;  ///< see DataColumn
  std::size_t numbers_ = 0;
  std::size_t words_ = 0;
  bool whole_numbers_ = false;
};

}  // namespace bann::delimited
