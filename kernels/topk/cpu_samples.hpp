// Where the CPU top-k takes its samples.
#pragma once

#include <algorithm>
#include <cstdint>

#include "topk/cpu_schedule.hpp"

namespace samebits::cpu_topk {

inline constexpr int kShortestSampled = 512;

// One score from each stretch of a row, at an irregular place, so that neither trends nor periods mislead.
class RowSample {
 public:
  explicit constexpr RowSample(int length)
      : count(round_up(std::min({32 + length / 256, 512 + length / 1024, kMostSamples}), kMostLanes)),
        stride_((static_cast<uint64_t>(length) << 16) / count) {}

  constexpr int64_t step(uint32_t i) const {
    const uint32_t phase = i * 0x9E3779B9;
    return static_cast<int64_t>((i * stride_ >> 16) + (phase * (stride_ >> 16) >> 32));
  }

  const int count;

 private:
  uint64_t stride_;  // in 65,536ths
};

// Evenly spaced keys of a list, among which the cut takes its first guess.
inline constexpr int kListSamples = 16;

constexpr int64_t list_sample(int count, int i) {
  const int64_t stride = count / kListSamples;
  return (count - (kListSamples - 1) * stride) / 2 + i * stride;
}

}  // namespace samebits::cpu_topk
