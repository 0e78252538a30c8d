// Predicts each training row from the trees that did not draw it.
#pragma once

#include <span>
#include <vector>

#include "forest/prediction/training_set.hpp"

namespace hedgerow::forest {

// result (n_rows, n_channels), with NaN for a row that every tree drew.
void predict_out_of_bag(const TrainingSet& training_set, double* result, Runner& runner);

// Returns, after each tree, the mean squared error or the error rate of the rows that have been out of bag so far.
// y (n_rows, n_outputs) contains values or class indices.
std::vector<double> compute_error_curve(const TrainingSet& training_set, std::span<const double> y, Runner& runner);

}  // namespace hedgerow::forest
