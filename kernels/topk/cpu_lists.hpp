// Passes over lists of keys, for any tier.
//
// A Tier has kLanes, the vectors Ints and Floats, and these members, where a mask has a bit per lane:
//   Ints widen(const uint16_t*)            zero-extends kLanes values
//   Ints reverse(Ints)
//   int32_t minimum(Ints)
//   mask greater(Ints, Ints)
//   Ints add_if_greater(Ints sums, a, b)   adds 1 where a > b
//   mask exceeds(Floats a, Floats b)       !(a <= b), so true if either is NaN
//   any_exceeds(const Ints*, Floats)       not 0 if one of kMostLanes floats does
//   int64_t count(mask)
//   Ints chosen(mask, Ints first, more)    first + more + the number of each chosen lane, then anything
//   append(int32_t*, mask, Ints)           stores the chosen lanes in order, then anything, kLanes in all
//   Ints permute(Ints, Ints numbers)       if kPermutes; the numbers count modulo kLanes
//   convert_float16                        if kConverts; one or kLanes values, to the bits of float32
//   kScreenRatio                           from this many scores per candidate, skipping groups of scores
//   pays
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "core/cpu_vectors.hpp"
#include "topk/cpu_schedule.hpp"

namespace samebits::cpu_topk {
namespace {

// Below and above every score's key.
constexpr int32_t kBelowAll = -Float32Scores::kNanKey, kAboveAll = Float32Scores::kNanKey + 1;

// From a key to the bits of a float32 that has it. kBelowAll gives a NaN.
constexpr int32_t bits_of_key(int32_t key) { return key < 0 ? INT32_MIN - key : key; }

// Loops that append load this many vectors before they store any. Where a store goes depends on the loads
// before it, and CPUs tend to hold later loads back until they know.
constexpr int kBatch = 8;

constexpr int32_t kLaneNumbers[kMostLanes] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

// The numbers of the set lanes in every mask, for tiers that cannot compress in one instruction.
template <int Lanes>
alignas(64) constexpr auto kChosenLanes = [] {
  std::array<std::array<int32_t, Lanes>, 1 << Lanes> table = {};
  for (int mask = 0; mask < 1 << Lanes; mask++)
    for (int lane = 0, count = 0; lane < Lanes; lane++)
      if (mask >> lane & 1) table[mask][count++] = lane;
  return table;
}();

// Each pass reads whole vectors, so a list is first padded with keys that no pass counts.
template <class Tier>
struct Lists {
  using Ints = typename Tier::Ints;
  static constexpr int kLanes = Tier::kLanes, kBatchKeys = kBatch * kLanes;

  SAMEBITS_TIER_INLINE static void pad(int32_t* keys, int count) {
    for (int i = 0; i < kBatchKeys; i += kLanes) store_vector(keys + count + i, broadcast<Ints>(kBelowAll));
  }

  SAMEBITS_TIER_INLINE static int count_above(const int32_t* keys, int count, int32_t bound) {
    const Ints bounds = broadcast<Ints>(bound);
    if constexpr (kLanes == kMostLanes) {  // comparisons give masks
      int64_t sum = 0;
      for (int64_t from = 0; from < count; from += kBatchKeys)
#pragma GCC unroll 8
        for (int i = 0; i < kBatchKeys; i += kLanes)
          sum += Tier::count(Tier::greater(load_vector<Ints>(keys + from + i), bounds));
      return static_cast<int>(sum);
    } else {
      Ints sums[4] = {};
      for (int64_t from = 0; from < count; from += kBatchKeys)
#pragma GCC unroll 8
        for (int i = 0; i < kBatch; i++) sums[i % 4] -= load_vector<Ints>(keys + from + i * kLanes) > bounds;
      const Ints sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
      int total = 0;
      for (int lane = 0; lane < kLanes; lane++) total += sum[lane];
      return total;
    }
  }

  // Copies the keys in (low, high].
  SAMEBITS_TIER_INLINE static void copy_between(const int32_t* keys, int count, int32_t low, int32_t high,
                                                int32_t* to) {
    // Moving `high` to the top of the signed range wraps what is above it to the bottom.
    using Words = Vector<uint32_t, kLanes>;
    const uint32_t shift = INT32_MAX - static_cast<uint32_t>(high);
    const Ints bounds = broadcast<Ints>(static_cast<int32_t>(low + shift));
    for (int64_t from = 0; from < count; from += kBatchKeys) {
      Ints some[kBatch];
#pragma GCC unroll 8
      for (int i = 0; i < kBatch; i++) some[i] = load_vector<Ints>(keys + from + i * kLanes);
#pragma GCC unroll 8
      for (const Ints vector : some) {
        const auto mask = Tier::greater((Ints)((Words)vector + shift), bounds);
        Tier::append(to, mask, vector);
        to += Tier::count(mask);
      }
    }
  }

  // Of the entries from `from` to `end`, appends those with keys above `bound` at `to`, and returns their
  // end. `to` may be `entries + from`.
  SAMEBITS_TIER_INLINE static int32_t* copy_above(const int32_t* keys, const int32_t* entries, int64_t from,
                                                  int64_t end, int32_t bound, int32_t* to) {
    const Ints bounds = broadcast<Ints>(bound);
    for (; from < end; from += kBatchKeys) {
      Ints some_keys[kBatch], some[kBatch], best = bounds;
#pragma GCC unroll 8
      for (int i = 0; i < kBatch; i++) {
        some_keys[i] = load_vector<Ints>(keys + from + i * kLanes);
        some[i] = load_vector<Ints>(entries + from + i * kLanes);
        best = some_keys[i] > best ? some_keys[i] : best;
      }
      // Losers can come in long runs, whose idle stores are slow if `to` rests just before a page's end.
      if (Tier::greater(best, bounds) == 0) continue;
#pragma GCC unroll 8
      for (int i = 0; i < kBatch; i++) {
        const auto mask = Tier::greater(some_keys[i], bounds);
        Tier::append(to, mask, some[i]);
        to += Tier::count(mask);
      }
    }
    return to;
  }
};

}  // namespace
}  // namespace samebits::cpu_topk
