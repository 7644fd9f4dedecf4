// A block's share of a row, read in steps. A step takes one tile in each warp, and a few neighbouring vectors
// in each thread. The *edges* before the row's first aligned vector and after its last are read one by one.
#pragma once

#include "topk/scores.cuh"
#include "topk/tiles.cuh"

namespace samebits::selection {

// `Tiles` has the interface of CopiedTiles. A pass is start(), and then wait() and advance() for each step.
template <class Format, class Tiles>
class Slice {
 public:
  using Bits = typename Format::Bits;
  static constexpr int32_t kThreadVectors = Tiles::kThreadVectors;
  static constexpr uint32_t kPerVector = 16 / sizeof(Bits), kPerThread = kThreadVectors * kPerVector;
  static constexpr uint32_t kPerTile = 32 * kPerThread, kPerStep = kWarps * kPerTile, kNoPlace = UINT32_MAX;
  static_assert(kPerThread == 16 || kPerThread == 32, "a thread's scores are the bits of one mask");

  __device__ __forceinline__ Slice(const Block& block, Tiles& tiles, bool backwards)
      : block_(block), tiles_(tiles) {
    // Neighbours begin at different ones of their vectors, which avoids bank conflicts.
    const uint32_t share_of_tile = backwards ? 31 - block.lane : block.lane;
    turn_ = share_of_tile * kThreadVectors / 8;
#pragma unroll
    for (int i = 0; i < 4; i++)
      addresses_[i] = pinned(shared_address(tiles.data(0) + share_of_tile * kThreadVectors + vector_read(i)));
  }

  // Takes part `part` of `parts` of a row with many vectors for each. Touches no global memory.
  __device__ __forceinline__ void aim(const OrderedRow<Format>& row, uint32_t part, uint32_t parts) {
    row_ = row;
    const auto [aligned, vectors, lead, trail] = row.vectors();
    const uint32_t share = ((parts == 1 ? vectors - 1 : (vectors - 1) / parts) | 7) + 1;  // whole cache lines
    const uint32_t begin = min(part * share, vectors), end = min(begin + share, vectors);
    end_ = aligned + (row.backwards ? vectors - end : end);
    first_place_ = (row.backwards ? trail : lead) + begin * kPerVector;
    vectors_ = end - begin;
  }

  // A pass starts in three parts, as the sample would queue behind all of its loads.
  __device__ __forceinline__ void start_early() {
    left_ = static_cast<int32_t>(vectors_ - block_.warp * kTileVectors);
    buffer_ = 0;
    if (block_.warp < Tiles::kEarlyWarps && exists(0)) tiles_.fetch(0, tile(0));
    if (has_edges() && edge_place() != kNoPlace) edge_bits_ = row_.bits_at(edge_place());
  }
  __device__ __forceinline__ void start_late() {
    if (block_.warp >= Tiles::kEarlyWarps && exists(0)) tiles_.fetch(0, tile(0));
  }
  __device__ __forceinline__ void start_the_rest() {
    if (__builtin_expect(!exists(1), 1)) return;
#pragma unroll 1
    for (uint32_t ahead = 1; ahead < tiles_.pace.depth && exists(ahead); ahead++)
      tiles_.fetch(ahead, tile(ahead));
  }
  __device__ __forceinline__ void start() {
    start_early();
    start_late();
    start_the_rest();
  }
  // Ends a pass of which no more than the first step has started.
  __device__ __forceinline__ void finish_first_step() {
    if (!exists(0)) return;
    tiles_.wait(0);
    tiles_.release(0);
  }

  __device__ __forceinline__ bool has_step() const {
    return left_ + static_cast<int32_t>(block_.warp) * kTileVectors > 0;
  }
  __device__ __forceinline__ bool has_tile() const { return exists(0); }
  // Needs has_tile(), and may be repeated.
  __device__ __forceinline__ void wait() {
    tiles_.wait(buffer_);
    if (tiles_.pace.look_ahead && exists(tiles_.pace.depth)) tiles_.prefetch(tile(tiles_.pace.depth));
  }
  __device__ __forceinline__ void advance() {
    if (exists(0)) tiles_.release(buffer_);
    if (exists(tiles_.pace.depth)) tiles_.fetch(buffer_, tile(tiles_.pace.depth));
    buffer_ = buffer_ + 1 == tiles_.pace.depth ? 0 : buffer_ + 1;
    left_ -= kStepVectors;
  }

  __device__ __forceinline__ const OrderedRow<Format>& row() const { return row_; }
  __device__ __forceinline__ uint32_t first_place() const { return first_place_; }
  __device__ __forceinline__ uint32_t length() const { return vectors_ * kPerVector; }
  // Where the warp's tile begins, counted from first_place().
  __device__ __forceinline__ uint32_t tile_offset() const { return (vectors_ - left_) * kPerVector; }

  // For each threshold, which of this thread's scores pass. Bit 0 is its first place.
  template <int kCount>
  __device__ __forceinline__ void test(const Threshold (&thresholds)[kCount],
                                       uint32_t (&masks)[kCount]) const {
    Four vectors[kThreadVectors];
#pragma unroll
    for (int i = 0; i < kThreadVectors; i++) vectors[i] = read(i);
    const int32_t own_vectors =
        min(left_ - static_cast<int32_t>(block_.lane) * kThreadVectors, kThreadVectors);
    const uint32_t real = low_bits(max(own_vectors, 0) * kPerVector);
#pragma unroll
    for (int t = 0; t < kCount; t++) {
      uint32_t mask = thresholds[t].template mask<kPerThread>(
          [&](int i) { return score_in<Format>(vectors[i / kPerVector], i % kPerVector); });
      mask = __funnelshift_l(mask, mask, turn_ * kPerVector);
      masks[t] = (row_.backwards ? __brev(mask) : mask) & real;
    }
  }
  __device__ __forceinline__ uint32_t passing(Threshold threshold) const {
    uint32_t mask[1];
    test<1>({threshold}, mask);
    return mask[0];
  }

  // This thread's i-th read of the tile, and which of its vectors in memory that is.
  __device__ __forceinline__ Four read(int i) const {
    const uint32_t address =
        (addresses_[i % 4] ^ i / 4 * 64) + buffer_ * kStepVectors * uint32_t{sizeof(Four)};
    return *static_cast<const Four*>(__cvta_shared_to_generic(address));
  }
  __device__ __forceinline__ uint32_t vector_read(int i) const { return (turn_ + i) % kThreadVectors; }

  __device__ __forceinline__ float score_in_tile(uint32_t index) const {
    return widen<Format>(reinterpret_cast<const Bits*>(tiles_.data(buffer_))[index ^ flip()]);
  }
  // Of any warp's first tile, in a row that is read forwards.
  __device__ __forceinline__ float score_in_step(uint32_t offset) const {
    return widen<Format>((reinterpret_cast<const Bits*>(tiles_.data(0)) - block_.warp * kPerTile)[offset]);
  }

  // Every warp holds the same edge scores: the head in its first lanes, and the tail in its last.
  __device__ __forceinline__ bool has_edges() const { return head() + tail() > 0; }
  __device__ __forceinline__ uint32_t edge_place() const {
    return block_.lane < head()        ? block_.lane
           : 31 - block_.lane < tail() ? row_.length - 32 + block_.lane
                                       : kNoPlace;
  }
  __device__ __forceinline__ float edge_score() const { return widen<Format>(edge_bits_); }
  __device__ __forceinline__ bool edge_passes(Threshold threshold) const {
    return edge_place() != kNoPlace && threshold.passes(edge_score());
  }

 private:
  static constexpr int32_t kTileVectors = 32 * kThreadVectors, kStepVectors = kWarps * kTileVectors;

  // Every part has vectors, so less than one before or after a slice is an edge.
  __device__ __forceinline__ static uint32_t if_edge(uint32_t scores) {
    return scores < kPerVector ? scores : 0;
  }
  __device__ __forceinline__ uint32_t head() const { return if_edge(first_place_); }
  __device__ __forceinline__ uint32_t tail() const { return if_edge(row_.length - first_place_ - length()); }
  __device__ __forceinline__ uint32_t flip() const { return row_.backwards ? kPerTile - 1 : 0; }
  __device__ __forceinline__ bool exists(uint32_t ahead) const {
    return left_ > static_cast<int32_t>(ahead) * kStepVectors;
  }
  // If the row is read backwards, a partial tile ends where its buffer does.
  __device__ __forceinline__ Tile tile(uint32_t ahead) const {
    const int32_t left = left_ - static_cast<int32_t>(ahead) * kStepVectors, count = min(left, kTileVectors);
    return {end_ + (row_.backwards ? left - count : -left), count, row_.backwards ? kTileVectors - count : 0};
  }

  const Block& block_;
  Tiles& tiles_;
  OrderedRow<Format> row_ = {};
  const uint4* end_ = nullptr;  // where the slice ends; its lowest address if the row is read backwards
  uint32_t first_place_ = 0, vectors_ = 0;
  uint32_t edge_bits_ = 0;
  uint32_t turn_, addresses_[4];  // where in the first buffer this thread reads
  uint32_t buffer_ = 0;
  int32_t left_ = 0;  // vectors from this warp's current tile to the end of the slice
};

}  // namespace samebits::selection
