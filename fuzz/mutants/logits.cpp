#include <array>
#include <bit>
#include <cmath>
#include <vector>

#include "catalogue.hpp"
#include "samebits/reference.hpp"
#include "samebits/reference_parts.hpp"
#include "standard_mode.hpp"

namespace samebits::mutants {
namespace {

using namespace reference;

struct Vector {
  const std::byte* codes;
  std::array<float, SAMEBITS_HEAD_DIM> values;
};

class Decoder {
 public:
  explicit Decoder(Is is) {
    for (int code = 0; code < 256; code++) {
      const auto byte = static_cast<std::byte>(code);
      values_[code] =
          is("subnormal_codes_flushed") && (code & 0x78) == 0 ? 0 : load_float(&byte, SAMEBITS_E4M3);
    }
    if (is("minus_zero_code_is_nan")) values_[0x80] = NAN;
    if (is("nan_code_is_480")) values_[0x7F] = 480, values_[0xFF] = -480;
  }

  Vector operator()(const std::byte* codes) const {
    Vector vector = {codes, {}};
    for (int i = 0; i < SAMEBITS_HEAD_DIM; i++) vector.values[i] = values_[static_cast<uint8_t>(codes[i])];
    return vector;
  }

  std::vector<Vector> queries(const LogitsRow& row) const {
    std::vector<Vector> heads(row.heads);
    for (int64_t h = 0; h < row.heads; h++) heads[h] = (*this)(row.query(h));
    return heads;
  }

 private:
  std::array<float, 256> values_;
};

float dot_of(Is is, const Vector& a, const Vector& b) {
  if (is("logits_14_bit_dots") || is("any_order_overstates_bits"))
    return dot(reinterpret_cast<const uint8_t*>(a.codes), reinterpret_cast<const uint8_t*>(b.codes),
               SAMEBITS_HOPPER);
  float total = 0;
  if (is("logits_one_by_one") || is("dot_in_another_order") || is("any_order_skips_a_product") ||
      is("prefill_one_by_one") || is("prefill_sums_in_another_order")) {
    for (int i = is("any_order_skips_a_product"); i < SAMEBITS_HEAD_DIM; i++)
      total += a.values[i] * b.values[i];
    return total;
  }
  for (int run = 0; run < SAMEBITS_HEAD_DIM; run += 32) {
    float halves[2] = {};
    for (int i = run; i < run + 32; i++) halves[i % 2] += a.values[i] * b.values[i];
    total += halves[0] + halves[1];
  }
  return total;
}

float head_sum(Is is, const LogitsRow& row, const std::vector<Vector>& queries, const Vector& key,
               float scale) {
  float r[SAMEBITS_MAX_HEADS] = {}, w[SAMEBITS_MAX_HEADS] = {}, s[8] = {};
  for (int64_t h = 0; h < row.heads; h++)
    r[h] = std::max(0.0f, dot_of(is, queries[h], key)), w[h] = row.weight(h);
  if (kVariants[is.index].level == SAMEBITS_ANY_ORDER) {
    for (int64_t h = 0; h < row.heads; h++) s[0] += r[h] * scale * w[h];
    return s[0];
  }
  for (int c = 0; c < 8; c++) s[c] = std::fma(r[c], w[c], r[c + 8] * w[c + 8]);
  for (int64_t h = 16; h < (row.heads + 15) / 16 * 16; h++) s[h % 8] = std::fma(r[h], w[h], s[h % 8]);
  return ((s[0] + s[1]) * scale + (s[2] + s[3]) * scale) + ((s[4] + s[5]) * scale + (s[6] + s[7]) * scale);
}

LogitsRow::Token token_at(Is is, const PagedMqaLogitsArgs& args, const LogitsRow& row, int64_t position) {
  const int64_t pages = args.cache.shape[0], within = position % args.page_size;
  int64_t page = load_index(args.page_table, {row.row / row.next_n, position / args.page_size});
  if (is("bad_page_clamped")) page = std::min(page, pages - 1);
  if (page < 0 || page >= pages) return {nullptr, 0};
  const int64_t offset = page * args.cache.strides[0];
  const std::byte* keys = static_cast<const std::byte*>(args.cache.data) +
                          (is("page_offset_wraps") ? static_cast<uint32_t>(offset) : offset);
  if (is("page_rounded_to_16")) keys -= reinterpret_cast<uintptr_t>(keys) % 16;
  const std::byte* key = keys + within * SAMEBITS_HEAD_DIM;
  if (is("scales_interleaved"))
    return {key, load<float>(keys + within * kCachedTokenBytes + SAMEBITS_HEAD_DIM)};
  return {key, load<float>(keys + args.page_size * SAMEBITS_HEAD_DIM + within * 4)};
}

// Skips the empty rows, without looking where the lengths end.
void schedule(const PagedMqaLogitsArgs& args) {
  const auto* lengths = static_cast<const volatile std::byte*>(args.lengths.data);
  for (int64_t row = 0; row < args.logits.shape[0]; row++)
    if (LogitsRow(args, row).length > 0) return;
  if (args.logits.shape[0] > 0) static_cast<void>(std::byte{lengths[span_bytes(args.lengths)]});
}

Window window_of(Is is, const MqaLogitsArgs& args, int64_t row) {
  const int64_t width = args.keys.shape[0];
  if (is("neighbours_share_a_window")) row -= row % 2;
  int64_t start = load_index(args.starts, {row});
  start = std::clamp<int64_t>(is("start_narrowed") ? static_cast<int32_t>(start) : start, 0, width);
  const int64_t length = std::max<int64_t>(load_index(args.lengths, {}, row), 0);
  return {start, std::min(is("length_is_an_end") ? length - start : length,
                          width - start + is("window_passes_keys"))};
}

const std::byte* key_at(Is is, const Tensor& keys, int64_t column) {
  const int64_t offset = column * (is("keys_taken_as_dense") ? SAMEBITS_HEAD_DIM : keys.strides[0]);
  return static_cast<const std::byte*>(keys.data) +
         (is("key_offset_wraps") ? static_cast<uint32_t>(offset) : offset);
}

}  // namespace

samebits_code logits(Is is, const PagedMqaLogitsArgs& args, const Context& /*context*/) {
  const StandardMode mode;
  const Decoder decode(is);
  if (is("scheduler_passes_lengths")) schedule(args);
  for (int64_t r = 0; r < args.logits.shape[0]; r++) {
    const LogitsRow row(args, r);
    const std::vector<Vector> queries = decode.queries(row);
    for (int64_t t = 0; t < (args.fill_tail || is("tail_overwritten") ? args.logits.shape[1] : row.length);
         t++) {
      const auto [key, scale] = t < row.length ? token_at(is, args, row, t) : LogitsRow::Token();
      const float logit = key == nullptr ? -INFINITY : head_sum(is, row, queries, decode(key), scale);
      if (is("bfloat16_truncated") && args.logits.dtype == SAMEBITS_BFLOAT16 && !std::isnan(logit))
        store(address(args.logits, {r, t}), static_cast<uint16_t>(std::bit_cast<uint32_t>(logit) >> 16));
      else
        store_float(address(args.logits, {r, t}), args.logits.dtype, logit);
    }
  }
  return SAMEBITS_OK;
}

samebits_code prefill(Is is, const MqaLogitsArgs& args, const Context& /*context*/) {
  const StandardMode mode;
  const Decoder decode(is);
  for (int64_t r = 0; r < args.logits.shape[0]; r++) {
    const LogitsRow row(args, r);
    const std::vector<Vector> queries = decode.queries(row);
    const auto [start, length] = window_of(is, args, r);
    for (int64_t t = is("only_the_right_tail_filled") ? start : 0; args.fill_tail && t < args.logits.shape[1];
         t++)
      store_float(address(args.logits, {r, t}), args.logits.dtype, -INFINITY);
    for (int64_t t = start; t < start + length; t++)
      store_float(address(args.logits, {r, is("columns_are_relative") ? t - start : t}), args.logits.dtype,
                  head_sum(is, row, queries, decode(key_at(is, args.keys, t)), row.token(t).scale));
  }
  return SAMEBITS_OK;
}

}  // namespace samebits::mutants
