// Prediction for VecchiaSolver, by local kriging: each query is conditioned on its nearest observations only.
#include "gp/solvers/neighborhood_batch.hpp"
#include "gp/solvers/vecchia.hpp"
#include "support/random.hpp"

namespace hedgerow::gp {
namespace {

using simd::kNoPoint;

// The conditional distribution of the last member, in one lane of a factorized batch.
struct LocalConditional {
  const NeighborhoodBatch& batch;
  size_t lane;
  const double* weights;

  double get_variance() const { return std::max(0.0, batch.get_conditional_variance(lane)); }

  // Calls visit(member, weight).
  template <class Visit>
  void for_each_neighbor(Visit&& visit) const {
    for (size_t i = 0; i < batch.n_neighbors(); ++i) {
      const uint32_t member = batch.get_member(i, lane);
      if (member != kNoPoint) visit(member, weights[i * batch.n_lanes() + lane]);
    }
  }

  double compute_mean(const double* target) const {
    double sum = 0;
    for_each_neighbor([&](uint32_t member, double weight) { sum += weight * target[member]; });
    return sum;
  }
};

struct LocalProblems {
  size_t count;
  size_t neighborhood_size;
  const Points* queries = nullptr;  // required if any member is a query
  RightHandSides right_hand_sides = {};
};

// For each problem i, select_members(i, members, search) writes its neighborhood, and visit(i, conditional) reads the
// result.
template <class SelectMembers, class Visit>
void solve_local_problems(const Solver& solver, const NeighborMetric& metric, const LocalProblems& problems,
                          Runner& runner, SelectMembers&& select_members, Visit&& visit) {
  constexpr size_t kChunkSize = 128;
  constexpr size_t kLargeNeighborhoodChunkSize = 8;
  const size_t size = problems.neighborhood_size;
  const size_t chunk_size = size > kLargeNeighborhoodSize ? kLargeNeighborhoodChunkSize : kChunkSize;
  const double nanoseconds = estimate_nanoseconds_per_neighborhood(solver.kernel(), size);
  PerWorker<NeighborhoodBatch> batches(runner);
  runner.for_each_chunk(problems.count, chunk_size, nanoseconds, [&](size_t chunk_start, size_t count, size_t worker) {
    NeighborhoodBatch& batch = batches.get(worker, solver, size, problems.right_hand_sides.size());
    NeighborSearch search(metric);
    std::vector<uint32_t> members(size);
    const size_t chunk_end = chunk_start + count;
    for (size_t first = chunk_start; first < chunk_end; first += batch.n_lanes()) {
      const size_t n_used_lanes = std::min(batch.n_lanes(), chunk_end - first);
      for (size_t lane = 0; lane < n_used_lanes; ++lane) {
        select_members(first + lane, std::span(members), search);
        batch.set_members(lane, members);
      }
      batch.factorize(problems.right_hand_sides, problems.queries);
      const double* weights = batch.compute_weights();
      for (size_t lane = 0; lane < n_used_lanes; ++lane) visit(first + lane, LocalConditional{batch, lane, weights});
    }
  });
}

// Calls visit(i, conditional) with the distribution of observation rows[i] given its neighbors.
template <class Visit>
void for_each_left_out_row(const Solver& solver, const NeighborGraph& graph, std::span<const uint32_t> rows,
                           size_t max_neighbors, Runner& runner, Visit&& visit) {
  const size_t n_neighbors = std::min(max_neighbors, solver.n_points() - 1);
  const auto select_members = [&](size_t i, std::span<uint32_t> members, NeighborSearch& search) {
    graph.find_prediction_neighbors(solver.observations().points, rows[i], rows[i], members.first(n_neighbors), search);
    members.back() = rows[i];
  };
  const LocalProblems problems{.count = rows.size(), .neighborhood_size = n_neighbors + 1};
  solve_local_problems(solver, graph.metric(), problems, runner, select_members, visit);
}

// One term of a weighted sum over members.
struct WeightedMember {
  uint32_t member;
  uint32_t query;
  double weight;
};

std::vector<uint32_t> find_distinct_members(std::span<const WeightedMember> terms) {
  std::vector<uint32_t> members(terms.size());
  std::ranges::transform(terms, members.begin(), &WeightedMember::member);
  std::ranges::sort(members);
  members.erase(std::ranges::unique(members).begin(), members.end());
  return members;
}

class LocalKriging final : public Interpolant {
 public:
  LocalKriging(const Solver& solver, const NeighborGraph& graph, size_t n_neighbors, Matrix targets)
      : solver_(solver),
        graph_(graph),
        n_neighbors_(std::min(n_neighbors, solver.n_points())),
        targets_(std::move(targets)) {}

  void predict(const Points& queries, MatrixView predictions, double* variances, Runner& runner) const override {
    for_each_query(queries, {}, runner, [&](size_t query, const LocalConditional& conditional) {
      for (size_t k = 0; k < predictions.n_columns; ++k)
        predictions(query, k) = conditional.compute_mean(targets_.column(k));
      if (variances) variances[query] = conditional.get_variance();
    });
  }

  void compute_leave_one_out(MatrixView residuals, double* variances, Runner& runner) const override {
    std::vector<uint32_t> rows(solver_.n_points());  // in the graph's order, for cache locality
    for (size_t i = 0; i < rows.size(); ++i) rows[i] = graph_.get_neighborhood(i).back();
    for_each_left_out_row(solver_, graph_, rows, n_neighbors_, runner,
                          [&](size_t i, const LocalConditional& conditional) {
                            const uint32_t row = rows[i];
                            for (size_t k = 0; k < residuals.n_columns; ++k) {
                              residuals(row, k) = targets_(row, k) - conditional.compute_mean(targets_.column(k));
                            }
                            variances[row] = conditional.get_variance();
                          });
  }

  void add_gradients(const Points& queries, MatrixView gradients, Runner& runner) const override;
  void compute_cross_covariance(const Points& rows, const Points& columns, MatrixView result,
                                Runner& runner) const override;
  void sample_errors(const Points& queries, uint64_t seed, MatrixView errors, Runner& runner) const override;

 private:
  // The errors of a set of queries, with their terms sorted by member.
  struct IndexedErrors {
    std::vector<WeightedMember> terms;
    std::vector<uint32_t> members;  // distinct
    Points member_points;
  };

  uint32_t get_query_member(size_t query) const { return static_cast<uint32_t>(solver_.n_points() + query); }

  template <class Visit>
  void for_each_query(const Points& queries, RightHandSides right_hand_sides, Runner& runner, Visit&& visit) const {
    const auto select_members = [&](size_t query, std::span<uint32_t> members, NeighborSearch& search) {
      graph_.find_prediction_neighbors(queries, query, kNoPoint, members.first(n_neighbors_), search);
      members.back() = get_query_member(query);
    };
    const LocalProblems problems{.count = queries.n_rows,
                                 .neighborhood_size = n_neighbors_ + 1,
                                 .queries = &queries,
                                 .right_hand_sides = std::move(right_hand_sides)};
    solve_local_problems(solver_, graph_.metric(), problems, runner, select_members, visit);
  }

  Points gather_points(std::span<const uint32_t> members, const Points& queries) const;
  std::vector<WeightedMember> compute_error_terms(const Points& queries, Runner& runner) const;
  void fill_covariance_block(const IndexedErrors& row_errors, std::span<const WeightedMember> column_terms,
                             const Points& columns, MatrixView block, Runner& runner) const;

  const Solver& solver_;
  const NeighborGraph& graph_;
  size_t n_neighbors_;
  Matrix targets_;
};

Points LocalKriging::gather_points(std::span<const uint32_t> members, const Points& queries) const {
  const Points& observed_points = solver_.observations().points;
  const size_t n_observed = solver_.n_points();
  Matrix coordinates(members.size(), queries.n_columns);
  for (size_t c = 0; c < coordinates.n_columns; ++c) {
    std::ranges::transform(members, coordinates.column(c), [&](uint32_t member) {
      return member < n_observed ? observed_points(member, c) : queries(member - n_observed, c);
    });
  }
  return Points(std::move(coordinates));
}

void LocalKriging::add_gradients(const Points& queries, MatrixView gradients, Runner& runner) const {
  const auto columns = solver_.kernel().input_columns();
  for_each_query(queries, {targets_.data}, runner, [&](size_t query, const LocalConditional& conditional) {
    // alpha = (the neighbors' covariance)^-1 (their targets)
    const NeighborhoodBatch& batch = conditional.batch;
    const size_t last_offset = batch.n_neighbors() * batch.n_lanes();
    const Buffer<double> lane_alphas(batch.size() * batch.n_lanes());
    std::copy_n(batch.get_whitened(0), last_offset, lane_alphas.data());
    std::fill_n(lane_alphas.data() + last_offset, batch.n_lanes(), 0);
    batch.back_substitute(lane_alphas.data());
    std::vector<uint32_t> members;
    std::vector<double> alpha;
    LocalConditional{batch, conditional.lane, lane_alphas.data()}.for_each_neighbor(
        [&](uint32_t member, double weight) {
          members.push_back(member);
          alpha.push_back(weight);
        });

    KernelEvaluator evaluator(solver_.kernel(), solver_.kernel_parameters(), KernelDerivatives::kInputs);
    const Points neighbors = gather_points(members, queries);
    evaluator.for_each_batch(queries, query, neighbors, 0, [&](size_t first, size_t size, const double*) {
      for (size_t k = 0; k < columns.size(); ++k)
        gradients(columns[k], query) += dot(evaluator.get_derivatives(k), &alpha[first], size);
    });
  });
}

// Each query's error is a weighted sum over its neighborhood. Returns the terms query by query, padded with zero
// weights.
std::vector<WeightedMember> LocalKriging::compute_error_terms(const Points& queries, Runner& runner) const {
  std::vector<WeightedMember> terms(queries.n_rows * (n_neighbors_ + 1));
  for_each_query(queries, {}, runner, [&](size_t index, const LocalConditional& conditional) {
    const auto query = static_cast<uint32_t>(index);
    WeightedMember* next = &terms[index * (n_neighbors_ + 1)];
    WeightedMember* last = next + n_neighbors_;
    conditional.for_each_neighbor([&](uint32_t member, double weight) { *next++ = {member, query, -weight}; });
    std::fill(next, last, WeightedMember{get_query_member(query), query, 0});
    *last = {get_query_member(query), query, 1};
  });
  return terms;
}

// Evaluates the kernel once for each pair of a distinct member of the rows and one of this block of columns.
void LocalKriging::fill_covariance_block(const IndexedErrors& row_errors, std::span<const WeightedMember> column_terms,
                                         const Points& columns, MatrixView block, Runner& runner) const {
  constexpr size_t kMembersPerCancellationCheck = 256;
  const size_t n_columns = block.n_columns;
  const size_t terms_per_column = n_neighbors_ + 1;
  const std::vector<uint32_t> column_members = find_distinct_members(column_terms);
  const Points column_points = gather_points(column_members, columns);
  const auto find_member_index = [&](uint32_t member) {
    return static_cast<size_t>(std::ranges::lower_bound(column_members, member) - column_members.begin());
  };
  std::vector<size_t> member_indices;
  for (const WeightedMember& term : column_terms) member_indices.push_back(find_member_index(term.member));

  // The covariances of one member of the rows with each of `column_members`, and with each column's error.
  std::vector<double> member_covariances(column_members.size());
  std::vector<double> error_covariances(n_columns);
  const Matrix transposed_block = Matrix::zeros(n_columns, block.n_rows);
  KernelEvaluator evaluator(solver_.kernel(), solver_.kernel_parameters());
  auto row_term = row_errors.terms.begin();
  for (size_t index = 0; index < row_errors.members.size(); ++index) {
    if (index % kMembersPerCancellationCheck == 0) runner.check_cancelled();
    const uint32_t member = row_errors.members[index];
    evaluator.for_each_batch(row_errors.member_points, index, column_points, 0,
                             [&](size_t first, size_t size, const double* values) {
                               std::copy_n(values, size, &member_covariances[first]);
                             });
    if (member < solver_.n_points()) {
      const size_t match = find_member_index(member);  // in range, because the queries have larger numbers
      if (column_members[match] == member) member_covariances[match] += solver_.get_nugget(member);
    }
    std::ranges::fill(error_covariances, 0);
    for (size_t i = 0; i < terms_per_column; ++i) {
      for (size_t j = 0; j < n_columns; ++j) {
        const size_t term = j * terms_per_column + i;
        error_covariances[j] += column_terms[term].weight * member_covariances[member_indices[term]];
      }
    }
    const MatrixView contribution{error_covariances.data(), n_columns, 1, n_columns};
    for (; row_term != row_errors.terms.end() && row_term->member == member; ++row_term) {
      add_scaled(row_term->weight, contribution, transposed_block.columns(row_term->query, 1));
    }
  }
  for (size_t j = 0; j < n_columns; ++j) {
    for (size_t i = 0; i < block.n_rows; ++i) block(i, j) = transposed_block(j, i);
  }
}

// The exact covariance of the local predictors' errors, so it is positive semi-definite and has their variances.
void LocalKriging::compute_cross_covariance(const Points& rows, const Points& columns, MatrixView result,
                                            Runner& runner) const {
  constexpr size_t kColumnsPerTask = 32;
  constexpr double kNanosecondsPerPair = 2;
  const std::vector<WeightedMember> column_terms = compute_error_terms(columns, runner);
  std::vector<WeightedMember> row_terms = compute_error_terms(rows, runner);
  std::ranges::stable_sort(row_terms, {}, &WeightedMember::member);
  std::vector<uint32_t> row_members = find_distinct_members(row_terms);
  Points row_member_points = gather_points(row_members, rows);
  const IndexedErrors row_errors{std::move(row_terms), std::move(row_members), std::move(row_member_points)};

  const size_t terms_per_column = n_neighbors_ + 1;
  const double nanoseconds_per_column = kNanosecondsPerPair * row_errors.members.size() * terms_per_column;
  runner.for_each_chunk(
      columns.n_rows, kColumnsPerTask, nanoseconds_per_column, [&](size_t first, size_t count, size_t) {
        const auto block_terms = std::span(column_terms).subspan(first * terms_per_column, count * terms_per_column);
        fill_covariance_block(row_errors, block_terms, columns, result.block(0, first, rows.n_rows, count), runner);
      });
}

// The queries follow the observations, in their own maximin order, and each is conditioned on its nearest predecessors
// of both kinds (Katzfuss et al., 2020). The errors are 0 at the observations.
void LocalKriging::sample_errors(const Points& queries, uint64_t seed, MatrixView errors, Runner& runner) const {
  constexpr size_t kNumQueryNeighbors = 30;  // heuristic
  constexpr double kNanosecondsPerTerm = 2;
  const NeighborGraph query_graph(graph_.metric(), queries, kNumQueryNeighbors, runner);
  const size_t terms_per_query = query_graph.neighborhood_size();
  const auto select_members = [&](size_t i, std::span<uint32_t> members, NeighborSearch& search) {
    const std::span<const uint32_t> query_neighborhood = query_graph.get_neighborhood(i);
    graph_.find_prediction_neighbors(queries, query_neighborhood.back(), kNoPoint, members.first(n_neighbors_), search);
    std::ranges::transform(query_neighborhood, members.begin() + n_neighbors_,
                           [&](uint32_t query) { return query == kNoPoint ? kNoPoint : get_query_member(query); });
  };
  // For each query, the weights of earlier queries, and last its conditional standard deviation.
  std::vector<WeightedMember> terms(queries.n_rows * terms_per_query);
  const auto store_terms = [&](size_t i, const LocalConditional& conditional) {
    WeightedMember* next = &terms[query_graph.get_neighborhood(i).back() * terms_per_query];
    next[terms_per_query - 1].weight = std::sqrt(conditional.get_variance());
    conditional.for_each_neighbor([&](uint32_t member, double weight) {
      if (member >= solver_.n_points()) *next++ = {member, static_cast<uint32_t>(member - solver_.n_points()), weight};
    });
  };
  const LocalProblems problems{
      .count = queries.n_rows, .neighborhood_size = n_neighbors_ + terms_per_query, .queries = &queries};
  solve_local_problems(solver_, graph_.metric(), problems, runner, select_members, store_terms);

  runner.for_each(errors.n_columns, kNanosecondsPerTerm * terms.size() * errors.n_columns, [&](size_t draw, size_t) {
    Random random(seed, draw);
    double* draw_errors = errors.column(draw);
    std::fill_n(draw_errors, errors.n_rows, 0);
    for (const uint32_t query : query_graph.ordering()) {
      const WeightedMember* query_terms = &terms[query * terms_per_query];
      double error = query_terms[terms_per_query - 1].weight * random.normal();
      for (const WeightedMember& term : std::span(query_terms, terms_per_query - 1))
        error += term.weight * draw_errors[term.query];
      draw_errors[query] = error;
    }
  });
}

}  // namespace

std::unique_ptr<Interpolant> VecchiaSolver::create_interpolant(Matrix targets, Runner&) const {
  return std::make_unique<LocalKriging>(*this, *graph_, n_prediction_neighbors_, std::move(targets));
}

std::vector<double> VecchiaSolver::compute_conditional_variances(std::span<const uint32_t> rows, size_t n_neighbors,
                                                                 Runner& runner) const {
  std::vector<double> variances(rows.size());
  for_each_left_out_row(*this, *graph_, rows, n_neighbors, runner, [&](size_t i, const LocalConditional& conditional) {
    variances[i] = conditional.get_variance();
  });
  return variances;
}

}  // namespace hedgerow::gp
