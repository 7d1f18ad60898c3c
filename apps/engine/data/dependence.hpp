// How many independent rows the training rows of a series are worth.
//
// A flexible regression predicts each block of the rows from the others. The spread of the blocks'
// gradients then gives the design effect: how many times more the fit varies than it would with
// independent errors (Kish 1965; Liang and Zeger 1986). A likelihood raised to one over that effect
// gives a posterior as wide as the fit really varies (Pauli, Racugno and Ventura 2011).
#pragma once

#include "bann/dataset.hpp"

namespace bann {

struct Dependence {
  double weight = 1;       ///< of a row, to two digits; 1 where the errors are white
  double unexplained = 1;  ///< the share of the target's variance that the regression missed
};

/// `remembers` is for a model that carries a state, and so draws on earlier rows' inputs.
Dependence dependence_of(const Dataset& data, bool remembers);

}  // namespace bann
