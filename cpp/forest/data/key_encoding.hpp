// A key is a 64-bit integer with the same order as the value that it encodes. Ranks, thresholds and queries use keys.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>

#include "support/double_key.hpp"
#include "support/table.hpp"

namespace hedgerow::forest {

// As a threshold, this separates missing values from all others.
inline constexpr Key kMaxPresentKey = kMissingKey - 1;

// Maps one column's values to keys. It is fixed at fit time, and a query may have another type than the training
// column. The layout and the values of Kind are part of the file format.
struct KeyEncoding {
  // An integer column is kReal unless it has values that a double cannot distinguish. A category's key is its code.
  enum Kind : uint8_t { kReal, kSigned, kUnsigned, kCategorical };

  Kind kind = kReal;
  // Subtracted from keys: 1 if the column contains its type's maximum, whose key would otherwise be kMissingKey.
  uint8_t offset = 0;

  static KeyEncoding from_column(const Column& column, size_t n_rows) {
    return column.visit([&]<class T>(StridedView<T> values) {
      KeyEncoding encoding;
      if constexpr (!std::is_floating_point_v<T> && sizeof(T) == 8) {
        using Integer = std::conditional_t<std::is_same_v<T, uint64_t>, uint64_t, int64_t>;
        constexpr Kind kIntegerKind = std::is_signed_v<Integer> ? kSigned : kUnsigned;
        for (size_t row = 0; row < n_rows; ++row) {
          const auto value = static_cast<Integer>(values[row]);
          if (std::is_same_v<T, NullableInt> && value == std::numeric_limits<Integer>::min()) continue;
          // From 2^52 on, the midpoint of two consecutive integers is not a double.
          if (std::fabs(static_cast<double>(value)) >= 0x1p52) encoding.kind = kIntegerKind;
          if (value == std::numeric_limits<Integer>::max()) encoding.offset = 1;
        }
      }
      return encoding;
    });
  }

  bool operator==(const KeyEncoding&) const = default;
  bool is_real() const { return kind == kReal; }
  bool is_categorical() const { return kind == kCategorical; }

  Key encode(NullableInt value) const {
    return value == NullableInt::kNull ? kMissingKey : encode(static_cast<int64_t>(value));
  }

  template <class T>
  Key encode(T value) const {
    if (kind == kReal) return encode_double_key(static_cast<double>(value));
    if (value != value || (kind == kCategorical && static_cast<double>(value) < 0)) return kMissingKey;
    const Key key = kind == kSigned ? static_cast<Key>(saturate<int64_t>(value)) ^ kSignBit : saturate<uint64_t>(value);
    return std::min(key - std::min<Key>(key, offset), kMaxPresentKey);
  }

  // Returns a threshold t with low <= t < high, as near as possible to `fraction` of the distance between the values.
  Key interpolate_threshold(Key low, Key high, double fraction = 0.5) const {
    if (high == kMissingKey) return kMaxPresentKey;
    if (kind != kReal) {
      const auto distance = static_cast<Key>(fraction * static_cast<double>(high - low));
      return low + std::min(distance, high - low - 1);
    }
    const Key key = encode_double_key(decode_double_key(low) * (1 - fraction) + decode_double_key(high) * fraction);
    return key == kMissingKey ? encode_double_key(0) : std::clamp(key, low, high - 1);  // -inf + inf is NaN
  }

  // Returns the nearest double.
  double decode_threshold(Key threshold) const {
    if (threshold == kMaxPresentKey) return std::numeric_limits<double>::infinity();
    if (kind == kReal) return decode_double_key(threshold);
    const Key key = threshold + offset;
    return kind == kSigned ? static_cast<double>(static_cast<int64_t>(key ^ kSignBit)) : static_cast<double>(key);
  }

 private:
  template <class Integer, class T>
  static Integer saturate(T value) {
    using Limits = std::numeric_limits<Integer>;
    if constexpr (std::is_integral_v<T>) {
      if (std::in_range<Integer>(value)) return static_cast<Integer>(value);
    } else if (value >= static_cast<T>(Limits::min()) && value < static_cast<T>(Limits::max())) {
      return static_cast<Integer>(std::ceil(value));  // for an integer t, x > t if and only if ceil(x) > t
    }
    return value > 0 ? Limits::max() : Limits::min();
  }
};

inline bool are_all_real(std::span<const KeyEncoding> encodings) {
  return std::ranges::all_of(encodings, [](KeyEncoding encoding) { return encoding.is_real(); });
}

inline bool has_categorical_column(std::span<const KeyEncoding> encodings) {
  return std::ranges::any_of(encodings, [](KeyEncoding encoding) { return encoding.is_categorical(); });
}

// A key with the index of its row, column or sample. It is packed into 12 bytes to save memory traffic in sorts.
#pragma pack(push, 4)
struct IndexedKey {
  Key key;
  uint32_t index;
};
#pragma pack(pop)

inline constexpr auto get_sort_key = [](const IndexedKey& item) { return item.key; };

}  // namespace hedgerow::forest
