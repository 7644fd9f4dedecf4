// Top-k with AVX-512.
#define SAMEBITS_TIER [[gnu::target(SAMEBITS_TARGET_AVX512)]]

#include "core/cpu_intrinsics.hpp"
#include "topk/cpu.hpp"
#include "topk/cpu_select.hpp"

namespace samebits {
namespace {

struct Avx512 {
  static constexpr int kLanes = 16, kScreenRatio = 32;
  static constexpr bool kPermutes = true, kConverts = true;
  using Ints = Vector<int32_t, kLanes>;
  using Floats = Vector<float, kLanes>;

  SAMEBITS_TIER_INLINE static Ints widen(const uint16_t* from) {
    return (Ints)_mm512_cvtepu16_epi32(load_vector<__m256i>(from));
  }
  SAMEBITS_TIER_INLINE static __mmask16 greater(Ints a, Ints b) {
    return _mm512_cmpgt_epi32_mask((__m512i)a, (__m512i)b);
  }
  SAMEBITS_TIER_INLINE static __mmask16 exceeds(Floats a, Floats b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_NLE_UQ);
  }
  SAMEBITS_TIER_INLINE static __mmask16 any_exceeds(const Ints* group, Floats bar) {
    return exceeds((Floats)group[0], bar);
  }
  SAMEBITS_TIER_INLINE static int64_t count(__mmask16 mask) {
    uint64_t bits = mask;
    asm("" : "+r"(bits));  // or g++ picks the 16-bit popcnt, which waits for its destination
    return __builtin_popcountll(bits);
  }
  SAMEBITS_TIER_INLINE static Ints add_if_greater(Ints sums, Ints a, Ints b) {
    return (Ints)_mm512_mask_add_epi32((__m512i)sums, greater(a, b), (__m512i)sums, _mm512_set1_epi32(1));
  }
  // The merging form, since the zeroing one waits for its destination on Zen.
  SAMEBITS_TIER_INLINE static Ints compress(__mmask16 mask, Ints lanes) {
    return (Ints)_mm512_mask_compress_epi32((__m512i)lanes, mask, (__m512i)lanes);
  }
  SAMEBITS_TIER_INLINE static Ints chosen(__mmask16 mask, Ints first, int more) {
    return compress(mask, first + (load_vector<Ints>(cpu_topk::kLaneNumbers) + more));
  }
  SAMEBITS_TIER_INLINE static void append(int32_t* to, __mmask16 mask, Ints lanes) {
    store_vector(to, compress(mask, lanes));
  }
  SAMEBITS_TIER_INLINE static Ints permute(Ints lanes, Ints numbers) {
    return (Ints)_mm512_permutexvar_epi32((__m512i)numbers, (__m512i)lanes);
  }
  SAMEBITS_TIER_INLINE static Ints convert_float16(const uint16_t* from) {
    return (Ints)_mm512_cvtph_ps(load_vector<__m256i>(from));
  }
  SAMEBITS_TIER_INLINE static int32_t convert_float16(uint16_t bits) {
    return std::bit_cast<int32_t>(_cvtsh_ss(bits));
  }
  SAMEBITS_TIER_INLINE static Ints reverse(Ints lanes) {
    return __builtin_shufflevector(lanes, lanes, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
  }
  SAMEBITS_TIER_INLINE static int32_t minimum(Ints lanes) { return _mm512_reduce_min_epi32((__m512i)lanes); }
};

}  // namespace

void topk_avx512(const TopkArgs& args, const Resources& resources) {
  cpu_topk::run_tier<Avx512>(args, resources);
}

}  // namespace samebits
