#include "forest/criteria/criterion.hpp"

#include <stdexcept>
#include <string>

namespace hedgerow::forest {

const CriterionDefinition& get_criterion_definition(Criterion criterion) {
  switch (criterion) {
#define HEDGEROW_RETURN_DEFINITION(name, python_name) \
  case Criterion::k##name:                            \
    return k##name##Criterion;
    HEDGEROW_FOR_EACH_CRITERION(HEDGEROW_RETURN_DEFINITION)
#undef HEDGEROW_RETURN_DEFINITION
  }
  throw std::invalid_argument("Unknown criterion " + std::to_string(static_cast<int>(criterion)) + ".");
}

}  // namespace hedgerow::forest
