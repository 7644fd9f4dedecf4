// Top-k with AVX2, which compresses through a table of permutations.
#define SAMEBITS_TIER [[gnu::target(SAMEBITS_TARGET_AVX2)]]

#include "core/cpu_intrinsics.hpp"
#include "topk/cpu.hpp"
#include "topk/cpu_select.hpp"

namespace samebits {
namespace {

struct Avx2 {
  static constexpr int kLanes = 8, kScreenRatio = 24;
  static constexpr bool kPermutes = true, kConverts = true;
  using Ints = Vector<int32_t, kLanes>;
  using Floats = Vector<float, kLanes>;

  SAMEBITS_TIER_INLINE static Ints widen(const uint16_t* from) {
    return (Ints)_mm256_cvtepu16_epi32(load_vector<__m128i>(from));
  }
  SAMEBITS_TIER_INLINE static unsigned greater(Ints a, Ints b) { return _mm256_movemask_ps((__m256)(a > b)); }
  SAMEBITS_TIER_INLINE static unsigned exceeds(Floats a, Floats b) {
    return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_NLE_UQ));
  }
  SAMEBITS_TIER_INLINE static unsigned any_exceeds(const Ints* group, Floats bar) {
    return _mm256_movemask_ps(_mm256_or_ps(_mm256_cmp_ps((Floats)group[0], bar, _CMP_NLE_UQ),
                                           _mm256_cmp_ps((Floats)group[1], bar, _CMP_NLE_UQ)));
  }
  SAMEBITS_TIER_INLINE static int64_t count(unsigned mask) { return __builtin_popcountll(mask); }
  SAMEBITS_TIER_INLINE static Ints add_if_greater(Ints sums, Ints a, Ints b) { return sums - (a > b); }
  SAMEBITS_TIER_INLINE static Ints chosen(unsigned mask, Ints first, int more) {
    return first + more + load_vector<Ints>(&cpu_topk::kChosenLanes<kLanes>[mask]);
  }
  SAMEBITS_TIER_INLINE static void append(int32_t* to, unsigned mask, Ints lanes) {
    store_vector(to, permute(lanes, chosen(mask, Ints{}, 0)));
  }
  SAMEBITS_TIER_INLINE static Ints permute(Ints lanes, Ints numbers) {
    return (Ints)_mm256_permutevar8x32_epi32((__m256i)lanes, (__m256i)numbers);
  }
  SAMEBITS_TIER_INLINE static Ints convert_float16(const uint16_t* from) {
    return (Ints)_mm256_cvtph_ps(load_vector<__m128i>(from));
  }
  SAMEBITS_TIER_INLINE static int32_t convert_float16(uint16_t bits) {
    return std::bit_cast<int32_t>(_cvtsh_ss(bits));
  }
  SAMEBITS_TIER_INLINE static Ints reverse(Ints lanes) {
    return __builtin_shufflevector(lanes, lanes, 7, 6, 5, 4, 3, 2, 1, 0);
  }
  SAMEBITS_TIER_INLINE static int32_t minimum(Ints lanes) {
    const __m128i four =
        _mm_min_epi32(_mm256_castsi256_si128((__m256i)lanes), _mm256_extracti128_si256((__m256i)lanes, 1));
    const __m128i two = _mm_min_epi32(four, _mm_unpackhi_epi64(four, four));
    return std::min(_mm_cvtsi128_si32(two), _mm_extract_epi32(two, 1));
  }
};

}  // namespace

void topk_avx2(const TopkArgs& args, const Resources& resources) {
  cpu_topk::run_tier<Avx2>(args, resources);
}

}  // namespace samebits
