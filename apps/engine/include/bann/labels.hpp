// The classes and categories of new rows, as a run knows them.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bann/dataset.hpp"
#include "bann/frame.hpp"

namespace bann {

struct UnseenLabel {
  std::size_t row = 0;  ///< of the frame
  std::string column;
  std::string label;
};

/// Turns the target's labels into their places in Dataset::classes. A class or a category that no
/// training row had becomes a gap, and is returned.
std::vector<UnseenLabel> match_labels(const Dataset& trained, Frame& frame);

}  // namespace bann
