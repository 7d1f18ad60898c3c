#include "bann/plugin.hpp"

#include "likelihoods.hpp"

BANN_PLUGIN(registry) {
  bann::discrete::add_classes(registry);
  bann::discrete::add_counts(registry);
}
