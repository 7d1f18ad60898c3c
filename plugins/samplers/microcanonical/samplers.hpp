#pragma once

#include "bann/registry.hpp"

namespace bann::microcanonical {

void add_mclmc(Registry& registry);
void add_mams(Registry& registry);

}  // namespace bann::microcanonical
