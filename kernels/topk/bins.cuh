// Histograms of scores. A better score never gets a later bin, and equal scores share one.
#pragma once

#include <cfloat>

#include "topk/scores.cuh"

namespace samebits::selection {

inline constexpr uint32_t kBins = 256;

// A bin's *code* is the subnormal float with the same bits, which floating-point instructions can make and
// compare.
__device__ __forceinline__ float code_of(uint32_t bin) { return __uint_as_float(bin); }

// The bin that holds the k-th best score of a row. "Earlier" is about the blocks before this one.
struct alignas(16) CutBin {
  uint32_t index;    // kBins if there are fewer than k scores
  uint32_t wanted;   // how many of its members are selected
  uint32_t members;  // in all blocks
  uint32_t own_members, earlier_members;
  uint32_t earlier_winners;  // in better bins

  // If all members are equal: how many of this block's may win, and the earlier blocks' winners with theirs.
  __device__ __forceinline__ uint32_t own_ties() const { return minus_or_zero(wanted, earlier_members); }
  __device__ __forceinline__ uint32_t earlier_winners_if_tied() const {
    return earlier_winners + min(wanted, earlier_members);
  }
};

struct Histogram {
  alignas(16) uint32_t counts[kBins];
  uint4 located;

  __device__ __forceinline__ void clear(const Block& block) {
    if (block.thread < kBins) counts[block.thread] = 0;
  }
  __device__ __forceinline__ uint32_t* count_of(float code) { return counts + __float_as_uint(code); }

  // In the first kBins threads: the scores before the thread's bin, and with it. Each warp adds up the bins
  // of the warps before it, which saves a barrier.
  __device__ __forceinline__ uint2 span_of_own_bin(const Block& block) const {
    const auto* vectors = reinterpret_cast<const uint4*>(counts);
    const uint4 a = vectors[block.lane], b = vectors[32 + block.lane];
    const uint32_t members = counts[block.thread];
    const uint32_t earlier = (block.lane < 8 * block.warp ? a.x + a.y + a.z + a.w : 0) +
                             (32 + block.lane < 8 * block.warp ? b.x + b.y + b.z + b.w : 0);
    const uint32_t through = __reduce_add_sync(kAllLanes, earlier) + warp_prefix_sum(members);
    return {through - members, through};
  }

  // For a block that has the row to itself. Includes a barrier, after the last read of the counts.
  __device__ __forceinline__ CutBin locate(const Block& block, uint32_t k) {
    if (block.warp < kBins / 32) {
      const auto [before, through] = span_of_own_bin(block);
      if (before < k && (k <= through || block.thread == kBins - 1))
        located = {k <= through ? block.thread : kBins, k - before, through - before, 0};
    }
    __syncthreads();
    const uint4 bin = located;
    return {bin.x, bin.y, bin.z, bin.z, 0, 0};
  }
};

struct KeyRange {
  int32_t least, most;
};
__device__ __forceinline__ KeyRange no_keys() { return {INT32_MAX, INT32_MIN}; }

// Even steps in value: cheap, and good for ordinary scores. Any two ends are valid, NaN too. A bin begins
// exactly at `low`, so a run of ties there, such as zeros, is not mixed with the scores just above it.
class ValueBins {
 public:
  __device__ __forceinline__ ValueBins(float low, float high) : low_(finite(low, -FLT_MAX)) {
    scale_ = finite((kLow - 1.5f / (kBins - 1)) * rough_reciprocal(high - low_), FLT_MIN);
  }

  // Saturation turns NaN into 0.
  __device__ __forceinline__ float code(float score) const {
    return __fmul_rd(__saturatef(__fmaf_rd(low_ - score, scale_, kLow)), code_of(kBins - 1));
  }

  // About where bin number `bin` begins.
  __device__ __forceinline__ float score_at(float bin) const {
    return fmaf(fmaf(bin, -1.f / (kBins - 1), kLow), rough_reciprocal(scale_), low_);
  }

 private:
  static constexpr float kLow = 0x1.fdfdfep-1f;  // the least fraction in the last bin but one
  static_assert(double{kLow} * (kBins - 1) >= kBins - 2 && (kLow - 0x1p-24) * (kBins - 1) < kBins - 2);

  __device__ __forceinline__ static float finite(float value, float least) {
    return fmaxf(fminf(value, FLT_MAX), least);
  }

  float low_, scale_;
};

// Even steps in key, each under 1/126 of the range. The first and last bin take what lies outside it, and the
// second its best key alone, where NaNs and infinities gather.
class KeyBins {
 public:
  __device__ __forceinline__ explicit KeyBins(KeyRange range) : most_(range.most) {
    const uint32_t span = below_most(range.least);
    shift_ = max(24 - __clz(span), 0);
    if (span >> shift_ >= kBins - 3) shift_++;
  }

  __device__ __forceinline__ float code(float score) const {
    const int32_t key = key_of(score);
    const uint32_t step = min((below_most(key) - 1) >> shift_, kBins - 3);
    return code_of(key < most_ ? 2 + step : key == most_);
  }

  // The keys of `within` that belong to a bin.
  __device__ __forceinline__ KeyRange keys_of(uint32_t bin, KeyRange within) const {
    if (bin < 2) return bin == 0 ? KeyRange{most_ + 1, within.most} : KeyRange{most_, most_};
    const int64_t step = int64_t{1} << shift_, least = most_ - (bin - 1) * step;
    return {bin == kBins - 1 ? within.least : static_cast<int32_t>(max(least, int64_t{within.least})),
            static_cast<int32_t>(least + step - 1)};
  }

 private:
  __device__ __forceinline__ uint32_t below_most(int32_t key) const {
    return static_cast<uint32_t>(most_) - static_cast<uint32_t>(key);
  }

  int32_t most_;
  uint32_t shift_;
};

}  // namespace samebits::selection
