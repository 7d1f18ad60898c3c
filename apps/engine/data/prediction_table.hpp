// The rows that `bann predict` prints.
#pragma once

#include <span>

#include "bann/findings.hpp"
#include "bann/forecast.hpp"
#include "bann/labels.hpp"

namespace bann {

/// Adds, for each row from `first` on that lacks a prediction for a category never seen in
/// training, one that is empty and flagged. Returns the first such category, or null.
const UnseenLabel* flag_unseen(const Dataset& data, const Frame& frame,
                               std::span<const UnseenLabel> unseen, std::size_t first,
                               Forecasts& forecasts);

Table prediction_table(const Dataset& data, const Frame& frame, std::span<const UnseenLabel> unseen,
                       const Forecasts& forecasts, const Questions& questions);

}  // namespace bann
