// Decoding e4m3 into the pairs of bfloat16 that vdpbf16ps and AMX multiply. Every code is exact in bfloat16,
// and neither it nor any product is subnormal, so it does not matter that both flush those.
#pragma once

#include <array>

#include "logits/cpu_avx512_lanes.hpp"
#include "logits/cpu_tiles.hpp"

namespace samebits::cpu_logits {
namespace {

constexpr int kPairs = kDim / 2;

// Which two of four neighbouring elements share a word.
enum class Pairing {
  kAdjacent,   // (0, 1) and (2, 3): AMX sums the low and the high halves of its words apart
  kAlternate,  // (2, 0) and (3, 1): vdpbf16ps adds the high half first, then the low half, to one sum
};

// One byte of the bfloat16 for each code without its sign.
constexpr std::array<uint8_t, 128> bfloat16_bytes(int byte) {
  std::array<uint8_t, 128> table = {};
  for (uint8_t code = 0; code < 128; code++) table[code] = bits_of(from_e4m3(code)) >> (16 + 8 * byte) & 0xFF;
  return table;
}
alignas(kCacheLine) constexpr std::array<uint8_t, 128> kLowBytes = bfloat16_bytes(0), kHighBytes =
                                                                                          bfloat16_bytes(1);

template <Pairing Order>
class PairDecoder {
 public:
  using Floats = Avx512Lanes::Floats;

  // A column is these bytes of each of a group's keys. Each of its parts becomes two vectors of words.
  static constexpr int kColumnBytes = 16, kColumnParts = 4;

  SAMEBITS_TIER static void decode_query(const uint8_t* codes, float* words) {
    for (int i = 0; i < kDim; i += sizeof(__m512i)) {
      const __m512i some = paired(load_vector<__m512i>(codes + i));
      // Decoding takes the low halves of each 16 bytes first.
      decode(_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 4, 1, 5, 2, 6, 3, 7), some),
             reinterpret_cast<Floats*>(words + i / 2), 1);
    }
  }

  // Word w of key t goes to lane t of words[w * stride].
  SAMEBITS_TIER_INLINE static void decode_group(const uint8_t* keys, Floats* words, int stride) {
    for (int first = 0; first < kDim; first += kColumnBytes) {
      __m512i parts[kColumnParts];
      transpose_column(keys + first, parts);
#pragma GCC unroll 4
      for (int part = 0; part < kColumnParts; part++)
        decode(parts[part], words + (first / 2 + 2 * part) * stride, stride);
    }
  }

  SAMEBITS_TIER_INLINE static void transpose_column(const uint8_t* keys, __m512i (&parts)[kColumnParts]) {
    const __m512i a = every_fourth(keys), b = every_fourth(keys + kDim);
    const __m512i c = every_fourth(keys + 2 * kDim), d = every_fourth(keys + 3 * kDim);
    const __m512i low_ab = _mm512_unpacklo_epi16(a, b), low_cd = _mm512_unpacklo_epi16(c, d);
    const __m512i high_ab = _mm512_unpackhi_epi16(a, b), high_cd = _mm512_unpackhi_epi16(c, d);
    parts[0] = _mm512_unpacklo_epi32(low_ab, low_cd);
    parts[1] = _mm512_unpackhi_epi32(low_ab, low_cd);
    parts[2] = _mm512_unpacklo_epi32(high_ab, high_cd);
    parts[3] = _mm512_unpackhi_epi32(high_ab, high_cd);
  }

  // The low half of each 16 bytes goes to words[0], and the high half to words[stride].
  SAMEBITS_TIER_INLINE static void decode(__m512i codes, Floats* words, int stride) {
    const __m512i low = look_up(kLowBytes, codes);
    const __m512i high = look_up(kHighBytes, codes) | (codes & signs());
    store_vector(words, _mm512_unpacklo_epi8(low, high));
    store_vector(words + stride, _mm512_unpackhi_epi8(low, high));
  }

 private:
  // Hidden from g++, which would rather make the constant again than keep it in a register.
  SAMEBITS_TIER_INLINE static __m512i signs() {
    __m512i all = _mm512_set1_epi8(INT8_MIN);
    asm("" : "+v"(all));
    return all;
  }

  SAMEBITS_TIER_INLINE static __m512i paired(__m512i codes) {
    if (Order == Pairing::kAdjacent) return codes;
    return _mm512_shuffle_epi8(codes, _mm512_set4_epi32(0x0D0F0C0E, 0x090B080A, 0x05070406, 0x01030002));
  }

  SAMEBITS_TIER_INLINE static __m512i every_fourth(const uint8_t* keys) {
    return paired((__m512i)Avx512Lanes::gather(keys, 4 * kDim));
  }

  SAMEBITS_TIER_INLINE static __m512i look_up(const std::array<uint8_t, 128>& table, __m512i codes) {
    return _mm512_permutex2var_epi8(load_vector<__m512i>(&table[0]), codes, load_vector<__m512i>(&table[64]));
  }
};

}  // namespace
}  // namespace samebits::cpu_logits
