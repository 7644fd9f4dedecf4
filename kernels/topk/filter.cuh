// Stage 2, filter: reads a slice once, and appends the scores that reach a floor to the candidates, in order.
#pragma once

#include "topk/candidates.cuh"
#include "topk/slice.cuh"

namespace samebits::selection {

template <class Format, class Tiles>
class Filter {
 public:
  __device__ __forceinline__ Filter(Block& block, Slice<Format, Tiles>& slice, Candidates& candidates)
      : block_(block), slice_(slice), candidates_(candidates) {}

  // Follows the slice's start. Unless `most_ties` is 0, only that many scores at the floor itself are kept.
  __device__ __forceinline__ void begin(int32_t floor, uint32_t most_ties) {
    candidates_.count = 0;
    raise(floor - 1);
    append_edge(block_.lane < kPerVector);
    if (most_ties > 0) raise(floor);
    ties_ = most_ties;
  }
  // From now on a score must beat `key`.
  __device__ __forceinline__ void raise(int32_t key) {
    beaten_ = key;
    ties_ = 0;
  }

  // Goes on to the end of the slice and returns true, or returns false when the candidates are full.
  __device__ __forceinline__ bool run() {
    while (slice_.has_step())
      if (__builtin_expect(!step(), 0)) return false;
    if (ties_ > 0) raise(beaten_ - 1);
    append_edge(block_.lane >= kPerVector);
    return true;
  }

 private:
  using Reader = Slice<Format, Tiles>;
  static constexpr uint32_t kPerVector = Reader::kPerVector, kPerThread = Reader::kPerThread;

  // Appends as much of the step's tiles as fits. If that was all, moves on and returns true.
  __device__ __forceinline__ bool step() {
    uint32_t mask = 0;
    if (slice_.has_tile()) {
      slice_.wait();
      mask = pending_ & slice_.passing(Threshold::above(beaten_));
    }
    if (__builtin_expect(ties_ > 0, 0))
      mask |= first_ties(block_, slice_.has_tile() ? slice_.passing(Threshold::at_least(beaten_)) ^ mask : 0,
                         ties_);
    const PrefixSum sum = block_.scan(__popc(mask));
    const uint32_t first = candidates_.count + sum.before;
    candidates_.count += sum.total;
    const bool fits = candidates_.count <= Candidates::kCapacity;
    if (__builtin_expect(!fits, 0)) {
      pending_ = mask;
      mask = first_set_bits(mask, minus_or_zero(Candidates::kCapacity, first));
      pending_ ^= mask;
      candidates_.count = Candidates::kCapacity;
    }
    const uint32_t most = __reduce_max_sync(kAllLanes, __popc(mask));
    if (most > kPerThread / 2)
      append_many(first, mask);
    else if (most > 0)
      append_few(first, mask);
    if (!fits) return false;
    slice_.advance();
    pending_ = kAllLanes;
    return true;
  }

  __device__ __forceinline__ uint32_t tile_place() const {
    return slice_.first_place() + slice_.tile_offset();
  }

  // Both append the scores of `mask` from index `first` on. Most lanes idle in a loop over bits, so this one
  // lists the places only, and the whole warp then fetches their scores.
  __device__ __forceinline__ void append_few(uint32_t first, uint32_t mask) const {
    auto& [scores, places] = candidates_.storage;
    const uint32_t begin = __shfl_sync(kAllLanes, first, 0);
    const uint32_t end = min(__shfl_sync(kAllLanes, first + __popc(mask), 31), Candidates::kCapacity);
    list_bits(mask, tile_place() + block_.lane * kPerThread, places + first);
    __syncwarp();
    for_each_pair(begin + block_.lane, end, 32, [&](uint32_t i, uint32_t j) {
      const float a = slice_.score_in_tile(places[i] - tile_place()),
                  b = slice_.score_in_tile(places[j] - tile_place());
      scores[i] = __float_as_uint(a);
      scores[j] = __float_as_uint(b);
    });
  }
  // Takes the same time for any mask, as correlated scores pass in bursts. It works in memory order.
  __device__ __forceinline__ void append_many(uint32_t first, uint32_t mask) const {
    const uint32_t step = slice_.row().backwards ? -1 : 1;
    uint32_t place = tile_place() + block_.lane * kPerThread;
    if (slice_.row().backwards) {
      first += __popc(mask) - 1;
      place += kPerThread - 1;
      mask = __brev(mask) >> (32 - kPerThread);
    }
#pragma unroll
    for (int i = 0; i < Reader::kThreadVectors; i++) {
      const Four vector = slice_.read(i);
      const uint32_t offset = slice_.vector_read(i) * kPerVector, bits = mask >> offset;
      uint32_t index = first + step * __popc(mask & low_bits(offset)), next = place + step * offset;
#pragma unroll
      for (uint32_t j = 0; j < kPerVector; j++, next += step) {
        if ((bits & 1u << j) == 0) continue;
        candidates_.set(index, score_in<Format>(vector, j), next);
        index += step;
      }
    }
  }

  // Every warp sees the same edge, so the count needs no barrier.
  __device__ __forceinline__ void append_edge(bool at_this_end) const {
    if (!slice_.has_edges()) return;
    const bool passes = at_this_end && slice_.edge_passes(Threshold::above(beaten_));
    const uint32_t mask = __ballot_sync(kAllLanes, passes);
    if (passes && block_.warp == 0)
      candidates_.set(candidates_.count + __popc(mask & low_bits(block_.lane)), slice_.edge_score(),
                      slice_.edge_place());
    candidates_.count += __popc(mask);
  }

  Block& block_;
  Reader& slice_;
  Candidates& candidates_;
  int32_t beaten_ = 0;
  uint32_t ties_ = 0;             // how many more scores at beaten_ itself are kept
  uint32_t pending_ = kAllLanes;  // this thread's scores in the tile that may still need appending
};

}  // namespace samebits::selection
