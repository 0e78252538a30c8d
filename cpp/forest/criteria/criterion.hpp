// Split criteria and their registry.
//
// To add a criterion, write a source file in this directory that defines `const CriterionDefinition k<Name>Criterion`,
// and add a line to HEDGEROW_FOR_EACH_CRITERION. poisson.cpp is a short example.
#pragma once

#include <memory>

#include "forest/criteria/split_scorer.hpp"
#include "forest/data/targets.hpp"
#include "forest/leaves/leaf_estimator.hpp"

// ENTRY(name in C++, name of the member of the Python enum)
#define HEDGEROW_FOR_EACH_CRITERION(ENTRY) \
  ENTRY(SquaredError, SQUARED_ERROR)       \
  ENTRY(AbsoluteError, ABSOLUTE_ERROR)     \
  ENTRY(Poisson, POISSON)                  \
  ENTRY(Gini, GINI)                        \
  ENTRY(Entropy, ENTROPY)

namespace hedgerow::forest {

// One thread's workspace for a criterion.
class SplitCriterion {
 public:
  virtual ~SplitCriterion() = default;

  // Returns the scorer of a node, which is valid until the next call, or null if the node is pure.
  virtual SplitScorer* prepare_node(Samples samples, const double* row_weights) = 0;
};

using CriterionFactory = std::unique_ptr<SplitCriterion> (*)(const Targets& targets);

template <class Implementation>
std::unique_ptr<SplitCriterion> create_criterion(const Targets& targets) {
  return std::make_unique<Implementation>(targets);
}

struct CriterionDefinition {
  bool is_classification;
  CriterionFactory create_criterion;
  LeafEstimatorFactory create_leaf_estimator;  // for the constant that minimizes the criterion's loss
};

#define HEDGEROW_DECLARE_ENUMERATOR(name, python_name) k##name,
enum class Criterion { HEDGEROW_FOR_EACH_CRITERION(HEDGEROW_DECLARE_ENUMERATOR) };
#undef HEDGEROW_DECLARE_ENUMERATOR

#define HEDGEROW_DECLARE_DEFINITION(name, python_name) extern const CriterionDefinition k##name##Criterion;
HEDGEROW_FOR_EACH_CRITERION(HEDGEROW_DECLARE_DEFINITION)
#undef HEDGEROW_DECLARE_DEFINITION

// Throws std::invalid_argument for an unknown value.
const CriterionDefinition& get_criterion_definition(Criterion criterion);

}  // namespace hedgerow::forest
