#pragma once

#include <string>

#include "bann/installation.hpp"

namespace bann {

/// Of a results folder. Raised only with a migration from every earlier one.
inline constexpr int format_version = 1;

std::string version();
std::string commit();  ///< that bann was built from; empty if unknown

}  // namespace bann
