// Response curves: partial dependence (Friedman 2001) on a whole variable.
#pragma once

#include <span>

#include "bann/findings.hpp"
#include "variables.hpp"

namespace bann::importance {

/// Adds a table and a figure, for the first few of the variables.
void add_curves(const Run& run, const Responses& responses, std::span<const Variable> variables,
                Rng& rng, Findings& findings);

}  // namespace bann::importance
