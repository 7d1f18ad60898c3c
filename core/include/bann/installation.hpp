#pragma once

#include <string>

namespace bann {

/// The folder that holds bin/, lib/ and share/, in a build tree or an install.
std::string installation_prefix();

}  // namespace bann
