// Whether a Stan program's prior integrates to 1, as far as its text shows.
#pragma once

#include <string>

namespace bann::stan {

/// Why the integral of the program's density may not be its evidence; empty if each parameter has
/// one prior, which its constraint does not cut. `source` is a valid program with no #include.
std::string missing_constants(const std::string& source);

}  // namespace bann::stan
