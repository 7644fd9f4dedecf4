// Deals a cluster's blocks to its rows, by their real lengths.
//
// It does so while the previous kernel may still run, and so may still change a length or a start. Every
// value is safe to load scores by, and a block checks what it read before it writes anything or calls on its
// team.
#pragma once

#include "topk/block.cuh"
#include "topk/layout_sm90.hpp"
#include "topk/rows.hpp"
#include "topk/watch.cuh"

namespace samebits::selection {

// Cluster c has the rows c, c + clusters, c + 2 * clusters, ... of a launch.
struct Deal {
  int64_t first_row;
  uint32_t rows, clusters, blocks;  // the blocks of one cluster

  // Only x can count more than 65,535 clusters, and only clusters of one block are ever so many.
  dim3 grid() const { return blocks == 1 ? dim3(clusters) : dim3(blocks, clusters); }
  __device__ __forceinline__ uint32_t own_cluster() const { return blocks == 1 ? blockIdx.x : blockIdx.y; }
  __device__ __forceinline__ uint32_t own_block() const { return blocks == 1 ? 0 : blockIdx.x; }
};

// One block's work.
struct alignas(16) Job {
  uint32_t row;  // within the launch
  Window window;
  uint8_t first_block, blocks, rank;  // its team; no blocks if it has nothing to do
};

// Runs in one warp, with a lane for each of the cluster's rows.
class Dealer {
 public:
  struct Storage {
    Job job;
    WatchedWord watched[4 * kMostRowsOfCluster];  // a length and a start are up to two words each
  };

  __device__ __forceinline__ Dealer(uint32_t lane, const TopkRows& rows, const Deal& deal)
      : lane_(lane), rows_(rows), deal_(deal), row_(deal.own_cluster() + lane * deal.clusters) {}

  // A barrier must follow.
  __device__ __forceinline__ void deal(Storage& storage) const {
    storage.watched[lane_].address = nullptr;
    if (lane_ == 0) storage.job = {};
    __syncwarp();
    Window window = {};
    if (has_row())
      window = rows_.read_window(deal_.first_row + row_, WatchedRead{storage.watched + 4 * lane_});
    uint32_t first = 0,
             blocks = window.length > rows_.k ? min(useful_blocks(window.length), deal_.blocks) : has_row();
    if (deal_.rows > deal_.clusters) {
      blocks = share_out(blocks, window.length);
      first = warp_prefix_sum(blocks) - blocks;
    }
    if (const uint32_t rank = deal_.own_block() - first; rank < blocks)
      storage.job = {row_, window, static_cast<uint8_t>(first), static_cast<uint8_t>(blocks),
                     static_cast<uint8_t>(rank)};
  }

 private:
  __device__ __forceinline__ bool has_row() const { return row_ < deal_.rows; }

  // Each spare block in turn goes to the row with the longest slices.
  __device__ __forceinline__ uint32_t share_out(uint32_t useful, uint32_t length) const {
    uint32_t blocks = has_row();
#pragma unroll 1
    for (uint32_t dealt = __popc(__ballot_sync(kAllLanes, has_row())); dealt < deal_.blocks; dealt++) {
      const uint32_t claim = blocks < useful ? __float_as_uint(length * rough_reciprocal(blocks)) | 31 : 0;
      const uint32_t best = __reduce_max_sync(kAllLanes, claim == 0 ? 0 : claim - lane_);
      if (best == 0) break;
      blocks += claim - lane_ == best;
    }
    return blocks;
  }

  uint32_t lane_;
  const TopkRows& rows_;
  const Deal& deal_;
  uint32_t row_;
};

}  // namespace samebits::selection
