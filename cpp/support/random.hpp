// Random streams. The standard library's distributions differ between compilers, so none is used.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace hedgerow {

// The SplitMix64 output function: a bijection in which each input bit affects every output bit.
constexpr uint64_t mix_bits(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

// A number in (0, 1), from the top 52 bits.
constexpr double to_unit_interval(uint64_t bits) {
  return (static_cast<double>(static_cast<int64_t>(bits >> 12)) + 0.5) * 0x1p-52;
}

// xoshiro256++ (Blackman and Vigna). Streams with different (seed, index) are independent.
class Random {
 public:
  Random(uint64_t seed, uint64_t index) {
    constexpr uint64_t kIncrement = 0x9E3779B97F4A7C15;  // SplitMix64's increment
    uint64_t counter = mix_bits(mix_bits(seed + kIncrement) ^ index);
    for (uint64_t& word : state_) {
      counter += kIncrement;
      word = mix_bits(counter);
    }
  }

  uint64_t next_bits() {
    auto& [a, b, c, d] = state_;
    const uint64_t result = std::rotl(a + d, 23) + a;
    const uint64_t shifted = b << 17;
    c ^= a;
    d ^= b;
    b ^= c;
    a ^= d;
    c ^= shifted;
    d = std::rotl(d, 45);
    return result;
  }

  // Exactly uniform on [0, bound), by Lemire's multiply and reject.
  uint32_t uniform_integer(uint32_t bound) {
    for (;;) {
      const uint64_t product = (next_bits() >> 32) * bound;
      const auto low = static_cast<uint32_t>(product);
      if (low >= bound || low >= (0 - bound) % bound) return static_cast<uint32_t>(product >> 32);
    }
  }

  // Uniform on the open interval (0, 1).
  double uniform() { return to_unit_interval(next_bits()); }

  // By Box and Muller's transform. It calls libm, so its last bits depend on the platform.
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  uint64_t state_[4];
};

}  // namespace hedgerow
