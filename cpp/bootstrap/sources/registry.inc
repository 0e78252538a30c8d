// The factory of each source: HEDGEROW_SOURCE(name, (parameter types), parameter names...).
//
// An entry declares the function, which a file in this directory defines, and binds it as _core.<name>. Python passes
// an array for a std::vector. The including file defines the macro.

HEDGEROW_SOURCE(make_bayesian_source, (uint64_t, IndexVector), "seed", "stratum_ends")
HEDGEROW_SOURCE(make_block_source, (uint64_t, uint32_t, BlockKind, double), "seed", "n_rows", "kind", "length")
HEDGEROW_SOURCE(make_case_source, (uint64_t, IndexVector, IndexVector), "seed", "stratum_ends", "draw_counts")
HEDGEROW_SOURCE(make_fixed_weight_source, (WeightMatrix), "weights")
HEDGEROW_SOURCE(make_jackknife_source, (IndexVector, IndexVector), "stratum_ends", "group_indices")
HEDGEROW_SOURCE(make_markov_source, (uint64_t, IndexVector, IndexVector, IndexVector), "seed", "neighbors",
                "neighbor_offsets", "neighbor_counts")
HEDGEROW_SOURCE(make_multinomial_source, (uint64_t, IndexVector, uint64_t), "seed", "frequencies", "n_draws")
HEDGEROW_SOURCE(make_multiset_source, (IndexVector, uint64_t), "stratum_ends", "stride")
HEDGEROW_SOURCE(make_nested_source, (SourcePointer, uint64_t), "source", "group_size")
HEDGEROW_SOURCE(make_permutation_source, (uint64_t, IndexVector, IndexVector, std::optional<uint32_t>, bool), "seed",
                "stratum_ends", "labels", "selected_label", "is_exhaustive")
HEDGEROW_SOURCE(make_poisson_source, (uint64_t, uint32_t, uint64_t), "seed", "n_rows", "first_row")
HEDGEROW_SOURCE(make_weights_only_source, (SourcePointer), "source")
