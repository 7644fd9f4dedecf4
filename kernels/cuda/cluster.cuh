// Transfers that report to a barrier in shared memory: within a cluster, and from global memory. sm_90 only.
#pragma once

#include <cstdint>

#include "cuda/pipeline.cuh"

namespace samebits {

// True in one lane of a warp whose lanes all call it.
__device__ __forceinline__ bool elect_one_lane() {
  uint32_t elected = 0;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
  return elected != 0;
}

// A phase ends once one thread has said how many bytes to expect and they have all come, in either order.
class TransferBarrier {
 public:
  __device__ __forceinline__ void init(uint32_t arrivals = 1) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals)
                 : "memory");
  }
  __device__ __forceinline__ void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }
  __device__ __forceinline__ void expect(uint32_t bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)),
                 "r"(bytes)
                 : "memory");
  }
  // Phases count from 0, and only their parity matters.
  __device__ __forceinline__ void wait_for_copy(uint32_t phase) {
    asm volatile("{ .reg .pred p; W: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra W; }"
                 :
                 : "r"(shared_address(this)), "r"(phase % 2)
                 : "memory");
  }
  // A plain acquire at the cluster's scope would also empty L1.
  __device__ __forceinline__ void wait_for_peers(uint32_t phase) {
    asm volatile(
        "{ .reg .pred p; W: mbarrier.try_wait.parity.relaxed.cluster.shared::cta.b64 p, [%0], %1; "
        "@!p bra W; fence.acquire.sync_restrict::shared::cluster.cluster; }"
        :
        : "r"(shared_address(this)), "r"(phase % 2)
        : "memory");
  }

 private:
  [[maybe_unused]] uint64_t state_;
};

// Every thread of the cluster calls both, between initialising barriers and sending to another block's.
__device__ __forceinline__ void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster; barrier.cluster.arrive.relaxed;" ::: "memory");
}
__device__ __forceinline__ void wait_for_published_barriers() {
  asm volatile("barrier.cluster.wait;" ::: "memory");
}

// The same place in the shared memory of another block of the cluster.
__device__ __forceinline__ uint32_t peer_address(const void* pointer, uint32_t block) {
  uint32_t address = 0;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(pointer)), "r"(block));
  return address;
}

// Stores into `block`'s copy of `to`, and counts the bytes on its copy of `barrier`.
__device__ __forceinline__ void send(uint32_t block, int64_t* to, int64_t value, TransferBarrier& barrier) {
  asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.b64 [%0], %1, [%2];"
               :
               : "r"(peer_address(to, block)), "l"(value), "r"(peer_address(&barrier, block))
               : "memory");
}
__device__ __forceinline__ void send(uint32_t block, uint4* to, uint4 value, TransferBarrier& barrier) {
  asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%1, %2, %3, %4}, [%5];"
               :
               : "r"(peer_address(to, block)), "r"(value.x), "r"(value.y), "r"(value.z), "r"(value.w),
                 "r"(peer_address(&barrier, block))
               : "memory");
}

// Both addresses and `bytes` are multiples of 16.
__device__ __forceinline__ void copy_bulk(void* to, const void* from, unsigned bytes,
                                          TransferBarrier& barrier, uint64_t policy) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint [%0], [%1], %2, "
      "[%3], %4;"
      :
      : "r"(shared_address(to)), "l"(from), "r"(bytes), "r"(shared_address(&barrier)), "l"(policy)
      : "memory");
}

__device__ __forceinline__ void prefetch_bulk(const void* from, unsigned bytes, uint64_t policy) {
  asm volatile("cp.async.bulk.prefetch.L2.global.L2::cache_hint [%0], %1, %2;" ::"l"(from), "r"(bytes),
               "l"(policy)
               : "memory");
}

}  // namespace samebits
