#include "forest/sampling/bag.hpp"

#include <algorithm>

namespace hedgerow::forest {

Bag::Bag(const RowSampler& sampler, const Targets& targets)
    : sampler_(sampler), targets_(targets), counts_(targets.n_rows()), thinned_weights_(sampler.retention.size()) {
  if (thinned_weights_.empty()) return;
  // Inverse probability weights (Horvitz and Thompson, 1952), scaled so that the largest is 1.
  for (size_t row = 0; row < counts_.size(); ++row) {
    thinned_weights_[row] = targets.get_weight(row) / sampler.retention[row];
  }
  const double max_weight = std::ranges::max(thinned_weights_);
  for (double& weight : thinned_weights_) weight /= max_weight;
}

void Bag::draw_rows(size_t tree) {
  sampler_.draw_counts(tree, counts_.span(), is_retained_);
  if (sampler_.is_honest) assign_roles(tree);
}

// All copies of a unit have the same role. If the number of units is odd, the extra one is for estimation.
void Bag::assign_roles(size_t tree) {
  unit_roles_.assign(size_t{sampler_.n_units} + 1, kOutOfBag);
  for (size_t row = 0; row < counts_.size(); ++row) {
    unit_roles_[sampler_.get_unit(row)] = contains(row) ? kEstimation : kOutOfBag;
  }
  // Selection sampling: each unit is selected with probability n_to_select / n_remaining.
  auto n_remaining = static_cast<uint32_t>(std::ranges::count(unit_roles_, kEstimation));
  uint32_t n_to_select = n_remaining / 2;
  Random random = sampler_.create_honesty_stream(tree);
  for (uint32_t unit = 0; n_to_select > 0; ++unit) {
    if (unit_roles_[unit] == kOutOfBag) continue;
    if (random.uniform_integer(n_remaining) < n_to_select) {
      unit_roles_[unit] = kSplitting;
      --n_to_select;
    }
    --n_remaining;
  }
}

Samples Bag::collect_samples(Role role, Sample* samples) {
  const size_t n_rows = counts_.size();
  const size_t n_outputs = targets_.outputs.n_outputs;
  const double* y = targets_.y.data();
  const uint32_t* counts = counts_.data();
  size_t n_samples = 0;
  for (uint32_t row = 0; row < n_rows; ++row) {
    samples[n_samples] = {.y = y[row * n_outputs], .row = row, .count = counts[row]};
    n_samples += counts[row] > 0;
  }
  if (sampler_.is_honest) {
    const auto has_other_role = [&](const Sample& sample) {
      return unit_roles_[sampler_.get_unit(sample.row)] != role;
    };
    n_samples = std::remove_if(samples, samples + n_samples, has_other_role) - samples;
  }
  row_weights_ = targets_.weights.empty() ? nullptr : targets_.weights.data();
  if (!thinned_weights_.empty()) {
    n_samples = remove_thinned_samples({samples, n_samples});
    row_weights_ = thinned_weights_.data();
  }
  if (targets_.balance_each_tree) balance_classes({samples, n_samples});
  return {samples, n_samples};
}

// Moves the retained samples to the front without branches, and returns their number.
size_t Bag::remove_thinned_samples(std::span<Sample> samples) const {
  size_t n_retained = 0;
  for (const Sample sample : samples) {
    samples[n_retained] = sample;
    n_retained += is_retained_[sample.row];
  }
  return n_retained;
}

// Divides each row's weight by the number of draws of each of its classes. No weight exceeds 1 afterwards.
void Bag::balance_classes(Samples samples) {
  constexpr double kMinWeight = 1e-250;  // the quotient can underflow if there are many outputs
  std::vector<double> class_counts(targets_.outputs.n_channels());
  for (const Sample& sample : samples) {
    const double count = sample.count / (sampler_.retention.empty() ? 1.0 : sampler_.retention[sample.row]);
    for (const double channel : targets_.get_row(sample.row)) class_counts[static_cast<size_t>(channel)] += count;
  }
  balanced_weights_.resize(counts_.size());
  for (const Sample& sample : samples) {
    double weight = row_weights_ ? row_weights_[sample.row] : 1;
    for (const double channel : targets_.get_row(sample.row)) weight /= class_counts[static_cast<size_t>(channel)];
    balanced_weights_[sample.row] = std::max(weight, kMinWeight);
  }
  row_weights_ = balanced_weights_.data();
}

}  // namespace hedgerow::forest
