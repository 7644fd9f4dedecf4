// Stage 3, cut: decides exactly which scores of a source are among the k best.
//
// A histogram gives the bin of the k-th score. If the bin has few members they are ranked directly, and if
// they are all equal the first ones win. Otherwise their keys span the next histogram: six rounds at most.
#pragma once

#include "topk/candidates.cuh"
#include "topk/judge.cuh"

namespace samebits::selection {

struct Cut {
  bool found;            // false if there are fewer than k scores
  uint32_t winners;      // a mask over this thread's run
  PrefixSum entries;     // of the winners of this block's threads
  uint32_t first_entry;  // how many winners the earlier blocks have
  int32_t key;           // of the k-th score, after a search alone
};

struct CutStorage {
  uint2 winners_of_warp[kWarps];   // in better bins, and among the members
  uint32_t winners[kThreads / 2];  // among the members, 16 bits for each thread
};

template <class Team>
class CutFinder {
 public:
  __device__ __forceinline__ CutFinder(Block& block, CutStorage& storage, const Judge<Team>& judge)
      : block_(block), storage_(storage), judge_(judge) {}

  template <class Source>
  __device__ __forceinline__ Cut find(const Source& source, uint32_t k, const ValueBins& guess) {
    const auto run = source.run(block_);
    Split split = split_at_cut(source, run, guess, k);
    while (__builtin_expect(split.bin.members > kMostRanked || split.bin.index == kBins, 0)) {
      const KeyRange range = judge_.merge(range_of_members(source, run, split.members));
      if (split.bin.index == kBins) return {};
      if (range.least == range.most) return take_first_members(split, range.most);
      split = split_at_cut(source, run, KeyBins(range), k);
    }
    return rank_members(source, run.first, split);
  }

 private:
  // A thread's scores in better bins than the cut's, and in that bin.
  struct Split {
    CutBin bin;
    uint32_t better, members;
  };

  template <class Source, class OwnRun, class Bins>
  __device__ __forceinline__ Split split_at_cut(const Source& source, const OwnRun& run, const Bins& bins,
                                                uint32_t k) {
    Histogram& histogram = judge_.histogram();
    float codes[OwnRun::kLongest] = {};  // or the unset ones would hold registers around every outer loop
    run.for_each_four([&](uint32_t offset) {
      const Four scores = source.scores(run.first + offset);
#pragma unroll
      for (uint32_t i = 0; i < 4; i++) {
        codes[offset + i] = bins.code(__uint_as_float(scores.at[i]));
        atomicAdd(histogram.count_of(codes[offset + i]), 1);
      }
    });
    // Taking the padding out again is cheaper than testing every score.
    if (run.real != 0 && run.real != low_bits(run.length))
      atomicSub(histogram.count_of(bins.code(source.score(run.first + run.length - 1))),
                run.length - __popc(run.real));
    __syncthreads();

    if (block_.thread < kWarps) storage_.winners_of_warp[block_.thread].y = 0;
    if (block_.thread >= kThreads / 2) storage_.winners[block_.thread - kThreads / 2] = 0;
    const CutBin bin = judge_.locate(k);
    const float code = code_of(bin.index);
    MaskBuilder better, members;
    run.for_each_four([&](uint32_t offset) {
#pragma unroll
      for (uint32_t i = offset; i < offset + 4; i++) {
        better.add(i, codes[i] < code);
        members.add(i, codes[i] == code);
      }
    });
    return {bin, better.among(run.real), members.among(run.real)};
  }

  // Counting the winners on the way saves the barrier of a block scan.
  template <class Source>
  __device__ __forceinline__ Cut rank_members(const Source& source, uint32_t first, const Split& split) {
#pragma unroll 1
    for (uint32_t rest = split.members; rest != 0;) {
      const uint32_t bit = highest_bit(rest);
      rest ^= 1u << bit;
      judge_.enter(split.bin, source.score(first + bit), block_.thread * 16 + bit);
    }
    const uint32_t better = __reduce_add_sync(kAllLanes, __popc(split.better));
    if (block_.lane == 0) storage_.winners_of_warp[block_.warp].x = better;
    judge_.wait(split.bin);
    judge_.rank(split.bin, [&](uint32_t order) {
      atomicAdd(&storage_.winners[order / 32], 1u << order % 32);
      atomicAdd(&storage_.winners_of_warp[order / (32 * 16)].y, 1);
    });
    const uint32_t winners =
        split.better | (storage_.winners[block_.thread / 2] >> block_.thread % 2 * 16 & 0xFFFF);
    const uint2 of_warp = storage_.winners_of_warp[block_.lane % kWarps];
    return {true, winners, block_.scan.finish(__popc(winners), of_warp.x + of_warp.y),
            judge_.earlier_winners(split.bin), judge_.last_key()};
  }

  template <class Source, class OwnRun>
  __device__ __forceinline__ static KeyRange range_of_members(const Source& source, const OwnRun& run,
                                                              uint32_t members) {
    KeyRange range = no_keys();
    run.for_each_four([&](uint32_t offset) {
      if ((members >> offset & 15) == 0) return;
      const Four scores = source.scores(run.first + offset);
#pragma unroll
      for (uint32_t i = 0; i < 4; i++) {
        const int32_t key = Float32Scores::key(scores.at[i]);
        const bool member = (members & 1u << (offset + i)) != 0;
        range = {min(range.least, member ? key : INT32_MAX), max(range.most, member ? key : INT32_MIN)};
      }
    });
    return range;
  }

  __device__ __forceinline__ Cut take_first_members(const Split& split, int32_t key) {
    uint32_t quota = split.bin.own_ties();
    const uint32_t winners = split.better | first_ties(block_, split.members, quota);
    return {true, winners, block_.scan(__popc(winners)), split.bin.earlier_winners_if_tied(), key};
  }

  Block& block_;
  CutStorage& storage_;
  const Judge<Team>& judge_;
};

}  // namespace samebits::selection
