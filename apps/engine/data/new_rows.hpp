// The files given to a stored run, read as it read its own.
//
// A later file that repeats columns of an earlier one continues them, as a weather forecast does
// the record. One file may hold an ensemble of such forecasts, told apart by a column.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "bann/experiment.hpp"
#include "bann/frame.hpp"
#include "bann/labels.hpp"
#include "data/ensemble.hpp"

namespace bann {

class NewRows {
 public:
  /// `member` names the ensemble's column, if there is one. Keep `opened` while this lives.
  NewRows(const OpenedRun& opened, const DataFiles& files, const std::string& member);

  /// Their names. Without an ensemble there is one, which has none.
  const std::vector<std::string>& members() const { return members_; }
  /// A member's rows, which end `steps` after the last target, unless that is 0. Every member has
  /// the same dates. For `unseen`, see match_labels.
  Frame frame(std::size_t member, std::size_t steps,
              std::vector<UnseenLabel>* unseen = nullptr) const;
  /// What the user should know of how the files were put together.
  const std::vector<std::string>& notes() const { return notes_; }
  /// The row at which a frame's forecast begins: after its last target, or else where its inputs
  /// are continued. It is Frame::none if neither tells.
  std::size_t first_forecast(const Frame& frame) const;

 private:
  void take_ensemble(const std::string& column);
  void mark_continuations();
  Frame joined(std::size_t member) const;

  const OpenedRun& opened_;
  Recipe recipe_;
  Value data_;     ///< resolved, with a join for each table after the first
  Value trained_;  ///< see read_frame
  std::vector<DataTable> tables_;
  std::optional<Ensemble> ensemble_;
  std::size_t ensemble_place_ = 0;  ///< of the table that each member's replaces
  std::vector<std::string> members_{""};
  std::vector<std::string> notes_;
};

}  // namespace bann
