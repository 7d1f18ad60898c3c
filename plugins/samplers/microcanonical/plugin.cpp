#include "bann/plugin.hpp"

#include "samplers.hpp"

BANN_PLUGIN(registry) {
  bann::microcanonical::add_mclmc(registry);
  bann::microcanonical::add_mams(registry);
}
