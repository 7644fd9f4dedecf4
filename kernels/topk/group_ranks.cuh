// A loose guess that holds for any scores. Groups of strata keep the best of one score from each. The number
// of groups that beat the k-th score is then at worst binomial, whatever the distribution or correlation.
#pragma once

#include "topk/sample.cuh"

namespace samebits::selection {

// Call publish(), rank() and guess() in turn, with a barrier before each of the last two.
class GroupRanks {
 public:
  static constexpr uint32_t kLargestGroup = 4, kGroupThreads = 2 * kLargestGroup;
  static constexpr uint32_t kGroups = kThreads / kGroupThreads;

  struct Storage {
    alignas(16) int32_t best_of_group[kGroups];
    alignas(16) int32_t ends[2];  // the keys at the low and the high rank
    float headroom;               // how far above the high one the k-th score may lie, in spans between them
    uint32_t ranks[2];            // among the groups, from 1
  };

  // Groups shrink as k nears the length, or nearly all of them would beat the k-th score.
  __device__ __forceinline__ GroupRanks(const Block& block, Storage& storage, uint32_t length, uint32_t k,
                                        uint32_t largest_group = kLargestGroup)
      : block_(block), storage_(storage) {
    const uint32_t member = block.lane % kGroupThreads / 2;
    counts_ = member < largest_group && (member + 1) * k <= length;
    if (block.warp == kStatisticsWarp) choose_ranks(k * rough_reciprocal(length));
  }

  // Whether this thread's sample is used.
  __device__ __forceinline__ bool counts() const { return counts_; }

  template <class Format>
  __device__ __forceinline__ void publish(const Sample<Format>& sample) const {
    int32_t best = counts_ ? sample.one_key(block_.lane) : kWorstKey;
#pragma unroll
    for (uint32_t distance = 1; distance < kGroupThreads; distance *= 2)
      best = max(best, __shfl_xor_sync(kAllLanes, best, distance));
    if (block_.lane % kGroupThreads == 0) storage_.best_of_group[block_.thread / kGroupThreads] = best;
  }

  // Each warp counts the groups that beat its own four. The key at a rank is the least that fewer beat.
  __device__ __forceinline__ void rank() const {
    const int32_t* own = storage_.best_of_group + 4 * block_.warp;
    const int4 four = *reinterpret_cast<const int4*>(own);
    const int2 others = reinterpret_cast<const int2*>(storage_.best_of_group)[block_.lane];
    const uint32_t which = block_.lane % 4, end = block_.lane / 4 % 2;
    const int32_t key = own[which];
    const uint32_t rank = storage_.ranks[end];
    const uint32_t better = count_better(four, others.x) + count_better(four, others.y);
    const bool reached = byte_of(__reduce_add_sync(kAllLanes, better), which) < rank;
    if (reached && block_.lane < 8) atomicMin(&storage_.ends[end], key);
  }

  __device__ __forceinline__ Guess guess() const {
    const float low = score_of(storage_.ends[0]);
    const float high =
        score_of(__builtin_expect(storage_.ends[1] < kInfinityKey, 1) ? storage_.ends[1] : best_finite());
    return {storage_.ranks[0] > kGroups ? kWorstKey : storage_.ends[0], low,
            fmaf(high - low, storage_.headroom, high)};
  }

  // All three steps.
  template <class Format>
  __device__ __forceinline__ Guess guess_from(const Sample<Format>& sample) const {
    publish(sample);
    __syncthreads();
    rank();
    __syncthreads();
    return guess();
  }

 private:
  static constexpr int32_t kInfinityKey = Float32Scores::key(Float32Scores::kInfinity);

  // A few infinities or NaNs must not stretch the bins.
  __device__ __forceinline__ int32_t best_finite() const {
    const int2 keys = reinterpret_cast<const int2*>(storage_.best_of_group)[block_.lane];
    return __reduce_max_sync(kAllLanes, max(keys.x < kInfinityKey ? keys.x : kWorstKey,
                                            keys.y < kInfinityKey ? keys.y : kWorstKey));
  }

  // The binomial's quantiles, by the normal approximation with a term for its skew.
  __device__ __forceinline__ void choose_ranks(float share) const {
    constexpr float kDeviations = 3.7f;
    const uint32_t group = __popc(__ballot_sync(kAllLanes, counts_)) / (2 * 32 / kGroupThreads);
    const float chance = __saturatef(1 - __powf(fmaxf(1 - share, 0), group)), mean = kGroups * chance;
    const float margin = kDeviations * rough_root(mean * (1 - chance));
    const float centre = fmaf(1 - 2 * chance, (kDeviations * kDeviations - 1) / 6, mean);
    if (block_.lane != 0) return;
    storage_.ends[0] = storage_.ends[1] = INT32_MAX;
    storage_.ranks[0] = static_cast<uint32_t>(centre + margin + 1.5f);
    storage_.ranks[1] = static_cast<uint32_t>(fmaxf(centre - margin, 1));
    storage_.headroom = 2 * __saturatef((9 - mean) * (1.f / 7));
  }

  const Block& block_;
  Storage& storage_;
  bool counts_;
};

}  // namespace samebits::selection
