// The run-time choice of instruction set.
//
// Every other source in this directory is compiled once per instruction set, into a namespace of that name. The linker
// keeps one copy of an inline function, and might keep the AVX2 one. So those sources contain only kernels on
// pointers and sizes, in anonymous namespaces, and export nothing but a constant table of function pointers.
#pragma once

namespace hedgerow::simd {

struct SplitKernels;
struct CovarianceKernels;
struct SolverKernels;
struct ResampleKernels;
struct EnsembleKernels;

struct InstructionSet {
  const char* name;
  const SplitKernels& split;
  const CovarianceKernels& covariance;
  const SolverKernels& solvers;
  const ResampleKernels& resample;
  const EnsembleKernels& ensemble;
};

// The best set that this processor runs, or the one named by the environment variable HEDGEROW_ISA.
const InstructionSet& get_instruction_set();

}  // namespace hedgerow::simd
