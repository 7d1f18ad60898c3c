// Forecasts of a dataset's own rows, made as if its target had not been seen for a while.
#pragma once

#include <cstddef>
#include <vector>

#include "bann/predictive.hpp"

namespace bann {

struct HindcastRequest {
  std::size_t first = 0;  ///< the first and the last row wanted, of Dataset::all
  std::size_t last = 0;
  std::size_t most_steps = 0;      ///< of a longer stretch, only the latest are forecast
  std::vector<std::size_t> leads;  ///< in the target's own steps
  std::size_t samples = 0;         ///< see Predictive
};

struct Hindcast {
  std::size_t row = 0;  ///< of Dataset::all
  Prediction prediction;
  double last_seen = 0;  ///< the target where its path began, in its own units
};

struct Hindcasts {
  struct Lead {
    std::size_t ahead = 0;  ///< in the steps that lags count
    std::vector<Hindcast> rows;
  };
  std::size_t first = 0;    ///< the row at which the stretch begins
  std::vector<Lead> leads;  ///< those that are further ahead than the model's own
  /// The model running free: it sees the target before the stretch, and after a gap in its inputs.
  std::vector<Hindcast> free;
  std::size_t starts = 0;  ///< how often that was
};

/// Dataset::hindcaster. It knows the steps between the rows, and how to make inputs from forecasts.
class Hindcaster {
 public:
  Hindcaster() = default;
  Hindcaster(const Hindcaster&) = delete;
  Hindcaster& operator=(const Hindcaster&) = delete;
  virtual ~Hindcaster() = default;

  /// Other inputs are taken as known. It gives no rows for a model that never sees the target, and
  /// throws InputError if the steps between the rows cannot be followed.
  virtual Hindcasts hindcast(const Run& run, const HindcastRequest& request) const = 0;
};

}  // namespace bann
