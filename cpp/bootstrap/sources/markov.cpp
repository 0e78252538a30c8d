// The Markov bootstrap: row i is followed by the successor of a random one of its neighbors, which are the
// neighbor_counts[i] rows from neighbors[neighbor_offsets[i]] on.
#include <stdexcept>

#include "bootstrap/sources/factories.hpp"

namespace hedgerow::bootstrap {
namespace {

// Heuristic: limits the cache of interleaved chains to 16 MB per thread.
constexpr size_t kMaxRowsToInterleave = size_t{1} << 20;

class MarkovSource final : public ResampleSource {
 public:
  MarkovSource(uint64_t source_seed, const IndexVector& neighbors, const IndexVector& neighbor_offsets,
               const IndexVector& neighbor_counts)
      : ResampleSource(source_seed, {static_cast<uint32_t>(neighbor_offsets.size())}) {
    if (neighbor_counts.size() != n_units()) {
      throw std::invalid_argument("neighbor_counts must have the length of neighbor_offsets.");
    }
    for (uint32_t row = 0; row < n_units(); ++row) {
      const State state{.row = row, .first_successor = neighbor_offsets[row], .n_successors = neighbor_counts[row]};
      if (state.n_successors == 0 || size_t{state.first_successor} + state.n_successors > neighbors.size()) {
        throw std::invalid_argument("neighbor_offsets and neighbor_counts must give non-empty ranges of neighbors.");
      }
      states_.push_back(state);
    }
    for (const uint32_t row : neighbors) successors_.push_back(states_.at(size_t{row} + 1));
  }

  // Each transition depends on the previous one. To hide that latency, a short series simulates a group of replicates
  // together, and caches them.
  void draw_units(uint64_t replicate, IndexVector& units, SourceWorkspace& workspace) const override {
    const size_t n_rows = n_units();
    units.resize(n_rows);
    if (n_rows > kMaxRowsToInterleave) {
      simulate_chains(replicate, units.data(), std::make_index_sequence<1>());
      return;
    }
    workspace.cached_units.resize(kReplicateGroupSize * n_rows);
    const uint64_t group = replicate / kReplicateGroupSize;
    if (workspace.cache_key != group) {
      workspace.cache_key = group;
      simulate_chains(group * kReplicateGroupSize, workspace.cached_units.data(),
                      std::make_index_sequence<kReplicateGroupSize>());
    }
    std::copy_n(&workspace.cached_units[replicate % kReplicateGroupSize * n_rows], n_rows, units.data());
  }

 private:
  // A row with its range in successors_, so that a transition takes one dependent load.
  struct State {
    uint32_t row;
    uint32_t first_successor;
    uint32_t n_successors;
  };

  // Writes out (chains, rows). The fold expression unrolls the loop over the chains.
  template <size_t... Chain>
  void simulate_chains(uint64_t first_replicate, uint32_t* out, std::index_sequence<Chain...>) const {
    const size_t n_rows = n_units();
    Random streams[] = {Random(seed, first_replicate + Chain)...};
    const State* current[] = {&states_[streams[Chain].uniform_integer(static_cast<uint32_t>(n_rows))]...};
    for (size_t step = 0; step < n_rows; ++step) {
      ((current[Chain] = emit_and_advance(*current[Chain], streams[Chain], out[Chain * n_rows + step])), ...);
    }
  }

  const State* emit_and_advance(const State& state, Random& random, uint32_t& out) const {
    out = state.row;
    return &successors_[state.first_successor + random.uniform_integer(state.n_successors)];
  }

  std::vector<State> states_;      // by row
  std::vector<State> successors_;  // the state after each entry of `neighbors`
};

}  // namespace

SourcePointer make_markov_source(uint64_t seed, IndexVector neighbors, IndexVector neighbor_offsets,
                                 IndexVector neighbor_counts) {
  return std::make_shared<MarkovSource>(seed, neighbors, neighbor_offsets, neighbor_counts);
}

}  // namespace hedgerow::bootstrap
