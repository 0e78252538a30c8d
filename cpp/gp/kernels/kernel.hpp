// A kernel as a postfix expression over the formulas of simd/covariance.cpp.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "simd/covariance.hpp"

namespace hedgerow::gp {

// A formula that is not built in. It has the contract of simd::LeafFunction.
using ExternalFormula =
    std::function<void(const simd::KernelTerm&, const double*, const simd::PairBatch&, const simd::TermOutput&)>;

// "sum" and "product" combine the two terms on top of the stack. Any other name is that of a formula.
struct Instruction {
  std::string name;
  uint32_t n_parameters;
  std::vector<uint32_t> columns;
  std::vector<double> settings;
  ExternalFormula external_formula;  // empty for a built-in formula
};

// The structure of a kernel. The values of its parameters are passed with each use.
class Kernel {
 public:
  // Throws std::invalid_argument for an unknown formula or a malformed expression.
  Kernel(std::vector<Instruction> instructions, size_t n_dimensions);
  Kernel(const Kernel&) = delete;  // the terms point into the instructions

  std::span<const Instruction> instructions() const { return instructions_; }
  std::span<const simd::KernelTerm> terms() const { return terms_; }  // one per instruction
  size_t n_parameters() const { return terms_.back().parameters.count; }
  size_t n_dimensions() const { return n_dimensions_; }
  // The column of the points for each row of input derivatives.
  std::span<const uint32_t> input_columns() const { return input_columns_; }
  bool has_white_noise() const { return has_white_noise_; }
  double nanoseconds_per_pair() const { return nanoseconds_per_pair_; }

 private:
  void append_leaf(const Instruction& instruction);
  void append_operator(simd::KernelTerm::Type type, uint32_t left_operand, uint32_t right_operand);

  std::vector<Instruction> instructions_;
  std::vector<simd::KernelTerm> terms_;
  std::vector<uint32_t> input_columns_;
  size_t n_dimensions_;
  bool has_white_noise_ = false;
  double nanoseconds_per_pair_ = 0;
};

}  // namespace hedgerow::gp
