// From a tile's dots to its logits, with tokens across the lanes.
//
// Lanes has kLanes, the vectors Floats and Ints, and:
//   Floats fma(Floats a, Floats b, Floats c)   a * b + c, rounded once
//   Floats relu(Floats)                        +0 for NaN and for both zeros
#pragma once

#include "logits/cpu_tiles.hpp"

namespace samebits::cpu_logits {
namespace {

constexpr int kHeadChains = 8, kHeadPadding = 2 * kHeadChains;

// One head's dots with a tile's tokens.
struct alignas(kCacheLine) HeadDots {
  float of_token[kTileTokens];
};

// What a row needs beside its query.
struct Row {
  KeyWindow window;
  void* logits;  // of the window's first token
  bool bfloat16;
  int padded_heads;
  float weights[SAMEBITS_MAX_HEADS];  // past the padding, -0 up to a multiple of 32: that changes no sum

  SAMEBITS_TIER void load(const Span& span, const SpanRow& row) {
    window = row.window;
    logits = row.logits;
    bfloat16 = span.bfloat16;
    padded_heads = round_up(span.heads, kHeadPadding);
    std::fill(std::copy_n(row.weights, span.heads, weights), weights + padded_heads, 0.0f);
    std::fill(weights + padded_heads, weights + round_up(padded_heads, 2 * kHeadPadding), -0.0f);
  }

  SAMEBITS_TIER_INLINE bool meets(const Tile& tile) const {
    return tile.first < window.end && tile.first + kTileTokens > window.begin;
  }
};

template <class Floats>
SAMEBITS_TIER_INLINE Floats join_chains(const Floats (&sums)[kHeadChains], Floats scale) {
  return ((sums[0] + sums[1]) * scale + (sums[2] + sums[3]) * scale) +
         ((sums[4] + sums[5]) * scale + (sums[6] + sums[7]) * scale);
}

// The logits of the kLanes tokens from `token`. The dots of padded heads must be zero or NaN.
template <class Lanes, class Floats = typename Lanes::Floats>
SAMEBITS_TIER_INLINE Floats head_sum(const Row& row, const HeadDots* dots, const Tile& tile, int token) {
  Floats sums[kHeadChains];
#pragma GCC unroll 8
  for (int c = 0; c < kHeadChains; c++) {
    const Floats first = Lanes::relu(load_vector<Floats>(dots[c].of_token + token));
    const Floats second = Lanes::relu(load_vector<Floats>(dots[c + kHeadChains].of_token + token));
    sums[c] = Lanes::fma(first, broadcast<Floats>(row.weights[c]), second * row.weights[c + kHeadChains]);
  }
  for (int64_t head = kHeadPadding; head < row.padded_heads; head += kHeadChains) {
#pragma GCC unroll 8
    for (int c = 0; c < kHeadChains; c++) {
      const Floats dot = Lanes::relu(load_vector<Floats>(dots[head + c].of_token + token));
      sums[c] = Lanes::fma(dot, broadcast<Floats>(row.weights[head + c]), sums[c]);
    }
  }
  return join_chains(sums,
                     load_vector<Floats>(tile.groups[token / kGroupTokens].scales + token % kGroupTokens));
}

template <class Lanes>
SAMEBITS_TIER [[gnu::noinline]] void store_some_logits(const Row& row, int64_t first_token, uint32_t masked,
                                                       typename Lanes::Floats logits) {
  const int64_t offset = first_token - row.window.begin,
                end = std::min<int64_t>(row.window.end - first_token, Lanes::kLanes);
#pragma GCC unroll 1
  for (int64_t lane = std::max<int64_t>(-offset, 0); lane < end; lane++)
    store_logit(row.logits, row.bfloat16, offset + lane, masked >> lane & 1 ? kMaskedLogit : logits[lane]);
}

// Stores those of kLanes logits that lie in the row's window. The low bits of `masked` are theirs.
template <class Lanes, class Floats = typename Lanes::Floats>
SAMEBITS_TIER_INLINE void store_logits(const Row& row, int64_t first_token, uint32_t masked, Floats logits) {
  const int64_t offset = first_token - row.window.begin;
  if (offset < 0 || first_token + Lanes::kLanes > row.window.end || masked != 0) [[unlikely]]
    return store_some_logits<Lanes>(row, first_token, masked, logits);
  if (!row.bfloat16)  // only a NaN is not at least -inf
    return store_vector(
        static_cast<float*>(row.logits) + offset,
        logits >= kMaskedLogit ? logits : (Floats)broadcast<typename Lanes::Ints>(int32_t{kFloat32Nan}));
  float values[Lanes::kLanes];
  store_vector(values, logits);
  uint16_t* to = static_cast<uint16_t*>(row.logits) + offset;
#pragma GCC unroll 1
  for (int lane = 0; lane < Lanes::kLanes; lane++) to[lane] = to_bfloat16(values[lane]);
}

}  // namespace
}  // namespace samebits::cpu_logits
