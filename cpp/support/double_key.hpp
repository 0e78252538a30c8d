// Doubles as unsigned integers in the same order, with NaN last.
#pragma once

#include <cstdint>
#include <cstring>

namespace hedgerow {

using Key = uint64_t;
inline constexpr Key kMissingKey = ~Key{0};
inline constexpr Key kSignBit = Key{1} << 63;
inline constexpr Key kInfinityBits = 0x7FF0000000000000;

// These are static because the per-instruction-set sources use them too.
static inline Key encode_double_key(double value) {
  const double canonical = value + 0.0;  // -0 and +0 are one value
  Key bits;
  std::memcpy(&bits, &canonical, sizeof bits);
  const Key flip_mask = (0 - (bits >> 63)) | kSignBit;  // all bits of a negative value, and otherwise the sign
  const Key nan_mask = 0 - static_cast<Key>((bits & ~kSignBit) > kInfinityBits);
  return (bits ^ flip_mask) | nan_mask;
}

static inline double decode_double_key(Key key) {
  const Key bits = key & kSignBit ? key ^ kSignBit : ~key;
  double value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

}  // namespace hedgerow
