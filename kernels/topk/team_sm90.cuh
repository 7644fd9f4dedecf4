// Blocks of one cluster that share a row, and what they exchange to find its cut.
#pragma once

#include "cuda/cluster.cuh"
#include "topk/bins.cuh"
#include "topk/candidates.cuh"
#include "topk/layout_sm90.hpp"

namespace samebits::selection {

// Blocks write straight into each other's shared memory, which takes half as long as a cluster barrier.
// Every locate() is followed by one merge(), or by a last share() and receive(). A block cannot finish
// locate() or merge() without hearing from all the others, so none can overwrite what another has yet to
// read.
class ClusterTeam {
 public:
  static constexpr bool kCanShare = true;

  struct Storage {
    TransferBarrier totals_barrier, keys_barrier;
    int64_t ranges[kLargestCluster];
    // Each block's running totals over its histogram. A launch needs room only for its cluster's size.
    alignas(16) uint16_t totals[kLargestCluster][kBins];
  };
  static_assert(Candidates::kSlots <= UINT16_MAX && ShortRow::kLongest <= UINT16_MAX &&
                kLargestCluster <= kWarps);

  static constexpr size_t unused_bytes(uint32_t cluster) {
    return (kLargestCluster - cluster) * sizeof(Storage::totals[0]);
  }

  uint32_t first = 0, size = 1;  // which blocks of the cluster
  uint32_t rank = 0;             // among them

  __device__ __forceinline__ ClusterTeam(const Block& block, Storage& storage)
      : block_(block), storage_(storage) {}

  // publish_barriers() must follow.
  __device__ __forceinline__ void init_barriers() const {
    if (block_.thread != 0) return;
    storage_.totals_barrier.init();
    storage_.keys_barrier.init();
  }
  __device__ __forceinline__ void join(uint32_t first_block, uint32_t blocks, uint32_t own_rank) {
    first = first_block, size = blocks, rank = own_rank;
  }

  // Includes a barrier, after the last read of the histogram.
  __device__ __forceinline__ CutBin locate(const Histogram& histogram, uint32_t k) {
    if (block_.warp < size) send_totals(histogram, block_.warp);
    uint32_t through = k;
    if (block_.warp >= kWarps - kBins / 32) {
      if (block_.thread == kThreads - 1) storage_.totals_barrier.expect(size * sizeof(storage_.totals[0]));
      storage_.totals_barrier.wait_for_peers(round_);
      through = sum<0, 2>();
      if (size > 2) through += sum<2, 4>();
      if (size > 4) through += sum<4, 8>();
      if (size > 8) through += sum<8, kLargestCluster>();
    }
    return describe(__syncthreads_count(through < k), k);
  }

  // Stores a member in every block, this one too.
  __device__ __forceinline__ void share(int64_t* to, int64_t member) {
#pragma unroll 1
    for (uint32_t peer = first; peer < first + size; peer += 2) {
      send(peer, to, member, storage_.keys_barrier);
      if (peer + 1 < first + size) send(peer + 1, to, member, storage_.keys_barrier);
    }
  }
  // Waits for `count` members or ranges.
  __device__ __forceinline__ void receive(uint32_t count) {
    if (block_.thread == kThreads - 1) storage_.keys_barrier.expect(count * sizeof(int64_t));
    storage_.keys_barrier.wait_for_peers(round_++);
  }

  __device__ __forceinline__ KeyRange merge(KeyRange own) {
    if (block_.thread < size)
      send(first + block_.thread, &storage_.ranges[rank], __builtin_bit_cast(int64_t, own),
           storage_.keys_barrier);
    receive(size);
    const auto range = __builtin_bit_cast(KeyRange, storage_.ranges[min(block_.lane, size - 1)]);
    return {__reduce_min_sync(kAllLanes, range.least), __reduce_max_sync(kAllLanes, range.most)};
  }

 private:
  // Each lane takes eight bins, two to a word.
  __device__ __forceinline__ void send_totals(const Histogram& histogram, uint32_t to) {
    const auto* counts = reinterpret_cast<const uint4*>(histogram.counts) + 2 * block_.lane;
    uint4 a = counts[0], b = counts[1];
    a.y += a.x, a.z += a.y, a.w += a.z;
    b.x += a.w, b.y += b.x, b.z += b.y, b.w += b.z;
    const uint32_t before = (warp_prefix_sum(b.w) - b.w) * 0x10001;
    const auto pair = [&](uint32_t low, uint32_t high) { return before + low + (high << 16); };
    send(first + to, reinterpret_cast<uint4*>(storage_.totals[rank]) + block_.lane,
         {pair(a.x, a.y), pair(a.z, a.w), pair(b.x, b.y), pair(b.z, b.w)}, storage_.totals_barrier);
  }

  template <uint32_t kFirst, uint32_t kEnd>
  __device__ __forceinline__ uint32_t sum() const {
    uint32_t total = 0;
#pragma unroll
    for (uint32_t peer = kFirst; peer < kEnd; peer++)
      total += peer < size ? storage_.totals[peer][block_.thread % kBins] : 0;
    return total;
  }

  // Each lane takes one block.
  __device__ __forceinline__ CutBin describe(uint32_t index, uint32_t k) const {
    const bool real = block_.lane < size && index < kBins, earlier = block_.lane < rank;
    const uint32_t before = real && index > 0 ? storage_.totals[block_.lane][index - 1] : 0;
    const uint32_t members = real ? storage_.totals[block_.lane][index] - before : 0;
    return {index,
            k - __reduce_add_sync(kAllLanes, before),
            __reduce_add_sync(kAllLanes, members),
            __shfl_sync(kAllLanes, members, rank),
            __reduce_add_sync(kAllLanes, earlier ? members : 0),
            __reduce_add_sync(kAllLanes, earlier ? before : 0)};
  }

  const Block& block_;
  Storage& storage_;
  uint32_t round_ = 0;
};

}  // namespace samebits::selection
