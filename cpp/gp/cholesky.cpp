#include "gp/cholesky.hpp"

#include <algorithm>
#include <cmath>

namespace hedgerow::gp {
namespace {

using namespace lapack;

// Heuristics for dividing the work.
constexpr double kMinFlopsPerThread = 4e5;
constexpr double kMaxFlopsPerPanel = 8e9;  // a fraction of a second, which bounds the latency of Ctrl-C
constexpr size_t kMinColumnsPerThread = 32;
constexpr size_t kPanelAlignment = 8;  // a cache line of doubles
constexpr size_t kMinRecursiveInverseSize = 32;
constexpr size_t kMinRecursiveCholeskySize = 400;
constexpr size_t kMinParallelCholeskySize = 160;

// Divides [0, size) into at least `panels_per_worker` panels for each worker, and calls body(first, count) on each.
template <class Body>
void for_each_panel(size_t size, double flops, size_t panels_per_worker, Runner& runner, Body&& body) {
  const size_t max_workers = std::min(runner.n_threads(), ceil_div(size + 1, kMinColumnsPerThread));
  const size_t n_workers = std::clamp<size_t>(static_cast<size_t>(flops / kMinFlopsPerThread), 1, max_workers);
  const size_t min_rounds = n_workers > 1 ? panels_per_worker : 1;
  const size_t n_rounds = std::max(min_rounds, static_cast<size_t>(flops / kMaxFlopsPerPanel));
  const size_t width = std::max<size_t>(1, ceil_div(size, kPanelAlignment * n_workers * n_rounds)) * kPanelAlignment;
  runner.for_each(ceil_div(size, width), flops * kNanosecondsPerFlop,
                  [&](size_t panel, size_t) { body(panel * width, std::min(width, size - panel * width)); });
}

// A triangular matrix on the left acts on the operand's columns independently, and one on the right on its rows.
template <class Operation>
void apply_by_panels(Side side, MatrixView operand, Runner& runner, Operation&& operation) {
  const bool is_left = side == kLeft;
  const double flops = 1.0 * operand.n_rows * operand.n_columns * (is_left ? operand.n_rows : operand.n_columns);
  for_each_panel(is_left ? operand.n_columns : operand.n_rows, flops, 1, runner, [&](size_t first, size_t count) {
    operation(is_left ? operand.columns(first, count) : operand.rows(first, count));
  });
}

void multiply_triangular(Side side, double alpha, MatrixView triangle, Transpose transpose, MatrixView operand,
                         Runner& runner) {
  apply_by_panels(side, operand, runner, [&](MatrixView panel) { trmm(side, alpha, triangle, transpose, panel); });
}

struct LowerBlocks {
  MatrixView top_left;
  MatrixView bottom_left;
  MatrixView bottom_right;
};

LowerBlocks partition_at(MatrixView matrix, size_t n_top) {
  const size_t n_bottom = matrix.n_rows - n_top;
  return {.top_left = matrix.block(0, 0, n_top, n_top),
          .bottom_left = matrix.block(n_top, 0, n_bottom, n_top),
          .bottom_right = matrix.block(n_top, n_top, n_bottom, n_bottom)};
}

LowerBlocks partition_in_half(MatrixView matrix) {
  return partition_at(matrix, ceil_div(matrix.n_rows, 2 * kPanelAlignment) * kPanelAlignment);
}

// Replaces T by T' T.
void multiply_by_transpose(MatrixView triangle, Runner& runner) {
  if (triangle.n_rows < kMinRecursiveInverseSize) return lauum(triangle);
  const LowerBlocks blocks = partition_in_half(triangle);
  multiply_by_transpose(blocks.top_left, runner);
  add_gram_matrix(1, blocks.bottom_left, kTranspose, blocks.top_left, runner);
  multiply_triangular(kLeft, 1, blocks.bottom_right, kTranspose, blocks.bottom_left, runner);
  multiply_by_transpose(blocks.bottom_right, runner);
}

}  // namespace

void add_gram_matrix(double alpha, MatrixView a, Transpose transpose, MatrixView result, Runner& runner) {
  const size_t size = result.n_rows;
  const Transpose opposite = transpose == kNoTranspose ? kTranspose : kNoTranspose;
  const auto get_panel = [&](size_t first, size_t count) {
    return transpose == kNoTranspose ? a.rows(first, count) : a.columns(first, count);
  };
  // The panels of a triangle differ in cost, so each worker gets two.
  for_each_panel(size, 1.0 * size * a.n_rows * a.n_columns, 2, runner, [&](size_t first, size_t count) {
    const size_t end = first + count;
    syrk(alpha, get_panel(first, count), transpose, result.block(first, first, count, count));
    if (end == size) return;
    gemm(alpha, get_panel(end, size - end), transpose, get_panel(first, count), opposite, 1,
         result.block(end, first, size - end, count));
  });
}

bool factorize_cholesky(MatrixView matrix, Runner& runner) {
  const size_t min_recursive_size = runner.n_threads() > 1 ? kMinParallelCholeskySize : kMinRecursiveCholeskySize;
  if (matrix.n_rows < min_recursive_size) return potrf(matrix);
  const MatrixView top_left = partition_in_half(matrix).top_left;
  return factorize_cholesky(top_left, runner) && extend_cholesky(matrix, top_left.n_rows, runner);
}

bool extend_cholesky(MatrixView matrix, size_t n_factorized, Runner& runner) {
  const LowerBlocks blocks = partition_at(matrix, n_factorized);
  apply_by_panels(kRight, blocks.bottom_left, runner,
                  [&](MatrixView panel) { trsm(kRight, blocks.top_left, kTranspose, panel); });
  add_gram_matrix(-1, blocks.bottom_left, kNoTranspose, blocks.bottom_right, runner);
  return factorize_cholesky(blocks.bottom_right, runner);
}

void invert_triangular(MatrixView triangle, Runner& runner) {
  if (triangle.n_rows < kMinRecursiveInverseSize) return trtri(triangle);
  const LowerBlocks blocks = partition_in_half(triangle);
  invert_triangular(blocks.top_left, runner);
  invert_triangular(blocks.bottom_right, runner);
  multiply_triangular(kRight, -1, blocks.top_left, kNoTranspose, blocks.bottom_left, runner);
  multiply_triangular(kLeft, 1, blocks.bottom_right, kNoTranspose, blocks.bottom_left, runner);
}

void solve_triangular(MatrixView triangle, Transpose transpose, MatrixView rhs, Runner& runner) {
  apply_by_panels(kLeft, rhs, runner, [&](MatrixView panel) { trsm(kLeft, triangle, transpose, panel); });
}

void solve_cholesky(MatrixView factor, MatrixView rhs, Runner& runner) {
  solve_triangular(factor, kNoTranspose, rhs, runner);
  solve_triangular(factor, kTranspose, rhs, runner);
}

double compute_log_determinant(MatrixView factor) {
  double sum = 0;
  for (size_t i = 0; i < factor.n_rows; ++i) sum += std::log(factor(i, i));
  return 2 * sum;
}

void invert_from_cholesky(MatrixView factor, Runner& runner) {
  invert_triangular(factor, runner);
  multiply_by_transpose(factor, runner);
}

}  // namespace hedgerow::gp
