#include "cpu_peaks.hpp"

namespace samebits::bench {
namespace {

constexpr int64_t kRounds = 20'000;

// Fourteen independent chains hide the latency on every core in use. Zen 5's vdpbf16ps needs more than
// twelve.
#define SAMEBITS_EACH_CHAIN(instruction) ".irp i,0,1,2,3,4,5,6,7,8,9,10,11,12,13\n" instruction "\n.endr\n"
constexpr int64_t kChains = 14;

#if defined(__x86_64__)

#define SAMEBITS_REPEAT(before, body, after)                                                           \
  int64_t rounds = kRounds;                                                                            \
  asm volatile(before "1:\n" body "dec %0\n jnz 1b\n" after                                            \
               : "+r"(rounds)                                                                          \
               :                                                                                       \
               : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", \
                 "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15")

int64_t with_amx() {
  struct alignas(64) {
    uint8_t palette = 1, reserved[15] = {};
    uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64};
    uint8_t rows[16] = {16, 16, 16, 16, 16, 16};
  } const tiles;
  asm volatile("ldtilecfg %0" ::"m"(tiles));
  SAMEBITS_REPEAT("", ".irp i,0,1,2,3\n tdpbf16ps %%tmm5, %%tmm4, %%tmm\\i\n.endr\n", "tilerelease");
  return kRounds * 4 * 16 * 16 * 32;
}

int64_t with_vectors(Backend tier) {
  if (tier == SAMEBITS_AVX512_BF16) {
    SAMEBITS_REPEAT("vzeroall\n", SAMEBITS_EACH_CHAIN("vdpbf16ps %%zmm15, %%zmm14, %%zmm\\i"), "vzeroupper");
    return kRounds * kChains * 32;
  }
  if (tier == SAMEBITS_AVX512) {
    SAMEBITS_REPEAT("vzeroall\n", SAMEBITS_EACH_CHAIN("vfmadd231ps %%zmm15, %%zmm14, %%zmm\\i"),
                    "vzeroupper");
    return kRounds * kChains * 16;
  }
  if (tier == SAMEBITS_AVX2) {
    SAMEBITS_REPEAT("vzeroall\n", SAMEBITS_EACH_CHAIN("vfmadd231ps %%ymm15, %%ymm14, %%ymm\\i"),
                    "vzeroupper");
    return kRounds * kChains * 8;
  }
  SAMEBITS_REPEAT(
      SAMEBITS_EACH_CHAIN("xorps %%xmm\\i, %%xmm\\i") "xorps %%xmm15, %%xmm15\n",
      SAMEBITS_EACH_CHAIN("movaps %%xmm15, %%xmm14\n mulps %%xmm15, %%xmm14\n addps %%xmm14, %%xmm\\i"), "");
  return kRounds * kChains * 4;
}

#endif

}  // namespace

int64_t multiply_at_peak([[maybe_unused]] Backend tier) {
#if defined(__x86_64__)
  return tier == SAMEBITS_AMX ? with_amx() : with_vectors(tier);
#else
  for (int64_t round = 0; round < kRounds; round++)
    asm volatile(SAMEBITS_EACH_CHAIN("fmla v\\i\\().4s, v14.4s, v15.4s")::
                     : "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12",
                       "v13");
  return kRounds * kChains * 4;
#endif
}

namespace {

#if defined(__x86_64__)
[[gnu::target_clones("avx512f", "avx2", "default")]]
#endif
uint64_t combine(const uint64_t* words, size_t count) {
  constexpr size_t kLanes = 32;
  uint64_t lanes[kLanes] = {}, all = 0;
  for (size_t i = 0; i + kLanes <= count; i += kLanes)
    for (size_t lane = 0; lane < kLanes; lane++) lanes[lane] ^= words[i + lane];
  for (const uint64_t lane : lanes) all ^= lane;
  return all;
}

}  // namespace

uint64_t read_at_peak(std::span<const uint64_t> words) { return combine(words.data(), words.size()); }

}  // namespace samebits::bench
