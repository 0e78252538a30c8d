#include "forest/task.hpp"

#include <stdexcept>

namespace hedgerow::forest {

ForestTask make_supervised_task(const Targets& targets, Criterion criterion) {
  const CriterionDefinition& definition = get_criterion_definition(criterion);
  if (definition.is_classification != targets.outputs.is_classification()) {
    throw std::invalid_argument(definition.is_classification ? "criterion is for classes, but the targets are real."
                                                             : "criterion is for real targets, but they are classes.");
  }
  return {.targets = targets,
          .responses = targets,
          .create_relabeling = [] { return std::make_unique<IdentityRelabeling>(); },
          .create_criterion = definition.create_criterion,
          .create_leaf_estimator = definition.create_leaf_estimator};
}

}  // namespace hedgerow::forest
