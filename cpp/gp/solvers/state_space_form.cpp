#include "gp/solvers/state_space_form.hpp"

#include <cmath>
#include <string_view>

#include "simd/dispatch.hpp"

namespace hedgerow::gp {
namespace {

using BlockType = StateBlock::Type;
using BlockSum = std::vector<StateBlock>;

struct BlockDefinition {
  std::string_view formula_name;
  BlockType type;
  size_t n_states;
};

// The formulas that have `has_state_space_form=True` in Python.
constexpr BlockDefinition kBlockDefinitions[] = {
    {"constant", BlockType::kConstant, 1}, {"white", BlockType::kWhiteNoise, 0}, {"matern12", BlockType::kMatern, 1},
    {"matern32", BlockType::kMatern, 2},   {"matern52", BlockType::kMatern, 3},  {"brownian", BlockType::kBrownian, 1},
    {"linear", BlockType::kLinear, 2},
};

std::optional<StateBlock> create_block(const Instruction& leaf, size_t first_parameter) {
  if (leaf.external_formula || leaf.columns.size() > 1) return std::nullopt;
  const auto get_setting = [&](size_t i) { return i < leaf.settings.size() ? leaf.settings[i] : 0; };
  for (const BlockDefinition& definition : kBlockDefinitions) {
    if (leaf.name != definition.formula_name) continue;
    return StateBlock{.type = definition.type,
                      .n_states = definition.n_states,
                      .variance_indices = {first_parameter},
                      .length_scale_index = first_parameter + 1,
                      .origin = get_setting(0),
                      .duration = get_setting(1)};
  }
  return std::nullopt;
}

bool is_constant(const BlockSum& sum) { return sum.size() == 1 && sum[0].type == BlockType::kConstant; }

// Multiplies `product` by `factor`. Returns false unless one of them is a constant.
bool multiply_sums(BlockSum& product, BlockSum factor) {
  if (is_constant(product)) product.swap(factor);
  if (!is_constant(factor)) return false;
  const std::vector<size_t>& indices = factor[0].variance_indices;
  for (StateBlock& block : product)
    block.variance_indices.insert(block.variance_indices.end(), indices.begin(), indices.end());
  return true;
}

struct ScalarStep {
  double transition;
  double process_noise;
};

// For a motion of unit variance that is 0 at time 0, and again at `duration` if that is finite. At negative times it is
// a bridge to 0.
ScalarStep compute_brownian_step(double start, double end, double duration) {
  const bool is_independent = std::isinf(start) || (start <= 0 && end >= 0);
  if (is_independent) return {0, end < 0 ? -end : end * std::max(1 - end / duration, 0.0)};
  double transition = 0;
  if (end < 0) {
    transition = end / start;
  } else if (std::isinf(duration)) {
    transition = 1;
  } else if (end < duration) {
    transition = (duration - end) / (duration - start);
  }
  return {transition, (end - start) * transition};
}

void fill_brownian_block(const StateBlock& block, double variance, const double* times, size_t n_steps,
                         TransitionBatch& batch) {
  double* transitions = batch.get_transition(block.first_state, block.first_state);
  double* process_noises = batch.get_process_noise(block.first_state, block.first_state);
  for (size_t s = 0; s < n_steps; ++s) {
    const ScalarStep step = compute_brownian_step(times[s] - block.origin, times[s + 1] - block.origin, block.duration);
    transitions[s] = step.transition;
    process_noises[s] = step.process_noise * variance;
  }
}

// A state that is drawn in the first step, and never changes.
void fill_constant_state(size_t state, double variance, const double* times, size_t n_steps, TransitionBatch& batch) {
  std::fill_n(batch.get_transition(state, state), n_steps, 1);
  double* process_noises = batch.get_process_noise(state, state);
  for (size_t s = 0; s < n_steps; ++s) process_noises[s] = std::isinf(times[s]) ? variance : 0;
}

// The states are the coefficient and the value.
void fill_linear_block(const StateBlock& block, double variance, const double* times, size_t n_steps,
                       TransitionBatch& batch) {
  const size_t coefficient = block.first_state;
  const size_t value = block.value_state();
  fill_constant_state(coefficient, variance, times, n_steps, batch);
  for (size_t s = 0; s < n_steps; ++s) {
    const double time = times[s + 1] - block.origin;
    const double coefficient_noise = batch.get_process_noise(coefficient, coefficient)[s];
    batch.get_transition(value, coefficient)[s] = std::isinf(times[s]) ? 0 : times[s + 1] - times[s];
    batch.get_transition(value, value)[s] = 1;
    batch.get_process_noise(value, coefficient)[s] = coefficient_noise * time;
    batch.get_process_noise(value, value)[s] = coefficient_noise * time * time;
  }
}

}  // namespace

double StateBlock::compute_variance(const double* parameters) const {
  double product = 1;
  for (const size_t index : variance_indices) product *= parameters[index];
  return product;
}

// sqrt(2 nu) / length_scale
double StateBlock::compute_matern_rate(const double* parameters) const {
  return std::sqrt(2.0 * n_states - 1) / parameters[length_scale_index];
}

std::optional<StateSpaceForm> StateSpaceForm::from_kernel(const Kernel& kernel) {
  StateSpaceForm form;
  std::vector<BlockSum> stack;
  for (size_t index = 0; index < kernel.terms().size(); ++index) {
    const simd::KernelTerm& term = kernel.terms()[index];
    if (term.type == simd::KernelTerm::kLeaf) {
      const Instruction& leaf = kernel.instructions()[index];
      const std::optional<StateBlock> block = create_block(leaf, term.parameters.first);
      if (!block) return std::nullopt;
      for (const uint32_t column : leaf.columns) {
        if (column != form.time_column_.value_or(column)) return std::nullopt;
        form.time_column_ = column;
      }
      stack.push_back({*block});
      continue;
    }
    BlockSum right = std::move(stack.back());
    stack.pop_back();
    BlockSum& left = stack.back();
    if (term.type == simd::KernelTerm::kSum) {
      left.insert(left.end(), right.begin(), right.end());
    } else if (!multiply_sums(left, std::move(right))) {
      return std::nullopt;
    }
  }
  for (StateBlock& block : stack[0]) {
    if (block.type == BlockType::kWhiteNoise) continue;  // it is part of the nuggets
    block.first_state = form.blocks_.empty() ? 0 : form.n_states();
    form.blocks_.push_back(block);
  }
  if (form.blocks_.empty() || form.n_states() > kMaxStates) return std::nullopt;
  return form;
}

void StateSpaceForm::fill_block(const StateBlock& block, const double* parameters, const double* times, size_t n_steps,
                                bool differentiate_length_scale, TransitionBatch& batch) const {
  const double variance = block.compute_variance(parameters);
  switch (block.type) {
    case BlockType::kMatern: {
      alignas(64) double scaled_steps[kMaxStepsPerBatch] = {};
      const double rate = block.compute_matern_rate(parameters);
      for (size_t s = 0; s < n_steps; ++s) scaled_steps[s] = (times[s + 1] - times[s]) * rate;
      if (std::isinf(times[0])) scaled_steps[0] = INFINITY;  // even if the rate is 0
      const simd::TransitionRows rows{.transition = batch.get_transition(block.first_state, block.first_state),
                                      .process_noise = batch.get_process_noise(block.first_state, block.first_state),
                                      .n_states = n_states()};
      return simd::get_instruction_set().solvers.fill_matern_transitions(block.n_states, variance, scaled_steps,
                                                                         n_steps, differentiate_length_scale, rows);
    }
    case BlockType::kBrownian:
      return fill_brownian_block(block, variance, times, n_steps, batch);
    case BlockType::kLinear:
      return fill_linear_block(block, variance, times, n_steps, batch);
    case BlockType::kConstant:
      return fill_constant_state(block.first_state, variance, times, n_steps, batch);
    case BlockType::kWhiteNoise:  // it has no states
      return;
  }
}

void StateSpaceForm::fill_transitions(const double* parameters, const double* times, size_t n_steps,
                                      std::optional<size_t> derivative_index, TransitionBatch& batch) const {
  for (const StateBlock& block : blocks_) {
    const bool is_length_scale = block.type == BlockType::kMatern && derivative_index == block.length_scale_index;
    fill_block(block, parameters, times, n_steps, is_length_scale, batch);
    if (!derivative_index || is_length_scale) continue;
    // Q is proportional to each factor of the variance. Every other derivative is 0.
    const bool is_variance_factor = std::ranges::count(block.variance_indices, *derivative_index) > 0;
    for (size_t i = block.first_state; i < block.end_state(); ++i) {
      for (size_t j = block.first_state; j <= i; ++j) {
        std::fill_n(batch.get_transition(i, j), n_steps, 0);
        if (!is_variance_factor) std::fill_n(batch.get_process_noise(i, j), n_steps, 0);
      }
    }
  }
  transform_to_sum(n_steps, batch);
}

// Let T add the other blocks' values to the last state. A becomes T A T^-1, and Q becomes T Q T'.
void StateSpaceForm::transform_to_sum(size_t n_steps, TransitionBatch& batch) const {
  const size_t last = n_states() - 1;
  for (const StateBlock& block : std::span(blocks_).first(blocks_.size() - 1)) {
    const size_t value = block.value_state();
    for (size_t j = block.first_state; j <= value; ++j) {
      std::copy_n(batch.get_transition(value, j), n_steps, batch.get_transition(last, j));
      std::copy_n(batch.get_process_noise(value, j), n_steps, batch.get_process_noise(last, j));
    }
    for (size_t s = 0; s < n_steps; ++s) {
      batch.get_transition(last, value)[s] -= batch.get_transition(last, last)[s];
      batch.get_process_noise(last, last)[s] += batch.get_process_noise(value, value)[s];
    }
  }
}

// The derivative of a smoothed state is its drift, plus its diffusion times the adjoint.
double StateSpaceForm::compute_time_derivative(const double* parameters, double time, const double* state,
                                               const double* adjoint) const {
  const size_t last = n_states() - 1;
  double derivative = 0;
  double remaining_value = state[last];  // the sum of the values of this block and the later ones
  for (const StateBlock& block : blocks_) {
    const size_t value_state = block.value_state();
    const bool is_last_block = value_state == last;
    const double value = is_last_block ? remaining_value : state[value_state];
    remaining_value -= value;
    const double diffusion =
        block.compute_variance(parameters) * (adjoint[last] + (is_last_block ? 0 : adjoint[value_state]));
    switch (block.type) {
      case BlockType::kMatern: {
        const double filter_input = block.n_states > 1 ? state[value_state - 1] : 2 * diffusion;
        derivative += block.compute_matern_rate(parameters) * (filter_input - value);
        break;
      }
      case BlockType::kBrownian: {
        const double t = time - block.origin;
        const double time_from_pin = t < 0 ? t : t - block.duration;  // from the next time at which the value is 0
        derivative += diffusion + (t == block.duration ? 0 : value / time_from_pin);
        break;
      }
      case BlockType::kLinear:
        derivative += state[block.first_state];
        break;
      case BlockType::kConstant:
      case BlockType::kWhiteNoise:
        break;
    }
  }
  return derivative;
}

}  // namespace hedgerow::gp
