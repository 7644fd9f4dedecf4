// A pass of the AMX logits: the dots of 32 heads and 16 tokens, with the vector work that goes between them.
#pragma once

#include "logits/cpu_amx_unit.hpp"
#include "logits/cpu_avx512_pairs.hpp"
#include "logits/cpu_queries.hpp"

namespace samebits::cpu_logits {
namespace {

using Floats = Avx512Lanes::Floats;

constexpr int kRuns = kPairs / kSide, kPassHeads = 2 * kSide, kSlots = 2 * kRuns;
static_assert(kGroupTokens == kSide);

struct AmxOperands : PairDecoder<Pairing::kAdjacent> {
  static constexpr int kWords = kPairs, kBlockHeads = kPassHeads;
  static constexpr bool kHeadsInOrderOfSum = true;
};
using Query = Queries<AmxOperands>::Head;
constexpr int kGroupColumns = kDim / AmxOperands::kColumnBytes;

// With four passes or more, each decodes few columns, and the queries no longer fit in the first-level cache.
// They are then loaded past it, or they would evict all else.
constexpr bool queries_stream(int columns) { return columns <= kGroupColumns / 4; }

struct DecodedKeys {
  Floats words[kPairs];
};

// A pass's dots, and what their sum needs.
struct PassResult {
  Floats dots[kPassHeads];
  Floats scales;
  const float* weights;
  const Row* finished_row;  // in a row's last pass
  int64_t first_token;
  uint32_t masked;
};

// The head sum of a row's passes so far. It starts from -0, so that the first fma is a plain product.
struct RunningSum {
  Floats chains[kHeadChains];

  SAMEBITS_TIER_INLINE void reset() {
    for (Floats& chain : chains) chain = broadcast<Floats>(-0.0f);
  }

  SAMEBITS_TIER_INLINE void store_if_finished(const PassResult& pass) {
    if (pass.finished_row == nullptr) return;
    store_logits<Avx512Lanes>(*pass.finished_row, pass.first_token, pass.masked,
                              join_chains(chains, pass.scales));
    reset();
  }
};

// The three strands of a pass follow. Each does an eighth of its work in a slot, with constant indices only,
// so that its state stays in registers.

// The dots of 32 heads. Each half is stored at the end of the next, when it has long been ready.
template <bool QueriesStream>
struct Multiplying {
  MatrixUnit& unit;
  const Query* queries;
  const DecodedKeys* new_keys;  // in a group's first pass
  Floats *previous_dots, *dots;

  template <int Slot>
  SAMEBITS_TIER_INLINE void advance() {
    constexpr int kHalf = Slot / kRuns, kRun = Slot % kRuns;
    constexpr int kSums = kHalf, kQueries = 2 + Slot % 2, kKeys = 4 + kRun;  // the registers
    if (kRun == 0) unit.clear<kSums>();
    if (kHalf == 0 && new_keys != nullptr)
      unit.load<kKeys, kRun * kSide * sizeof(Floats)>(new_keys, sizeof(Floats));
    unit.load<kQueries, kHalf * kSide * sizeof(Query) + kRun * sizeof(Floats), QueriesStream>(queries,
                                                                                              sizeof(Query));
    unit.add_product<kSums, kQueries, kKeys>();
    if (kRun == kRuns - 1) unit.store<1 - kSums>(kHalf == 0 ? previous_dots + kSide : dots, sizeof(Floats));
  }
};

// Adds an earlier pass's heads to the chains.
class Summing {
 public:
  SAMEBITS_TIER_INLINE Summing(const PassResult& pass, RunningSum& sum)
      : dots_(pass.dots), weights_(pass.weights), sum_(sum) {}

  template <int Slot>
  SAMEBITS_TIER_INLINE void advance() {
    static_assert(kPassHeads == 4 * kSlots);
    add<4 * Slot>(), add<4 * Slot + 1>(), add<4 * Slot + 2>(), add<4 * Slot + 3>();
  }

 private:
  template <int Step>
  SAMEBITS_TIER_INLINE void add() {
    constexpr int kChain = Step % kHeadChains;
    Floats chain = Avx512Lanes::fma(Avx512Lanes::relu(dots_[Step]), broadcast<Floats>(weights_[Step]),
                                    Step < kHeadChains ? sum_.chains[kChain] : chains_[kChain]);
    asm volatile("" : "+v"(chain));  // or the compiler gathers all of these at the end of the pass
    (Step < kPassHeads - kHeadChains ? chains_[kChain] : sum_.chains[kChain]) = chain;
  }

  const Floats* dots_;
  const float* weights_;
  RunningSum& sum_;
  Floats chains_[kHeadChains];
};

// Decodes `Columns` of the next group's columns, and prefetches as much of a later group.
template <int Columns>
class Decoding {
 public:
  SAMEBITS_TIER_INLINE Decoding(const uint8_t* keys, const uint8_t* later_keys, DecodedKeys& to,
                                int64_t first_column)
      : keys_(keys + first_column * AmxOperands::kColumnBytes),
        later_keys_(later_keys + first_column * kLinesPerColumn * kCacheLine),
        words_(to.words + first_column * 2 * kParts) {}

  template <int Slot>
  SAMEBITS_TIER_INLINE void advance() {
    constexpr int kLines = Columns * kLinesPerColumn / kSlots;
#pragma GCC unroll 4
    for (int line = Slot * kLines; line < (Slot + 1) * kLines; line++)
      __builtin_prefetch(later_keys_ + line * kCacheLine, 0, queries_stream(Columns) ? kLevelTwo : kLevelOne);
    do_pieces<Columns * kPieces * Slot / kSlots, Columns * kPieces*(Slot + 1) / kSlots>();
  }

 private:
  // A column's first piece is its transposition, and each further one decodes a part.
  static constexpr int kParts = AmxOperands::kColumnParts, kPieces = 1 + kParts;
  static constexpr int kLinesPerColumn = kGroupTokens * AmxOperands::kColumnBytes / kCacheLine;

  template <int First, int End>
  SAMEBITS_TIER_INLINE void do_pieces() {
    if constexpr (First < End) {
      constexpr int kColumn = First / kPieces, kPart = First % kPieces - 1;
      if constexpr (kPart < 0)
        AmxOperands::transpose_column(keys_ + kColumn * AmxOperands::kColumnBytes, parts_);
      else
        AmxOperands::decode(parts_[kPart], words_ + 2 * (kColumn * kParts + kPart), 1);
      do_pieces<First + 1, End>();
    }
  }

  const uint8_t *keys_, *later_keys_;
  Floats* words_;
  __m512i parts_[kParts];
};

template <int Slot = 0, class... Strands>
SAMEBITS_TIER_INLINE void interleave(Strands&&... strands) {
  (strands.template advance<Slot>(), ...);
  if constexpr (Slot + 1 < kSlots) interleave<Slot + 1>(strands...);
}

}  // namespace
}  // namespace samebits::cpu_logits
