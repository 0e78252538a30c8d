// The sums of the infinitesimal jackknife of any bagged model. hedgerow/_ensemble/jackknife.py describes the method.
#pragma once

#include "support/runner.hpp"
#include "support/table.hpp"

namespace hedgerow::forest {

// (n_members, n_queries). NaN marks a prediction that is excluded.
struct MemberPredictions {
  const double* values;
  size_t n_members;
  size_t n_queries;
};

// `counts` has a row for each sampling unit and a column for each member. A count's score is
// count + in_bag_bonus * (count > 0) - mean_score, and gram (n_members, n_members) sums their products over the units.
void compute_count_gram(const Table& counts, double in_bag_bonus, double mean_score, double* gram, Runner& runner);

// gram (n_members, n_members) sums z z' over the queries, where z holds a query's standardized predictions.
void compute_prediction_gram(const MemberPredictions& predictions, double* gram, Runner& runner);

// For each query: the standard deviation of its predictions, and z' gram z.
void compute_quadratic_forms(const MemberPredictions& predictions, const double* gram, double* stds, double* forms,
                             Runner& runner);

}  // namespace hedgerow::forest
