// From one experiment document to the settings of each run: base, variant, sweep, --set.
#pragma once

#include <string>
#include <vector>

#include "bann/experiment.hpp"

namespace bann {

/// A KEY=VALUE, with the key split at its dots.
struct Override {
  std::vector<std::string> path;
  Value value;
};
Override parse_override(const std::string& text);
void assign(Value& root, const std::vector<std::string>& path, const Value& value);

struct Variant {
  std::string name;  ///< empty if the experiment has none
  Value settings;    ///< with the overrides, and without the sweep
  Value sweep;       ///< a table: dotted key → list
};

struct Expansion {
  std::vector<std::string> plugins;
  std::vector<Variant> variants;
  std::vector<PlannedRun> runs;  ///< with their settings as given
};

Expansion expand(const Value& document, const std::vector<std::string>& overrides);

/// A document that gives the same runs, with all that a variant's resolved runs share filled in.
Value filled_in(const Expansion& expansion, const std::vector<PlannedRun>& resolved);

/// `"nuts"` as `{ method = "nuts" }`; anything else as it is.
Value as_method_table(const Value& value);

}  // namespace bann
