// What a study found, for a reader.
#pragma once

#include <string>
#include <vector>

#include "bann/study.hpp"

namespace bann {

/// Writes report.html, figures/, tables/, comparison.csv and effects.csv in the study's folder. A
/// large study has room for only some of its runs' figures: those named in `wanted` come first.
void write_report(const Study& study, const std::vector<std::string>& wanted = {});

/// The answers, a sentence or two each. A loss to a baseline comes before all else about that run.
std::vector<std::string> headlines_of(const StoredRun& run);
std::vector<std::string> headlines_of(const Study& study);

struct StudyWarning {
  std::string text;
  std::vector<const StoredRun*> runs;  ///< that raised it; none if it is of their comparison
};
/// Warnings that differ only in their numbers are given once, in the words of the first.
std::vector<StudyWarning> warnings_of(const Study& study);

}  // namespace bann
