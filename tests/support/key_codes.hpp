// Keys and pages of the cache, written out.
#pragma once

#include "samebits/logits.hpp"
#include "support/known_case.hpp"

namespace samebits::tests {

inline constexpr uint8_t kOne = 0x38, kTwo = 0x40, kMinusOne = 0xB8, kLargest = 0x7E, kNan = 0x7F;
inline constexpr float kUntouched = std::bit_cast<float>(0xA5A5A5A5),
                       kTheNan = std::bit_cast<float>(0x7FFFFFFF);

// 128 codes, which begin with these.
inline Codes vector_of(Codes first) {
  first.resize(SAMEBITS_HEAD_DIM);
  return first;
}

// Vectors whose dots with each other are 1.
inline Codes ones(int64_t count) {
  return tabulate<uint8_t>(count * SAMEBITS_HEAD_DIM,
                           [](int64_t i) { return i % SAMEBITS_HEAD_DIM ? 0 : kOne; });
}

inline Codes page_of(const Codes& keys, const Floats& scales) {
  Codes tail(scales.size() * sizeof(float));
  std::memcpy(tail.data(), scales.data(), tail.size());
  return keys + tail;
}

}  // namespace samebits::tests
