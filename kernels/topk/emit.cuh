// Stage 4, emit: collects the winners of a source. It is in order, so a prefix sum gives each winner's entry.
#pragma once

#include "topk/candidates.cuh"

namespace samebits::selection {

// A block's share of the k best, whose places emit() has listed.
struct Winners {
  uint32_t count;
  uint32_t first_entry;  // how many come before them
};

// Stores the winners among a run's items one after another.
template <class OwnRun, class FourAt>
__device__ __forceinline__ void pack_winners(const OwnRun& run, uint32_t winners, uint32_t* to,
                                             const FourAt& four_at) {
  uint32_t address = shared_address(to);
  run.for_each_four([&](uint32_t offset) {
    const Four items = four_at(offset);
#pragma unroll
    for (uint32_t i = 0; i < 4; i++) {
      const bool wins = (winners & 1u << (offset + i)) != 0;
      store_shared_if(wins, address, items.at[i]);
      address += wins ? 4 : 0;
    }
  });
}

// Lists the winners' places in `places`, for the whole block to write out. `before` counts those of the
// earlier threads.
template <class Source>
__device__ __forceinline__ void emit(const Block& block, const Source& source, uint32_t winners,
                                     uint32_t before, uint32_t* places) {
  const auto run = source.run(block);
  pack_winners(run, winners, places + before,
               [&](uint32_t offset) { return source.places(run.first + offset); });
  __syncthreads();
}

// Makes room among the candidates by keeping the winners only.
__device__ __forceinline__ void drop_losers(const Block& block, Candidates& candidates, uint32_t winners,
                                            uint32_t before) {
  const Candidates::OwnRun run = candidates.run(block);
  const auto pack_in_place = [&](uint32_t* items) {
    Four held[Candidates::OwnRun::kLongest / 4] = {};
    run.for_each_four([&](uint32_t offset) {
      held[offset / 4] = *reinterpret_cast<const Four*>(items + run.first + offset);
    });
    __syncthreads();
    pack_winners(run, winners, items + before, [&](uint32_t offset) { return held[offset / 4]; });
  };
  pack_in_place(candidates.storage.scores);
  pack_in_place(candidates.storage.places);
}

}  // namespace samebits::selection
