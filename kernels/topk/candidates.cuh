// The two *sources* that the cut and emit stages select from. Both are in shared memory, in the order of
// their places, and give each thread a run of up to 16 neighbouring scores.
#pragma once

#include "topk/scores.cuh"

namespace samebits::selection {

// A thread's share of a source. Scores past the source's end are -inf.
template <uint32_t kMostFours>
struct Run {
  static constexpr uint32_t kLongest = 4 * kMostFours;

  uint32_t length;  // a multiple of 4, and the same in every thread
  uint32_t first;
  uint32_t real;  // a mask of the scores that exist

  __device__ __forceinline__ Run(const Block& block, uint32_t count)
      : length(4 * ceil_div(count, 4 * kThreads)),
        first(block.thread * length),
        real(low_bits(min(minus_or_zero(count, first), length))) {}

  // Calls visit(0), visit(4), ... with constants, so that arrays stay in registers.
  template <class Visit>
  __device__ __forceinline__ void for_each_four(const Visit& visit) const {
    if (real == 0) return;
#pragma unroll
    for (uint32_t offset = 0; offset < kLongest; offset += 4) {
      if (offset > 0 && offset >= length) break;
      visit(offset);
    }
  }
};

// What the filter let through.
class Candidates {
 public:
  using OwnRun = Run<3>;
  static constexpr uint32_t kCapacity = 5112;
  static constexpr uint32_t kSlots = kCapacity + 8 + OwnRun::kLongest;  // with a row's tail, and the padding
  static constexpr uint32_t kLargestK = 4608;  // dropping the losers must free a useful share
  static_assert(kCapacity % OwnRun::kLongest == 0, "full candidates need no padding");
  static_assert(kSlots <= OwnRun::kLongest * kThreads && kSlots % 4 == 0);

  struct Storage {
    alignas(16) uint32_t scores[kSlots], places[kSlots];
  };

  Storage& storage;
  uint32_t count = 0;

  __device__ __forceinline__ void set(uint32_t index, float score, uint32_t place) {
    storage.scores[index] = __float_as_uint(score);
    storage.places[index] = place;
  }
  // Ends the appends. A barrier must follow.
  __device__ __forceinline__ void pad(const Block& block) {
    if (block.thread < OwnRun::kLongest) storage.scores[count + block.thread] = Float32Scores::kMinusInfinity;
  }

  __device__ __forceinline__ OwnRun run(const Block& block) const { return {block, count}; }
  __device__ __forceinline__ float score(uint32_t index) const {
    return __uint_as_float(storage.scores[index]);
  }
  __device__ __forceinline__ Four scores(uint32_t index) const {
    return *reinterpret_cast<const Four*>(storage.scores + index);
  }
  __device__ __forceinline__ Four places(uint32_t index) const {
    return *reinterpret_cast<const Four*>(storage.places + index);
  }
};

// A row or a slice that is too short to be worth filtering.
class ShortRow {
 public:
  using OwnRun = Run<4>;
  static constexpr uint32_t kLongest = OwnRun::kLongest * kThreads;

  struct Storage {
    alignas(16) uint32_t scores[kLongest];
  };
  struct Loads {
    uint32_t bits[OwnRun::kLongest];
  };

  Storage& storage;
  uint32_t count, first_place;

  // Reads score by score, which suits any alignment and either direction.
  template <class Format>
  __device__ __forceinline__ static Loads start_loads(const Block& block, const OrderedRow<Format>& row) {
    const auto* from = row.scores + row.position_of(block.thread);
    const auto left = static_cast<int32_t>(row.length - block.thread);
    Loads loads;
#pragma unroll
    for (uint32_t& bits : loads.bits) bits = Format::kMinusInfinity;
    const auto load = [&](int stride) {
      for_each_load(row.length, [&](int i) {
        if (i * int{kThreads} < left) loads.bits[i] = from[i * stride];
      });
    };
    if (row.backwards)  // with a constant stride, all loads share one address register
      load(-int{kThreads});
    else
      load(kThreads);
    return loads;
  }
  // A barrier must follow.
  template <class Format>
  __device__ __forceinline__ void store(const Block& block, const Loads& loads) {
    for_each_load(count, [&](int i) {
      storage.scores[slot_of(block.thread) + i * kThreads] = __float_as_uint(widen<Format>(loads.bits[i]));
    });
  }

  __device__ __forceinline__ OwnRun run(const Block& block) const { return {block, count}; }
  __device__ __forceinline__ float score(uint32_t index) const {
    return __uint_as_float(storage.scores[slot_of(index)]);
  }
  __device__ __forceinline__ Four scores(uint32_t index) const {
    return *reinterpret_cast<const Four*>(storage.scores + slot_of(index));
  }
  __device__ __forceinline__ Four places(uint32_t index) const {
    const uint32_t place = first_place + index;
    return {{place, place + 1, place + 2, place + 3}};
  }

 private:
  // As many as a run has scores.
  template <class Visit>
  __device__ __forceinline__ static void for_each_load(uint32_t count, const Visit& visit) {
#pragma unroll
    for (uint32_t i = 0; i < OwnRun::kLongest; i++) {
      if (i > 0 && i % 4 == 0 && i * kThreads >= count) break;
      visit(static_cast<int>(i));
    }
  }

  // Runs of 8 or 16 would otherwise meet in the same banks.
  __device__ __forceinline__ static uint32_t slot_of(uint32_t index) { return index ^ (index >> 3 & 12); }
};

}  // namespace samebits::selection
