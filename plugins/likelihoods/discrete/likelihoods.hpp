#pragma once

#include "bann/registry.hpp"

namespace bann::discrete {

void add_classes(Registry& registry);
void add_counts(Registry& registry);

}  // namespace bann::discrete
