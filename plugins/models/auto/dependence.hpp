// How much a row of a series is worth.
//
// Errors that persist let a large model fit them, which it then takes for skill. A ridge regression
// on random tanh nodes stands in for that model, and predicts each block of the training rows from
// the others. The blocks' gradients show how many times more its fit varies than it would with
// independent errors: the design effect of Kish (1965), from the sandwich of Liang and Zeger
// (1986).
#pragma once

#include "bann/dataset.hpp"

namespace bann::automatic {

/// The weight for the likelihood: 1 for a table with no order, and where errors are white.
double independent_share(const Dataset& data);

}  // namespace bann::automatic
