// What a forest estimates. A kind of forest is one function that returns a ForestTask.
#pragma once

#include <functional>
#include <memory>

#include "forest/criteria/criterion.hpp"
#include "forest/data/targets.hpp"
#include "forest/leaves/leaf_estimator.hpp"
#include "forest/relabeling/relabeling_strategy.hpp"

namespace hedgerow::forest {

// The factories are called once for each thread.
struct ForestTask {
  // What the bags and the leaves read.
  Targets targets;
  // What the criterion and the search of categorical columns read. For one relabeled response, it has one real output
  // and that response's scale. The criterion must then read Sample::y, as squared error does.
  Targets responses;
  std::function<std::unique_ptr<RelabelingStrategy>()> create_relabeling;
  CriterionFactory create_criterion;
  LeafEstimatorFactory create_leaf_estimator;
};

// Regression or classification. Throws std::invalid_argument if the criterion is for the other kind of targets.
ForestTask make_supervised_task(const Targets& targets, Criterion criterion);

}  // namespace hedgerow::forest
