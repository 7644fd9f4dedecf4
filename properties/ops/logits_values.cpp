// Queries, keys, weights and scales.
#include "ops/logits_values.hpp"

#include <algorithm>
#include <array>

#include "ops/float_bits.hpp"

namespace samebits::properties {
namespace {

// Gaussian codes hide most errors of summation order, and evenly random ones show them.
enum Pattern {
  kGaussian,
  kRandom,
  kExactSums,
  kOneHot,
  kTinyCodes,
  kWideFactors,
  kTinyFactors,
  kZeroFactors,
  kPatterns
};

constexpr uint8_t kCodeSign = 0x80, kCodeNan = 0x7F, kCodeOne = 0x38;

// The code of units / 64, toward zero, for units below 512.
constexpr uint8_t code_of(unsigned units) {
  const int exponent = static_cast<int>(std::bit_width(units));
  return units == 0 ? 0 : static_cast<uint8_t>(exponent << 3 | (units << 4 >> exponent & 7));
}

constexpr uint8_t magnitude_for(int pattern, unsigned dice) {
  switch (pattern) {
    case kGaussian:
      return code_of(dice < 96 ? dice * 3 / 4 : 72 + (dice - 96) + (dice - 96) * (dice - 96) / 12);
    case kExactSums: return code_of(dice % 4 * 64);
    case kTinyCodes: return dice % 16;
    default: return dice == kCodeNan ? 0 : dice;
  }
}

// From a random byte to a code, for each pattern.
constexpr auto kCodes = [] {
  std::array<std::array<uint8_t, 256>, kPatterns> codes = {};
  for (int pattern = 0; pattern < kPatterns; pattern++)
    for (unsigned dice = 0; dice < 256; dice++)
      codes[pattern][dice] = (dice & kCodeSign) | magnitude_for(pattern, dice & 0x7F);
  return codes;
}();

struct Painter {
  int64_t pattern, specials;

  void paint_vectors(std::span<uint8_t> codes, Noise noise) const {
    noise.fill(std::as_writable_bytes(codes));
    if (const auto& table = kCodes[pattern]; table == kCodes[kRandom]) {
      for (uint8_t& code : codes)
        code = (code & kCodeNan) == kCodeNan ? code & kCodeSign : code;  // this vectorises
    } else {
      for (uint8_t& code : codes) code = table[code];
    }
    for (size_t vector = 0; specials > 0 && vector < codes.size() / SAMEBITS_HEAD_DIM; vector++)
      if (noise.chance(2 * vector, specials))
        codes[vector * SAMEBITS_HEAD_DIM + noise.below(2 * vector + 1, SAMEBITS_HEAD_DIM)] |= kCodeNan;
  }

  void paint_query(std::span<uint8_t> codes, Noise noise) const {
    if (pattern != kOneHot) return paint_vectors(codes, noise);
    std::ranges::fill(codes, 0);
    for (size_t head = 0; head < codes.size() / SAMEBITS_HEAD_DIM; head++)
      codes[head * SAMEBITS_HEAD_DIM + noise.below(2 * head, SAMEBITS_HEAD_DIM)] =
          kCodeOne | (noise(2 * head + 1) & kCodeSign);
  }

  uint32_t factor_bits(uint32_t word, bool is_scale) const {
    const uint32_t fraction = word & 0x007FFFFF, sign = word & kSignBit, dice = word >> 23 & 0xFF;
    switch (pattern) {
      case kExactSums:
      case kOneHot:
        return fixed_point_bits<2>(is_scale ? 1 << dice % 5 : static_cast<int32_t>(dice % 9) * 4 - 16);
      case kWideFactors: return sign | dice % 255 << 23 | fraction;
      case kTinyFactors: return sign | (is_scale ? 100 + dice % 28 : dice % 6) << 23 | fraction;
      case kZeroFactors: return dice % 3 == 0 ? sign : normal_bits(word) | kSignBit;
      default: return is_scale ? (118 + dice % 4) << 23 | fraction : normal_bits(word);
    }
  }

  // A single special weight spoils a whole row, so they are rarer than special scales.
  void paint_factors(std::span<uint32_t> words, bool is_scale, Noise noise) const {
    noise.fill(std::as_writable_bytes(words));
    for (uint32_t& word : words) word = factor_bits(word, is_scale);
    for (size_t i = 0; specials > 0 && i < words.size(); i++)
      if (noise.below(2 * i, is_scale ? 200 : 3000) < specials)
        words[i] = kInfinityBits | (noise(2 * i + 1) & (noise(2 * i + 1) & 1 ? kSignBit : UINT32_MAX));
  }

  void paint_page(std::span<uint8_t> page, int64_t page_size, Noise noise) const {
    const std::span keys = page.first(page_size * SAMEBITS_HEAD_DIM), rest = page.subspan(keys.size());
    paint_vectors(keys, noise);
    paint_factors({reinterpret_cast<uint32_t*>(rest.data()), rest.size() / 4}, true, noise.fork("scales"));
  }
};

template <class T>
std::span<T> elements(const Tensor& dense) {
  return {static_cast<T*>(dense.data), static_cast<size_t>(element_count(dense))};
}

// Calls paint(row, noise) for each of a dense tensor's rows of this many elements.
template <class T, class Paint>
void for_each_row(const Tensor& tensor, int64_t size, Noise noise, const Paint& paint) {
  for (int64_t row = 0; row < element_count(tensor) / size; row++)
    paint(std::span(static_cast<T*>(tensor.data) + row * size, size), noise.fork(row));
}

}  // namespace

std::vector<Knob> with_logit_value_knobs(std::vector<Knob> knobs) {
  knobs.insert(knobs.end(), {choice_knob("pattern", {{"gaussian", 2},
                                                     {"random", 6},
                                                     {"exact_sums", 3},
                                                     {"one_hot", 3},
                                                     {"tiny_codes", 1},
                                                     {"wide_factors", 1},
                                                     {"tiny_factors", 1},
                                                     {"zero_factors", 1}}),
                             number_knob("specials", 0, 100, {{15, 0}, {2, 3}, {3, 30}})});  // a percentage
  return knobs;
}

LogitValues logit_values(Builder& knobs) {
  const Painter painter = {knobs["pattern"], knobs["specials"]};
  return {
      .q =
          [=](const Tensor& q, Noise noise) {
            for_each_row<uint8_t>(q, element_count(q, q.rank - 2), noise,
                                  [&](auto codes, Noise row) { painter.paint_query(codes, row); });
          },
      .weights =
          [=](const Tensor& weights, Noise noise) {
            for_each_row<uint32_t>(weights, weights.shape[1], noise,
                                   [&](auto words, Noise row) { painter.paint_factors(words, false, row); });
          },
      .keys = [=](const Tensor& keys, Noise noise) { painter.paint_vectors(elements<uint8_t>(keys), noise); },
      .scales = [=](const Tensor& scales,
                    Noise noise) { painter.paint_factors(elements<uint32_t>(scales), true, noise); },
      .cache = [=](int64_t page_size) -> Fill {
        return [=](const Tensor& cache, Noise noise) {
          for_each_row<uint8_t>(cache, element_count(cache, 1), noise,
                                [&](auto page, Noise one) { painter.paint_page(page, page_size, one); });
        };
      }};
}

}  // namespace samebits::properties
