// Scores as the GPU selection sees them: widened to float32, and in the order in which ties are won.
#pragma once

#include <cuda_fp16.h>

#include <type_traits>

#include "topk/masks.cuh"
#include "topk/rows.hpp"

namespace samebits::selection {

// Exact, except for the payload of a NaN. Ignores the upper half of a 16-bit score's word.
template <class Format>
__device__ __forceinline__ float widen(uint32_t bits) {
  if constexpr (std::is_same_v<Format, Float16Scores>)
    return __half2float(__ushort_as_half(static_cast<uint16_t>(bits)));
  else
    return __uint_as_float(bits << (32 - 8 * sizeof(typename Format::Bits)));
}

// The bits of a 16-byte vector: four places or widened scores, or any scores as they lie in a row.
struct alignas(16) Four {
  uint32_t at[4];
};

template <class Format>
__device__ __forceinline__ float score_in(const Four& vector, uint32_t index) {
  constexpr uint32_t kPerWord = 4 / sizeof(typename Format::Bits);
  return widen<Format>(vector.at[index / kPerWord] >> (index % kPerWord * 16));
}

__device__ __forceinline__ int32_t key_of(float score) { return Float32Scores::key(__float_as_uint(score)); }
__device__ __forceinline__ float score_of(int32_t key) {
  return __uint_as_float(key < 0 ? Float32Scores::kSign - key : key);
}
inline constexpr int32_t kWorstKey = Float32Scores::key(Float32Scores::kMinusInfinity);

// Tests scores against a bound with one floating-point comparison each.
class Threshold {
 public:
  __device__ __forceinline__ static Threshold above(int32_t key) {
    return {score_of(key), key == Float32Scores::kNanKey ? 0 : kAllLanes};
  }
  __device__ __forceinline__ static Threshold at_least(int32_t key) { return above(key - 1); }
  // `score` is not NaN.
  __device__ __forceinline__ static Threshold above_score(float score) { return {score, kAllLanes}; }

  // This holds for any NaN score, and for every score if the bound is the NaN that lies below kWorstKey.
  __device__ __forceinline__ bool passes(float score) const { return possible_ != 0 && !(score <= bound_); }

  // Bit i is set if score_at(i) passes. Sixteen scores fill both halves.
  template <int kCount, class ScoreAt>
  __device__ __forceinline__ uint32_t mask(const ScoreAt& score_at) const {
    static_assert(kCount <= 16 || kCount == 32);
    MaskBuilder low, high;
#pragma unroll
    for (int i = 0; i < kCount; i++) (i < 16 ? low : high).add(i % 16, !(score_at(i) <= bound_));
    return kCount < 16 ? low.among(possible_ & 0xFFFF) : low.below(kCount == 32 ? high : low) & possible_;
  }

 private:
  __device__ __forceinline__ Threshold(float bound, uint32_t possible) : bound_(bound), possible_(possible) {}

  float bound_;
  uint32_t possible_;
};

// The aligned vectors of a row, and how many scores lie before and after them in memory.
struct RowVectors {
  const uint4* aligned;
  uint32_t count, lead, trail;
};

// A row's window. Under ties=highest it is read backwards, so that in every stage the earliest tie wins.
// A score's *place* counts in that order.
template <class Format>
struct OrderedRow {
  using Bits = typename Format::Bits;

  const Bits* scores;
  uint32_t length;
  bool backwards;

  __device__ __forceinline__ uint32_t position_of(uint32_t place) const {
    return backwards ? length - 1 - place : place;
  }
  __device__ __forceinline__ uint32_t bits_at(uint32_t place) const { return scores[position_of(place)]; }

  // At most `most` scores from place `begin` on.
  __device__ __forceinline__ OrderedRow part(uint32_t begin, uint32_t most) const {
    const uint32_t count = min(length - begin, most);
    return {scores + (backwards ? length - begin - count : begin), count, backwards};
  }
  __device__ __forceinline__ RowVectors vectors() const {
    constexpr uint32_t kPerVector = 16 / sizeof(Bits);
    const uint32_t lead = min(
        -static_cast<uint32_t>(reinterpret_cast<uintptr_t>(scores)) % 16 / uint32_t{sizeof(Bits)}, length);
    return {reinterpret_cast<const uint4*>(scores + lead), (length - lead) / kPerVector, lead,
            (length - lead) % kPerVector};
  }
};

}  // namespace samebits::selection
