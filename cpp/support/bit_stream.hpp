// Integers of up to 32 bits, packed least significant bit first.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

namespace hedgerow {

class BitWriter {
 public:
  void write(uint32_t value, int width) {
    buffer_ |= uint64_t{value} << n_buffered_;
    for (n_buffered_ += width; n_buffered_ >= 8; n_buffered_ -= 8) {
      bytes_.push_back(static_cast<uint8_t>(buffer_));
      buffer_ >>= 8;
    }
  }

  // Pads the last byte with zeros.
  std::vector<uint8_t> finish() {
    write(0, (8 - n_buffered_) % 8);
    return std::move(bytes_);
  }

 private:
  std::vector<uint8_t> bytes_;
  uint64_t buffer_ = 0;
  int n_buffered_ = 0;
};

class BitReader {
 public:
  explicit BitReader(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  uint32_t read(int width) {
    for (; n_buffered_ < width; n_buffered_ += 8) {
      if (offset_ == bytes_.size())
        throw std::invalid_argument("The stored data are damaged: a bit stream ends early.");
      buffer_ |= uint64_t{bytes_[offset_++]} << n_buffered_;
    }
    const auto value = static_cast<uint32_t>(buffer_ & ((uint64_t{1} << width) - 1));
    buffer_ >>= width;
    n_buffered_ -= width;
    return value;
  }

  void skip_padding() { read(n_buffered_); }
  bool is_at_end() const { return offset_ == bytes_.size(); }

 private:
  std::span<const uint8_t> bytes_;
  size_t offset_ = 0;
  uint64_t buffer_ = 0;
  int n_buffered_ = 0;
};

}  // namespace hedgerow
