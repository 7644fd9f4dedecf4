// The logits and store_keys with AVX2's float32 FMA.
#define SAMEBITS_TIER [[gnu::target(SAMEBITS_TARGET_AVX2)]]

#include "core/cpu_intrinsics.hpp"
#include "logits/cpu.hpp"
#include "logits/cpu_float_operands.hpp"
#include "logits/cpu_store.hpp"

namespace samebits::cpu_logits {
namespace {

struct Avx2Lanes {
  static constexpr int kLanes = 8, kBlockHeads = 3, kBlockVectors = 2;
  using Ints = Vector<int32_t, kLanes>;
  using Floats = Vector<float, kLanes>;

  SAMEBITS_TIER_INLINE static Floats fma(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
  SAMEBITS_TIER_INLINE static Floats multiply_add(Floats a, Floats b, Floats c) { return fma(a, b, c); }
  SAMEBITS_TIER_INLINE static Floats relu(Floats x) { return _mm256_max_ps(x, Floats{}); }
  SAMEBITS_TIER_INLINE static Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
  SAMEBITS_TIER_INLINE static Ints widen(const uint8_t* from) {
    return (Ints)_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(load_vector<int64_t>(from)));
  }
  SAMEBITS_TIER_INLINE static Ints gather(const uint8_t* from, int stride) {
    return (Ints)_mm256_set_m128i(load_vector<__m128i>(from + stride), load_vector<__m128i>(from));
  }
  SAMEBITS_TIER_INLINE static Ints zip_low(Ints a, Ints b) {
    return (Ints)_mm256_unpacklo_epi32((__m256i)a, (__m256i)b);
  }
  SAMEBITS_TIER_INLINE static Ints zip_high(Ints a, Ints b) {
    return (Ints)_mm256_unpackhi_epi32((__m256i)a, (__m256i)b);
  }
};

}  // namespace

constinit const Scorer kAvx2 = VectorScorer<FloatOperands<Avx2Lanes>>::scorer(1 << 14);

}  // namespace samebits::cpu_logits

void samebits::store_keys_avx2(const StoreKeysArgs& args, const Resources& resources) {
  cpu_store::run(args, resources);
}
