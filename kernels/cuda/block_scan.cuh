// Prefix sums over a warp and over a block.
#pragma once

#include <cstdint>

namespace samebits {

inline constexpr uint32_t kAllLanes = 0xFFFFFFFF;

// Inclusive. The shuffle's own predicate saves a comparison per step.
__device__ __forceinline__ uint32_t warp_prefix_sum(uint32_t value) {
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2)
    asm volatile(
        "{ .reg .pred p; .reg .b32 t; shfl.sync.up.b32 t|p, %0, %1, 0, 0xffffffff; @p add.u32 %0, %0, t; }"
        : "+r"(value)
        : "r"(distance));
  return value;
}

struct PrefixSum {
  uint32_t before;  // over the threads before this one
  uint32_t total;
};

// Every thread of the block makes the same calls. Each call is one barrier.
template <uint32_t kWarps>
class BlockScan {
 public:
  // Calls alternate between two sets of sums, so that none has to wait for the readers of the last.
  using Storage = uint32_t[2 * kWarps];

  __device__ __forceinline__ BlockScan(Storage& sums, uint32_t warp, uint32_t lane)
      : sums_(sums), warp_(warp), lane_(lane) {}

  __device__ __forceinline__ PrefixSum operator()(uint32_t value) {
    const uint32_t of_warp = __reduce_add_sync(kAllLanes, value);
    if (lane_ == 0) sums_[set_ + warp_] = of_warp;
    __syncthreads();
    set_ ^= kWarps;
    return finish(value, sums_[(set_ ^ kWarps) + lane_ % kWarps]);
  }

  // The part after the barrier, for a caller that has the warps' sums already: lane i has warp i's.
  __device__ __forceinline__ PrefixSum finish(uint32_t value, uint32_t warp_sum) const {
    const uint32_t sum = lane_ < kWarps ? warp_sum : 0;
    const uint32_t in_warp = warp_prefix_sum(value);
    return {in_warp - value + __reduce_add_sync(kAllLanes, lane_ < warp_ ? sum : 0),
            __reduce_add_sync(kAllLanes, sum)};
  }

 private:
  Storage& sums_;
  uint32_t warp_, lane_, set_ = 0;
};

}  // namespace samebits
