#include "forest/prediction/out_of_bag.hpp"

#include <limits>

#include "forest/prediction/leaf_reader.hpp"

namespace hedgerow::forest {
namespace {

// Losses are summed over chunks of this many rows, so the sum does not depend on the number of threads.
constexpr size_t kChunkRows = 4096;

class OutOfBagAccumulator {
 public:
  // sums is (n_rows, n_channels). If y is not empty, the error curve is also computed.
  OutOfBagAccumulator(const TrainingSet& training_set, std::span<const double> y, double* sums)
      : training_set_(training_set),
        outputs_(training_set.forest().outputs),
        reader_(outputs_),
        y_(y),
        sums_(sums),
        tree_counts_(training_set.n_rows()),
        row_losses_(y.empty() ? 0 : training_set.n_rows()) {
    std::fill_n(sums, training_set.n_rows() * reader_.n_channels(), 0);
  }

  void add_all_trees(Runner& runner) {
    training_set_.rows.for_each_tree_batch(
        runner, [&](TreeRange trees, const uint32_t* leaves) { add_batch(trees, leaves, runner); });
  }

  void average_sums() {
    for (size_t row = 0; row < tree_counts_.size(); ++row) {
      const double n_trees = tree_counts_[row] > 0 ? tree_counts_[row] : std::numeric_limits<double>::quiet_NaN();
      reader_.average_sums(n_trees, sums_ + row * reader_.n_channels());
    }
  }

  const std::vector<double>& error_curve() const { return error_curve_; }

 private:
  struct LossSum {
    double loss = 0;
    double n_rows = 0;
  };

  void add_batch(TreeRange trees, const uint32_t* leaves, Runner& runner) {
    const size_t n_rows = tree_counts_.size();
    const size_t n_chunks = ceil_div(n_rows, kChunkRows);
    const Buffer<uint32_t> counts(trees.size() * n_rows);
    runner.for_each(trees.size(), 2.0 * counts.size(), [&](size_t i, size_t) {
      training_set_.sampler.draw_counts(trees.begin + i, counts.span().subspan(i * n_rows, n_rows));
    });
    std::vector<LossSum> chunk_losses(trees.size() * n_chunks);
    runner.for_each_chunk(n_rows, kChunkRows, 3.0 * trees.size(), [&](size_t first_row, size_t count, size_t) {
      std::vector<double> scratch(reader_.n_channels() + outputs_.n_outputs);
      for (size_t i = 0; i < trees.size(); ++i) {
        const Tree& tree = training_set_.forest().trees[trees.begin + i];
        add_tree(tree, &counts[i * n_rows], leaves + i * n_rows, first_row, first_row + count, scratch);
        if (!y_.empty()) chunk_losses[i * n_chunks + first_row / kChunkRows] = sum_losses(first_row, first_row + count);
      }
    });
    if (y_.empty()) return;
    for (size_t i = 0; i < trees.size(); ++i) {
      LossSum total;
      for (const LossSum& chunk : std::span(&chunk_losses[i * n_chunks], n_chunks)) {
        total.loss += chunk.loss;
        total.n_rows += chunk.n_rows;
      }
      error_curve_.push_back(total.loss / total.n_rows);
    }
  }

  void add_tree(const Tree& tree, const uint32_t* counts, const uint32_t* leaves, size_t first_row, size_t end_row,
                std::vector<double>& scratch) {
    uint32_t out_of_bag_rows[kChunkRows];
    size_t n_out_of_bag = 0;
    for (size_t row = first_row; row < end_row; ++row) {
      out_of_bag_rows[n_out_of_bag] = static_cast<uint32_t>(row);
      n_out_of_bag += counts[row] == 0;
    }
    for (const uint32_t row : std::span(out_of_bag_rows, n_out_of_bag)) {
      const Node* leaf = &tree.nodes[leaves[row]];
      reader_.accumulate_leaves(tree, {&leaf, 1}, sums_ + row * reader_.n_channels());
      ++tree_counts_[row];
      if (!y_.empty() && training_set_.sampler.can_draw(row)) row_losses_[row] = compute_loss(row, scratch);
    }
  }

  double compute_loss(size_t row, std::vector<double>& scratch) const {
    const size_t n_channels = reader_.n_channels();
    double* means = scratch.data();
    double* predictions = means + n_channels;
    std::copy_n(sums_ + row * n_channels, n_channels, means);
    reader_.average_sums(tree_counts_[row], means);
    reader_.write_predictions(means, predictions, 1);
    double sum = 0;
    for (size_t output = 0; output < outputs_.n_outputs; ++output) {
      const double error = predictions[output] - y_[row * outputs_.n_outputs + output];
      sum += outputs_.is_classification() ? error != 0 : error * error;
    }
    return outputs_.is_classification() ? sum > 0 : sum / outputs_.n_outputs;
  }

  LossSum sum_losses(size_t first_row, size_t end_row) const {
    LossSum sum;
    for (size_t row = first_row; row < end_row; ++row) {
      sum.loss += row_losses_[row];
      sum.n_rows += tree_counts_[row] > 0 && training_set_.sampler.can_draw(row);
    }
    return sum;
  }

  const TrainingSet& training_set_;
  const Outputs& outputs_;
  LeafReader reader_;
  std::span<const double> y_;
  double* sums_;
  std::vector<uint32_t> tree_counts_;  // for each row, the number of trees for which it is out of bag
  std::vector<double> row_losses_;
  std::vector<double> error_curve_;
};

}  // namespace

void predict_out_of_bag(const TrainingSet& training_set, double* result, Runner& runner) {
  OutOfBagAccumulator accumulator(training_set, {}, result);
  accumulator.add_all_trees(runner);
  accumulator.average_sums();
}

std::vector<double> compute_error_curve(const TrainingSet& training_set, std::span<const double> y, Runner& runner) {
  const Buffer<double> sums(training_set.n_rows() * training_set.forest().outputs.n_channels());
  OutOfBagAccumulator accumulator(training_set, y, sums.data());
  accumulator.add_all_trees(runner);
  return accumulator.error_curve();
}

}  // namespace hedgerow::forest
