// The portable logits on vector units. A tile's keys are decoded and transposed, so that tokens lie across
// the lanes and each lane adds its products in the contract's order.
//
// Operands is a number format for the dots. Its words have 32 bits and hold one element or a pair, and they
// alternate between even and odd elements. It has kWords per key, kBlockHeads, the type Lanes, and:
//   void decode_query(const uint8_t*, float*)
//   void decode_keys(const Tile&, KeyWords*)
//   Floats product(Floats, Floats)
//   Floats add_product(Floats, Floats, Floats sum)
// Beside what cpu_head_sum.hpp asks for, Lanes has kBlockHeads and kBlockVectors. Twice their product, in
// sums, must fit in registers.
#pragma once

#include <utility>

#include "logits/cpu_queries.hpp"

namespace samebits::cpu_logits {
namespace {

// The same word of each of a tile's keys.
using KeyWords = HeadDots;

template <class Operands>
class VectorScorer {
 public:
  static constexpr Scorer scorer(int64_t work_per_worker) {
    return {score, Queries<Operands>::most_rows, work_per_worker};
  }

 private:
  using Lanes = typename Operands::Lanes;
  using Floats = typename Lanes::Floats;
  static constexpr int kWords = Operands::kWords, kBlockHeads = Operands::kBlockHeads;
  static constexpr int kVectors = Lanes::kBlockVectors, kRuns = 4, kRunWords = kWords / kRuns;
  static constexpr int kPrefetchTokens = 4;
  using Query = typename Queries<Operands>::Head;
  using Block = Floats[kBlockHeads][kVectors];

  template <bool Starts>
  SAMEBITS_TIER_INLINE static void multiply(const Query* queries, const KeyWords* keys, int token,
                                            int64_t word, Block& sums) {
#pragma GCC unroll 8
    for (int head = 0; head < kBlockHeads; head++) {
      const Floats query = broadcast<Floats>(queries[head].words[word]);
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; v++) {
        const Floats key = load_vector<Floats>(keys[word].of_token + token + v * Lanes::kLanes);
        sums[head][v] =
            Starts ? Operands::product(query, key) : Operands::add_product(query, key, sums[head][v]);
      }
    }
  }

  // The contract starts each sum from +0. Leaving that out changes only the sign of a zero, which ReLU drops.
  SAMEBITS_TIER_INLINE static void add_run(const Query* queries, const KeyWords* keys, int token, int run,
                                           HeadDots* dots) {
    const int64_t first = run * kRunWords;
    Block even, odd;
    multiply<true>(queries, keys, token, first, even);
    multiply<true>(queries, keys, token, first + 1, odd);
#pragma GCC unroll 1
    for (int64_t word = first + 2; word < first + kRunWords; word += 2) {
      multiply<false>(queries, keys, token, word, even);
      multiply<false>(queries, keys, token, word + 1, odd);
    }
#pragma GCC unroll 8
    for (int head = 0; head < kBlockHeads; head++) {
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; v++) {
        float* dot = dots[head].of_token + token + v * Lanes::kLanes;
        const Floats sum = even[head][v] + odd[head][v];
        store_vector(dot, run == 0 ? sum : load_vector<Floats>(dot) + sum);
      }
    }
  }

  SAMEBITS_TIER_INLINE static void dot_block(const Query* queries, const KeyWords* keys, HeadDots* dots) {
    for (int token = 0; token < kTileTokens; token += kVectors * Lanes::kLanes) {
#pragma GCC unroll 1
      for (int run = 0; run < kRuns; run++) add_run(queries, keys, token, run, dots);
    }
  }

  // Also prefetches a tile, if given one. Inlined, it loses registers to the loops around it and spills sums.
  SAMEBITS_TIER [[gnu::noinline]] static void dot_heads(const Query* queries, int heads, const KeyWords* keys,
                                                        HeadDots* dots, const Tile* next,
                                                        int prefetches_per_block) {
    int prefetched = next == nullptr ? kTileTokens : 0;
    for (int head = 0; head < heads; head += kBlockHeads) {
      for (int i = 0; i < prefetches_per_block && prefetched < kTileTokens;
           i++, prefetched += kPrefetchTokens)
        next->prefetch(prefetched, kPrefetchTokens);
      dot_block(queries + head, keys, dots + head);
    }
  }

  SAMEBITS_TIER static void score(const Span& span) {
    const Queries<Operands> queries(span);
    const int heads = queries.heads();
    HeadDots dots[round_up<int>(SAMEBITS_MAX_HEADS, kBlockHeads)];
    std::fill(dots + span.heads, dots + queries.row(0).padded_heads, HeadDots{});

    const int prefetches_per_block = ceil_div(kTileTokens / kPrefetchTokens, heads / kBlockHeads);
    TileReader reader(span);
    Tile tiles[2];
    KeyWords keys[kWords];
    reader.read(tiles[0]);
    for (Tile *tile = tiles, *next = tiles + 1;; std::swap(tile, next)) {
      const bool last = reader.done();
      if (!last) reader.read(*next);
      Operands::decode_keys(*tile, keys);
      const Tile* unfetched = last ? nullptr : next;
      for (int row = 0; row < span.row_count; row++) {
        if (!queries.row(row).meets(*tile)) continue;
        dot_heads(queries.of(row), heads, keys, dots, std::exchange(unfetched, nullptr),
                  prefetches_per_block);
        for (int token = 0; token < kTileTokens; token += Lanes::kLanes)
          store_logits<Lanes>(queries.row(row), tile->first + token, tile->masked >> token,
                              head_sum<Lanes>(queries.row(row), dots, *tile, token));
      }
      if (last) return;
    }
  }
};

}  // namespace
}  // namespace samebits::cpu_logits
