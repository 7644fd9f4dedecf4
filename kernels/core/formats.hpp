// Conversions between number formats: round to nearest even, keep subnormals, give one NaN.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

#include "core/host_device.hpp"

namespace samebits {

inline constexpr uint32_t kFloat32Nan = 0x7FFFFFFF, kFloat32Infinity = 0x7F800000, kFloat32Sign = 0x80000000;
inline constexpr uint16_t kHalfNan = 0x7FFF;  // in float16 and bfloat16 alike

SAMEBITS_HOST_DEVICE constexpr uint32_t bits_of(float value) { return __builtin_bit_cast(uint32_t, value); }
SAMEBITS_HOST_DEVICE constexpr float float_from_bits(uint32_t bits) {
  return __builtin_bit_cast(float, bits);
}

SAMEBITS_HOST_DEVICE constexpr bool is_nan(float value) {
  return (bits_of(value) & ~kFloat32Sign) > kFloat32Infinity;
}
SAMEBITS_HOST_DEVICE constexpr float canonical_nan(float value) {
  return is_nan(value) ? float_from_bits(kFloat32Nan) : value;
}

// g++ moves float arithmetic into the arms of a ?: and then cannot vectorise the loop around it.
SAMEBITS_HOST_DEVICE constexpr uint32_t choose(bool first, uint32_t a, uint32_t b) {
  return b ^ ((a ^ b) & (0u - first));
}

SAMEBITS_HOST_DEVICE constexpr float from_bfloat16(uint16_t bits) {
  return canonical_nan(float_from_bits(uint32_t{bits} << 16));
}

SAMEBITS_HOST_DEVICE uint16_t to_bfloat16(float value) {
#ifdef __CUDA_ARCH__
  return __bfloat16_as_ushort(__float2bfloat16_rn(value));
#else
  const uint32_t bits = bits_of(value);
  return is_nan(value) ? kHalfNan : static_cast<uint16_t>((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
#endif
}

SAMEBITS_HOST_DEVICE float from_float16(uint16_t bits) {
#ifdef __CUDA_ARCH__
  return canonical_nan(__half2float(__ushort_as_half(bits)));
#else
  const uint32_t sign = uint32_t{bits} >> 15 << 31, magnitude = bits & 0x7FFFu;
  const uint32_t subnormal = bits_of(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24f);
  const uint32_t finite = choose(magnitude < 0x400, subnormal, (magnitude << 13) + ((127 - 15) << 23));
  const uint32_t number = sign | choose(magnitude == 0x7C00, kFloat32Infinity, finite);
  return float_from_bits(choose(magnitude > 0x7C00, kFloat32Nan, number));
#endif
}

SAMEBITS_HOST_DEVICE uint16_t to_float16(float value) {
#ifdef __CUDA_ARCH__
  return __half_as_ushort(__float2half_rn(value));
#else
  const uint32_t sign = bits_of(value) >> 31 << 15, magnitude = bits_of(value) & ~kFloat32Sign;
  if (is_nan(value)) return kHalfNan;
  if (magnitude >= bits_of(0x1p16f)) return static_cast<uint16_t>(sign | 0x7C00);
  // Adding a half rounds a small value to a multiple of 2^-24, which is float16's subnormal step.
  if (magnitude < bits_of(0x1p-14f))
    return static_cast<uint16_t>(sign | (bits_of(float_from_bits(magnitude) + 0.5f) - bits_of(0.5f)));
  return static_cast<uint16_t>(sign | (magnitude - ((127 - 15) << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13);
#endif
}

SAMEBITS_HOST_DEVICE constexpr float from_e4m3(uint8_t code) {
  const uint32_t sign = uint32_t{code} >> 7 << 31, magnitude = code & 0x7Fu;
  if (magnitude == 0x7F) return float_from_bits(kFloat32Nan);
  if (magnitude < 8) return float_from_bits(sign | bits_of(static_cast<float>(magnitude) * 0x1p-9f));
  return float_from_bits(sign | ((magnitude << 20) + ((127 - 7) << 23)));
}

inline constexpr float kLargestE4m3 = 448;

// Saturates, infinities too.
SAMEBITS_HOST_DEVICE uint8_t to_e4m3(float value) {
  const uint32_t sign = bits_of(value) >> 31 << 7, magnitude = bits_of(value) & ~kFloat32Sign;
  // Adding 2^14 rounds a small value to a multiple of 2^-9, which is e4m3's subnormal step.
  const uint32_t subnormal = bits_of(float_from_bits(magnitude) + 0x1p14f) - bits_of(0x1p14f);
  const uint32_t normal = (magnitude - ((127 - 7) << 23) + 0x7FFFF + (magnitude >> 20 & 1)) >> 20;
  const uint32_t code = choose(magnitude < bits_of(0x1p-6f), subnormal, choose(normal < 0x7E, normal, 0x7E));
  return static_cast<uint8_t>(choose(is_nan(value), 0x7F, sign | code));
}

}  // namespace samebits
