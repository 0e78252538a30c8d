// The absolute error criterion.
//
// The samples form a linked list in the order of y. Removing one moves the weighted median by only about one position,
// so a run costs O(1) per sample. The right side is swept forward and the left side backward, so that both shrink.
#include <cmath>
#include <vector>

#include "forest/criteria/criterion.hpp"
#include "forest/criteria/weighted_median.hpp"

namespace hedgerow::forest {
namespace {

// A list has an entry for each sample, in the order of y, between two sentinels.
struct Entry {
  double y;
  double offset;  // (y - the node's median) / the node's total absolute deviation
  double weight;
  double term;  // weight * offset, on the grid
};

struct Link {
  uint32_t previous;
  uint32_t next;
};

struct SideLoss {
  double loss;
  double median;
};

// A subset of one output's entries, with the sums over those before its median.
class MedianList {
 public:
  template <class IsMember>
  MedianList(const Entry* entries, std::span<Link> links, IsMember is_member)
      : entries_(entries), links_(links.data()) {
    uint32_t last = 0;
    for (uint32_t i = 1; i + 1 < links.size(); ++i) {
      const bool is_included = is_member(i);
      links_[last].next = i;
      links_[i].previous = last;
      last = is_included ? i : last;
      weight_ += is_included * entries[i].weight;
      sum_ += is_included * entries[i].term;
    }
    const auto end = static_cast<uint32_t>(links.size() - 1);
    links_[last].next = end;
    links_[end].previous = last;
    median_ = links_[0].next;
  }

  void remove_entry(uint32_t i) {
    const Entry& entry = entries_[i];
    const auto [previous, next] = links_[i];
    links_[previous].next = next;
    links_[next].previous = previous;
    weight_ -= entry.weight;
    sum_ -= entry.term;
    weight_before_ -= (i < median_) * entry.weight;
    sum_before_ -= (i < median_) * entry.term;
    median_ = i == median_ ? next : median_;
  }

  // The list must not be empty.
  SideLoss compute_loss() {
    while (2 * weight_before_ >= weight_) {
      median_ = links_[median_].previous;
      weight_before_ -= entries_[median_].weight;
      sum_before_ -= entries_[median_].term;
    }
    while (2 * (weight_before_ + entries_[median_].weight) < weight_) {
      weight_before_ += entries_[median_].weight;
      sum_before_ += entries_[median_].term;
      median_ = links_[median_].next;
    }
    const Entry& lower_median = entries_[median_];
    const bool is_exact_half = 2 * (weight_before_ + lower_median.weight) == weight_;
    const Entry& upper_median = entries_[is_exact_half ? links_[median_].next : median_];
    return {.loss = (sum_ - 2 * sum_before_) + lower_median.offset * (2 * weight_before_ - weight_),
            .median = lower_median.y / 2 + upper_median.y / 2};
  }

 private:
  const Entry* entries_;
  Link* links_;
  uint32_t median_;
  double weight_ = 0;
  double sum_ = 0;
  double weight_before_ = 0;
  double sum_before_ = 0;
};

class AbsoluteErrorCriterion final : public SplitCriterion, private SplitScorer {
 public:
  explicit AbsoluteErrorCriterion(const Targets& targets) : targets_(targets), median_(targets) {}

  SplitScorer* prepare_node(Samples samples, const double* row_weights) override {
    if (targets_.are_all_equal(samples)) return nullptr;
    const size_t n_outputs = targets_.outputs.n_outputs;
    median_.load_node(samples, row_weights);
    n_samples_ = samples.size();
    node_weight_ = median_.node_weight();
    entries_.assign(n_outputs * (n_samples_ + 2), {});
    positions_.resize(n_outputs * n_samples_);
    links_.resize(n_samples_ + 2);
    total_deviation_ = 0;
    for (size_t output = 0; output < n_outputs; ++output) build_list(output);
    if (total_deviation_ < simd::kMinDeviation) return nullptr;

    node_loss_ = 0;
    for (Entry& entry : entries_) {
      entry.offset /= total_deviation_;
      entry.term = round_to_grid(entry.weight * entry.offset);
      node_loss_ += std::fabs(entry.term);
    }
    total_deviation_ *= node_weight_ / median_.total_grid_weight();
    return this;
  }

 private:
  struct Accumulator {
    const AbsoluteErrorCriterion& node;
    size_t n_left = 0;
    double weight = 0;

    void add_sample(size_t i) {
      ++n_left;
      weight += node.median_.grid_weights()[i];
    }
    double compute_gain() const {
      // Many splits tie under this loss. Rounding to multiples of 2^-38 keeps rounding errors from ranking them.
      constexpr double kRoundingShift = 0x1p14;
      const double child_loss = node.left_losses_[n_left - 1].loss + node.right_losses_[n_left - 1].loss;
      const double decrease = node.node_loss_ - child_loss;
      return std::max((decrease + kRoundingShift) - kRoundingShift, 0.0);
    }
    double get_left_fraction() const { return weight / node.median_.total_grid_weight(); }
    ChildValues compute_child_values() const {
      return {.left = node.left_losses_[n_left - 1].median, .right = node.right_losses_[n_left - 1].median};
    }
  };

  Entry* get_entries(size_t output) { return &entries_[output * (n_samples_ + 2)]; }

  void build_list(size_t output) {
    const double median = median_.compute_median(output);
    Entry* entries = get_entries(output);
    uint32_t position = 1;
    for (const IndexedKey& sample : median_.sorted_samples()) {
      const double y = decode_double_key(sample.key);
      const double weight = median_.grid_weights()[sample.index];
      entries[position] = {.y = y, .offset = y - median, .weight = weight, .term = 0};
      positions_[output * n_samples_ + sample.index] = position;
      total_deviation_ += weight * std::fabs(y - median);
      ++position;
    }
  }

  // Adds one output's losses for the splits after the first n_splits samples of the run.
  void add_output_losses(size_t output, const SortedRun& run, size_t n_splits) {
    const uint32_t* positions = &positions_[output * n_samples_];
    const auto get_position = [&](size_t i) { return positions[get_sample_index(run.keys[i])]; };
    const auto add_loss = [](SideLoss& total, SideLoss side) { total = {total.loss + side.loss, side.median}; };
    is_left_.assign(n_samples_ + 2, 0);
    MedianList right(get_entries(output), links_, [](uint32_t) { return true; });
    for (size_t i = 0; i < n_splits; ++i) {
      right.remove_entry(get_position(i));
      is_left_[get_position(i)] = 1;
      if (run.can_split_after(i)) add_loss(right_losses_[i], right.compute_loss());
    }
    MedianList left(get_entries(output), links_, [&](uint32_t position) { return is_left_[position] != 0; });
    for (size_t i = n_splits; i-- > 0;) {
      if (run.can_split_after(i)) add_loss(left_losses_[i], left.compute_loss());
      left.remove_entry(get_position(i));
    }
  }

  SplitCandidate find_best_split(const SortedRun& run) override {
    const size_t n_splits = std::min(run.size, n_samples_ - constraints.min_samples_leaf);
    left_losses_.assign(n_splits, {});
    right_losses_.assign(n_splits, {});
    for (size_t output = 0; output < targets_.outputs.n_outputs; ++output) add_output_losses(output, run, n_splits);
    return sweep_run(Accumulator{.node = *this}, run);
  }

  double compute_impurity_decrease(double gain) const override {
    return gain * (total_deviation_ / targets_.scale) / targets_.outputs.n_outputs;
  }

  const Targets& targets_;
  WeightedMedian median_;
  double total_deviation_ = 0;
  double node_loss_ = 0;
  std::vector<Entry> entries_;       // (n_outputs, n_samples + 2)
  std::vector<uint32_t> positions_;  // (n_outputs, n_samples): each sample's index in the list
  std::vector<Link> links_;
  std::vector<uint8_t> is_left_;
  // For the split after each sample of a run.
  std::vector<SideLoss> left_losses_;
  std::vector<SideLoss> right_losses_;
};

}  // namespace

const CriterionDefinition kAbsoluteErrorCriterion{
    .is_classification = false,
    .create_criterion = create_criterion<AbsoluteErrorCriterion>,
    .create_leaf_estimator = create_median_estimator,
};

}  // namespace hedgerow::forest
