// The likelihood of several rows that share a point, and so share their f.
#pragma once

#include "gp/likelihoods/likelihood.hpp"

namespace hedgerow::gp {

// Row i of the result is the product of the rows [row_starts[i], row_starts[i + 1]) of `row_likelihood`. `row_starts`
// must outlive it.
std::unique_ptr<Likelihood> group_rows(std::unique_ptr<Likelihood> row_likelihood,
                                       std::span<const uint32_t> row_starts);

}  // namespace hedgerow::gp
