// How the filter's tiles come into shared memory. Each warp fetches the tiles that it will read, so that none
// waits for another to free a buffer.
#pragma once

#include "cuda/pipeline.cuh"
#include "topk/block.cuh"

namespace samebits::selection {

// A warp's 16-byte vectors for one step. A tile keeps its memory order, and begins at `offset` in its buffer.
struct Tile {
  const uint4* from;
  int32_t count, offset;
};

struct Pace {
  uint32_t depth;   // buffers for each warp
  bool look_ahead;  // when a tile comes, the first that has no buffer yet is prefetched to L2
};

class CopiedTiles {
 public:
  static constexpr int32_t kThreadVectors = 4;
  static constexpr uint32_t kEarlyWarps = kWarps;  // whose first tiles do not wait for the sample
  using Buffers = uint4[kThreads * kThreadVectors];

  static constexpr Pace pace = {1, true};

  __device__ __forceinline__ CopiedTiles(const Block& block, Buffers& buffers)
      : lane_(static_cast<int32_t>(block.lane)), own_(buffers + block.warp * 32 * kThreadVectors) {}

  __device__ __forceinline__ void fetch(uint32_t /*buffer*/, const Tile& tile) {
    const int32_t vector = lane_ - tile.offset;
#pragma unroll
    for (int32_t i = 0; i < 32 * kThreadVectors; i += 32)
      copy_async<16>(own_ + lane_ + i, tile.from + vector + i,
                     static_cast<uint32_t>(vector + i) < static_cast<uint32_t>(tile.count));
    commit_copies();
  }
  __device__ __forceinline__ void prefetch(const Tile& tile) const {
    if (lane_ * kThreadVectors < tile.count) prefetch_to_l2(tile.from + lane_ * kThreadVectors);
  }
  __device__ __forceinline__ const uint4* data(uint32_t /*buffer*/) const { return own_; }
  // A fetch is followed by any number of waits, and then by one release.
  __device__ __forceinline__ void wait(uint32_t /*buffer*/) const {
    wait_for_copies<0>();
    __syncwarp();
  }
  __device__ __forceinline__ void release(uint32_t /*buffer*/) const { __syncwarp(); }

 private:
  int32_t lane_;
  uint4* own_;
};

}  // namespace samebits::selection
