#include "gp/kernels/kernel.hpp"

#include <algorithm>
#include <stdexcept>

#include "simd/dispatch.hpp"

namespace hedgerow::gp {
namespace {

// Rough costs per pair of points, from which the number of threads is chosen.
constexpr double kNanosecondsPerOperator = 1;
constexpr double kNanosecondsPerOperand = 0.1;  // a setting or a column

void evaluate_external(const simd::KernelTerm& term, const double* parameters, const simd::PairBatch& pairs,
                       const simd::TermOutput& output) {
  const auto& formula = *static_cast<const ExternalFormula*>(term.context);
  formula(term, parameters, pairs, output);
}

constexpr simd::LeafFormula kExternalFormula{.name = "", .evaluate = evaluate_external, .is_valid = nullptr};

const simd::LeafFormula& find_formula(const std::string& name, const simd::KernelTerm& term) {
  const simd::CovarianceKernels& kernels = simd::get_instruction_set().covariance;
  for (const simd::LeafFormula& formula : std::span(kernels.formulas, kernels.n_formulas)) {
    if (name != formula.name) continue;
    if (formula.is_valid(term)) return formula;
    throw std::invalid_argument("The kernel formula '" + name +
                                "' has an invalid number of parameters, columns or settings.");
  }
  throw std::invalid_argument("Unknown kernel formula '" + name + "'.");
}

}  // namespace

Kernel::Kernel(std::vector<Instruction> instructions, size_t n_dimensions)
    : instructions_(std::move(instructions)), n_dimensions_(n_dimensions) {
  std::vector<uint32_t> stack;  // indices of terms
  for (const Instruction& instruction : instructions_) {
    const bool is_sum = instruction.name == "sum";
    if (is_sum || instruction.name == "product") {
      if (stack.size() < 2) throw std::invalid_argument("A kernel's " + instruction.name + " lacks an operand.");
      append_operator(is_sum ? simd::KernelTerm::kSum : simd::KernelTerm::kProduct, stack[stack.size() - 2],
                      stack.back());
      stack.resize(stack.size() - 2);
    } else {
      append_leaf(instruction);
    }
    stack.push_back(static_cast<uint32_t>(terms_.size() - 1));
  }
  if (stack.size() != 1) throw std::invalid_argument("A kernel's instructions must reduce to one term.");
}

void Kernel::append_leaf(const Instruction& instruction) {
  const std::vector<uint32_t>& columns = instruction.columns;
  if (std::ranges::any_of(columns, [&](uint32_t column) { return column >= n_dimensions_; })) {
    throw std::invalid_argument("A kernel's columns must be less than n_dimensions.");
  }
  // In postfix order, the previous term's parameters end where all the parameters so far do.
  const simd::IndexSpan previous = terms_.empty() ? simd::IndexSpan{0, 0} : terms_.back().parameters;
  simd::KernelTerm term{};
  term.type = simd::KernelTerm::kLeaf;
  term.parameters = {previous.first + previous.count, instruction.n_parameters};
  term.inputs = {static_cast<uint32_t>(input_columns_.size()), static_cast<uint32_t>(columns.size())};
  term.columns = columns.data();
  term.settings = instruction.settings.data();
  term.n_settings = static_cast<uint32_t>(instruction.settings.size());
  term.context = &instruction.external_formula;
  const simd::LeafFormula& formula =
      instruction.external_formula ? kExternalFormula : find_formula(instruction.name, term);
  term.evaluate_leaf = formula.evaluate;

  terms_.push_back(term);
  input_columns_.insert(input_columns_.end(), columns.begin(), columns.end());
  has_white_noise_ |= formula.is_white_noise;
  nanoseconds_per_pair_ +=
      formula.nanoseconds_per_pair + kNanosecondsPerOperand * term.n_settings + kNanosecondsPerOperand * columns.size();
}

void Kernel::append_operator(simd::KernelTerm::Type type, uint32_t left_operand, uint32_t right_operand) {
  const simd::KernelTerm& left = terms_[left_operand];
  const simd::KernelTerm& right = terms_[right_operand];
  simd::KernelTerm term{};
  term.type = type;
  term.left_operand = left_operand;
  term.right_operand = right_operand;
  term.parameters = {left.parameters.first, left.parameters.count + right.parameters.count};
  term.inputs = {left.inputs.first, left.inputs.count + right.inputs.count};
  terms_.push_back(term);
  nanoseconds_per_pair_ += kNanosecondsPerOperator;
}

}  // namespace hedgerow::gp
