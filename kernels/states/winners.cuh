// Which of several writes to one slot is made on a GPU: the last one that is not skipped.
#pragma once

#include "core/resources.hpp"
#include "states/copies.hpp"

namespace samebits::states {

// Up to here each block compares its write with all later ones. Beyond, that would be quadratic.
inline constexpr int64_t kMostScannedWrites = 1024;

inline bool needs_winner_table(const Writes& writes) {
  return !writes.gathers && writes.count() > kMostScannedWrites;
}

// The write that comes `distance` after the first one of `set`. There must be one.
template <class Integer>
__device__ __forceinline__ Position position_after(const Writes& writes, int set, Integer distance) {
  const auto requests = static_cast<Integer>(writes.requests);
#pragma unroll 1
  for (; distance >= requests; distance -= requests) set++;
  return {set, static_cast<int64_t>(distance)};
}

// An open-addressing table, at most half full. An entry is 0, or a write's claim: one plus its number through
// all sets, under some bits of its slot's hash. That slot is the entry's key.
struct WinnerTable {
  unsigned long long* entries;
  uint64_t mask;
  bool direct;  // the pool has no more slots than the table has entries, so none collide

  static constexpr uint64_t kNumberMask = (uint64_t{1} << 40) - 1;  // no GPU has the memory for more entries

  // Two rounds, so that evenly spaced slots do not cluster.
  __device__ static uint64_t hash_of(int64_t slot) {
    constexpr uint64_t kGolden = 0x9E3779B97F4A7C15;
    uint64_t hash = slot * kGolden;
    hash = (hash ^ hash >> 32) * kGolden;
    return hash ^ hash >> 32;
  }
  __device__ uint64_t home_of(int64_t slot) const { return direct ? slot : hash_of(slot) & mask; }
  __device__ static uint64_t claim_of(int64_t number, int64_t slot) {
    return (hash_of(slot) & ~kNumberMask) | (number + 1);
  }

  // The hash's bits spare nearly every collision the load of another write's slot.
  __device__ bool is_for(const Writes& writes, uint64_t entry, int64_t slot) const {
    if (direct) return true;
    if ((entry ^ hash_of(slot)) > kNumberMask) return false;
    const Position at = position_after(writes, 0, (entry & kNumberMask) - 1);
    return writes.set[at.set].slots(at.request) == slot;
  }

  // The write must be admitted under the limits that the table was filled for.
  __device__ bool is_won_by(const Writes& writes, Position at, int64_t slot) const {
    const uint64_t claim = claim_of(at.set * writes.requests + at.request, slot);
    for (uint64_t i = home_of(slot);; i = (i + 1) & mask) {
      const uint64_t entry = entries[i];
      if (entry == claim) return true;
      if (entry == 0 || is_for(writes, entry, slot)) return false;
    }
  }
};

size_t winner_table_bytes(const Writes& writes);

// Launches the kernels that fill a table in the workspace.
WinnerTable find_winners(const Writes& writes, const Limits& limits, const Resources& resources,
                         bool overlap);

}  // namespace samebits::states
