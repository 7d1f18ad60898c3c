// The different cells of a column, for as long as they are few.
#pragma once

#include <limits>
#include <unordered_map>

#include "bann/data_source.hpp"

namespace bann::delimited {

class Labels {
 public:
  void add(std::string_view text, std::size_t row) {
    if (too_many_) return;
    auto found = numbers_.find(text);
    if (found == numbers_.end()) {
      if (texts_.size() == std::numeric_limits<std::uint8_t>::max()) {
        *this = {};
        too_many_ = true;
        return;
      }
      texts_.emplace_back(text);
      counts_.push_back(0);
      found = numbers_.emplace(text, texts_.size()).first;
    }
    rows_.resize(row);
    rows_.push_back(found->second);
    ++counts_[found->second - 1];
  }

  const std::vector<std::string>& texts() const { return texts_; }
  const std::vector<std::size_t>& counts() const { return counts_; }

  void give_to(DataColumn& column, std::size_t rows) && {
    if (texts_.empty()) return;
    column.labels = std::move(texts_);
    column.label_numbers = std::move(rows_);
    column.label_numbers.resize(rows);
  }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  std::unordered_map<std::string, std::uint8_t, Hash, std::equal_to<>> numbers_;
  std::vector<std::string> texts_;
  std::vector<std::size_t> counts_;
  std::vector<std::uint8_t> rows_;  ///< see DataColumn::label_numbers
  bool too_many_ = false;
};

}  // namespace bann::delimited
