// Samplers of the binomial, exponential, normal and gamma distributions.
#pragma once

#include <cstddef>
#include <cstdint>

#include "support/random.hpp"

namespace hedgerow::bootstrap {

// Draws from Binomial(n_trials, subset_size / population_size).
uint64_t draw_binomial(Random& random, uint64_t n_trials, uint64_t subset_size, uint64_t population_size);

// Marsaglia and Tsang's ziggurat method for a decreasing density on the positive numbers, in layers of equal area.
class Ziggurat {
 public:
  static const Ziggurat& get_exponential();
  static const Ziggurat& get_half_normal();

  double draw(Random& random) const { return draw_from_bits(random.next_bits(), random); }

  // With a random sign, which turns the half-normal into the standard normal.
  double draw_signed(Random& random) const {
    const uint64_t bits = random.next_bits();
    const uint64_t sign_bit = (bits & kLayerCount) << (63 - kLayerBits);  // the bit above those of the layer
    return std::bit_cast<double>(std::bit_cast<uint64_t>(draw_from_bits(bits, random)) | sign_bit);
  }

 private:
  static constexpr int kLayerBits = 8;
  static constexpr size_t kLayerCount = size_t{1} << kLayerBits;

  Ziggurat(bool is_normal, double tail_start);
  double compute_density(double x) const;

  double draw_from_bits(uint64_t bits, Random& random) const {
    const size_t layer = bits & (kLayerCount - 1);
    const double x = to_unit_interval(bits) * edges_[layer];
    if (x < edges_[layer + 1]) [[likely]] {
      return x;
    }
    Random random_copy = random;  // the caller's generator does not escape, so it can stay in registers
    const double value = draw_from_wedge_or_tail(layer, x, random_copy);
    random = random_copy;
    return value;
  }
  double draw_from_wedge_or_tail(size_t layer, double x, Random& random) const;

  bool is_normal_;
  double edges_[kLayerCount + 1];
  double densities_[kLayerCount + 1];  // at the edges
};

// Draws from Gamma(shape, 1) for shape >= 1, by Marsaglia and Tsang's method. d, c, v and 0.0331 are the paper's.
class GammaSampler {
 public:
  explicit GammaSampler(double shape) : d_(shape - 1.0 / 3), c_(1 / std::sqrt(9 * d_)) {}

  double draw(Random& random) const {
    for (;;) {
      const double x = normal_.draw_signed(random);
      const double cube_root = 1 + c_ * x;
      const double v = cube_root * cube_root * cube_root;
      if (v <= 0) continue;
      const double uniform = random.uniform();
      const double x_squared = x * x;
      const bool passes_squeeze = uniform < 1 - 0.0331 * x_squared * x_squared;
      if (passes_squeeze || std::log(uniform) < 0.5 * x_squared + d_ * (1 - v + std::log(v))) return d_ * v;
    }
  }

 private:
  const Ziggurat& normal_ = Ziggurat::get_half_normal();
  double d_;
  double c_;
};

// Draws once from Gamma(shape, 1) for shape >= 1.
double draw_standard_gamma(Random& random, double shape);

}  // namespace hedgerow::bootstrap
