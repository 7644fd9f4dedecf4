// From a tile's dots to its logits, with tokens across the lanes.
//
// Lanes has kLanes, the vector Floats, and:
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
  float weights[SAMEBITS_MAX_HEADS];

  SAMEBITS_TIER void load(const Span& span, const SpanRow& row) {
    window = row.window;
    logits = row.logits;
    bfloat16 = span.bfloat16;
    padded_heads = round_up(span.heads, kHeadPadding);
    std::fill(std::copy_n(row.weights, span.heads, weights), weights + padded_heads, 0.0f);
  }

  SAMEBITS_TIER_INLINE bool meets(const Tile& tile) const {
    return tile.first < window.end && tile.first + kTileTokens > window.begin;
  }
};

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
  const Floats scale = load_vector<Floats>(tile.groups[token / kGroupTokens].scales + token % kGroupTokens);
  return ((sums[0] + sums[1]) * scale + (sums[2] + sums[3]) * scale) +
         ((sums[4] + sums[5]) * scale + (sums[6] + sums[7]) * scale);
}

template <class Lanes>
SAMEBITS_TIER void store_logits(const Row& row, const HeadDots* dots, const Tile& tile) {
  alignas(kCacheLine) float logits[kTileTokens];
  for (int token = 0; token < kTileTokens; token += Lanes::kLanes)
    store_vector(logits + token, head_sum<Lanes>(row, dots, tile, token));
  for (uint32_t masked = tile.masked; masked != 0; masked &= masked - 1)
    logits[__builtin_ctz(masked)] = kMaskedLogit;
  const int64_t first = std::max<int64_t>(row.window.begin - tile.first, 0);
  const int64_t end = std::min<int64_t>(row.window.end - tile.first, kTileTokens);
  void* const to = row.logits;
  const int64_t offset = tile.first - row.window.begin;
  const bool bfloat16 = row.bfloat16;
  for (int64_t token = first; token < end; token++) store_logit(to, bfloat16, offset + token, logits[token]);
}

}  // namespace
}  // namespace samebits::cpu_logits
