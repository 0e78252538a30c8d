// The likelihoods by name.
#pragma once

#include <string>
#include <string_view>

#include "gp/likelihoods/likelihood.hpp"

namespace hedgerow::gp {

std::vector<std::string> get_likelihood_names();

// Throws std::invalid_argument if `name` is unknown, or if that likelihood does not have `data.n_parameters`.
std::unique_ptr<Likelihood> create_likelihood(std::string_view name, const LikelihoodData& data);

}  // namespace hedgerow::gp
