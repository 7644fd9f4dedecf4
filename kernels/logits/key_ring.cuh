// Hopper's way to stream keys: one warp has the copy engine fill a ring of tiles in shared memory, and runs
// ahead of the warpgroups that read them, from one span into the next.
#pragma once

#include <bit>

#include "cuda/tma.cuh"
#include "cuda/wgmma.cuh"
#include "logits/schedule.cuh"

namespace samebits::logits {

// A tile is copied in pieces of 16, 32 or 64 tokens: the largest that never cross the end of a page.
struct KeyMap {
  CUtensorMap keys;  // with a piece as its box
  int piece_shift;

  SAMEBITS_HOST_DEVICE int piece_tokens() const { return 1 << piece_shift; }
};

inline std::optional<KeyMap> map_keys(const RowPlanes& keys, int64_t page_size) {
  if (page_size % kWarpTokens != 0) return {};
  const int piece_shift = std::countr_zero(static_cast<uint64_t>(page_size | kTileTokens));
  const std::optional<CUtensorMap> map = map_rows(keys, 1 << piece_shift);
  return map ? std::optional(KeyMap{*map, piece_shift}) : std::nullopt;
}

// Nothing if the copy engine cannot read the call's keys.
inline std::optional<KeyMap> map_keys(const PagedLogits& paged) {
  return map_keys({paged.cache, paged.pages, paged.page_stride, paged.page_size, SAMEBITS_HEAD_DIM},
                  paged.page_size);
}
inline std::optional<KeyMap> map_keys(const PrefillLogits& prefill) {
  return map_keys({prefill.keys, 1, 0, prefill.width, prefill.key_stride}, kTileTokens);
}

// The paged cache is copied in rounds, in each of which a lane of the filling warp has one piece.
struct Piece {
  CachedTokens tokens;  // none if it is past the span or outside the cache
  int page, token;      // of its first
};

struct PieceEntry {
  const void* address;  // in the page table; null if the piece is past the span
  int token;

  __device__ Piece read(const PagedCall& call) const {
    const int64_t page = address == nullptr            ? -1
                         : call.layout.page_table.wide ? *static_cast<const int64_t*>(address)
                                                       : *static_cast<const int32_t*>(address);
    return {call.layout.page(page, token), static_cast<int>(page), token};
  }
};

// One thread's view of the ring. Every thread that uses it passes through all the block's tiles in order.
template <int kMostStages>
class KeyRing {
 public:
  struct alignas(kWgmmaAlignment) Storage {
    uint4 chunks[kMostStages][kTileTokens * kChunks];
    float scales[kMostStages][kTileTokens];
    TransferBarrier filled[kMostStages], emptied[kMostStages];
    unsigned cached[kMostStages];  // a bit for each piece
  };

  __device__ KeyRing(Storage& storage, const KeyMap& map, int stages)
      : storage_(storage), map_(map), stages_(stages) {}

  // For one warp, before a block barrier. `readers` is the number of warps that release a tile.
  __device__ void init(unsigned readers) const {
    static_assert(kMostStages <= kLanes);
    if (lane_index() == 0) prefetch_map(map_.keys);
    if (lane_index() < kMostStages) {
      storage_.filled[lane_index()].init();
      storage_.emptied[lane_index()].init(readers);
    }
    publish_to_copy_engine();
  }

  // The lane's piece of the round that begins `first` tokens into the span.
  __device__ PieceEntry locate(const PagedCall& call, const Job& job, const Span& span, int first) const {
    const int offset = first + piece_offset();
    const Place place = call.place_of(span.begin + offset);
    return {offset < span.tokens ? call.layout.page_table.address(job.request, place.column) : nullptr,
            static_cast<int>(place.token)};
  }

  // Asks L2 for a round's first tiles.
  __device__ void prefetch(const Piece& own, int tiles) const {
    if (!own.tokens || piece_offset() >= tiles * kTileTokens) return;
    prefetch_bulk(own.tokens.keys, map_.piece_tokens() * SAMEBITS_HEAD_DIM, read_once_policy());
    prefetch_bulk(own.tokens.scales, map_.piece_tokens() * sizeof(float), read_once_policy());
  }

  __device__ void leave_logits_in_l2() { tick_ = 0; }

  // For the filling warp. `own` is the lane's piece of the first round.
  __device__ void fill(const PagedCall& call, const Job& job, const Span& span, Piece own) {
    const int round = kLanes * map_.piece_tokens();
#pragma unroll 1
    for (int first = 0;;) {
      fill_round(own, min(round, span.tokens - first));
      if ((first += round) >= span.tokens) return;
      if (const void* later = locate(call, job, span, first + round).address) prefetch_to_l2(later);
      own = locate(call, job, span, first).read(call);
    }
  }

  // Here the scales may have any alignment, and may end anywhere, so the lanes copy those.
  __device__ void fill(const PrefillCall& call, const Job&, const Span& span, Piece) {
#pragma unroll 1
    for (int offset = 0; offset < span.tokens; offset += kTileTokens, advance()) {
      TransferBarrier& filled = wait_until_empty();
#pragma unroll
      for (int half = 0; half < kTileTokens; half += kLanes) {
        const int token = half + lane_index();
        copy_async<sizeof(float)>(&storage_.scales[stage_][token],
                                  call.layout.scales + span.begin + offset + token,
                                  offset + token < span.tokens);
      }
      report_copies(filled);
      __syncwarp();
      if (elect_one_lane()) {
        filled.expect(kTileTokens * SAMEBITS_HEAD_DIM);
        copy_box(storage_.chunks[stage_], map_.keys, 0, static_cast<int>(span.begin) + offset, filled,
                 reuse_policy());
      }
    }
  }

  // For a reading warp: waits for the current tile.
  __device__ TileKeys acquire() const {
    storage_.filled[stage_].wait_for_copy(lap_);
    return {storage_.chunks[stage_], storage_.scales[stage_]};
  }
  // Whether the warp's tokens of that tile have keys.
  __device__ bool is_cached(const PagedCall&) const {
    return storage_.cached[stage_] >> (warp_index() * kWarpTokens >> map_.piece_shift) & 1;
  }
  __device__ bool is_cached(const PrefillCall&) const { return true; }

  __device__ void release() const {
    __syncwarp();
    if (lane_index() == 0) storage_.emptied[stage_].arrive();
  }

  __device__ void advance() {
    if (++stage_ == stages_) stage_ = 0, lap_ ^= 1;
  }

 private:
  __device__ int piece_offset() const { return lane_index() << map_.piece_shift; }  // in its round

  // Gives the barrier that the current stage's copies report to. The first lap does not wait.
  __device__ TransferBarrier& wait_until_empty() const {
    storage_.emptied[stage_].wait_for_copy(lap_ + 1);
    return storage_.filled[stage_];
  }

  // Keys that L2 drops first leave the logits there, until those are so many that they trickle out among the
  // reads. That costs three times their share of memory's time. Ordinary reads now and then push them out in
  // a burst.
  __device__ uint64_t next_policy() {
    constexpr unsigned kPeriodTiles = 128, kBurstTiles = 16;
    return (clock_ += tick_) % kPeriodTiles < kPeriodTiles - kBurstTiles ? read_once_policy()
                                                                         : reuse_policy();
  }

  __device__ void fill_round(const Piece& own, int tokens) {
    const int piece = map_.piece_tokens(), tile_pieces = kTileTokens >> map_.piece_shift;
    const int own_token = piece_offset() % kTileTokens, own_tile = piece_offset() - own_token;
    unsigned cached = __ballot_sync(kAllLanes, static_cast<bool>(own.tokens));
#pragma unroll 1
    for (int tile = 0; tile < tokens; tile += kTileTokens, cached >>= tile_pieces, advance()) {
      TransferBarrier& filled = wait_until_empty();
      const uint64_t policy = next_policy();
      if (tile == own_tile && own.tokens) {
        copy_box(storage_.chunks[stage_] + own_token * kChunks, map_.keys, own.page, own.token, filled,
                 policy);
        copy_bulk(storage_.scales[stage_] + own_token, own.tokens.scales, piece * sizeof(float), filled,
                  policy);
      }
      if (tile == piece_offset()) {
        storage_.cached[stage_] = cached;
        filled.expect(__popc(cached & ((1 << tile_pieces) - 1)) * piece * kCachedTokenBytes);
      }
      __syncwarp();
    }
  }

  Storage& storage_;
  const KeyMap& map_;
  unsigned stages_, stage_ = 0, lap_ = 0;  // only the lap's parity
  unsigned clock_ = 0, tick_ = 1;          // in tiles, for next_policy()
};

}  // namespace samebits::logits
