// Stage 1, sample: a few scores of a row, from which bracket.cuh and group_ranks.cuh guess where the k-th
// best lies. A guess affects speed only. Blocks that sample the same row make the same guess.
#pragma once

#include "topk/bins.cuh"
#include "topk/sample_places.hpp"

namespace samebits::selection {

struct Guess {
  int32_t floor;    // the k-th key is at least this, in all but 1 row of 1,000 to 10,000
  float low, high;  // where it probably lies

  __device__ __forceinline__ ValueBins bins() const { return {low, high}; }
};

// Two threads read one 32-byte sector in each stratum. What a tiny row lacks counts as -inf.
template <class Format>
class Sample {
 public:
  static constexpr uint32_t kPerThread = 16 / sizeof(typename Format::Bits), kCount = kThreads * kPerThread;
  static_assert(kThreads == 2 * kStrata);

  __device__ __forceinline__ explicit Sample(const Block& block)
      : point_(pinned(point_in_stratum(stratum_of(block.thread / 2)))) {}

  // Touches no global memory.
  __device__ __forceinline__ void aim(const Block& block, const OrderedRow<Format>& row) {
    const RowVectors vectors = row.vectors();
    const uint32_t odd = reinterpret_cast<uintptr_t>(vectors.aligned) / sizeof(uint4) % 2;
    const uint32_t vector =
        odd + 2 * __umulhi(point_, minus_or_zero(vectors.count, odd) / 2) + block.lane % 2;
    from_ = vector < vectors.count ? reinterpret_cast<const Four*>(vectors.aligned + vector) : nullptr;
  }

  __device__ __forceinline__ void start_load(bool wanted = true) {
    constexpr uint32_t kWorst = Format::kMinusInfinity * (kPerThread == 8 ? 0x10001 : 1);
    scores_ = {{kWorst, kWorst, kWorst, kWorst}};
    if (wanted && from_ != nullptr) scores_ = *in_global_memory(from_);
  }

  __device__ __forceinline__ float operator[](uint32_t i) const { return score_in<Format>(scores_, i); }

  // One score of the sector, which one of its two threads has. The other gets kWorstKey.
  __device__ __forceinline__ int32_t one_key(uint32_t lane) const {
    constexpr uint32_t kPerWord = kPerThread / 4;
    // An index would put the scores in local memory.
    const auto either = [&](uint32_t a, uint32_t b, uint32_t bit) {
      return __byte_perm(a, b, (point_ & bit * kPerWord) != 0 ? 0x7654 : 0x3210);
    };
    const auto [a, b, c, d] = scores_.at;
    const uint32_t word = either(either(a, b, 1), either(c, d, 1), 2);
    const int32_t key = key_of(widen<Format>(word >> point_ % kPerWord * 16));
    return point_ / kPerThread % 2 == lane % 2 ? key : kWorstKey;
  }

 private:
  // Sectors eight lanes apart get neighbouring strata, and all others unrelated ones. With these constants,
  // the groups of a sorted row stay within 1.3 standard deviations of what GroupRanks expects.
  __device__ __forceinline__ static uint32_t stratum_of(uint32_t sector) {
    uint32_t pair = ((sector / 8 * 4 + sector % 4) * 115 + 2) % (kStrata / 2);
    pair = (pair ^ pair >> 4) * 115 % (kStrata / 2);
    return 2 * (pair ^ pair >> 3) + sector / 4 % 2;
  }

  uint32_t point_;
  const Four* from_ = nullptr;
  Four scores_ = {};
};

}  // namespace samebits::selection
