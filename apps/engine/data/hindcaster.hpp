#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "bann/frame.hpp"

namespace bann {

/// For Dataset::hindcaster. `rows` are the dataset's, in the frame.
std::shared_ptr<const Hindcaster> hindcaster_of(Frame frame, const Recipe& recipe,
                                                std::vector<std::size_t> rows);

}  // namespace bann
