// Filter, cut and emit for a slice of one step, read forwards, whose k-th score has a closed bracket.
//
// Scores above the bracket win, and only set bits in a bitmap. The few inside it join a pool, in any order,
// so a warp finishes its tile as soon as that has come. The pool's winners then set their bits too.
#pragma once

#include "topk/emit.cuh"
#include "topk/judge.cuh"
#include "topk/sample.cuh"
#include "topk/slice.cuh"

namespace samebits::selection {

// A score's *spot* is 32 plus its offset in the slice, which leaves a word of each bitmap for the head edge.
struct SieveStorage {
  static constexpr uint32_t kTailWord = 1 + kThreads, kWords = round_up(kTailWord + 1, 4u);
  static constexpr uint32_t kPool = 8192, kEdgeEntries = 32;

  alignas(16) uint32_t winners[kWords], ties[kWords];
  uint32_t pool[kPool];  // a bin, above 16 bits of spot
  // The last is the pool's length. Adding in every lane is quicker than what the compiler makes of one lane.
  uint32_t counters[32];

  __device__ __forceinline__ void clear(const Block& block) {
    if (block.thread < kWords / 4)
      reinterpret_cast<uint4*>(winners)[block.thread] = reinterpret_cast<uint4*>(ties)[block.thread] = {};
    if (block.warp == 0) counters[block.lane] = kEdgeEntries;
  }
};

enum class Sieved { kSelected, kFloorTooHigh, kUndecided };

template <class Format, class Tiles, class Team>
class Sieve {
 public:
  // Takes a started slice and clear storage.
  __device__ __forceinline__ Sieve(Block& block, SieveStorage& storage, Slice<Format, Tiles>& slice,
                                   const Judge<Team>& judge)
      : block_(block), storage_(storage), slice_(slice), judge_(judge) {}

  // Every block of a team has the same outcome. The winners' places go to `places`.
  __device__ __forceinline__ Sieved select(const Guess& bracket, uint32_t k, uint32_t* places,
                                           Winners& winners) {
    filter(bracket);
    const CutBin bin = judge_.locate(k);
    const bool inside = bin.index > 0 && bin.index < kBins;
    if (__builtin_expect(inside && bin.members <= kMostRanked, 1)) {
      split_pool(bin, [&](uint32_t spot) { judge_.enter(bin, score_at(spot), spot); });
      judge_.wait(bin);
      judge_.rank(bin, [&](uint32_t spot) { mark(storage_.winners, spot); });
      winners.first_entry = judge_.earlier_winners(bin);
    } else {
      const KeyRange keys = judge_.merge(inside ? mark_ties(bin) : no_keys());
      if (keys.least != keys.most) return bin.index == kBins ? Sieved::kFloorTooHigh : Sieved::kUndecided;
      take_first_ties(bin.own_ties());
      winners.first_entry = bin.earlier_winners_if_tied();
    }
    winners.count = emit(places);
    return Sieved::kSelected;
  }

 private:
  static_assert(Slice<Format, Tiles>::kPerThread == 32, "a thread has a word of each bitmap");
  static constexpr uint32_t kNoEntry = UINT32_MAX;
  // A full pool adds this to the first bin, so that the whole team finds the k-th score there and gives up.
  static constexpr uint32_t kOverflow = Candidates::kLargestK;
  static_assert(SieveStorage::kWords * 32 + kOverflow <= UINT16_MAX);

  __device__ __forceinline__ static void mark(uint32_t* bitmap, uint32_t spot) {
    atomicOr(bitmap + spot / 32, 1u << spot % 32);
  }
  __device__ __forceinline__ static uint32_t entry(float code, uint32_t spot) {
    return (__float_as_uint(code) << 16) + spot;
  }
  __device__ __forceinline__ uint32_t pooled() const { return storage_.counters[31]; }
  __device__ __forceinline__ uint32_t place_of(uint32_t spot) const {
    return slice_.first_place() + spot - 32;
  }
  __device__ __forceinline__ float score_at(uint32_t spot) const {
    if (__builtin_expect(spot - 32 < slice_.length(), 1)) return slice_.score_in_step(spot - 32);
    return widen<Format>(slice_.row().bits_at(place_of(spot)));
  }

  // Fills the histogram, whose first bin takes the sure winners. Ends with a barrier.
  __device__ __forceinline__ void filter(const Guess& bracket) {
    const Threshold thresholds[] = {Threshold::above_score(bracket.high),
                                    Threshold::above_score(bracket.low)};
    const ValueBins bins = bracket.bins();
    slice_.finish_first_step();
    if (slice_.has_tile()) sift_tile(thresholds);
    if (slice_.has_edges() && block_.warp == kWarps - 1) pool_edges(thresholds, bins);
    __syncthreads();
    if (pooled() <= SieveStorage::kPool) count_pool(bins);
    __syncthreads();
  }

  __device__ __forceinline__ void sift_tile(const Threshold (&thresholds)[2]) const {
    uint32_t masks[2];
    slice_.test(thresholds, masks);
    const uint32_t sure = masks[0], inside = masks[1] & ~sure, spot = 32 + block_.thread * 32;
    storage_.winners[spot / 32] = sure;

    const uint32_t sums = warp_prefix_sum(__popc(sure) << 16 | __popc(inside)), through = sums & 0xFFFF;
    const uint32_t begin = __shfl_sync(kAllLanes, atomicAdd(storage_.counters + block_.lane, through), 31);
    const bool fits = begin + __shfl_sync(kAllLanes, through, 31) <= SieveStorage::kPool;
    atomicAdd(block_.lane == 31 ? judge_.histogram().counts : storage_.counters + block_.lane,
              (sums >> 16) + (!fits && begin <= SieveStorage::kPool ? kOverflow : 0));
    if (__builtin_expect(fits, 1))
      list_bits_of_warp(block_.lane, inside, spot, storage_.pool + begin + through - __popc(inside));
  }

  // Even the sure ones are pooled, as another warp may be storing the tail's word of the bitmap.
  __device__ __forceinline__ void pool_edges(const Threshold (&thresholds)[2], const ValueBins& bins) const {
    const bool sure = slice_.edge_passes(thresholds[0]), kept = sure || slice_.edge_passes(thresholds[1]);
    const float code = sure ? code_of(0) : bins.code(slice_.edge_score());
    if (kept) atomicAdd(judge_.histogram().count_of(code), 1);
    storage_.pool[block_.lane] = kept ? entry(code, slice_.edge_place() - place_of(0)) : kNoEntry;
  }

  // All warps share this, as correlated scores reach the pool from a few.
  __device__ __forceinline__ void count_pool(const ValueBins& bins) const {
    for_each_pair(SieveStorage::kEdgeEntries + block_.thread, pooled(), kThreads,
                  [&](uint32_t i, uint32_t j) {
                    const uint32_t spot_i = storage_.pool[i], spot_j = storage_.pool[j];
                    const float a = bins.code(slice_.score_in_step(spot_i - 32)),
                                b = bins.code(slice_.score_in_step(spot_j - 32));
                    atomicAdd(judge_.histogram().count_of(a), 1);
                    atomicAdd(j != i ? judge_.histogram().count_of(b) : storage_.counters, 1);
                    storage_.pool[i] = entry(a, spot_i);
                    storage_.pool[j] = entry(b, spot_j);
                  });
  }

  // Marks the winners in better bins than the cut's, and calls member(spot) for those in it.
  template <class Member>
  __device__ __forceinline__ void split_pool(const CutBin& bin, const Member& member) const {
    const uint32_t first = slice_.has_edges() ? 0 : SieveStorage::kEdgeEntries;
    for_each_pair(first + block_.thread, pooled(), kThreads, [&](uint32_t i, uint32_t j) {
      uint32_t a = storage_.pool[i], b = j != i ? storage_.pool[j] : kNoEntry;
      // A loser aims at a spare word, which is cheaper than a branch.
      for (const uint32_t item : {a, b})
        atomicOr(item < bin.index << 16 ? storage_.winners + item % 0x10000 / 32
                                        : storage_.counters + block_.lane / 2,
                 1u << item % 32);
      if (a >> 16 != bin.index) a = b, b = kNoEntry;
#pragma unroll 1
      for (; a >> 16 == bin.index; a = b, b = kNoEntry) member(a & 0xFFFF);
    });
  }

  // Returns the range of this thread's members, which are ties only if that proves to be one key.
  __device__ __forceinline__ KeyRange mark_ties(const CutBin& bin) const {
    KeyRange keys = no_keys();
    split_pool(bin, [&](uint32_t spot) {
      const int32_t key = key_of(score_at(spot));
      keys = {min(keys.least, key), max(keys.most, key)};
      mark(storage_.ties, spot);
    });
    return keys;
  }

  // Calls own(word, bits before it) for each thread's word of a bitmap, and edge() likewise in two threads if
  // the edges' words have bits. Returns the number of bits. One barrier.
  template <class Own, class Edge>
  __device__ __forceinline__ uint32_t for_each_word(const uint32_t* bitmap, const Own& own,
                                                    const Edge& edge) const {
    const uint32_t head = __popc(bitmap[0]), tail = __popc(bitmap[SieveStorage::kTailWord]);
    const PrefixSum sum = block_.scan(__popc(bitmap[1 + block_.thread]));
    own(1 + block_.thread, head + sum.before);
    if (__builtin_expect(head + tail > 0, 0) && block_.thread < 2)
      edge(block_.thread * SieveStorage::kTailWord, block_.thread * (head + sum.total));
    return head + sum.total + tail;
  }

  __device__ __forceinline__ void take_first_ties(uint32_t quota) const {
    const auto take = [&](uint32_t word, uint32_t before) {
      storage_.winners[word] |= first_set_bits(storage_.ties[word], minus_or_zero(quota, before));
    };
    for_each_word(storage_.ties, take, take);
    __syncthreads();
  }

  __device__ __forceinline__ uint32_t emit(uint32_t* places) const {
    const uint32_t count = for_each_word(
        storage_.winners,
        [&](uint32_t word, uint32_t before) {
          list_bits_of_warp(block_.lane, storage_.winners[word], place_of(32 * word), places + before);
        },
        [&](uint32_t word, uint32_t before) {
          list_bits(storage_.winners[word], place_of(32 * word), places + before);
        });
    __syncthreads();
    return count;
  }

  Block& block_;
  SieveStorage& storage_;
  Slice<Format, Tiles>& slice_;
  const Judge<Team>& judge_;
};

}  // namespace samebits::selection
