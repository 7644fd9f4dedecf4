// The logits with AMX, where one tdpbf16ps is one run of the portable dot for 16 heads and 16 tokens.
//
// The vector units need about as long to decode a tile and sum its heads as the matrix unit needs for its
// dots. So while one tile is multiplied, the previous is summed and the next is decoded.
#define SAMEBITS_TIER [[gnu::target(SAMEBITS_TARGET_AMX)]]

#include "logits/cpu.hpp"
#include "logits/cpu_avx512_pairs.hpp"
#include "logits/cpu_queries.hpp"

namespace samebits::cpu_logits {
namespace {

// Each matrix register is 16 rows of 16 words.
constexpr int kSide = 16, kRuns = kPairs / kSide;
static_assert(kGroupTokens == kSide && kTileGroups == 2);

struct AmxOperands : PairDecoder<Pairing::kAdjacent> {
  static constexpr int kWords = kPairs, kBlockHeads = 2 * kSide;
};
using Query = Queries<AmxOperands>::Head;

struct alignas(kCacheLine) DecodedKeys {
  float words[kTileGroups][kPairs][kGroupTokens];
};

// The dots of 32 heads and 32 tokens, in registers 0 to 3. Registers 4 and 5 hold queries, 6 and 7 keys.
class MatrixUnit {
 public:
  SAMEBITS_TIER MatrixUnit() {
    struct Config {
      uint8_t palette = 1, reserved[15] = {};
      uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
      uint8_t rows[16] = {kSide, kSide, kSide, kSide, kSide, kSide, kSide, kSide};
    };
    alignas(kCacheLine) static constexpr Config kConfig;
    _tile_loadconfig(&kConfig);
  }
  SAMEBITS_TIER ~MatrixUnit() { _tile_release(); }
  MatrixUnit(const MatrixUnit&) = delete;
  MatrixUnit& operator=(const MatrixUnit&) = delete;

  SAMEBITS_TIER_INLINE void clear() {
    _tile_zero(0);
    _tile_zero(1);
    _tile_zero(2);
    _tile_zero(3);
  }

  SAMEBITS_TIER_INLINE void add_run(const Query* queries, const DecodedKeys& keys, int run) {
    compiler_barrier();
    _tile_loadd(4, queries[0].words + run * kSide, sizeof(Query));
    _tile_loadd(6, keys.words[0][run * kSide], sizeof(keys.words[0][0]));
    _tile_dpbf16ps(0, 4, 6);
    _tile_loadd(7, keys.words[1][run * kSide], sizeof(keys.words[0][0]));
    _tile_dpbf16ps(1, 4, 7);
    _tile_loadd(5, queries[kSide].words + run * kSide, sizeof(Query));
    _tile_dpbf16ps(2, 5, 6);
    _tile_dpbf16ps(3, 5, 7);
    compiler_barrier();
  }

  SAMEBITS_TIER_INLINE void store(HeadDots* dots) {
    _tile_stored(0, dots[0].of_token, sizeof(HeadDots));
    _tile_stored(1, dots[0].of_token + kSide, sizeof(HeadDots));
    _tile_stored(2, dots[kSide].of_token, sizeof(HeadDots));
    _tile_stored(3, dots[kSide].of_token + kSide, sizeof(HeadDots));
  }

 private:
  // g++'s tile loads do not declare that they read memory.
  SAMEBITS_TIER_INLINE static void compiler_barrier() { asm volatile("" ::: "memory"); }
};

// Decodes a tile in steps, and prefetches a later one as it goes.
class StepwiseDecoder {
 public:
  static constexpr unsigned kStepsPerGroup = kDim / AmxOperands::kColumnBytes,
                            kSteps = kTileGroups * kStepsPerGroup;

  // A null `tile` leaves nothing to do.
  StepwiseDecoder(const Tile* tile, const Tile* later, DecodedKeys& keys)
      : tile_(tile), later_(later), keys_(keys), step_(tile == nullptr ? kSteps : 0) {}

  SAMEBITS_TIER_INLINE void advance(unsigned steps) {
    constexpr unsigned kTokensPerStep = kTileTokens / kSteps;
    for (const unsigned end = std::min(step_ + steps, kSteps); step_ < end; step_++) {
      const unsigned group = step_ / kStepsPerGroup,
                     first = step_ % kStepsPerGroup * AmxOperands::kColumnBytes;
      AmxOperands::decode_columns(tile_->groups[group].keys + first, keys_.words[group][first / 2],
                                  kGroupTokens);
      if (later_ != nullptr) later_->prefetch(step_ * kTokensPerStep, kTokensPerStep);
    }
  }

 private:
  const Tile *tile_, *later_;
  DecodedKeys& keys_;
  unsigned step_;
};

class Pipeline {
 public:
  SAMEBITS_TIER explicit Pipeline(const Span& span) : queries_(span), reader_(span), rows_(span.row_count) {}

  SAMEBITS_TIER void run() {
    for (int i = 0; i < kLookAhead; i++) read_tile();
    StepwiseDecoder(tile(0), tile(1), keys_[0]).advance(StepwiseDecoder::kSteps);
    const unsigned steps_per_run = ceil_div<unsigned>(
        StepwiseDecoder::kSteps, rows_ * queries_.heads() / AmxOperands::kBlockHeads * kRuns);
    for (uint64_t i = 0; i < tiles_read_; i++) {
      read_tile();
      StepwiseDecoder decoder(tile(i + 1), tile(i + kLookAhead), keys_[(i + 1) % 2]);
      // Rows that have ended are multiplied too, so that the head sums never fall more than a tile behind.
      for (int row = 0; row < rows_; row++) multiply(row, *tile(i), keys_[i % 2], decoder, steps_per_run);
    }
    sum_heads();
  }

 private:
  static constexpr int kLookAhead = 2, kRing = 4;
  static_assert(kRing >= kLookAhead + 2, "the previous tile's scales are still needed");

  const Tile* tile(uint64_t index) const { return index < tiles_read_ ? &tiles_[index % kRing] : nullptr; }

  SAMEBITS_TIER void read_tile() {
    if (!reader_.done()) reader_.read(tiles_[tiles_read_++ % kRing]);
  }

  SAMEBITS_TIER_INLINE void multiply(int row, const Tile& tile, const DecodedKeys& keys,
                                     StepwiseDecoder& decoder, unsigned steps_per_run) {
    for (int head = 0; head < queries_.heads(); head += AmxOperands::kBlockHeads) {
      unit_.clear();
      for (int run = 0; run < kRuns; run++) {
        unit_.add_run(queries_.of(row) + head, keys, run);
        decoder.advance(steps_per_run);
      }
      if (head == 0) sum_heads();
      unit_.store(dots_ + head);
    }
    unsummed_row_ = &queries_.row(row);
    unsummed_tile_ = &tile;
  }

  SAMEBITS_TIER void sum_heads() {
    if (unsummed_row_ != nullptr) store_logits<Avx512Lanes>(*unsummed_row_, dots_, *unsummed_tile_);
  }

  const Queries<AmxOperands> queries_;
  DecodedKeys keys_[2];
  HeadDots dots_[SAMEBITS_MAX_HEADS];
  Tile tiles_[kRing];
  TileReader reader_;
  uint64_t tiles_read_ = 0;
  const Row* unsummed_row_ = nullptr;  // whose dots are in dots_
  const Tile* unsummed_tile_ = nullptr;
  const int rows_;
  MatrixUnit unit_;
};

SAMEBITS_TIER void score(const Span& span) { Pipeline(span).run(); }

}  // namespace

constinit const Scorer kAmx = {score, Queries<AmxOperands>::most_rows, 1 << 17};

}  // namespace samebits::cpu_logits
