// The thread block that every stage of the GPU selection runs in, and small helpers for its threads.
#pragma once

#include <cstdint>

#include "cuda/block_scan.cuh"

namespace samebits::selection {

inline constexpr uint32_t kThreads = 512, kWarps = kThreads / 32;

// Jobs that one warp does for the block. Each is on another scheduler, and the last warps idle most often.
inline constexpr uint32_t kDealerWarp = 15, kOutputWarp = 13, kStatisticsWarp = 12;

// Keeps a value in a register. The compiler would otherwise read it again from a slow special register.
__device__ __forceinline__ uint32_t pinned(uint32_t value) { return __shfl_xor_sync(kAllLanes, value, 0); }
// The same, for a value that the warp's lanes share. Branches on it then need no reconvergence.
__device__ __forceinline__ uint32_t warp_uniform(uint32_t value) { return __shfl_sync(kAllLanes, value, 0); }

// Tells the compiler where a pointer points, once that has been lost in shared memory.
template <class T>
__device__ __forceinline__ T* in_global_memory(T* pointer) {
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

template <class Storage>
__device__ __forceinline__ Storage& dynamic_shared() {
  extern __shared__ __align__(128) unsigned char shared_bytes[];
  const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(shared_bytes));
  return *static_cast<Storage*>(__cvta_shared_to_generic(warp_uniform(address)));
}

struct Block {
  using Storage = BlockScan<kWarps>::Storage;

  uint32_t thread, warp, lane;
  BlockScan<kWarps> scan;

  __device__ __forceinline__ explicit Block(Storage& storage)
      : thread(pinned(threadIdx.x)),
        warp(warp_uniform(thread / 32)),
        lane(thread % 32),
        scan(storage, warp, lane) {}
};

__device__ __forceinline__ uint32_t minus_or_zero(uint32_t a, uint32_t b) { return a - min(a, b); }

// For guesses. Unlike CUDA's own, these are one instruction, as they take subnormals for zero.
__device__ __forceinline__ float rough_reciprocal(float value) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}
__device__ __forceinline__ float rough_root(float value) {
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

// Visits first, first + stride, ... below `end` two at a time, so that their loads overlap. A last odd one is
// passed twice.
template <class Visit>
__device__ __forceinline__ void for_each_pair(uint32_t first, uint32_t end, uint32_t stride,
                                              const Visit& visit) {
#pragma unroll 1
  for (uint32_t i = first; i < end; i += 2 * stride) visit(i, i + stride < end ? i + stride : i);
}

// Whether `other` beats each of four keys, a byte each, so that one reduction ranks all four.
template <class FourKeys, class Key>
__device__ __forceinline__ uint32_t count_better(const FourKeys& four, Key other) {
  return (other > four.x ? 1 : 0) + (other > four.y ? 1 << 8 : 0) + (other > four.z ? 1 << 16 : 0) +
         (other > four.w ? 1 << 24 : 0);
}
__device__ __forceinline__ uint32_t byte_of(uint32_t word, uint32_t index) {
  return word >> 8 * index & 0xFF;
}

}  // namespace samebits::selection
