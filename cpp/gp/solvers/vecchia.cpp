#include "gp/solvers/vecchia.hpp"

#include "gp/solvers/innovations.hpp"
#include "gp/solvers/neighborhood_batch.hpp"

namespace hedgerow::gp {
namespace {

// Each chunk of neighborhoods has separate sums, so that the totals do not depend on the number of threads.
size_t select_chunk_size(size_t neighborhood_size) {
  constexpr size_t kChunkSize = 512;
  constexpr size_t kLargeNeighborhoodChunkSize = 32;
  return neighborhood_size > kLargeNeighborhoodSize ? kLargeNeighborhoodChunkSize : kChunkSize;
}

// Factorizes the neighborhoods [first, first + count), and calls visit(offset, n_used_lanes) after each batch.
template <class Visit>
void factorize_chunk(const NeighborGraph& graph, size_t first, size_t count, const RightHandSides& right_hand_sides,
                     NeighborhoodBatch& batch, Visit&& visit) {
  for (size_t offset = 0; offset < count; offset += batch.n_lanes()) {
    const size_t n_used_lanes = std::min(batch.n_lanes(), count - offset);
    for (size_t lane = 0; lane < n_used_lanes; ++lane)
      batch.set_members(lane, graph.get_neighborhood(first + offset + lane));
    batch.factorize(right_hand_sides);
    visit(offset, n_used_lanes);
  }
}

// Let z be a whitened right-hand side with its last entry set to 0. Then u = L'^-1 (0, ..., 0, 1), v = L'^-1 z for the
// residual, and w = L'^-1 (the sum over the trend's columns of z times that last entry). For a derivative D of the
// neighborhood's covariance, t = u'Du, m = -u'Dv, and the trend's sum of z m is -u'Dw. See innovations.hpp.
void fill_form_vectors(const NeighborhoodBatch& batch, size_t n_rhs, double* vectors) {
  const size_t n_lanes = batch.n_lanes();
  const size_t length = batch.size() * n_lanes;
  const size_t last_offset = batch.n_neighbors() * n_lanes;
  double* u = vectors;
  double* v = u + 2 * length;
  double* w = v + 2 * length;
  std::fill_n(u, last_offset, 0);
  std::fill_n(u + last_offset, n_lanes, 1);
  std::copy_n(batch.get_whitened(0), last_offset, v);
  std::fill_n(v + last_offset, n_lanes, 0);
  std::fill_n(w, length, 0);
  for (size_t rhs = 1; rhs < n_rhs; ++rhs) {
    const double* z = batch.get_whitened(rhs);
    for (size_t i = 0; i < last_offset; i += n_lanes) {
      for (size_t lane = 0; lane < n_lanes; ++lane) w[i + lane] += z[i + lane] * z[last_offset + lane];
    }
  }
  batch.back_substitute(u);
  batch.back_substitute(v);
  if (n_rhs > 1) batch.back_substitute(w);
}

void add_chunk_derivatives(const NeighborGraph& graph, size_t first, size_t count,
                           const RightHandSides& right_hand_sides, MatrixView nugget_derivatives,
                           size_t n_hyperparameters, NeighborhoodBatch& batch, InnovationDerivativeSums& sums) {
  const size_t n_lanes = batch.n_lanes();
  const size_t n_rhs = right_hand_sides.size();
  const Matrix z(count, 1);
  const Matrix t(count, n_hyperparameters);
  const Matrix m(count, n_hyperparameters);
  const Buffer<double> vectors(2 * NeighborhoodBatch::kNumForms * batch.size() * n_lanes);
  factorize_chunk(graph, first, count, right_hand_sides, batch, [&](size_t offset, size_t n_used_lanes) {
    fill_form_vectors(batch, n_rhs, vectors.data());
    const double* all_forms = batch.compute_bilinear_forms(vectors.data(), nugget_derivatives);
    for (size_t lane = 0; lane < n_used_lanes; ++lane) {
      z(offset + lane, 0) = batch.get_last_whitened(0, lane);
      double trend_sum_squares = 0;
      for (size_t rhs = 1; rhs < n_rhs; ++rhs) {
        const double trend_z = batch.get_last_whitened(rhs, lane);
        trend_sum_squares += trend_z * trend_z;
      }
      for (size_t k = 0; k < n_hyperparameters; ++k) {
        const double* forms = all_forms + NeighborhoodBatch::kNumForms * k * n_lanes + lane;
        const double uDu = forms[0];
        const double uDv = forms[n_lanes];
        const double uDw = forms[2 * n_lanes];
        t(offset + lane, k) = uDu;
        m(offset + lane, k) = -uDv;
        sums.add_trend_term(k, trend_sum_squares * uDu + 2 * uDw);
      }
    }
  });
  sums.add_observations(z.data, t, m);
}

}  // namespace

GramMatrix VecchiaSolver::compute_gram_matrix(const RightHandSides& right_hand_sides, Runner& runner) {
  const size_t neighborhood_size = graph_->neighborhood_size();
  const size_t chunk_size = select_chunk_size(neighborhood_size);
  const size_t n_rhs = right_hand_sides.size();
  const auto create_zero = [&] { return GramMatrix{.log_determinant = 0, .products = Matrix::zeros(n_rhs, n_rhs)}; };
  std::vector<std::optional<GramMatrix>> chunk_grams(ceil_div(n_points(), chunk_size));
  PerWorker<NeighborhoodBatch> batches(runner);
  const double nanoseconds = estimate_nanoseconds_per_neighborhood(kernel(), neighborhood_size);
  runner.for_each_chunk(n_points(), chunk_size, nanoseconds, [&](size_t first, size_t count, size_t worker) {
    NeighborhoodBatch& batch = batches.get(worker, *this, neighborhood_size, n_rhs);
    const Matrix innovations(count, n_rhs);
    const Matrix variances(count, 1);
    factorize_chunk(*graph_, first, count, right_hand_sides, batch, [&](size_t offset, size_t n_used_lanes) {
      for (size_t lane = 0; lane < n_used_lanes; ++lane) {
        const double pivot = 1 / batch.get_last_inverse_pivot(lane);
        variances(offset + lane, 0) = pivot * pivot;
        for (size_t rhs = 0; rhs < n_rhs; ++rhs)
          innovations(offset + lane, rhs) = pivot * batch.get_last_whitened(rhs, lane);
      }
    });
    add_innovations(innovations, variances.data, chunk_grams[first / chunk_size].emplace(create_zero()));
  });
  GramMatrix gram = create_zero();
  for (const std::optional<GramMatrix>& chunk_gram : chunk_grams) {
    gram.log_determinant += chunk_gram->log_determinant;
    add_scaled(1, chunk_gram->products, gram.products);
  }
  return gram;
}

SolverDerivatives VecchiaSolver::differentiate(bool integrate_trend, DerivativeOrder, Runner& runner) {
  const size_t neighborhood_size = graph_->neighborhood_size();
  const size_t chunk_size = select_chunk_size(neighborhood_size);
  const size_t n_hyperparameters = kernel().n_parameters() + 1;
  const Matrix residual_columns = compute_residual_columns(integrate_trend);
  const Matrix nugget_derivatives = compute_nugget_derivatives();
  const RightHandSides right_hand_sides = get_column_pointers(residual_columns);
  std::vector chunk_sums(ceil_div(n_points(), chunk_size), InnovationDerivativeSums(n_hyperparameters));
  PerWorker<NeighborhoodBatch> batches(runner);
  const double nanoseconds = 2 * estimate_nanoseconds_per_neighborhood(kernel(), neighborhood_size);
  runner.for_each_chunk(n_points(), chunk_size, nanoseconds, [&](size_t first, size_t count, size_t worker) {
    NeighborhoodBatch& batch =
        batches.get(worker, *this, neighborhood_size, right_hand_sides.size(), KernelDerivatives::kParameters);
    add_chunk_derivatives(*graph_, first, count, right_hand_sides, nugget_derivatives, n_hyperparameters, batch,
                          chunk_sums[first / chunk_size]);
  });
  for (size_t i = 1; i < chunk_sums.size(); ++i) chunk_sums[0].merge(chunk_sums[i]);
  return chunk_sums[0].compute_derivatives();
}

}  // namespace hedgerow::gp
