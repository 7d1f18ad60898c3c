// The rows that `bann predict` is asked about.
#pragma once

#include <cstddef>

#include "bann/experiment.hpp"
#include "bann/frame.hpp"
#include "command.hpp"

namespace bann::app {

/// Reads the files as the run read its own, and adds a row for each step to forecast.
Frame frame_of(const Arguments& arguments, const OpenedRun& opened, const Recipe& recipe);
/// The first row that `--from` asks for.
std::size_t first_row_of(const Arguments& arguments, const Frame& frame);

}  // namespace bann::app
