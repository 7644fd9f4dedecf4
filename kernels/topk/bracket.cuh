// A close guess, from a histogram of the whole sample. Neighbours count for as much as they are unlike. It
// gives up on scores that crowd into one bin: heavy ties, or a range that outliers have stretched.
#pragma once

#include "topk/sample.cuh"

namespace samebits::selection {

struct Bracket {
  Guess guess;
  bool crowded;  // the guess is useless
  bool closed;   // the k-th score is at most `high` too, and at most about `most_inside` lie between the ends
};

// Call publish() and find() in turn, with a barrier before each.
template <class Format>
class BracketFinder {
 public:
  struct Storage {
    struct alignas(16) {
      int32_t bottom, anchor,
          minus_top;  // the least of the threads' and of the warps' best keys, and the best
    } range;
    uint32_t moments[kWarps];
    struct alignas(8) End {
      float score;
      uint32_t count;  // of the sampled scores beyond it; kNoEnd if it is useless
    };
    alignas(16) End ends[2];
  };

  __device__ __forceinline__ static void clear(const Block& block, Storage& storage, Histogram& histogram) {
    histogram.clear(block);
    if (block.thread == kThreads - 1) storage.range = {INT32_MAX, INT32_MAX, INT32_MAX};
  }

  __device__ __forceinline__ BracketFinder(const Block& block, Storage& storage, Histogram& histogram,
                                           const Sample<Format>& sample)
      : block_(block), storage_(storage), histogram_(histogram), sample_(sample) {}

  // Looks at finite scores only: x * 0 + x is NaN for the rest.
  __device__ __forceinline__ void publish() const {
    float best = fmaf(sample_[0], 0, sample_[0]);
#pragma unroll
    for (uint32_t i = 1; i < kPerThread; i++) best = fmaxf(best, fmaf(sample_[i], 0, sample_[i]));
    const int32_t key = key_of(best), bottom = __reduce_min_sync(kAllLanes, key);
    const int32_t top = __reduce_max_sync(kAllLanes, key == Float32Scores::kNanKey ? kWorstKey : key);
    if (block_.lane < 3 && top != kWorstKey)
      atomicMin(&storage_.range.bottom + block_.lane, block_.lane == 0   ? bottom
                                                      : block_.lane == 1 ? top
                                                                         : -top);
  }

  // Two barriers, the second after the last use of the histogram.
  __device__ __forceinline__ Bracket find(uint32_t length, uint32_t k, uint32_t most_inside) const {
    const auto range = storage_.range;
    const float bottom = score_of(range.bottom), anchor = score_of(range.anchor);
    const float top = fminf(score_of(-range.minus_top), anchor + (anchor - bottom));
    const ValueBins bins(bottom, top);
    count(bins, anchor);
    const float per_score = Sample<Format>::kCount * rough_reciprocal(length);
    __syncthreads();
    if (block_.warp < kBins / 32) find_ends(bins, k * per_score);
    __syncthreads();

    const uint4 ends = *reinterpret_cast<const uint4*>(storage_.ends);
    const float high = __uint_as_float(ends.x), low = __uint_as_float(ends.z);
    const uint32_t above = ends.y, through = ends.w;
    const bool open = above == kNoEnd;
    return {{key_of(low), low, open ? fmaf(top - low, 0.5f, top) : high},
            through == kNoEnd,
            !open && through - above < most_inside * per_score};
  }

 private:
  static constexpr uint32_t kPerThread = Sample<Format>::kPerThread, kNoEnd = UINT32_MAX;
  static constexpr uint32_t kSquaresShift = 13;
  static_assert(Sample<Format>::kCount < 1 << kSquaresShift);

  // Also sums the high scores, and the squared differences between their numbers in neighbouring strata. The
  // second sum estimates the variance of the first; each pair of strata adds to it in four threads.
  __device__ __forceinline__ void count(const ValueBins& bins, float anchor) const {
    float high = 0x1p23f;  // counts in its mantissa
#pragma unroll
    for (uint32_t i = 0; i < kPerThread; i++) {
      atomicAdd(histogram_.count_of(bins.code(sample_[i])), 1);
      high += sample_[i] >= anchor ? 1.f : 0.f;
    }
    const uint32_t own = __float_as_uint(high) & 0xFF, in_sector = own + __shfl_xor_sync(kAllLanes, own, 1);
    const uint32_t difference = in_sector - __shfl_xor_sync(kAllLanes, in_sector, 8);
    const uint32_t moments = __reduce_add_sync(kAllLanes, own + (difference * difference << kSquaresShift));
    if (block_.lane == 0) storage_.moments[block_.warp] = moments;
  }

  // `mean` sampled scores should beat the k-th, and they come in clumps of the size that was seen.
  __device__ __forceinline__ void find_ends(const ValueBins& bins, float mean) const {
    constexpr float kDeviations = 4, kSkew = (kDeviations * kDeviations - 1) / 6;
    constexpr float kCount = Sample<Format>::kCount;
    const uint32_t moments =
        __reduce_add_sync(kAllLanes, block_.lane < kWarps ? storage_.moments[block_.lane] : 0);
    const auto [before, through] = histogram_.span_of_own_bin(block_);
    const float clump =
        fmaxf((moments >> kSquaresShift) * rough_reciprocal(4 * (moments % (1 << kSquaresShift))), 1);
    // A smooth row may put all of a sector on either side.
    const float margin = kDeviations * rough_root(fmaf(clump, mean * (1 - mean / kCount), kPerThread));
    const float centre = fmaf(clump, kSkew * (1 - 2 * mean / kCount), mean);
    const float first = fmaxf(centre - margin, 0.5f), last = fminf(centre + margin + 1, kCount);

    const uint32_t bin = block_.thread;
    const bool inner = bin > 0 && bin < kBins - 1 && through - before <= margin + 8;
    if (before < first && first <= through)
      storage_.ends[0] = {bins.score_at(bin - kSlack), inner && first >= 1 ? before : kNoEnd};
    if (before < last && last <= through)
      storage_.ends[1] = {bins.score_at(bin + 1 + kSlack), inner ? through : kNoEnd};
  }
  static constexpr float kSlack = 1.f / 16;  // of a bin, for rounding

  const Block& block_;
  Storage& storage_;
  Histogram& histogram_;
  const Sample<Format>& sample_;
};

}  // namespace samebits::selection
