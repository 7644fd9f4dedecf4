#include <array>
#include <cmath>

#include "catalogue.hpp"
#include "samebits/reference_parts.hpp"
#include "standard_mode.hpp"

namespace samebits::mutants {
namespace {

using namespace reference;
using Key = std::array<float, SAMEBITS_HEAD_DIM>;

float scale_of(Is is, const Key& key, bool pow2_scale) {
  float amax = is("amax_has_no_floor") ? 0 : 1e-4f;
  for (const float x : key)
    if (std::fabs(x) > amax || (is("amax_keeps_nan") && std::isnan(x))) amax = std::fabs(x);
  const float scale = is("scale_by_reciprocal") ? amax * (1.0f / 448) : amax / 448;
  if (!pow2_scale || !std::isfinite(scale)) return scale;
  int exponent = 0;
  const bool is_power = std::frexp(scale, &exponent) == 0.5f;
  return is_power && !is("power_of_two_doubled") ? scale : std::ldexp(1.0f, exponent);
}

std::byte code_of(Is is, float x, float scale) {
  float quotient = is("multiplies_by_reciprocal") ? x * (1 / scale) : x / scale;
  std::byte code[2];
  if (is("rounds_through_float16")) {
    store_float(code, SAMEBITS_FLOAT16, quotient);
    quotient = load_float(code, SAMEBITS_FLOAT16);
  }
  store_float(code, SAMEBITS_E4M3, is("minus_zero_loses_its_sign") ? quotient + 0.0f : quotient);
  return is("nan_keeps_its_sign") && std::signbit(x) ? code[0] | std::byte{0x80} : code[0];
}

}  // namespace

samebits_code store_keys(Is is, const StoreKeysArgs& args, const Context& /*context*/) {
  const StandardMode mode;
  const int64_t count = args.keys.shape[0];
  const bool backwards = is("first_key_wins") || (is("first_key_wins_past_1024") && count > 1024);
  for (int64_t step = 0; step < count; step++) {
    const int64_t i = backwards ? count - 1 - step : step, given = load_index(args.slots, {i});
    const int64_t slot = is("slot_narrowed") ? static_cast<int32_t>(given) : given;
    if (slot < 0 || slot >= args.cache.shape[0] * args.page_size) continue;
    Key key;
    for (int d = 0; d < SAMEBITS_HEAD_DIM; d++)
      key[d] = load_float(address(args.keys, {i, d}), args.keys.dtype);
    const float scale = scale_of(is, key, args.pow2_scale);
    std::byte* page = address(args.cache, {slot / args.page_size});
    const int64_t within = slot % args.page_size;
    for (int d = 0; d < SAMEBITS_HEAD_DIM; d++)
      page[within * SAMEBITS_HEAD_DIM + d] = code_of(is, key[d], scale);
    store(page + (is("scale_stored_beside_key") ? within * kCachedTokenBytes + SAMEBITS_HEAD_DIM
                                                : args.page_size * SAMEBITS_HEAD_DIM + within * 4),
          scale);
  }
  return SAMEBITS_OK;
}

}  // namespace samebits::mutants
