// Asynchronous copies from global to shared memory, for sm_80 and later.
#pragma once

#include <cstdint>

namespace samebits {

__device__ __forceinline__ uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

// Does nothing unless `wanted`; a predicate costs less than a branch. Both addresses are aligned to kBytes,
// which is 4, 8 or 16.
template <int kBytes>
__device__ __forceinline__ void copy_async(void* to, const void* from, bool wanted) {
  if constexpr (kBytes == 16)
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %2, 0; @p cp.async.cg.shared.global [%0], [%1], 16; }"
                 :
                 : "r"(shared_address(to)), "l"(from), "r"(int{wanted})
                 : "memory");
  else
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %2, 0; @p cp.async.ca.shared.global [%0], [%1], %3; }"
                 :
                 : "r"(shared_address(to)), "l"(from), "r"(int{wanted}), "n"(kBytes)
                 : "memory");
}

// For data that will not be read again: L2 drops it before anything else. Policies are for the copy engine
// only: given one, ptxas 13.0 can turn cp.async into an illegal instruction.
__device__ __forceinline__ uint64_t read_once_policy() {
  uint64_t policy;
  asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
  return policy;
}

__device__ __forceinline__ uint64_t reuse_policy() {
  uint64_t policy;
  asm("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(policy));
  return policy;
}

// Makes a group, which may be empty, of the thread's copies since the last group.
__device__ __forceinline__ void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits for all but the thread's latest kPending groups.
template <int kPending>
__device__ __forceinline__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

__device__ __forceinline__ void wait_for_all_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

// Stores to global memory what this kernel will not touch again. A predicate costs less than a branch.
__device__ __forceinline__ void stream_out_if(bool wanted, void* to, float value) {
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %2, 0; @p st.global.cs.f32 [%0], %1; }" ::"l"(to), "f"(value),
               "r"(int{wanted}));
}
__device__ __forceinline__ void stream_out_if(bool wanted, void* to, uint16_t value) {
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %2, 0; @p st.global.cs.b16 [%0], %1; }" ::"l"(to), "h"(value),
               "r"(int{wanted}));
}

__device__ __forceinline__ void prefetch_to_l2(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

}  // namespace samebits
