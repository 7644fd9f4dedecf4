// The bin that holds the k-th best score: finds it, and decides among its members.
#pragma once

#include "topk/bins.cuh"

namespace samebits::selection {

// A *team* is the blocks that share a row, in the order of their slices. This one is a single block.
struct Alone {
  static constexpr bool kCanShare = false;
  static constexpr uint32_t rank = 0, size = 1;
};

inline constexpr uint32_t kMostRanked = 128;  // counts must fit in a byte

struct JudgeStorage {
  Histogram histogram;                       // clear before locate(), and again after it
  alignas(16) int64_t members[kMostRanked];  // a key, above the complement of its block and its order there
  struct alignas(16) {
    KeyRange range;
    uint32_t gathered, earlier_winners;
  } round;
  int32_t key;  // of the last winner
};

// Works for the whole team if `together`, and otherwise for this block alone. A round is locate(), and then
// either merge(), or a last enter(), wait() and rank(). That keeps a team's blocks in step.
template <class Team>
class Judge {
 public:
  __device__ __forceinline__ Judge(const Block& block, JudgeStorage& storage, Team& team, bool together)
      : block_(block), storage_(storage), team_(team), together_(together) {}

  __device__ __forceinline__ Histogram& histogram() const { return storage_.histogram; }

  // A barrier must come before it, and it includes one.
  __device__ __forceinline__ CutBin locate(uint32_t k) const {
    if (block_.thread == kThreads - 1) storage_.round = {no_keys(), 0, 0};
    CutBin bin;
    if constexpr (Team::kCanShare)
      bin = together_ ? team_.locate(storage_.histogram, k) : storage_.histogram.locate(block_, k);
    else
      bin = storage_.histogram.locate(block_, k);
    storage_.histogram.clear(block_);
    return bin;
  }

  // The range over all threads. Includes a barrier.
  __device__ __forceinline__ KeyRange merge(KeyRange range) const {
    range = {__reduce_min_sync(kAllLanes, range.least), __reduce_max_sync(kAllLanes, range.most)};
    if (block_.lane == 0) atomicMin(&storage_.round.range.least, range.least);
    if (block_.lane == 0) atomicMax(&storage_.round.range.most, range.most);
    __syncthreads();
    if constexpr (Team::kCanShare)
      if (together_) return team_.merge(storage_.round.range);
    return storage_.round.range;
  }

  // Among a block's equal scores, the least `order` wins. It is below 2^16.
  __device__ __forceinline__ void enter(const CutBin& bin, float score, uint32_t order) const {
    const uint32_t slot = bin.earlier_members + atomicInc(&storage_.round.gathered, kMostRanked);
    const auto key = static_cast<uint32_t>(key_of(score));
    const auto member = static_cast<int64_t>(uint64_t{key} << 32 | ~(team_.rank << 16 | order));
    if (!together_) storage_.members[slot] = member;
    if constexpr (Team::kCanShare)
      if (together_) team_.share(storage_.members + slot, member);
  }
  __device__ __forceinline__ void wait(const CutBin& bin) const {
    if constexpr (Team::kCanShare)
      if (together_) return team_.receive(bin.members);
    __syncthreads();
  }

  // Calls wins(order) for each of this block's members that wins, and ends with a barrier. A warp takes four
  // members at a time, and counts those that beat them.
  template <class Wins>
  __device__ __forceinline__ void rank(const CutBin& bin, const Wins& wins) const {
    struct alignas(16) FourMembers {
      int64_t x, y, z, w;
    };
    const uint32_t end = bin.earlier_members + bin.own_members;
#pragma unroll 1
    for (uint32_t first = 4 * block_.warp; first < end; first += 4 * kWarps) {
      const FourMembers four = *reinterpret_cast<const FourMembers*>(storage_.members + first);
      const uint32_t index = first + block_.lane % 4;
      const int64_t member = storage_.members[index];
      uint32_t better = 0;
#pragma unroll 1
      for (uint32_t i = block_.lane; i < bin.members; i += 32)
        better += count_better(four, storage_.members[i]);
      better = byte_of(__reduce_add_sync(kAllLanes, better), block_.lane % 4);
      if (block_.lane >= 4 || index >= end || better >= bin.wanted) continue;
      if (index < bin.earlier_members)
        atomicInc(&storage_.round.earlier_winners, kMostRanked);
      else
        wins(~static_cast<uint32_t>(member) & 0xFFFF);
      if (better == bin.wanted - 1) storage_.key = static_cast<int32_t>(member >> 32);
    }
    __syncthreads();
  }

  // After rank(): how many winners the earlier blocks have, and, for a block alone, the k-th key.
  __device__ __forceinline__ uint32_t earlier_winners(const CutBin& bin) const {
    return bin.earlier_winners + storage_.round.earlier_winners;
  }
  __device__ __forceinline__ int32_t last_key() const { return storage_.key; }

 private:
  const Block& block_;
  JudgeStorage& storage_;
  Team& team_;
  bool together_;
};

}  // namespace samebits::selection
