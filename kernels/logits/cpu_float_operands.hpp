// Dots in float32, where every e4m3 value and every product of two is exact.
//
// Beside what cpu_dots.hpp asks for, Lanes has:
//   Floats multiply_add(Floats, Floats, Floats)   fused or not
//   Floats min(Floats, Floats)
//   Ints widen(const uint8_t*)                    zero-extends kLanes bytes
//   Ints gather(const uint8_t*, int stride)       16 bytes from every `stride`
//   Ints zip_low(Ints, Ints), zip_high            interleave the halves of each 16 bytes
#pragma once

#include "logits/cpu_dots.hpp"

namespace samebits::cpu_logits {
namespace {

template <class LanesType>
struct FloatOperands {
  using Lanes = LanesType;
  using Floats = typename Lanes::Floats;
  using Ints = typename Lanes::Ints;
  static constexpr int kWords = kDim, kBlockHeads = Lanes::kBlockHeads;

  SAMEBITS_TIER_INLINE static Floats product(Floats a, Floats b) { return a * b; }
  SAMEBITS_TIER_INLINE static Floats add_product(Floats a, Floats b, Floats sum) {
    return Lanes::multiply_add(a, b, sum);
  }

  SAMEBITS_TIER static void decode_query(const uint8_t* codes, float* words) {
    for (int i = 0; i < kDim; i += Lanes::kLanes) {
      const Ints some = Lanes::widen(codes + i);
      store_vector(words + i, decode_finite(some << 24) | (nan_flags(some) != 0));
    }
  }

  SAMEBITS_TIER static void decode_keys(const Tile& tile, KeyWords* words) {
    for (int token = 0; token < kTileTokens; token += Lanes::kLanes) {
      const uint8_t* keys = tile.groups[token / kGroupTokens].keys + token % kGroupTokens * kDim;
      Ints nans = {};
      for (int first = 0; first < kDim; first += 16) {
        Ints quads[4];
        transpose(keys + first, quads);
#pragma GCC unroll 16
        for (int i = 0; i < 16; i++) {
          if (i % 4 == 0) nans |= nan_flags(quads[i / 4]);
          store_vector(words[first + i].of_token + token, decode_finite(quads[i / 4] << (24 - i % 4 * 8)));
        }
      }
      // One NaN makes all of a key's dots NaN, wherever it stands.
      store_vector(words[0].of_token + token, load_vector<Ints>(words[0].of_token + token) | (nans != 0));
    }
  }

 private:
  using Unsigned = Vector<uint32_t, Lanes::kLanes>;

  // The top bit of each byte that is a NaN code.
  SAMEBITS_TIER_INLINE static Ints nan_flags(Ints codes) {
    return (Ints)((((Unsigned)codes & 0x7F7F7F7Fu) + 0x01010101u) & 0x80808080u);
  }

  // The float32 bits for each lane's top byte. No step makes a subnormal, which is slow on many CPUs.
  SAMEBITS_TIER_INLINE static Ints decode_finite(Ints codes) {
    const auto as_normal = (Floats)((codes >> 4 & 0x07F00000) + ((127 - 7) << 23));
    // This is the value if the exponent field is 0, and no less than the value otherwise.
    const Floats as_subnormal =
        Lanes::multiply_add(as_normal, broadcast<Floats>(2.0f), broadcast<Floats>(-0x1p-6f));
    return (Ints)Lanes::min(as_normal, as_subnormal) | (codes & INT32_MIN);
  }

  // Lane t of quads[i] gets the bytes [4i, 4i + 4) of key t.
  SAMEBITS_TIER_INLINE static void transpose(const uint8_t* keys, Ints (&quads)[4]) {
    const Ints a = Lanes::gather(keys, 4 * kDim), b = Lanes::gather(keys + kDim, 4 * kDim);
    const Ints c = Lanes::gather(keys + 2 * kDim, 4 * kDim), d = Lanes::gather(keys + 3 * kDim, 4 * kDim);
    const Ints low_ac = Lanes::zip_low(a, c), low_bd = Lanes::zip_low(b, d);
    const Ints high_ac = Lanes::zip_high(a, c), high_bd = Lanes::zip_high(b, d);
    quads[0] = Lanes::zip_low(low_ac, low_bd);
    quads[1] = Lanes::zip_high(low_ac, low_bd);
    quads[2] = Lanes::zip_low(high_ac, high_bd);
    quads[3] = Lanes::zip_high(high_ac, high_bd);
  }
};

}  // namespace
}  // namespace samebits::cpu_logits
