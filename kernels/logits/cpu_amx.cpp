// The logits with AMX, where one tdpbf16ps is one run of the portable dot for 16 heads and 16 tokens.
//
// A group's keys stay in four matrix registers while the heads pass by, 32 in a pass. The vector units need
// longer to decode keys and sum heads than the matrix unit needs for the dots, and the two overlap only if
// their instructions alternate closely. So each of a pass's eight products is followed by a piece of the next
// group's decoding, and by four heads of an earlier pass's sum.
#define SAMEBITS_TIER [[gnu::target(SAMEBITS_TARGET_AMX)]]

#include "logits/cpu.hpp"
#include "logits/cpu_amx_pass.hpp"

namespace samebits::cpu_logits {
namespace {

class Pipeline {
 public:
  SAMEBITS_TIER explicit Pipeline(const Span& span)
      : queries_(span),
        reader_(span),
        rows_(span.row_count),
        groups_(ceil_div<int64_t>(span.end - span.begin, kGroupTokens)) {
    for (uint64_t i = 0; i < kTilesAhead; i++) read_tile();
    AmxOperands::decode_group(group(0).keys, keys_[0].words, 1);
    sum_.reset();
    // The first passes sum these, to no effect.
    for (PassResult& result : std::span(results_).last(kLag)) {
      std::memset(&result, 0, sizeof result);
      result.weights = kNoWeights.data();
    }
  }

  SAMEBITS_TIER void run() {
    const int passes = rows_ * queries_.heads() / kPassHeads;
    if (passes == 1)
      run_groups<kGroupColumns>();
    else if (passes < 4)
      run_groups<kGroupColumns / 2>();
    else
      run_groups<kGroupColumns / 4>();
    sum_last_passes();
  }

 private:
  // A load from a fresh matrix store would stall, so dots are summed two passes later.
  static constexpr uint64_t kLag = 2, kResults = 4;
  static constexpr uint64_t kTilesAhead = 2, kTiles = 4;
  static constexpr std::array<float, kPassHeads> kNoWeights = [] {
    std::array<float, kPassHeads> weights;
    weights.fill(-0.0f);
    return weights;
  }();

  // Past the span's end they repeat its last tile, so that no pass needs to know.
  const Tile& tile_of(uint64_t group) const {
    return tiles_[std::min(group / kTileGroups, tiles_read_ - 1) % kTiles];
  }
  const CachedTokens& group(uint64_t index) const { return tile_of(index).groups[index % kTileGroups]; }

  SAMEBITS_TIER void read_tile() {
    if (!reader_.done()) reader_.read(tiles_[tiles_read_++ % kTiles]);
  }

  // The first passes of each group decode `Columns` of the next.
  template <int Columns>
  SAMEBITS_TIER void run_groups() {
    constexpr bool kStream = queries_stream(Columns);
    for (uint64_t g = 0; g < groups_; g++) {
      if (g % kTileGroups == 0) read_tile();
      const CachedTokens& later = group(g + (kStream ? 4 : 3));
      __builtin_prefetch(later.scales);
      next_keys_ = group(g + 1).keys, later_keys_ = later.keys;
      for (int row = 0, column = 0; row < rows_; row++) {
        for (int head = 0; head < queries_.heads(); head += kPassHeads, column += Columns) {
          describe(results_[passes_ % kResults], g, queries_.row(row), head);
          if (column < kGroupColumns)
            run_pass<Columns, kStream>(queries_.of(row) + head, g, column);
          else
            run_pass<0, kStream>(queries_.of(row) + head, g, column);
          sum_.store_if_finished(results_[(passes_++ - kLag) % kResults]);
        }
      }
    }
  }

  SAMEBITS_TIER void sum_last_passes() {
    unit_.store<1>(results_[(passes_ - 1) % kResults].dots + kSide, sizeof(Floats));
    for (uint64_t pass = passes_ - kLag; pass != passes_; pass++) {
      interleave(Summing(results_[pass % kResults], sum_));
      sum_.store_if_finished(results_[pass % kResults]);
    }
  }

  SAMEBITS_TIER_INLINE void describe(PassResult& result, uint64_t g, const Row& row, int head) const {
    result.weights = row.weights + head;
    result.finished_row = head + kPassHeads == queries_.heads() ? &row : nullptr;
    if (result.finished_row == nullptr) return;
    const uint64_t within = g % kTileGroups * kGroupTokens;
    result.scales = load_vector<Floats>(group(g).scales);
    result.first_token = tile_of(g).first + static_cast<int64_t>(within);
    result.masked = tile_of(g).masked >> within;
  }

  // Inlined, it loses registers to the loops around it.
  template <int Columns, bool QueriesStream>
  SAMEBITS_TIER [[gnu::noinline]] void run_pass(const Query* queries, uint64_t g, int column) {
    interleave(
        Multiplying<QueriesStream>{unit_, queries, Columns > 0 && column == 0 ? &keys_[g % 2] : nullptr,
                                   results_[(passes_ - 1) % kResults].dots,
                                   results_[passes_ % kResults].dots},
        Decoding<Columns>(next_keys_, later_keys_, keys_[(g + 1) % 2], Columns > 0 ? column : 0),
        Summing(results_[(passes_ - kLag) % kResults], sum_));
  }

  const Queries<AmxOperands> queries_;
  DecodedKeys keys_[2];
  PassResult results_[kResults];
  RunningSum sum_;
  Tile tiles_[kTiles];
  TileReader reader_;
  uint64_t tiles_read_ = 0, passes_ = 0;
  const uint8_t *next_keys_ = nullptr, *later_keys_ = nullptr;
  const int rows_;
  const uint64_t groups_;
  MatrixUnit unit_;
};

SAMEBITS_TIER void score(const Span& span) { Pipeline(span).run(); }

}  // namespace

constinit const Scorer kAmx = {score, Queries<AmxOperands>::most_rows, 1 << 17};

}  // namespace samebits::cpu_logits
