// Permutes `labels` within each stratum, at random or, if is_exhaustive, in every distinct way. Replicate 0 is the
// identity. A resample consists of the units that receive selected_label or, without one, of the permuted labels.
#include <stdexcept>

#include "bootstrap/sources/factories.hpp"

namespace hedgerow::bootstrap {
namespace {

// Returns the multinomial coefficient: n! divided by the factorial of each label's count.
uint64_t count_permutations(std::span<const uint32_t> sorted_labels) {
  uint64_t n_permutations = 1;
  size_t run_length = 1;
  for (size_t i = 1; i < sorted_labels.size(); ++i) {
    run_length = sorted_labels[i] == sorted_labels[i - 1] ? run_length + 1 : 1;
    n_permutations = n_permutations * (i + 1) / run_length;
  }
  return n_permutations;
}

// Rearranges sorted labels into the permutation with this lexicographic rank. The labels after `position` stay sorted.
void unrank_permutation(std::span<uint32_t> labels, uint64_t n_permutations, uint64_t rank) {
  for (auto position = labels.begin(); n_permutations > 1; ++position) {
    for (auto run_begin = position;;) {
      const auto run_end = std::upper_bound(run_begin, labels.end(), *run_begin);
      const uint64_t n_starting_with_label = n_permutations * (run_end - run_begin) / (labels.end() - position);
      if (rank < n_starting_with_label) {
        std::rotate(position, run_begin, run_begin + 1);
        n_permutations = n_starting_with_label;
        break;
      }
      rank -= n_starting_with_label;
      run_begin = run_end;
    }
  }
}

// The inside-out Fisher-Yates shuffle of sorted labels. Swaps within the first run of equal labels have no effect.
void shuffle_labels(std::span<uint32_t> labels, Random& random) {
  const auto first_run_length = static_cast<uint32_t>(std::ranges::upper_bound(labels, labels[0]) - labels.begin());
  for (uint32_t i = first_run_length; i < labels.size(); ++i) {
    std::swap(labels[i], labels[random.uniform_integer(i + 1)]);
  }
}

class PermutationSource final : public ResampleSource {
 public:
  PermutationSource(uint64_t source_seed, IndexVector source_stratum_ends, IndexVector labels,
                    std::optional<uint32_t> selected_label, bool is_exhaustive)
      : ResampleSource(source_seed, std::move(source_stratum_ends)),
        labels_(std::move(labels)),
        selected_label_(selected_label) {
    if (labels_.size() != n_units()) throw std::invalid_argument("labels must have one value per unit.");
    if (!selected_label && std::ranges::max(labels_) >= n_units()) {
      throw std::invalid_argument("Without selected_label, labels must be unit indices.");
    }
    for (size_t stratum = 0; stratum < n_strata(); ++stratum) {
      const std::span stratum_labels(&labels_[get_stratum_start(stratum)], get_stratum_size(stratum));
      if (!std::ranges::is_sorted(stratum_labels)) throw std::invalid_argument("labels must ascend within a stratum.");
      if (is_exhaustive) permutation_counts_.push_back(count_permutations(stratum_labels));
    }
  }

  void draw_weights(uint64_t replicate, float* weights, SourceWorkspace& workspace) const override {
    if (!selected_label_) return ResampleSource::draw_weights(replicate, weights, workspace);
    const uint32_t selected_label = *selected_label_;
    permute_labels(replicate, workspace.units);
    for (const uint32_t label : workspace.units) *weights++ = label == selected_label;
  }

  void draw_units(uint64_t replicate, IndexVector& units, SourceWorkspace&) const override {
    permute_labels(replicate, units);
    if (!selected_label_) return;
    // Branchless compaction, in place: the labels are replaced by the selected units.
    const uint32_t selected_label = *selected_label_;
    size_t n_selected = 0;
    for (uint32_t unit = 0; unit < units.size(); ++unit) {
      const bool is_selected = units[unit] == selected_label;
      units[n_selected] = unit;
      n_selected += is_selected;
    }
    units.resize(n_selected);
  }

 private:
  void permute_labels(uint64_t replicate, IndexVector& labels) const {
    labels = labels_;
    if (replicate == 0) return;
    Random random(seed, replicate);
    uint64_t remaining_digits = replicate;  // in mixed radix, each stratum's digit is the rank of its permutation
    for (size_t stratum = 0; stratum < n_strata(); ++stratum) {
      const std::span stratum_labels(&labels[get_stratum_start(stratum)], get_stratum_size(stratum));
      if (permutation_counts_.empty()) {
        shuffle_labels(stratum_labels, random);
      } else {
        const uint64_t n_permutations = permutation_counts_[stratum];
        unrank_permutation(stratum_labels, n_permutations, remaining_digits % n_permutations);
        remaining_digits /= n_permutations;
      }
    }
  }

  IndexVector labels_;
  std::optional<uint32_t> selected_label_;
  std::vector<uint64_t> permutation_counts_;  // by stratum; empty unless is_exhaustive
};

}  // namespace

SourcePointer make_permutation_source(uint64_t seed, IndexVector stratum_ends, IndexVector labels,
                                      std::optional<uint32_t> selected_label, bool is_exhaustive) {
  return std::make_shared<PermutationSource>(seed, std::move(stratum_ends), std::move(labels), selected_label,
                                             is_exhaustive);
}

}  // namespace hedgerow::bootstrap
