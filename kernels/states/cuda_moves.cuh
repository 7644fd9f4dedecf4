// From a write's indices to what a GPU thread moves. A small call costs little but the latency of this step,
// so each way to find duplicates is compiled on its own. Each has:
//   locate(writes, pair, own, early)   the write's move; if `early`, only its source, and only as a guess
//   wins(writes, pair, own, slot)      whether no later write is made to that slot
#pragma once

#include "cuda/pipeline.cuh"
#include "states/copies.hpp"
#include "states/winners.cuh"

namespace samebits::states {

inline constexpr int kBlockThreads = 256;

// What becomes of a write in one pair.
struct Move {
  enum { kSkip, kCopy, kZero } action;
  Offsets at;
  int64_t slot;
};

__device__ __forceinline__ const int32_t* address_of(const IndexView& view, int64_t request) {
  return static_cast<const int32_t*>(view.data) + (request * view.row_stride << view.wide);
}

// An index on its way from memory. IndexView widens an int32 at once, and so waits for each load in turn.
struct IndexWords {
  int32_t low, high;
  bool wide;

  __device__ static IndexWords load(const IndexView& view, int64_t request) {
    const int32_t* words = address_of(view, request);
    return {words[0], words[view.wide], view.wide};
  }
  __device__ int64_t value() const {
    return int64_t{wide ? high : low >> 31} << 32 | static_cast<uint32_t>(low);
  }
};

// A gather has no duplicates.
struct Gathering {
  static constexpr bool kBlockPerWrite = false;

  __device__ static Move locate(const Writes& writes, const Pair& pair, Position own, bool /*early*/) {
    const IndexWords row = IndexWords::load(writes.rows, own.request);
    const bool wanted = !writes.has_source || writes.has_source[own.request * writes.has_source_stride] != 0;
    const bool found = wanted && in_range(row.value(), pair.limits.rows);
    return {found ? Move::kCopy : Move::kZero, pair.offsets_of({own.request, found ? row.value() : 0, 0})};
  }
  __device__ static bool wins(const Writes&, const Pair&, Position, int64_t) { return true; }
};

struct Scattering {
  __device__ static Move locate(const Writes& writes, const Pair& pair, Position own, bool early) {
    const Writes::Set& set = writes.set[own.set];
    IndexWords slot = {}, row = {}, step = {};
    // The source does not depend on the slot. Many prefetches of one line would queue.
    if (!early) slot = IndexWords::load(set.slots, own.request);
    if (early && (blockIdx.x | threadIdx.x) == 0) prefetch_to_l2(address_of(set.slots, own.request));
    if (writes.set[0].steps) step = IndexWords::load(set.steps, own.request);
    if (writes.rows) row = IndexWords::load(writes.rows, own.request);
    const Write write = {slot.value(), writes.rows ? row.value() : own.request, step.value()};
    if (!pair.limits.admit(write)) return {Move::kSkip};
    return {Move::kCopy, pair.offsets_of(write), write.slot};
  }
};

// A block compares its write with all later ones, so all its threads must call wins().
struct Scanning : Scattering {
  static constexpr bool kBlockPerWrite = true;

  __device__ static bool wins(const Writes& writes, const Pair& pair, Position own, int64_t slot) {
    // Writes are counted from the start of the block's own set.
    const unsigned end = (writes.sets - own.set) * static_cast<unsigned>(writes.requests);
    bool beaten = false;
#pragma unroll 1
    for (unsigned other = own.request + 1 + threadIdx.x; other < end; other += kBlockThreads) {
      const Position at = position_after(writes, own.set, other);
      if (IndexWords::load(writes.set[at.set].slots, at.request).value() == slot)
        beaten |= pair.limits.admit(writes(at));
    }
    return __syncthreads_or(beaten) == 0;
  }
};

// Earlier kernels have put each slot's last write into a table.
struct LookingUp : Scattering {
  static constexpr bool kBlockPerWrite = false;
  WinnerTable table;

  __device__ bool wins(const Writes& writes, const Pair&, Position own, int64_t slot) const {
    return table.is_won_by(writes, own, slot);
  }
};

}  // namespace samebits::states
