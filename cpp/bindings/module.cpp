#include "bindings/common.hpp"
#include "simd/dispatch.hpp"

PYBIND11_MODULE(_core, module) {
  module.doc() = "The compiled engines. Private: see _core.pyi.";
  module.attr("instruction_set") = hedgerow::simd::get_instruction_set().name;
  module.attr("compiler") = HEDGEROW_COMPILER;
  hedgerow::bindings::bind_forest(module);
  hedgerow::bindings::bind_forest_uncertainty(module);
  hedgerow::bindings::bind_forest_explanation(module);
  hedgerow::bindings::bind_forest_leaves(module);
  hedgerow::bindings::bind_gp_kernel(module);
  hedgerow::bindings::bind_gp(module);
  hedgerow::bindings::bind_bootstrap_sources(module);
  hedgerow::bindings::bind_bootstrap_scores(module);
  hedgerow::bindings::bind_bootstrap(module);
}
