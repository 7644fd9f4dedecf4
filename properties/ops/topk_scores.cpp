// Rows of scores. A score depends on its row and column, never on the shape, so shrinking keeps it.
#include "ops/topk_scores.hpp"

#include <algorithm>

#include "ops/float_bits.hpp"

namespace samebits::properties {
namespace {

enum Pattern {
  kNormal,
  kUniform,
  kEqual,
  kRamp,
  kDescending,
  kClose,
  kFewValues,
  kSparse,
  kNearZero,
  kLowest,
  kBits,
  kIndexer,
  kPeriodic,
  kDecoys
};
enum Special { kNan, kInfinity, kMinusInfinity, kMixed };

struct Format {
  uint32_t sign, one, infinity;
};

Format format_of(DType dtype) {
  if (dtype == SAMEBITS_FLOAT32) return {kSignBit, kOneBits, kInfinityBits};
  return dtype == SAMEBITS_BFLOAT16 ? Format{0x8000, 0x3F80, 0x7F80} : Format{0x8000, 0x3C00, 0x7C00};
}

// Toward zero, for float32 bits of a magnitude below 2^16.
uint32_t truncated_to_float16(uint32_t bits) {
  const int32_t magnitude = static_cast<int32_t>((bits & ~kSignBit) >> 13) - ((127 - 15) << 10);
  return (bits & kSignBit) >> 16 | static_cast<uint32_t>(magnitude < 0x400 ? 0 : magnitude);
}

// Turns random words into the scores of some columns of one row.
class Painter {
 public:
  Painter(Builder& knobs)
      : dtype_(knobs.dtype("scores")),
        format_(format_of(dtype_)),
        pattern_(knobs["pattern"]),
        spread_(pattern_ >= kClose && pattern_ != kBits ? static_cast<int>(knobs["spread"]) : 0),
        specials_(knobs["specials"]),
        special_(specials_ > 0 ? knobs["special"] : 0) {}

  uint32_t highest() const { return format_.infinity - 1; }

  void paint(std::span<uint32_t> words, uint32_t first, int64_t length, Noise noise) const {
    noise.fill(std::as_writable_bytes(words), first);
    paint_pattern(words, first, length, noise);
    if (specials_ == 0) return;
    uint32_t dice[kChunk];
    noise.fork("specials").fill(std::as_writable_bytes(std::span(dice, words.size())), first);
    const auto threshold = static_cast<uint32_t>(specials_ * 65536 / 100);
    for (size_t i = 0; i < words.size(); i++)
      if (dice[i] >> 16 < threshold) words[i] = special_value(dice[i]);
  }

  static constexpr int64_t kChunk = 2048;

 private:
  uint32_t special_value(uint32_t dice) const {
    const auto [sign, one, infinity] = format_;
    const int64_t kind = special_ == kMixed ? dice % kMixed : special_;
    if (kind == kNan)
      return infinity | (dice & 4 ? sign : 0) | (dice & 8 ? sign - 1 : (dice * 0x9E3779B9 & (sign - 1)) | 1);
    return kind == kInfinity ? infinity : sign | infinity;
  }

  void paint_pattern(std::span<uint32_t> words, uint32_t first, int64_t length, Noise noise) const {
    // These give bits in the scores' own format.
    const auto each = [=](auto score) {
      for (uint32_t i = 0; i < words.size(); i++) words[i] = score(words[i], first + i);
    };
    // These give float32 bits.
    const auto each_narrowed = [&](auto score) {
      each(score);
      if (dtype_ == SAMEBITS_BFLOAT16) each([](uint32_t bits, uint32_t) { return bits >> 16; });
      if (dtype_ == SAMEBITS_FLOAT16)
        each([](uint32_t bits, uint32_t) { return truncated_to_float16(bits); });
    };
    const uint32_t sign = format_.sign, one = format_.one, infinity = format_.infinity;
    const uint32_t steps = std::bit_floor(infinity - one - 1) - 1;  // a mask of steps that stay finite
    const uint32_t near = ((1u << spread_) - 1) & steps, few = (2u << spread_ % 5) - 1;
    switch (pattern_) {
      case kNormal: return each_narrowed([](uint32_t word, uint32_t) { return normal_bits(word); });
      case kUniform:
        return each_narrowed([](uint32_t word, uint32_t) { return fixed_point_bits<24>(word >> 8); });
      case kEqual: return each([=](uint32_t, uint32_t) { return one; });
      case kRamp: return each([=](uint32_t, uint32_t i) { return one + (i & steps); });
      case kDescending: return each([=](uint32_t, uint32_t i) { return sign | (one + (i & steps)); });
      case kClose: return each([=](uint32_t word, uint32_t) { return one + (word & near); });
      case kFewValues:
        return each_narrowed(
            [=](uint32_t word, uint32_t) { return fixed_point_bits<1>((word & few) - few / 2); });
      case kSparse:
        return each_narrowed(
            [=](uint32_t word, uint32_t) { return word >> 24 <= few ? normal_bits(word) & ~kSignBit : 0; });
      case kNearZero: return each([=](uint32_t word, uint32_t) { return word & (sign | near >> 1); });
      case kLowest:
        return each([=](uint32_t word, uint32_t) { return sign | (infinity - 1 - (word & near)); });
      case kBits:
        return each([=](uint32_t word, uint32_t) {
          return (word & infinity) == infinity ? word & ~(sign >> 1) : word;
        });
      case kIndexer: return each_narrowed(indexer_scores(length, noise));
      case kDecoys:
        return each_narrowed(Decoys{static_cast<uint64_t>(std::max<int64_t>(length, 1)), spread_});
      default:  // high scores at a power-of-two stride, which a regular sample always or never meets
        return each_narrowed([phase = static_cast<uint32_t>(noise(0) % 2 * noise(1)),
                              mask = (2u << spread_ % 10) - 1](uint32_t word, uint32_t i) {
          return fixed_point_bits<20>(bell_units(word) / 8 +
                                      (((i ^ phase) & mask) <= mask / 8 ? 4 << 20 : 0));
        });
    }
  }

  // Normal scores around the points where the GPU kernels sample, and elsewhere narrow ones at some level
  // from -3 to 3. A guess at the k-th score is then too high, too low, or right with far too many scores near
  // it.
  struct Decoys {
    uint32_t operator()(uint32_t word, uint32_t i) const {
      const auto stratum = static_cast<uint32_t>(i * uint64_t{256} / length);
      const uint64_t point = (stratum << 24 | stratum * stratum * 0x9E3779B1 >> 8) * length >> 32;
      if (i + kReach >= point && i <= point + kReach) return normal_bits(word);
      return fixed_point_bits<20>(bell_units(word) / 64 + (level - 12) * (1 << 18));
    }
    static constexpr uint64_t kReach = 16;
    uint64_t length;
    int level;
  };

  // Narrow, correlated along the row, and high at the first and the latest tokens.
  struct IndexerScores {
    uint32_t operator()(uint32_t word, uint32_t i) const {
      const auto level = [&](uint32_t knot) {
        return static_cast<int32_t>(((knot + key) * 0x9E3779B9 ^ key) * 0x85EBCA6B >> 21);
      };
      const auto part = static_cast<int32_t>(i & 255);
      const int32_t drift = level(i >> 8) * (256 - part) + level((i >> 8) + 1) * part;
      return fixed_point_bits<20>((4 << 20) + drift + (bell_units(word) >> roughness) +
                                  (i < 4 || i >= latest ? 2 << 20 : 0));
    }
    uint32_t key, latest;
    int roughness;
  };
  IndexerScores indexer_scores(int64_t length, Noise noise) const {
    return {static_cast<uint32_t>(noise(0)), static_cast<uint32_t>(std::max<int64_t>(length - 64, 0)),
            4 + spread_ % 8};
  }

  DType dtype_;
  Format format_;
  int64_t pattern_;
  int spread_;
  int64_t specials_, special_;
};

template <class Stored>
void paint_row(const Painter& painter, std::span<Stored> row, int64_t start, int64_t length,
               bool outside_high, Noise noise) {
  // The pattern begins with the window, so that a ramp is a ramp wherever that starts.
  const int64_t end = outside_high ? start + length : std::ssize(row);
  std::ranges::fill(row.first(start), outside_high ? painter.highest() : 0);
  std::ranges::fill(row.subspan(end), painter.highest());
  for (int64_t first = 0; first < end - start; first += Painter::kChunk) {
    uint32_t chunk[Painter::kChunk];
    const std::span words(chunk, std::min(Painter::kChunk, end - start - first));
    painter.paint(words, static_cast<uint32_t>(first), length, noise);
    std::ranges::copy(words, &row[start + first]);
  }
}

}  // namespace

std::vector<Knob> with_score_knobs(std::vector<Knob> knobs) {
  knobs.insert(
      knobs.end(),
      {choice_knob("pattern", {{"normal", 5},
                               {"uniform", 2},
                               {"equal", 2},
                               {"ramp", 3},
                               {"descending", 1},
                               {"close", 4},
                               {"few_values", 2},
                               {"sparse", 2},
                               {"near_zero", 2},
                               {"lowest", 2},
                               {"bits", 2},
                               {"indexer", 3},
                               {"periodic", 2},
                               {"decoys", 3}}),
       number_knob("spread", 0, 23,
                   {{2, 0, 2}, {4, 3, 12}, {4, 13, 20}, {1, 21, 23}}),         // how much close scores differ
       number_knob("specials", 0, 100, {{16, 0}, {2, 1}, {2, 30}, {1, 100}}),  // a percentage
       choice_knob("special", {{"nan", 1}, {"inf", 1}, {"minus_inf", 1}, {"mixed", 1}}),
       choice_knob("outside", {{"high", 3}, {"alike", 1}})});  // the scores outside a row's window
  return knobs;
}

Fill scores_for(Builder& knobs, const PlannedRows& rows) {
  return [painter = Painter(knobs), rows, high = knobs.is("outside", "high")](const Tensor& scores,
                                                                              Noise noise) {
    const int64_t width = scores.shape[1];
    for (int64_t row = 0; row < scores.shape[0]; row++) {
      const auto paint = [&](auto* data) {
        paint_row(painter, std::span(data + row * width, width), rows.start(row), rows.length(row), high,
                  noise.fork(row));
      };
      if (scores.dtype == SAMEBITS_FLOAT32)
        paint(static_cast<uint32_t*>(scores.data));
      else
        paint(static_cast<uint16_t*>(scores.data));
    }
  };
}

}  // namespace samebits::properties
