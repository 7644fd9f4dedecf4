// Like CopiedTiles, but one lane hands a whole tile to the copy engine.
#pragma once

#include "cuda/cluster.cuh"
#include "topk/tiles.cuh"

namespace samebits::selection {

inline constexpr uint32_t kBufferBytes = 64 * 1024;  // for a whole block; an exclusive one has twice that

template <int32_t ThreadVectors>
class BulkTiles {
 public:
  static constexpr int32_t kThreadVectors = ThreadVectors;
  static constexpr uint32_t kStepBytes = kThreads * kThreadVectors * sizeof(uint4),
                            kDeepest = 2 * kBufferBytes / kStepBytes;
  static constexpr uint32_t kEarlyWarps = 4;
  using Barriers = TransferBarrier[kDeepest][kWarps];

  const Pace pace;

  // `buffers` has pace.depth * kStepBytes bytes. `phases` begins as 0, and lasts as long as the barriers.
  __device__ __forceinline__ BulkTiles(const Block& block, uint4* buffers, Barriers& barriers, Pace chosen,
                                       uint32_t& phases)
      : pace(chosen),
        own_(buffers + block.warp * 32 * kThreadVectors),
        barriers_(barriers[0] + block.warp),
        phases_(phases) {}

  // Each warp readies its own barriers.
  __device__ __forceinline__ void init_barriers() const {
    if (elect_one_lane()) {
#pragma unroll
      for (uint32_t buffer = 0; buffer < kDeepest; buffer++) barriers_[buffer * kWarps].init();
    }
  }

  __device__ __forceinline__ void fetch(uint32_t buffer, const Tile& tile) {
    if (!elect_one_lane()) return;
    TransferBarrier& barrier = barriers_[buffer * kWarps];
    barrier.expect(bytes_of(tile));
    copy_bulk(data(buffer) + tile.offset, tile.from, bytes_of(tile), barrier, read_once_policy());
  }
  __device__ __forceinline__ void prefetch(const Tile& tile) const {
    if (elect_one_lane()) prefetch_bulk(tile.from, bytes_of(tile), reuse_policy());
  }
  __device__ __forceinline__ uint4* data(uint32_t buffer) const {
    return own_ + buffer * kThreads * kThreadVectors;
  }
  __device__ __forceinline__ void wait(uint32_t buffer) {
    barriers_[buffer * kWarps].wait_for_copy(phases_ >> buffer);
  }
  __device__ __forceinline__ void release(uint32_t buffer) {
    phases_ ^= 1 << buffer;
    __syncwarp();
  }

 private:
  __device__ __forceinline__ static uint32_t bytes_of(const Tile& tile) { return tile.count * 16; }

  uint4* own_;
  TransferBarrier* barriers_;
  uint32_t& phases_;  // a bit for each buffer
};

}  // namespace samebits::selection
