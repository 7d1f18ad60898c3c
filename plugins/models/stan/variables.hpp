// Stan's flat list of values as bann's arrays.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bann/model.hpp"

namespace bann::stan {

struct Variables {
  std::vector<Group> groups;
  /// Where each of Stan's values goes among those of the groups. Stan has the first index fastest,
  /// and interleaves the parts of tuples and of complex numbers.
  std::vector<std::size_t> places;
};

/// From CmdStan's names, a line each: "sigma", "beta.2.1", "pair.3:2" or "z.real". Each part of a
/// tuple or a complex number is a group of its own: "pair.2" and "z.real".
Variables variables_of(const std::string& names);

}  // namespace bann::stan
