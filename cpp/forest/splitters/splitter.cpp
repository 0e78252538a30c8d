#include "forest/splitters/splitter.hpp"

#include <stdexcept>
#include <string>

namespace hedgerow::forest {

Splitter::Splitter(const FitContext& context)
    : table_(context.table.table()),
      encodings_(context.table.encodings()),
      runner_(context.runner),
      is_random_(context.parameters.splitter == SplitterKind::kRandom),
      monotonic_cst_(context.parameters.monotonic_cst),
      has_categorical_column_(has_categorical_column(encodings_)),
      constant_ranges_(encodings_.size()),
      categorical_search_(context.task.responses) {}

void Splitter::begin_tree() {
  if (has_constant_column_) std::ranges::fill(constant_ranges_, SampleRange{});
  has_constant_column_ = false;
}

void Splitter::begin_node(const NodeResponses& responses, uint32_t first_sample, SplitScorer& scorer, Random& random) {
  samples_ = responses.samples;
  row_weights_ = responses.row_weights;
  scorer_ = &scorer;
  random_ = &random;
  node_range_ = {.begin = first_sample, .end = first_sample + static_cast<uint32_t>(samples_.size())};
  salt_ = static_cast<uint32_t>(random.next_bits());
  best_ = {};
  has_nonconstant_column_ = false;
}

void Splitter::search_columns(std::span<const uint32_t> columns) {
  if (!has_categorical_column_ && !has_constant_column_) return search_numeric_columns(columns);
  uint32_t* numeric_columns = numeric_columns_.ensure_capacity(columns.size());
  size_t n_numeric = 0;
  for (const uint32_t column : columns) {
    const bool may_vary = !constant_ranges_[column].contains(node_range_);
    const bool is_numeric = !encodings_[column].is_categorical();
    numeric_columns[n_numeric] = column;
    n_numeric += may_vary & is_numeric;
    if (!is_numeric && may_vary) search_categorical_column(column);
  }
  if (n_numeric > 0) search_numeric_columns({numeric_columns, n_numeric});
}

void Splitter::search_categorical_column(uint32_t column) {
  if (samples_.size() > kCancellationCheckSize) runner_.check_cancelled();
  if (categorical_search_.load_column(table_.columns[column], samples_) < 2) return mark_constant(column);
  has_nonconstant_column_ = true;
  const auto [gain, penalty_fraction] =
      categorical_search_.find_split(*scorer_, samples_, row_weights_, is_random_ ? random_ : nullptr);
  if (gain == simd::kNoGain) return;
  const double penalized_gain = gain - penalty_fraction * (gain - scorer_->get_baseline_gain());
  if (update_best_split(penalized_gain, column)) {
    best_.unpenalized_gain = gain;
    categorical_search_.save_as_best();
  }
}

void Splitter::search_first_nonconstant(std::span<const uint32_t> columns) {
  for (size_t j = 0; j < columns.size() && !has_nonconstant_column_; ++j) search_columns(columns.subspan(j, 1));
}

Partition Splitter::compute_partition() {
  return encodings_[best_.column].is_categorical() ? compute_categorical_partition() : compute_numeric_partition();
}

// The categories of the smaller side go right, so a category that is absent from the node goes to the larger child.
Partition Splitter::compute_categorical_partition() {
  uint32_t* sides = sides_.ensure_capacity(samples_.size());
  const auto [categories, includes_missing] = categorical_search_.mark_smaller_side(sides);
  Partition partition{
      .ranks = sides,
      .n_left = static_cast<uint32_t>(std::count(sides, sides + samples_.size(), 0)),
      .node = {.threshold = 0, .column = best_.column, .link = includes_missing ? 0 : Node::kMissingLeft},
  };
  if (categories.empty() || categories.back() < Node::kMaxMaskCategories) {
    partition.node.link |= Node::kCategoryMask;
    for (const uint32_t category : categories) partition.node.threshold |= Key{1} << category;
  } else {
    partition.node.link |= Node::kCategoryList;
    partition.categories.assign(categories.begin(), categories.end());
  }
  return partition;
}

SplitterFactory prepare_splitters(const FitContext& context) {
  const bool is_sparse = context.table.table().sparse.has_value();
  switch (context.parameters.splitter) {
    case SplitterKind::kBest:
      return is_sparse ? prepare_sparse_splitters(context) : prepare_rank_splitters(context);
    case SplitterKind::kRandom:
      return is_sparse ? prepare_sparse_splitters(context) : prepare_random_splitters(context);
  }
  throw std::invalid_argument("Unknown splitter " + std::to_string(static_cast<int>(context.parameters.splitter)) +
                              ".");
}

}  // namespace hedgerow::forest
