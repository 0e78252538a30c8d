// The subsets of rows on which hyperparameter optimization starts.
#pragma once

#include <vector>

#include "gp/matrix.hpp"
#include "support/runner.hpp"

namespace hedgerow::gp {

// Returns the rows of small clusters of neighbors around random centers, cluster by cluster. A simple random sample
// would be too sparse to show the covariance at short distances.
std::vector<uint32_t> sample_neighbor_clusters(const Points& points, size_t sample_size, uint64_t seed, Runner& runner);

}  // namespace hedgerow::gp
