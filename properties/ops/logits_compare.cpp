#include "ops/logits_compare.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cmath>

#include "engine/compare.hpp"
#include "samebits/reference_parts.hpp"

namespace samebits::properties {
namespace {

using namespace reference;

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

// The largest power of two that divides a value; infinity for 0.
double unit_of(double value) {
  if (value == 0) return kUnbounded;
  int exponent = 0;
  const auto significand = static_cast<uint64_t>(std::ldexp(std::frexp(std::abs(value), &exponent), 53));
  return std::ldexp(1, exponent - 53 + std::countr_zero(significand));
}

// An e4m3 vector in units of 2^-9, where all sums of products are exact integers.
struct Vector {
  explicit Vector(const std::byte* codes) {
    for (int i = 0; i < SAMEBITS_HEAD_DIM; i++) {
      const int code = static_cast<int>(codes[i]), exponent = code >> 3 & 15, fraction = code & 7;
      const int32_t magnitude = exponent == 0 ? fraction : (8 + fraction) << (exponent - 1);
      has_nan |= (code & 0x7F) == 0x7F;
      value[i] = code & 0x80 ? -magnitude : magnitude;
      size[i] =
          magnitude == 0 ? 0 : std::max(magnitude, 8);  // hardware aligns a subnormal as the least normal
    }
  }

  std::array<int32_t, SAMEBITS_HEAD_DIM> value, size;
  bool has_nan = false;
};

struct Estimate {
  double exact, error;  // every order of summation gives a result within `error` of `exact`
};

Estimate rectified_dot(const Vector& a, const Vector& b, int bits) {
  if (a.has_nan || b.has_nan) return {0, 0};
  int64_t sum = 0, size = 0, used_bits = 0;
  for (int i = 0; i < SAMEBITS_HEAD_DIM; i++) {
    const int64_t product = int64_t{a.value[i]} * b.value[i];
    sum += product, used_bits |= product, size += int64_t{a.size[i]} * b.size[i];
  }
  // An addition keeps `bits` bits of its largest operand, so it may cut the other operand, and then the sum.
  const bool fits =
      size == 0 ||
      static_cast<int>(std::bit_width<uint64_t>(size)) - std::countr_zero<uint64_t>(used_bits) <= bits;
  const double exact = static_cast<double>(sum) * 0x1p-18;
  const double error =
      fits ? 0 : 2 * SAMEBITS_HEAD_DIM * std::ldexp(static_cast<double>(size), 1 - bits - 18);
  return {std::max(exact, 0.0), exact + error <= 0 ? 0 : error};
}

// The head sum is in float32, with the scale applied at any point.
Estimate estimate_logit(const LogitsRow& row, const std::vector<Vector>& queries,
                        const LogitsRow::Token& token, int bits) {
  const Vector key(token.key);
  const double scale = std::abs(token.scale);
  double sum = 0, size = 0, inherited = 0, unit = kUnbounded, largest_factor = std::max(scale, 1.0),
         finest_factor = unit_of(scale);
  for (int64_t h = 0; h < row.heads; h++) {
    const auto [r, error] = rectified_dot(queries[h], key, bits);
    const double w = row.weight(h);
    if (!std::isfinite(w) || !std::isfinite(scale)) return {0, kUnbounded};
    sum += r * w, size += (r + error) * std::abs(w), inherited += error * std::abs(w);
    unit = std::min(unit, unit_of(r) * unit_of(w));
    largest_factor = std::max({largest_factor, r + error, std::abs(w)});
    finest_factor = std::min({finest_factor, unit_of(r), unit_of(w)});
  }
  if (std::max(size, largest_factor) * std::max(scale, 1.0) > 0x1p127) return {0, kUnbounded};
  const bool fits =
      (size == 0 || scale == 0 || size * scale < 0x1p24 * unit * unit_of(scale)) && finest_factor >= 0x1p-40;
  if (inherited == 0 && fits) return {sum * token.scale, 0};
  const auto roundings = static_cast<double>(row.heads + 3);
  return {sum * token.scale,
          scale * (inherited + roundings * 0x1p-23 * size) + 2 * roundings * 0x1p-149 * largest_factor};
}

Mismatch judge_logit(const std::byte* logit, DType dtype, Estimate estimate) {
  if (estimate.error == kUnbounded) return std::nullopt;  // infinities and NaN then depend on the order
  if (estimate.error == 0) {
    std::byte rounded[4];
    store_float(rounded, dtype, static_cast<float>(estimate.exact));
    if (load_float(logit, dtype) == load_float(rounded, dtype)) return std::nullopt;
    return fmt::format("every order of summation gives exactly {}", estimate.exact);
  }
  if (dtype == SAMEBITS_BFLOAT16)
    estimate.error += 0x1p-8 * (std::abs(estimate.exact) + estimate.error) + 0x1p-134;
  if (std::abs(load_float(logit, dtype) - estimate.exact) <= estimate.error) return std::nullopt;
  return fmt::format("every order of summation comes within {:.3g} of {:.9g}", estimate.error,
                     estimate.exact);
}

}  // namespace

template <class Args>
Mismatch compare_logits(const Case& call, const Results& expected, const Results& got,
                        const Leniency& leniency) {
  const auto args = call.args<Args>(&got);
  const Argument& logits = *call.find("logits");
  const Bytes &right = expected[&logits - call.tensors.data()], &given = got[&logits - call.tensors.data()];
  const int64_t width = logits.shape[1], size = bytes_of(logits.dtype);
  for (int64_t r = 0; r < logits.shape[0]; r++) {
    const LogitsRow row(args, r);
    std::vector<Vector> queries;
    queries.reserve(row.heads);
    for (int64_t h = 0; h < row.heads; h++) queries.emplace_back(row.query(h));
    for (int64_t t = 0; t < width; t++) {
      if (leniency.dirty_tail && !args.fill_tail && !row.covers(t)) continue;
      const int64_t element = r * width + t;
      if (std::memcmp(&right[element * size], &given[element * size], size) == 0) continue;
      const auto difference = [&] { return describe_difference(logits, element, right, given); };
      if (!row.covers(t))
        return fmt::format("{}\nthe row's length is {}{}", difference(), row.length,
                           row.start > 0 ? fmt::format(", from column {}", row.start) : "");
      const LogitsRow::Token token = row.token(t);
      if (leniency.level == SAMEBITS_SAME_BITS || token.key == nullptr) return difference();
      const Estimate estimate = estimate_logit(row, queries, token, leniency.accumulator_bits);
      if (const Mismatch why = judge_logit(&given[element * size], logits.dtype, estimate))
        return difference() + "\n" + *why;
    }
  }
  return std::nullopt;
}

template Mismatch compare_logits<PagedMqaLogitsArgs>(const Case&, const Results&, const Results&,
                                                     const Leniency&);
template Mismatch compare_logits<MqaLogitsArgs>(const Case&, const Results&, const Results&, const Leniency&);

}  // namespace samebits::properties
