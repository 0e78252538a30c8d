#include "forest/uncertainty/error_regions.hpp"

#include <cmath>

#include "forest/prediction/leaf_reader.hpp"

namespace hedgerow::forest {
namespace {

// Heuristics. The residuals of a row's neighbors depend on its y, because their trees drew it, and a large region
// dilutes that leakage. The tree's errors have no such leakage, so they can come from a small region.
constexpr double kSmallRegionRows = 5;
constexpr double kLargeRegionRows = 30;
// If a smaller fraction of a region's weight remains after an exclusion, it is mostly rounding error.
constexpr double kMinRemainingFraction = 1e-9;
constexpr double kMaxMeanError = 1e30;  // within the range of a float

}  // namespace

ErrorRegions::ErrorSums& ErrorRegions::ErrorSums::operator+=(const ErrorSums& other) {
  count += other.count;
  weight += other.weight;
  absolute += other.absolute;
  negative_squares += other.negative_squares;
  positive_squares += other.positive_squares;
  return *this;
}

bool ErrorRegions::is_usable(size_t row) const {
  const bool has_residual = !std::isnan(errors_->residuals[row]);
  return !tree_samples_->bag.contains(row) & has_residual;
}

ErrorRegions::ErrorSums ErrorRegions::compute_row_sums(size_t row) const {
  const Tree& tree = tree_samples_->tree;
  const Node& leaf = tree.nodes[tree_samples_->leaves[row]];
  const double weight = errors_->weights.empty() ? 1 : errors_->weights[row];
  const double prediction = get_regression_value(tree, leaf, *outputs_, errors_->output);
  const double tree_error = std::min(std::fabs(errors_->y[row] - prediction) * errors_->inverse_max_error, 1.0);
  const double residual = std::clamp(errors_->residuals[row] * errors_->inverse_max_error, -1.0, 1.0);
  const double signed_square = weight * residual * std::fabs(residual);
  return {.count = 1,
          .weight = weight,
          .absolute = weight * tree_error,
          .negative_squares = (std::fabs(signed_square) - signed_square) / 2,
          .positive_squares = (std::fabs(signed_square) + signed_square) / 2};
}

void ErrorRegions::load_tree(const TreeSamples& tree_samples, const RowErrors& errors, const Outputs& outputs) {
  tree_samples_ = &tree_samples;
  errors_ = &errors;
  outputs_ = &outputs;
  count_usable_rows();
  const uint32_t n_regions = assign_regions();
  region_sums_.assign(n_regions, {});
  excluded_sums_.assign(n_regions, {});
  regions_with_exclusions_.clear();
  excluded_row_sums_ = {};
  for (const uint32_t row : usable_rows_) region_sums_[get_region(row)] += compute_row_sums(row);
  for (size_t region = n_regions; region-- > 1;) region_sums_[parent_regions_[region]] += region_sums_[region];
}

// Leaves and splits alternate unpredictably, so this pass and the next have no branches. A leaf acts as its own child.
void ErrorRegions::count_usable_rows() {
  const size_t n_rows = errors_->y.size();
  usable_rows_.resize(n_rows + 1);
  size_t n_usable = 0;
  for (uint32_t row = 0; row < n_rows; ++row) {
    usable_rows_[n_usable] = row;
    n_usable += is_usable(row);
  }
  usable_rows_.resize(n_usable);

  const std::vector<Node>& nodes = tree_samples_->tree.nodes;
  node_counts_.assign(nodes.size(), 0);
  for (const uint32_t row : usable_rows_) ++node_counts_[tree_samples_->leaves[row]];
  for (size_t node = nodes.size(); node-- > 0;) {
    const size_t left = node + nodes[node].child_offset();
    const size_t is_split = left != node;
    node_counts_[node] = node_counts_[left] + node_counts_[left + is_split] * is_split;
  }
}

// The root and each node with enough rows start a region. Returns the number of regions.
uint32_t ErrorRegions::assign_regions() {
  const std::vector<Node>& nodes = tree_samples_->tree.nodes;
  region_of_node_.assign(nodes.size(), 0);
  parent_regions_.resize(nodes.size() + 1);
  uint32_t n_regions = 0;
  for (size_t node = 0; node < nodes.size(); ++node) {
    const uint32_t parent_region = region_of_node_[node];
    const uint32_t starts_region = (node_counts_[node] >= kSmallRegionRows) | (node == 0);
    const uint32_t region = starts_region ? n_regions : parent_region;
    parent_regions_[n_regions] = parent_region;
    n_regions += starts_region;
    const size_t left = node + nodes[node].child_offset();
    region_of_node_[node] = region;
    region_of_node_[left] = region;
    region_of_node_[left + (left != node)] = region;
  }
  return n_regions;
}

std::vector<RegionErrors> ErrorRegions::compute_all_errors() const {
  std::vector<RegionErrors> errors(region_sums_.size());
  for (uint32_t region = 0; region < errors.size(); ++region) errors[region] = compute_errors(region);
  return errors;
}

void ErrorRegions::exclude_rows(std::span<const uint32_t> rows) {
  for (const uint32_t region : regions_with_exclusions_) excluded_sums_[region] = {};
  regions_with_exclusions_.clear();
  excluded_row_sums_ = rows.size() == 1 && is_usable(rows[0]) ? compute_row_sums(rows[0]) : ErrorSums{};
  if (rows.size() == 1) return;
  for (const uint32_t row : rows) {
    if (!is_usable(row)) continue;
    const ErrorSums row_sums = compute_row_sums(row);
    for (uint32_t region = get_region(row);; region = parent_regions_[region]) {
      if (excluded_sums_[region].count == 0) regions_with_exclusions_.push_back(region);
      excluded_sums_[region] += row_sums;
      if (region == 0) break;
    }
  }
}

RegionErrors ErrorRegions::compute_errors(uint32_t region) const {
  const auto get_remaining = [&](double ErrorSums::* field) {
    const ErrorSums& excluded = regions_with_exclusions_.empty() ? excluded_row_sums_ : excluded_sums_[region];
    return region_sums_[region].*field - excluded.*field;
  };
  // Moves `region` up until it has min_rows rows, and returns the reciprocal of its weight.
  const auto expand_region = [&](double min_rows) {
    while (region > 0 && get_remaining(&ErrorSums::count) < min_rows) region = parent_regions_[region];
    const double weight = get_remaining(&ErrorSums::weight);
    return weight > kMinRemainingFraction * region_sums_[region].weight ? 1 / weight : 0;
  };
  const auto compute_mean = [&](double ErrorSums::* field, double inverse_weight) {
    return static_cast<float>(std::clamp(get_remaining(field) * inverse_weight, 0.0, kMaxMeanError));
  };
  RegionErrors errors;
  const double small_inverse_weight = expand_region(kSmallRegionRows);
  errors.mean_absolute = compute_mean(&ErrorSums::absolute, small_inverse_weight);
  const double large_inverse_weight = expand_region(kLargeRegionRows);
  errors.negative_mean_square = compute_mean(&ErrorSums::negative_squares, large_inverse_weight);
  errors.positive_mean_square = compute_mean(&ErrorSums::positive_squares, large_inverse_weight);
  return errors;
}

}  // namespace hedgerow::forest
