#include "simd/solvers.hpp"

#include "simd/solvers/batched_cholesky.hpp"
#include "simd/solvers/kd_tree_search.hpp"
#include "simd/solvers/matern_transitions.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {

extern constinit const SolverKernels solver_kernels{
    .n_lanes = DoubleBatch::size,
    .find_nearest = find_nearest,
    .select_farthest = select_farthest,
    .store_diagonal = store_diagonal,
    .factorize = factorize,
    .back_substitute = back_substitute,
    .add_bilinear_forms = add_bilinear_forms,
    .fill_matern_transitions = fill_matern_transitions,
};

}  // namespace hedgerow::simd::HEDGEROW_ISA
