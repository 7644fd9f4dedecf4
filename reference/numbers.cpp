// Number formats, from their definitions.
#include <cmath>

#include "samebits/reference_parts.hpp"

namespace samebits::reference {
namespace {

struct Format {
  int exponent_bits, fraction_bits;

  int least_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
  uint32_t sign() const { return 1u << (exponent_bits + fraction_bits); }
  uint32_t infinity() const { return sign() - (1u << fraction_bits); }
};
constexpr Format kFloat16 = {5, 10}, kBfloat16 = {8, 7}, kE4m3 = {4, 3};

float finite_value(uint32_t bits, Format format) {
  const int field = static_cast<int>((bits & ~format.sign()) >> format.fraction_bits);
  const uint32_t one = 1u << format.fraction_bits, significand = bits % one + (field > 0 ? one : 0);
  const int exponent = format.least_exponent() + std::max(field - 1, 0);
  const float magnitude = std::ldexp(static_cast<float>(significand), exponent - format.fraction_bits);
  return bits & format.sign() ? -magnitude : magnitude;
}

float decode(uint32_t bits, Format format) {
  const uint32_t magnitude = bits & ~format.sign();
  if (magnitude > format.infinity()) return NAN;
  if (magnitude == format.infinity()) return bits & format.sign() ? -INFINITY : INFINITY;
  return finite_value(bits, format);
}

// Whatever is too large gets the magnitude `most`.
uint16_t encode(float value, Format format, uint32_t most) {
  if (std::isnan(value)) return static_cast<uint16_t>(format.sign() - 1);
  uint32_t magnitude = most;
  if (std::isfinite(value)) {
    const int exponent = std::max(std::ilogb(value), format.least_exponent());
    const float significand = std::nearbyint(std::ldexp(std::fabs(value), format.fraction_bits - exponent));
    // The significand's leading bit, and any carry from rounding, add to the exponent field.
    const uint32_t bits =
        ((exponent - format.least_exponent()) << format.fraction_bits) + static_cast<uint32_t>(significand);
    magnitude = std::min(bits, most);
  }
  return static_cast<uint16_t>(magnitude | (std::signbit(value) ? format.sign() : 0));
}

}  // namespace

float load_float(const std::byte* from, DType dtype) {
  if (dtype == SAMEBITS_FLOAT32) return load<float>(from);
  if (dtype == SAMEBITS_FLOAT16) return decode(load<uint16_t>(from), kFloat16);
  if (dtype == SAMEBITS_BFLOAT16) return decode(load<uint16_t>(from), kBfloat16);
  const auto code = load<uint8_t>(from);
  return (code & 0x7F) == 0x7F ? NAN : finite_value(code, kE4m3);
}

void store_float(std::byte* to, DType dtype, float value) {
  if (dtype == SAMEBITS_FLOAT16)
    store(to, encode(value, kFloat16, kFloat16.infinity()));
  else if (dtype == SAMEBITS_BFLOAT16)
    store(to, encode(value, kBfloat16, kBfloat16.infinity()));
  else if (dtype == SAMEBITS_E4M3)
    store(to, static_cast<uint8_t>(encode(value, kE4m3, 0x7E)));  // 448
  else if (std::isnan(value))
    store(to, uint32_t{0x7FFFFFFF});
  else
    store(to, value);
}

}  // namespace samebits::reference
