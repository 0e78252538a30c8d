// Covariance functions, evaluated on batches of pairs of points.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hedgerow::simd {

inline constexpr size_t kPairBatchSize = 256;
// Arrays are read and written in whole vectors, so they extend this many doubles past their last entry.
inline constexpr size_t kVectorPadding = 8;

// Consecutive points. Coordinate c of point i is coordinates[c * stride + i].
struct PointRange {
  const double* coordinates;
  size_t stride;
};

// Pair i consists of right point i and left point i, or left point 0 if `is_left_shared`.
struct PairBatch {
  PointRange left;
  PointRange right;
  bool is_left_shared;
  size_t size;                       // at most kPairBatchSize
  bool include_white_noise = false;  // each pair is an observation and itself
};

// Rows of kPairBatchSize entries. At most one of the two kinds of derivatives is not null.
struct TermOutput {
  double* values;
  double* parameter_derivatives;  // a row per parameter: d value / d log(parameter)
  double* input_derivatives;      // a row per column of each leaf: d value / d (the left point's coordinate)
};

struct IndexSpan {
  uint32_t first;
  uint32_t count;
};

struct KernelTerm;
using LeafFunction = void (*)(const KernelTerm&, const double* parameters, const PairBatch&, const TermOutput&);

// A kernel is a list of terms in postfix order, so its last term is the root of the expression.
struct KernelTerm {
  enum Type : uint8_t { kLeaf, kSum, kProduct };

  Type type;
  LeafFunction evaluate_leaf;
  uint32_t left_operand;  // an index in the list
  uint32_t right_operand;
  IndexSpan parameters;     // for a sum or product, the union of its operands' spans
  IndexSpan inputs;         // likewise
  const uint32_t* columns;  // of a leaf, one for each of its inputs
  const double* settings;   // constants of a leaf's formula, which are never fitted
  uint32_t n_settings;
  const void* context;  // of a leaf that is implemented outside this directory
};

// An entry of the table of formulas in covariance.cpp.
struct LeafFormula {
  const char* name;
  LeafFunction evaluate;
  bool (*is_valid)(const KernelTerm&);  // whether the numbers of parameters, inputs and settings are consistent
  double nanoseconds_per_pair = 1;      // a rough cost, from which the number of threads is chosen
  bool is_white_noise = false;          // it depends on PairBatch::include_white_noise
};

// The operator that covariances/derivatives.hpp applies to a stationary process.
enum class DifferentialOperator { kGradient, kCurlFree, kDivergenceFree };

// One column segment below the diagonal of a symmetric derivative matrix D: the pairs of one point and a range.
struct ContractionOperands {
  const double* inverse;      // the same segment of the matrix whose trace with D is needed; 0 in the padding
  const double* range_alpha;  // 0 in the padding
  double point_alpha;
  double* range_products;  // D alpha, at the range
  double* point_products;  // D alpha, at the point
  size_t product_stride;   // from one parameter to the next
  double* traces;          // sums of inverse * D, one per parameter
};

struct CovarianceKernels {
  const LeafFormula* formulas;
  size_t n_formulas;
  // TermOutput::values has a row per term. The last row is the result.
  void (*evaluate_terms)(const KernelTerm* terms, size_t n_terms, const double* parameters, const PairBatch&,
                         const TermOutput&);
  // Adds the segment's contribution, and its mirror image's, to D alpha and tr(inverse D) for each parameter.
  void (*contract_derivatives)(const double* derivatives, size_t n_parameters, size_t size, const ContractionOperands&);
  double (*dot)(const double* a, const double* b, size_t size);
  double (*sum_logs)(const double* values, size_t size);
  // Replaces each x by cos(2 pi x).
  void (*apply_cos_2pi)(double* values, size_t size);
};

}  // namespace hedgerow::simd
