#pragma once

#include <string>
#include <vector>

#include "bann/study.hpp"

namespace bann::app {

/// Writes report.html, figures/ and comparison.csv in the study's folder. A large study has room
/// for only some of its runs' figures: those named in `wanted` come first.
void write_report(const Study& study, const std::vector<std::string>& wanted = {});

}  // namespace bann::app
