#include "forest/splitters/categorical_search.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace hedgerow::forest {
namespace {

// Heuristics. Among many noisy categories, a rare one would be ordered by its noise, in the same way in every tree. So
// the rare ones are pooled if there are more than kMaxUnpooledCategories and the noise fraction is high.
constexpr size_t kMaxUnpooledCategories = 16;
constexpr size_t kMinCommonCategorySize = 5;
constexpr double kMaxUnpooledNoiseFraction = 0.3;
// Heuristic: the order of the categories needs only an approximate principal axis.
constexpr int kPowerIterations = 3;

}  // namespace

size_t CategoricalSearch::load_column(const Column& column, Samples samples) {
  const StridedView<int32_t> codes{column.first, column.stride};
  std::vector<Category>& categories = current_.categories;
  categories.clear();
  current_.n_samples = samples.size();
  uint32_t* category_of_sample = current_.category_of_sample.ensure_capacity(samples.size());
  for (size_t i = 0; i < samples.size(); ++i) {
    const uint32_t id = static_cast<uint32_t>(std::max(codes[samples[i].row], -1)) + 1;
    if (id >= slot_of_id_.size()) slot_of_id_.resize(id + size_t{1});
    if (slot_of_id_[id] == 0) {
      categories.push_back({.id = id});
      slot_of_id_[id] = static_cast<uint32_t>(categories.size());
    }
    const uint32_t index = slot_of_id_[id] - 1;
    category_of_sample[i] = index;
    ++categories[index].n_samples;
  }
  for (const Category& category : categories) slot_of_id_[category.id] = 0;
  return categories.size();
}

CategoricalSearch::Score CategoricalSearch::find_split(SplitScorer& scorer, Samples samples, const double* row_weights,
                                                       Random* random) {
  const size_t n_categories = current_.categories.size();
  double penalty_fraction = 0;
  bool is_pooled = false;
  if (n_categories > 2) {  // two categories have one split, in either order
    sum_weights(samples, row_weights);
    compute_responses(samples);
    const double noise_fraction = estimate_noise_fraction();
    // At worst, a split retains the gain of one of the n_categories - 1 contrasts.
    penalty_fraction = noise_fraction * (n_categories - 2) / (n_categories - 1);
    if (n_categories > kMaxUnpooledCategories && noise_fraction > kMaxUnpooledNoiseFraction) {
      is_pooled = pool_rare_categories();
    }
  }
  order_.clear();
  for (uint32_t index = 0; index < n_categories; ++index) order_.emplace_back(current_.categories[index].mean, index);
  std::ranges::sort(order_);
  const size_t random_position = random ? 1 + random->uniform_integer(static_cast<uint32_t>(n_categories - 1)) : 0;
  build_run([&](size_t position) {
    if (random) return position == random_position;
    return !is_pooled || order_[position].first != order_[position - 1].first;
  });
  const SplitCandidate candidate = scorer.find_best_split({.keys = run_keys_.data(), .size = samples.size() - 1});
  current_.n_left = candidate.n_left;
  return {.gain = candidate.gain, .penalty_fraction = penalty_fraction};
}

void CategoricalSearch::sum_weights(Samples samples, const double* row_weights) {
  double* weights = weights_.ensure_capacity(samples.size());
  for (size_t i = 0; i < samples.size(); ++i) {
    const double weight = get_sample_weight(samples[i], row_weights);
    Category& category = get_category(i);
    weights[i] = weight;
    category.weight += weight;
    category.squared_weight_sum += weight * weight;
  }
}

// Sets responses_ and each category's mean.
void CategoricalSearch::compute_responses(Samples samples) {
  double* responses = responses_.ensure_capacity(samples.size());
  if (!targets_.outputs.is_scalar()) return project_targets(samples);
  const double inverse_scale = 1 / targets_.scale;
  for (size_t i = 0; i < samples.size(); ++i) responses[i] = (samples[i].y - samples[0].y) * inverse_scale;
  average_responses();
}

void CategoricalSearch::average_responses() {
  for (Category& category : current_.categories) category.mean = 0;
  for (size_t i = 0; i < current_.n_samples; ++i) get_category(i).mean += weights_[i] * responses_[i];
  for (Category& category : current_.categories) category.mean /= category.weight;
}

// The power method, starting from pseudorandom category means.
void CategoricalSearch::project_targets(Samples samples) {
  const double inverse_scale = 1 / targets_.scale;
  const std::span first_y = targets_.get_row(samples[0].row);
  // Calls visit(component of the axis, value) for each nonzero component of sample i's target vector.
  const auto for_each_component = [&](size_t i, auto visit) {
    const std::span y = targets_.get_row(samples[i].row);
    if (targets_.outputs.is_classification()) {
      for (const double channel : y) visit(axis_[static_cast<uint32_t>(channel)], 1.0);
      return;
    }
    for (size_t output = 0; output < y.size(); ++output) {
      visit(axis_[output], (y[output] - first_y[output]) * inverse_scale);
    }
  };
  for (Category& category : current_.categories) category.mean = static_cast<double>(mix_bits(category.id + 1) >> 40);
  double* responses = responses_.data();
  for (int iteration = 0; iteration < kPowerIterations; ++iteration) {
    double total_weight = 0;
    double weighted_sum = 0;
    for (const Category& category : current_.categories) {
      total_weight += category.weight;
      weighted_sum += category.weight * category.mean;
    }
    double max_deviation = simd::kMinDeviation;
    for (Category& category : current_.categories) {
      category.mean -= weighted_sum / total_weight;
      max_deviation = std::max(max_deviation, std::fabs(category.mean));
    }
    std::ranges::fill(axis_, 0);
    for (size_t i = 0; i < samples.size(); ++i) {
      const double coefficient = weights_[i] * (get_category(i).mean / max_deviation);
      for_each_component(i, [&](double& component, double value) { component += coefficient * value; });
    }
    for (size_t i = 0; i < samples.size(); ++i) {
      responses[i] = 0;
      for_each_component(i, [&](double component, double value) { responses[i] += component * value; });
    }
    average_responses();
  }
}

// The fraction of the variance between categories that the variance within them explains: 1 / F, at most 1.
double CategoricalSearch::estimate_noise_fraction() const {
  const std::vector<Category>& categories = current_.categories;
  double total_weight = 0;
  double weighted_sum = 0;
  double squared_weight_sum = 0;
  double leverage_sum = 0;
  for (const Category& category : categories) {
    total_weight += category.weight;
    weighted_sum += category.weight * category.mean;
    squared_weight_sum += category.squared_weight_sum;
    leverage_sum += category.squared_weight_sum / category.weight;
  }
  double between_squares = 0;
  for (const Category& category : categories) {
    const double deviation = category.mean - weighted_sum / total_weight;
    between_squares += category.weight * deviation * deviation;
  }
  double within_squares = 0;
  for (size_t i = 0; i < current_.n_samples; ++i) {
    const double residual = responses_[i] - categories[current_.category_of_sample[i]].mean;
    within_squares += weights_[i] * residual * residual;
  }
  // The expectations of the two sums of squares for noise of unit variance.
  const double expected_between = leverage_sum - squared_weight_sum / total_weight;
  const double expected_within = total_weight - leverage_sum;
  if (categories.size() == current_.n_samples || !(between_squares > 0 && expected_within > 0)) return 1;
  // Two standard errors of log F, because the search selects the column whose F is highest.
  const double log_f_variance = 2.0 / (categories.size() - 1) + 2.0 / (current_.n_samples - categories.size());
  const double margin = 1 + 2 * std::sqrt(log_f_variance);
  return std::clamp(margin * within_squares / expected_within * expected_between / between_squares, 0.0, 1.0);
}

// Gives the rare categories their common mean. Returns false, with no change, if all categories are rare.
bool CategoricalSearch::pool_rare_categories() {
  const auto is_rare = [](const Category& category) { return category.n_samples < kMinCommonCategorySize; };
  if (std::ranges::all_of(current_.categories, is_rare)) return false;
  auto rare_categories = current_.categories | std::views::filter(is_rare);
  double total_weight = 0;
  double weighted_sum = 0;
  for (const Category& category : rare_categories) {
    total_weight += category.weight;
    weighted_sum += category.weight * category.mean;
  }
  for (Category& category : rare_categories) category.mean = weighted_sum / total_weight;
  return true;
}

// Sorts the samples by order_. The rank increases wherever can_split_before(position in order_) is true.
template <class CanSplitBefore>
void CategoricalSearch::build_run(CanSplitBefore can_split_before) {
  category_ranks_.resize(order_.size());
  uint32_t rank = 0;
  uint32_t n_samples_before = 0;
  for (uint32_t position = 0; position < order_.size(); ++position) {
    const uint32_t index = order_[position].second;
    rank += position > 0 && can_split_before(position);
    category_ranks_[index] = rank;
    current_.categories[index].run_position = n_samples_before;
    n_samples_before += current_.categories[index].n_samples;
  }
  uint64_t* keys = run_keys_.ensure_capacity(current_.n_samples);
  for (size_t i = 0; i < current_.n_samples; ++i) {
    const uint32_t index = current_.category_of_sample[i];
    keys[current_.categories[index].run_position++] = make_run_key(category_ranks_[index], i);
  }
}

CategoricalSearch::CategorySet CategoricalSearch::mark_smaller_side(uint32_t* sides) {
  const bool is_left_smaller = 2 * best_.n_left <= best_.n_samples;
  const auto is_on_smaller_side = [&](const Category& category) {
    return (category.run_position <= best_.n_left) == is_left_smaller;
  };
  for (size_t i = 0; i < best_.n_samples; ++i) {
    sides[i] = is_on_smaller_side(best_.categories[best_.category_of_sample[i]]);
  }
  bool includes_missing = false;
  smaller_side_.clear();
  for (const Category& category : best_.categories) {
    if (!is_on_smaller_side(category)) continue;
    if (category.id == 0) {
      includes_missing = true;
    } else {
      smaller_side_.push_back(category.id - 1);
    }
  }
  std::ranges::sort(smaller_side_);
  return {.categories = smaller_side_, .includes_missing = includes_missing};
}

}  // namespace hedgerow::forest
