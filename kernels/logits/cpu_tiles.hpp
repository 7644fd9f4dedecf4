// Reading a span's tokens a tile at a time, for any page size and key stride.
#pragma once

#include <algorithm>

#include "core/cpu_vectors.hpp"
#include "logits/cpu_span.hpp"

namespace samebits::cpu_logits {
namespace {

constexpr int kDim = SAMEBITS_HEAD_DIM, kCacheLine = 64;
constexpr int kLevelOne = 3, kLevelTwo = 2;  // prefetch hints

struct Tile {
  int64_t first;                     // the position of token 0
  uint32_t masked;                   // a bit for each token whose page is outside the cache
  CachedTokens groups[kTileGroups];  // kGroupTokens readable tokens each

  // For a group whose keys are not contiguous.
  alignas(kCacheLine) uint8_t copied_keys[kTileTokens][kDim];
  float copied_scales[kTileTokens];

  // Asks for `count` tokens of one group. Callers spread these out, as a burst would stall them. The
  // first-level cache is full of decoded operands.
  SAMEBITS_TIER_INLINE void prefetch(unsigned first_token, unsigned count) const {
    const CachedTokens& group = groups[first_token / kGroupTokens];
    const unsigned within = first_token % kGroupTokens;
    for (unsigned line = 0; line < count * kDim / kCacheLine; line++)
      __builtin_prefetch(group.keys + within * kDim + line * kCacheLine, 0, kLevelTwo);
    __builtin_prefetch(group.scales + within);
  }
};
static_assert(kTileTokens <= 32, "Tile::masked has a bit per token");

class TileReader {
 public:
  SAMEBITS_TIER explicit TileReader(const Span& span)
      : keys_(span.keys),
        end_(span.end),
        position_(span.begin),
        column_(span.begin / keys_.page_size),
        within_page_(span.begin % keys_.page_size) {}

  SAMEBITS_TIER bool done() const { return position_ >= end_; }

  // Tokens past the end of the span hold anything.
  SAMEBITS_TIER void read(Tile& tile) {
    tile.first = position_;
    tile.masked = 0;
    for (int group = 0; group < kTileGroups; group++)
      tile.groups[group] = group > 0 && done() ? tile.groups[0] : read_group(tile, group * kGroupTokens);
  }

 private:
  SAMEBITS_TIER CachedTokens rest_of_page() const { return keys_.tokens(column_, within_page_); }

  SAMEBITS_TIER void advance(int tokens) {
    position_ += tokens;
    within_page_ += tokens;
    if (within_page_ == keys_.page_size) column_++, within_page_ = 0;
  }

  SAMEBITS_TIER CachedTokens read_group(Tile& tile, int first) {
    const CachedTokens in_place = rest_of_page();
    if (in_place && keys_.key_stride == kDim && keys_.page_size - within_page_ >= kGroupTokens) {
      advance(kGroupTokens);
      return in_place;
    }
    for (int token = first, end = first + kGroupTokens; token < end;) {
      const CachedTokens from = done() ? CachedTokens{} : rest_of_page();
      const int count = static_cast<int>(std::min<int64_t>(keys_.page_size - within_page_, end - token));
      for (int i = 0; i < count; i++) copy_token(from, i, tile, token++);
      advance(count);
    }
    return {tile.copied_keys[first], tile.copied_scales + first};
  }

  SAMEBITS_TIER_INLINE void copy_token(CachedTokens from, int index, Tile& tile, int token) const {
    if (from) {
      std::memcpy(tile.copied_keys[token], from.keys + index * keys_.key_stride, kDim);
      std::memcpy(tile.copied_scales + token, from.scales + index, sizeof(float));
    } else {
      std::memset(tile.copied_keys[token], 0, kDim);
      tile.copied_scales[token] = 0;
      tile.masked |= 1u << token;
    }
  }

  const KeyPages keys_;
  const int64_t end_;
  int64_t position_, column_, within_page_;
};

}  // namespace
}  // namespace samebits::cpu_logits
