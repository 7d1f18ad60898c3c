#pragma once

#include <string>

#include "bann/registry.hpp"

namespace bann::app {

/// One method's section of the reference.
std::string markdown_of(const Method& method);
/// docs/methods.md: every method, by kind and name.
std::string reference_page(const Registry& registry);

}  // namespace bann::app
