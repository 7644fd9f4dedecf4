// Divides jobs of ragged lengths evenly among a grid's blocks, with no metadata and no word between blocks.
//
// The jobs' tiles are laid end to end, and each block takes an equal stretch. Padding after each job stands
// for the time that a block loses when it goes on to the next.
#pragma once

#include <algorithm>

#include "logits/windows.cuh"

namespace samebits::logits {

// Some tokens of a job. `begin` is a multiple of kTileTokens.
struct Span {
  int64_t job, begin;
  int tokens;
};

struct ScheduleStorage {
  int64_t warp_totals[kLanes];
  int64_t first_job, skipped;
};

SAMEBITS_HOST_DEVICE int64_t tiles_of(int64_t length) { return ceil_div<uint64_t>(length, kTileTokens); }

struct Schedule {
  int64_t jobs;
  int switch_tiles;  // the padding

  // The grid for jobs of at most `width` tokens: the `resident` blocks, or as many of them as can have work.
  unsigned blocks(int64_t width, int64_t resident) const {
    constexpr int64_t kMostStretchTiles = (1 << 30) / kTileTokens;  // so that a span's tokens fit an int
    const int64_t tiles = jobs * (tiles_of(width) + switch_tiles) - switch_tiles;
    return static_cast<unsigned>(std::max(std::min(tiles, resident), ceil_div(tiles, kMostStretchTiles)));
  }
};

// A warp's way through the spans of its block's stretch. Its lanes call the members together.
template <class Call>
class SpanWalk {
 public:
  __device__ SpanWalk(const Schedule& schedule, const Windows<Call>& windows)
      : schedule_(schedule), windows_(windows) {}

  // All kBlockThreads of the block call it.
  template <int kBlockThreads>
  __device__ void start(ScheduleStorage& storage) {
    if (schedule_.jobs == 1) return take_share_of(padded_tiles(0));
    // Each thread adds up some consecutive jobs, and the one that has the stretch's start reports it.
    const int64_t per_thread = ceil_div<uint64_t>(schedule_.jobs, kBlockThreads);
    const int64_t first = per_thread * threadIdx.x, end = min(first + per_thread, schedule_.jobs);
    int64_t own = 0, total = 0;
#pragma unroll 1
    for (int64_t job = first; job < end; job++) own += padded_tiles(job);
    const int64_t before = sum_before<kBlockThreads / kLanes>(storage, own, total);

    take_share_of(total);
    if (int64_t job = first, skipped = skipped_ - before; in_range(skipped, own)) {
#pragma unroll 1
      for (; job + 1 < end; job++) {
        const int64_t tiles = padded_tiles(job);
        if (skipped < tiles) break;
        skipped -= tiles;
      }
      storage.first_job = job;
      storage.skipped = skipped;
    }
    __syncthreads();
    if (tiles_ > 0) job_ = storage.first_job, skipped_ = storage.skipped;
  }

  __device__ int tiles_left() const { return tiles_; }

  // After the last one, a span of no tokens.
  __device__ Span next() {
    while (uniform(tiles_) > 0) {
      const int64_t job = uniform(job_++);
      const KeyWindow window = windows_.of_job_in_warp(job);
      const int64_t begin = (first_tile(window) + skipped_) * kTileTokens;
      const int tokens = uniform(static_cast<int>(clamp_to(window.end - begin, tiles_ * kTileTokens)));
      tiles_ -= static_cast<int>(min(padded_tiles(job, window) - skipped_, int64_t{tiles_}));
      skipped_ = 0;
      if (tokens > 0) return {job, begin, tokens};
    }
    return {};
  }

 private:
  __device__ static int64_t first_tile(const KeyWindow& window) {
    return static_cast<uint64_t>(window.begin) / kTileTokens;
  }

  // An empty job counts too, or one block could be left to step over thousands.
  __device__ int64_t padded_tiles(int64_t job, const KeyWindow& window) const {
    if (window.end == 0) return 1;
    return tiles_of(window.end) - first_tile(window) +
           (job + 1 < schedule_.jobs ? schedule_.switch_tiles : 0);
  }
  __device__ int64_t padded_tiles(int64_t job) const { return padded_tiles(job, windows_.of_job(job)); }

  // Counts from the start of the first job.
  __device__ void take_share_of(uint64_t total) {
    const auto each = static_cast<unsigned>(total / gridDim.x);
    const unsigned longer = static_cast<unsigned>(total) - each * gridDim.x;
    job_ = 0;
    skipped_ = int64_t{each} * blockIdx.x + min(blockIdx.x, longer);
    tiles_ = static_cast<int>(each + (blockIdx.x < longer));
  }

  // The sum of `own` over the earlier threads; adds the sum over all of them to `total`.
  template <int kBlockWarps>
  __device__ static int64_t sum_before(ScheduleStorage& storage, int64_t own, int64_t& total) {
    int64_t sum = own;
#pragma unroll
    for (int distance = 1; distance < kLanes; distance *= 2) {
      const int64_t earlier = __shfl_up_sync(kAllLanes, sum, distance);
      if (lane_index() >= distance) sum += earlier;
    }
    if (lane_index() == kLanes - 1) storage.warp_totals[threadIdx.x / kLanes] = sum;
    __syncthreads();
#pragma unroll
    for (int warp = 0; warp < kBlockWarps; warp++) {
      total += storage.warp_totals[warp];
      if (warp < threadIdx.x / kLanes) sum += storage.warp_totals[warp];
    }
    return sum - own;
  }

  const Schedule& schedule_;
  Windows<Call> windows_;
  // What is left of the stretch: `tiles_` from the `skipped_`-th of `job_`, padding included.
  int64_t job_, skipped_;
  int tiles_;
};

}  // namespace samebits::logits
