#include "gp/likelihoods/registry.hpp"

#include <stdexcept>

// One line per likelihood: its name, and its LikelihoodFactory. The line both declares and registers the factory.
// clang-format off
#define HEDGEROW_LIKELIHOODS(ENTRY)                                \
  ENTRY("logit", create_logit_likelihood)                          \
  ENTRY("probit", create_probit_likelihood)                        \
  ENTRY("poisson", create_poisson_likelihood)                      \
  ENTRY("negative_binomial", create_negative_binomial_likelihood)
// clang-format on

namespace hedgerow::gp {

#define HEDGEROW_DECLARE_FACTORY(name, factory) LikelihoodFactory factory;
HEDGEROW_LIKELIHOODS(HEDGEROW_DECLARE_FACTORY)

namespace {

struct RegistryEntry {
  std::string_view name;
  LikelihoodFactory* create;
};

#define HEDGEROW_REGISTRY_ENTRY(name, factory) {name, factory},
constexpr RegistryEntry kRegistry[] = {HEDGEROW_LIKELIHOODS(HEDGEROW_REGISTRY_ENTRY)};

const RegistryEntry& find_entry(std::string_view name) {
  for (const RegistryEntry& entry : kRegistry) {
    if (entry.name == name) return entry;
  }
  std::string message = "Unknown likelihood '" + std::string(name) + "'; expected one of:";
  for (const std::string& valid_name : get_likelihood_names()) message += " '" + valid_name + "'";
  throw std::invalid_argument(message + ".");
}

}  // namespace

std::vector<std::string> get_likelihood_names() {
  std::vector<std::string> names;
  for (const RegistryEntry& entry : kRegistry) names.emplace_back(entry.name);
  return names;
}

std::unique_ptr<Likelihood> create_likelihood(std::string_view name, const LikelihoodData& data) {
  std::unique_ptr<Likelihood> likelihood = find_entry(name).create(data);
  if (likelihood->n_parameters() != data.n_parameters) {
    throw std::invalid_argument("n_parameters must be " + std::to_string(likelihood->n_parameters()) +
                                " for the likelihood '" + std::string(name) + "'; got " +
                                std::to_string(data.n_parameters) + ".");
  }
  return likelihood;
}

}  // namespace hedgerow::gp
