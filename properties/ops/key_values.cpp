#include "ops/key_values.hpp"

#include <algorithm>
#include <array>

#include "ops/float_bits.hpp"

namespace samebits::properties {
namespace {

enum Pattern { kNormal, kTies, kWide, kTiny, kPowerEdges, kRandomBits, kZeros };

using Key = std::array<uint32_t, SAMEBITS_HEAD_DIM>;
constexpr uint32_t kFraction = 0x007FFFFF, kLargestCodeBits = 0x43E00000;  // 448

// The bits of a normal float32, times 2^exponent.
uint32_t scaled(uint32_t bits, int64_t exponent) { return bits + (static_cast<uint32_t>(exponent) << 23); }

// The scale is an odd number times a power of two, and each quotient is halfway between two codes, or one
// step of the input beside that. Multiplying by a reciprocal, or rounding twice, gets some of these wrong.
void paint_ties(Key& key, DType dtype, Noise noise) {
  const auto odd = static_cast<int32_t>(1 + 2 * noise.below(0, dtype == SAMEBITS_FLOAT32 ? 2048 : 4));
  const int64_t exponent = noise.below(1, 12) - 8;
  const uint32_t step = dtype == SAMEBITS_FLOAT32 ? 1 : dtype == SAMEBITS_FLOAT16 ? 1 << 13 : 1 << 16;
  for (uint32_t& word : key) {
    const auto field = static_cast<int32_t>((word & 0xFF) % 15),
               halves = static_cast<int32_t>(word >> 8 & 14) + 1;
    const uint32_t tie = scaled(fixed_point_bits<10>(odd * (field > 0 ? 16 + halves : halves)),
                                std::max(field - 1, 0) + exponent);
    word = (word & kSignBit) | (tie + ((word >> 16 & 0xFF) % 3 - 1) * step);
  }
  key[noise.below(2, SAMEBITS_HEAD_DIM)] = scaled(fixed_point_bits<0>(448 * odd), exponent);
}

void paint(Key& key, int64_t pattern, DType dtype, Noise noise) {
  noise.fork("words").fill(std::as_writable_bytes(std::span(key)));
  const auto with_fields = [&](uint32_t highest, uint32_t count) {
    for (uint32_t& word : key)
      word = (word & (kSignBit | kFraction)) | (highest - std::min((word >> 23 & 0xFF) % count, highest))
                                                   << 23;
  };
  switch (pattern) {
    case kNormal: std::ranges::transform(key, key.begin(), normal_bits); return;
    case kTies: return paint_ties(key, dtype, noise);
    case kWide:
      return with_fields(static_cast<uint32_t>(105 + noise.below(0, noise.chance(1, 70) ? 38 : 150)), 22);
    case kTiny:  // around the least amax, 1e-4, or subnormal
      return with_fields(static_cast<uint32_t>(noise.chance(0, 70) ? 108 + noise.below(1, 7) : 1), 4);
    case kPowerEdges:  // the scale is a power of two, or just beside one
      with_fields(125, 16);
      key[noise.below(0, SAMEBITS_HEAD_DIM)] =
          scaled(kLargestCodeBits, noise.below(1, 15) - 8) +
          static_cast<uint32_t>((noise.below(2, 3) - 1) << (noise.chance(3, 50) ? 16 : 0));
      return;
    case kZeros:
      std::ranges::transform(key, key.begin(), [](uint32_t word) { return word & kSignBit; });
      return;
    default: return;
  }
}

// Toward zero, and with infinity for what is too large.
uint16_t float16_bits(uint32_t bits) {
  const uint32_t sign = bits >> 31 << 15, field = bits >> 23 & 0xFF, fraction = bits & kFraction;
  if (field > 142) return static_cast<uint16_t>(sign | 0x7C00 | (field == 0xFF ? fraction >> 13 : 0));
  if (field > 112) return static_cast<uint16_t>(sign | (field - 112) << 10 | fraction >> 13);
  return static_cast<uint16_t>(sign | (fraction + kFraction + 1) >> std::min(126 - field, 31u));
}

}  // namespace

std::vector<Knob> with_key_value_knobs(std::vector<Knob> knobs) {
  knobs.insert(knobs.end(),
               {choice_knob("pattern", {{"normal", 4},
                                        {"ties", 5},
                                        {"wide", 4},
                                        {"tiny", 2},
                                        {"power_edges", 3},
                                        {"random_bits", 1},
                                        {"zeros", 1}}),
                number_knob("specials", 0, 100, {{14, 0}, {2, 3}, {4, 30}})});  // a percentage of keys
  return knobs;
}

Fill key_values(Builder& knobs) {
  return [pattern = knobs["pattern"], specials = knobs["specials"]](const Tensor& keys, Noise noise) {
    for (int64_t i = 0; i < keys.shape[0]; i++) {
      Key key;
      paint(key, pattern, keys.dtype, noise.fork(i));
      if (const Noise special = noise.fork(i).fork("special"); special.chance(0, specials))
        key[special.below(1, SAMEBITS_HEAD_DIM)] =
            kInfinityBits | (special(2) & (special.chance(3, 40) ? kSignBit : UINT32_MAX));
      for (int64_t at = i * SAMEBITS_HEAD_DIM; const uint32_t bits : key) {
        if (keys.dtype == SAMEBITS_FLOAT32)
          static_cast<uint32_t*>(keys.data)[at++] = bits;
        else
          static_cast<uint16_t*>(keys.data)[at++] =
              keys.dtype == SAMEBITS_FLOAT16 ? float16_bits(bits) : bits >> 16;
      }
    }
  };
}

}  // namespace samebits::properties
