// Numbers as they are written in different countries, and a column of them.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bann/data_source.hpp"
#include "settings.hpp"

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
  bool shows(char decimal) const { return (decimal == '.' ? point_ : comma_).line > 0; }

  void drop_last() { values_.pop_back(); }
  const std::vector<double>& values() const { return values_; }
  /// How often each of the first few words stands in it.
  const std::map<std::string, std::size_t, std::less<>>& labels() const { return labels_; }

  struct Marks {
    char decimal = 0;  ///< that the file's columns agree on, if any
    char delimiter = 0;
  };
  DataColumn finish(std::string name, Marks marks, const Settings& settings,
                    std::vector<std::string>& warnings);

 private:
  struct Example {
    std::size_t line = 0;
    std::string text;
    void note(std::string_view cell, std::size_t at) {
      if (line == 0) *this = {at, std::string(cell)};
    }
  };
  std::string settle(const std::string& name, Marks marks, const Settings& settings,
                     std::vector<std::string>& warnings);

  std::vector<double> values_;
  /// The rows on which the one point, or comma, was read as a decimal mark but may group thousands.
  std::vector<bool> doubtful_points_;
  std::vector<bool> doubtful_commas_;
  Example point_, comma_, doubtful_point_, doubtful_comma_, word_, percent_, fraction_;
  std::map<std::string, std::size_t, std::less<>> labels_;
  std::vector<std::string> label_order_;
  std::vector<std::uint8_t> label_numbers_;  ///< see DataColumn
  std::size_t numbers_ = 0;
  std::size_t words_ = 0;
  bool whole_numbers_ = false;
};

}  // namespace bann::delimited
