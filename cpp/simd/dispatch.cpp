#include "simd/dispatch.hpp"

#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include <xsimd/xsimd.hpp>

namespace hedgerow::simd {

#define HEDGEROW_DECLARE_KERNELS(isa)                \
  namespace isa {                                    \
  extern const SplitKernels split_kernels;           \
  extern const CovarianceKernels covariance_kernels; \
  extern const SolverKernels solver_kernels;         \
  extern const ResampleKernels resample_kernels;     \
  extern const EnsembleKernels ensemble_kernels;     \
  }
HEDGEROW_DECLARE_KERNELS(baseline)
HEDGEROW_DECLARE_KERNELS(avx2)
HEDGEROW_DECLARE_KERNELS(avx512)

namespace {

// NEON is part of every 64-bit Arm processor, so there it is the baseline.
const InstructionSet kBaseline{XSIMD_WITH_NEON64 ? "neon" : "baseline",
                               baseline::split_kernels,
                               baseline::covariance_kernels,
                               baseline::solver_kernels,
                               baseline::resample_kernels,
                               baseline::ensemble_kernels};
#ifdef HEDGEROW_X86
const InstructionSet kAvx2{"avx2",
                           avx2::split_kernels,
                           avx2::covariance_kernels,
                           avx2::solver_kernels,
                           avx2::resample_kernels,
                           avx2::ensemble_kernels};
// The split search works on eight 32-bit lanes, which fit in an AVX2 register.
const InstructionSet kAvx512{"avx512",
                             avx2::split_kernels,
                             avx512::covariance_kernels,
                             avx512::solver_kernels,
                             avx512::resample_kernels,
                             avx512::ensemble_kernels};
#endif

const InstructionSet& select_instruction_set() {
  std::vector<const InstructionSet*> supported{&kBaseline};
#ifdef HEDGEROW_X86
  const auto cpu = xsimd::available_architectures();
  if (cpu.fma3_avx2) supported.push_back(&kAvx2);
  if (cpu.fma3_avx2 && cpu.avx512f && cpu.avx512cd && cpu.avx512dq && cpu.avx512bw) supported.push_back(&kAvx512);
#endif
  const char* variable = std::getenv("HEDGEROW_ISA");
  const std::string requested = variable ? variable : "";
  if (requested.empty()) return *supported.back();
  if (requested == "baseline") return kBaseline;
  std::string names;
  for (const InstructionSet* set : supported) {
    if (requested == set->name) return *set;
    names += std::string(names.empty() ? "" : ", ") + set->name;
  }
  throw std::invalid_argument("HEDGEROW_ISA is '" + requested + "', but this processor runs only: " + names);
}

}  // namespace

const InstructionSet& get_instruction_set() {
  static const InstructionSet& selected = select_instruction_set();
  return selected;
}

}  // namespace hedgerow::simd
