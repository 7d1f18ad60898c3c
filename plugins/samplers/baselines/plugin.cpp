#include "bann/plugin.hpp"

#include "baseline.hpp"

BANN_PLUGIN(registry) {
  bann::baselines::add_deep_ensemble(registry);
  bann::baselines::add_laplace(registry);
  bann::baselines::add_variational(registry);
}
