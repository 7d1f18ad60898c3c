// The routing of GR4J (Perrin, Michel and Andréassian 2003, Journal of Hydrology 279). Two unit
// hydrographs delay the water: nine tenths of it through a store, and the rest straight to the
// river. Both parts trade with the groundwater.
#pragma once

#include <vector>

namespace bann::support {

/// The defaults are the medians of that paper's 429 catchments.
struct Routing {
  static constexpr double longest_delay = 1000;

  double exchange = 0;   ///< from the groundwater while the store is full, in mm a day
  double capacity = 90;  ///< in mm
  double delay = 1.7;    ///< the unit hydrographs' time base, in days
};

class Router {
 public:
  /// `days` is a step's length, and `fill` the share of its capacity that the store starts with.
  Router(const Routing& routing, double days, double fill = 0.5);

  /// The flow of one step, given what leaves the soil in it.
  double pass(double water);

 private:
  /// Spreads each step's water over the following steps.
  struct UnitHydrograph {
    std::vector<double> ordinates;
    std::vector<double> due;
    double pass(double water);
  };

  Routing routing_;
  double days_;
  double stored_;
  UnitHydrograph to_store_;
  UnitHydrograph to_river_;
};

}  // namespace bann::support
