// The logits with vdpbf16ps, which does two steps of a sum at once.
#define SAMEBITS_TIER [[gnu::target(SAMEBITS_TARGET_AVX512_BF16)]]

#include "logits/cpu.hpp"
#include "logits/cpu_avx512_pairs.hpp"
#include "logits/cpu_dots.hpp"

namespace samebits::cpu_logits {
namespace {

struct PairOperands : PairDecoder<Pairing::kAlternate> {
  using Lanes = Avx512Lanes;
  static constexpr int kWords = kPairs, kBlockHeads = Lanes::kBlockHeads;

  SAMEBITS_TIER_INLINE static Floats product(Floats a, Floats b) { return add_product(a, b, Floats{}); }
  SAMEBITS_TIER_INLINE static Floats add_product(Floats a, Floats b, Floats sum) {
    return _mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b);
  }

  SAMEBITS_TIER static void decode_keys(const Tile& tile, KeyWords* words) {
    for (int group = 0; group < kTileGroups; group++)
      decode_group(tile.groups[group].keys, reinterpret_cast<Floats*>(words) + group, kTileGroups);
  }
};

}  // namespace

constinit const Scorer kAvx512Bf16 = VectorScorer<PairOperands>::scorer(1 << 15);

}  // namespace samebits::cpu_logits
