// Streams a span's keys through shared memory, on any GPU. Each warp copies its own 16 tokens of every tile,
// so warps never wait for each other, and each token finds its own key, so any page size will do.
#pragma once

#include "cuda/pipeline.cuh"
#include "logits/schedule.cuh"

namespace samebits::logits {

inline constexpr int kStreamStages = 2;

// A lane's way through the keys, a tile at a time. `left` is the tokens from the lane's next to the span's
// end.
template <class Call>
class KeyWalk;

template <>
class KeyWalk<PrefillCall> {
 public:
  struct Storage {};

  __device__ KeyWalk(const PrefillCall& call, Storage&, const Job&, int64_t position, int /*left*/)
      : layout_(call.layout), position_(position) {}

  __device__ CachedTokens next(int /*stage*/, int left) {
    const CachedTokens token = {layout_.key(position_), layout_.scales + position_};
    position_ += kTileTokens;
    return left > 0 ? token : CachedTokens{};
  }

 private:
  const PrefillLogits& layout_;
  int64_t position_;
};

// A tile's group of copies also fetches the page numbers of the tile that will take its stage. An ordinary
// load would queue behind the keys in flight, and drain the pipeline.
template <>
class KeyWalk<PagedCall> {
 public:
  struct Storage {
    int64_t pages[kStreamStages][kWarpTokens];  // an int32 takes the first half
  };

  __device__ KeyWalk(const PagedCall& call, Storage& storage, const Job& job, int64_t position, int left)
      : paged_(call.layout), storage_(storage), step_(call.place_of(kTileTokens)) {
    const Place place = call.place_of(position);
    entry_ = static_cast<const char*>(paged_.page_table.address(job.request, place.column));
    entry_token_ = copy_token_ = place.token;
#pragma unroll
    for (int stage = 0; stage < kStreamStages; stage++) fetch_page_number(stage, left > stage * kTileTokens);
  }

  __device__ CachedTokens next(int stage, int left) {
    const int64_t entry = left > 0 ? storage_.pages[stage][lane_token()] : -1;
    const CachedTokens token =
        paged_.page(paged_.page_table.wide ? entry : static_cast<int32_t>(entry), copy_token_);
    fetch_page_number(stage, left > kStreamStages * kTileTokens);
    advance(copy_token_);
    return token;
  }

 private:
  // Moves a token's place in its page on by a tile, and gives the number of columns that it passed.
  __device__ unsigned advance(uint32_t& token) const {
    const auto page_size = static_cast<uint32_t>(paged_.page_size);
    token += step_.token;
    const bool crossed = token >= page_size;
    if (crossed) token -= page_size;
    return static_cast<unsigned>(step_.column) + crossed;
  }

  __device__ void fetch_page_number(int stage, bool wanted) {
    const IndexView& table = paged_.page_table;
    int64_t* to = &storage_.pages[stage][lane_token()];
    copy_async<8>(to, entry_, wanted && table.wide);
    copy_async<4>(to, entry_, wanted && !table.wide);
    entry_ += advance(entry_token_) * (table.wide ? 8 : 4) * table.column_stride;
  }

  const PagedLogits& paged_;
  Storage& storage_;
  Place step_;                         // from one tile to the next
  const char* entry_;                  // the next page number to fetch
  uint32_t entry_token_, copy_token_;  // places in their pages: of that entry's token, and the next to copy
};

template <class Call>
class KeyStream {
 public:
  struct alignas(128) Storage {  // of one warp
    uint4 chunks[kStreamStages][kWarpTokens * kChunks];
    float scales[kStreamStages][kWarpTokens];
    typename KeyWalk<Call>::Storage walk;
  };

  // Commits a group of copies, with the first page numbers.
  __device__ KeyStream(const Call& call, Storage& storage, const Job& job, const Span& span)
      : call_(call),
        storage_(storage),
        left_(owns_token() ? span.tokens - static_cast<int>(tile_token()) : 0),
        walk_(call, storage.walk, job, span.begin + tile_token(), left_) {
    commit_copies();
  }

  // Once that group has arrived: commits kStreamStages more.
  __device__ void start() {
#pragma unroll 1
    for (int stage = 0; stage < kStreamStages; stage++) refill(stage);
  }

  __device__ WarpKeys front() const {
    wait_for_copies<kStreamStages - 1>();
    __syncwarp();
    return {storage_.chunks[front_], storage_.scales[front_]};
  }
  // Bit owner_of(token) is whether that token of the front tile is in the span and has a key.
  __device__ unsigned front_cached() const { return __ballot_sync(kAllLanes, cached_ & 1); }

  __device__ void pop() {
    __syncwarp();
    refill(front_);
    front_ = front_ + 1 == kStreamStages ? 0 : front_ + 1;
  }

 private:
  __device__ void refill(int stage) {
    cached_ >>= 1;
    if (__any_sync(kAllLanes, left_ > 0)) {
      const CachedTokens token = walk_.next(stage, left_);
      if (call_.key_alignment == kChunkBytes)
        copy_keys<kChunkBytes>(stage, token.keys);
      else if (!kPaged && call_.key_alignment == 1)
        copy_keys<1>(stage, token.keys);
      else
        copy_keys<4>(stage, token.keys);
      const bool cached = static_cast<bool>(token);
      copy_async<sizeof(float)>(&storage_.scales[stage][lane_token()], token.scales, cached);
      cached_ |= cached << (kStreamStages - 1);
      left_ -= kTileTokens;
    }
    commit_copies();
  }

  // Eight lanes copy a key, so that each request is for a whole cache line.
  template <int kAlignment>
  __device__ void copy_keys(int stage, const uint8_t* own_key) const {
    const unsigned first = lane_index() / kChunks, chunk = lane_index() % kChunks;
#pragma unroll
    for (unsigned step = 0; step < kWarpTokens; step += kLanes / kChunks) {
      // The owner and the place of token first + step, in a form that leaves constants.
      const uintptr_t key =
          __shfl_sync(kAllLanes, reinterpret_cast<uintptr_t>(own_key), owner_of(first) + owner_of(step));
      uint4* to = storage_.chunks[stage] + (swizzled(first, chunk) ^ step % 8) + step * kChunks;
      const auto* from = reinterpret_cast<const uint8_t*>(key + chunk * kChunkBytes);
      if constexpr (kAlignment == 1) {
        if (key != 0) *to = load_unaligned_chunk(from);
      } else if constexpr (kAlignment == 4) {
#pragma unroll
        for (int at = 0; at < kChunkBytes; at += 4)
          copy_async<4>(reinterpret_cast<uint8_t*>(to) + at, from + at, key != 0);
      } else {
        copy_async<kChunkBytes>(to, from, key != 0);
      }
    }
  }

  static constexpr bool kPaged = std::is_same_v<Call, PagedCall>;

  const Call& call_;
  Storage& storage_;
  int left_;  // tokens from the next that this lane copies to the span's end
  KeyWalk<Call> walk_;
  uint32_t cached_ = 0;  // a bit for each tile in flight, from the front
  int front_ = 0;
};

}  // namespace samebits::logits
