#pragma once

#include "bann/findings.hpp"
#include "bann/kind.hpp"
#include "bann/random.hpp"
#include "bann/run.hpp"
#include "bann/study.hpp"

namespace bann {

/// Tables, figures and warnings, as data. A diagnostic is not asked about a run whose target lacks
/// its Method::needs. If it has nothing to say about another, it returns empty findings.
class Diagnostic : public Component {
 public:
  static constexpr Kind kind = Kind::diagnostic;
  using Context = const NoContext;

  virtual Findings diagnose(const Run& /*run*/, Rng& /*rng*/) { return {}; }
  /// Across runs, whenever the tables are rebuilt. Some runs may not be done. A study_file table
  /// is written as it is.
  virtual Findings compare(const Study& /*study*/) { return {}; }
};

}  // namespace bann
