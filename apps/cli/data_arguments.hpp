// A `[data]` table from the command line, for the commands that take files and no experiment.
#pragma once

#include <span>
#include <string>

#include "bann/frame.hpp"

namespace bann::app {

/// Points `data` at the files: the first, and then one for each join. Applies each of `settings`,
/// data.KEY=VALUE to the first file and data.join.KEY=VALUE to the others. No value removes the
/// key. The file "-" is standard input.
Value with_files(Value data, std::span<const std::string> files,
                 std::span<const std::string> settings);

/// read_frame, whose errors also say how a key is given to such a command.
Frame read_files(const Registry& registry, const Value& data, const Value& trained = {});

}  // namespace bann::app
