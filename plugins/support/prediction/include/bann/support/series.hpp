// Small series for a diagnostic's figures.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "bann/findings.hpp"
#include "bann/run.hpp"

namespace bann::support {

/// At most `most` evenly spaced values, the first and last among them.
std::vector<double> thinned(std::span<const double> values, std::size_t most);

/// Bars of density between two limits. Values beyond them count in the total.
Series histogram(std::span<const double> values, double lower, double upper, std::size_t bins);

/// A column of ChainRecord::trace against iteration: of one chain, and averaged over all of them.
/// The average is empty if the chains were traced at different iterations.
Series trace(const ChainRecord& chain, const std::string& column);
Series mean_trace(const Run& run, const std::string& column);

/// Adds a dashed upright line at `x`, as tall as the panel's series.
void mark_upright(Panel& panel, double x, std::string label);

}  // namespace bann::support
