// The bit masks in which a thread marks some of its scores.
#pragma once

#include "cuda/pipeline.cuh"
#include "topk/block.cuh"

namespace samebits::selection {

// Its number; all ones if there is none.
__device__ __forceinline__ uint32_t highest_bit(uint32_t mask) {
  uint32_t bit = 0;
  asm("bfind.u32 %0, %1;" : "=r"(bit) : "r"(mask));
  return bit;
}

// The lowest `count` bits; all of them from 32 up.
__device__ __forceinline__ uint32_t low_bits(uint32_t count) { return __funnelshift_lc(kAllLanes, 0, count); }

// The lowest `count` of the set bits.
__device__ __forceinline__ uint32_t first_set_bits(uint32_t mask, uint32_t count) {
  if (count == 0) return 0;
#pragma unroll 1
  for (uint32_t have = __popc(mask); have > count; have--) mask ^= 0x80000000 >> __clz(mask);
  return mask;
}

// The first `quota` of the block's ties, given as a mask in each thread. Uses up the quota. One barrier.
__device__ __forceinline__ uint32_t first_ties(Block& block, uint32_t ties, uint32_t& quota) {
  const PrefixSum sum = block.scan(__popc(ties));
  const uint32_t own_quota = minus_or_zero(quota, sum.before);
  quota = minus_or_zero(quota, sum.total);
  return first_set_bits(ties, own_quota);
}

// The compiler would otherwise branch, or work out the address again for each store.
__device__ __forceinline__ void store_shared_if(bool wanted, uint32_t address, uint32_t value) {
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p st.shared.b32 [%1], %2; }"
               :
               : "r"(int{wanted}), "r"(address), "r"(value)
               : "memory");
}

// Stores `first` plus the number of each set bit, ascending, to shared memory.
__device__ __forceinline__ void list_bits(uint32_t mask, uint32_t first, uint32_t* to) {
  constexpr uint32_t kBatch = 4;  // so that their latencies overlap
  uint32_t address = shared_address(to);
#pragma unroll 1
  do {
#pragma unroll
    for (uint32_t i = 0; i < kBatch; i++) {
      const uint32_t rest = mask & (mask - 1);
      store_shared_if(mask != 0, address + 4 * i, first + highest_bit(mask ^ rest));
      mask = rest;
    }
    address += 4 * kBatch;
  } while (mask != 0);
}

// list_bits() for a whole warp whose lanes have 32 neighbouring places each. If some masks are nearly full,
// as with correlated scores, all lanes take each mask in turn.
__device__ __forceinline__ void list_bits_of_warp(uint32_t lane, uint32_t mask, uint32_t first,
                                                  uint32_t* to) {
  constexpr int kMostAlone = 16;
  if (__builtin_expect(!__any_sync(kAllLanes, __popc(mask) > kMostAlone), 1))
    return list_bits(mask, first, to);
  const uint32_t address = shared_address(to), own_in_first_mask = first - 31 * lane;
#pragma unroll 8
  for (uint32_t owner = 0; owner < 32; owner++) {
    const uint32_t bits = __shfl_sync(kAllLanes, mask, owner), begin = __shfl_sync(kAllLanes, address, owner);
    store_shared_if(bits >> lane & 1, begin + 4 * __popc(bits & low_bits(lane)),
                    own_in_first_mask + 32 * owner);
  }
}

// Gathers up to 16 comparisons of floats into a mask. It does so in a float's mantissa, as the integer pipe
// is half as wide.
class MaskBuilder {
 public:
  __device__ __forceinline__ void add(int bit, bool set) { sum_ = fmaf(set ? 1.f : 0.f, 1 << bit, sum_); }
  __device__ __forceinline__ uint32_t among(uint32_t low_16_bits) const {
    return __float_as_uint(sum_) & low_16_bits;
  }
  __device__ __forceinline__ uint32_t below(const MaskBuilder& high) const {
    return __byte_perm(__float_as_uint(sum_), __float_as_uint(high.sum_), 0x5410);
  }

 private:
  float sum_ = 0x1p23f;
};

}  // namespace samebits::selection
