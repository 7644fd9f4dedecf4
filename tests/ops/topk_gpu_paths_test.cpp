// Generated cases that take the GPU top-k down its rarer routes. Each runs on every available backend.
#include <fmt/format.h>

#include "samebits/topk.hpp"
#include "support/known_case.hpp"
#include "topk/layout_sm90.hpp"
#include "topk/sample_places.hpp"

namespace samebits::tests {
namespace {

using namespace selection;

TEST(TopkGpuPaths, TheDecoysLieWhereTheKernelsSample) {
  constexpr int64_t kWidth = 100'003;
  const Case call =
      expand(Recipe(suite().op("topk"), fmt::format("width={} pattern=decoys spread=0", kWidth)));
  const auto* scores = static_cast<const float*>(call.args<TopkArgs>().scores.data);
  const auto is_decoy = [](float score) { return score > -2.8f; };
  for (uint32_t stratum = 1; stratum + 1 < kStrata; stratum++) {
    const float* point = scores + (point_in_stratum(stratum) * kWidth >> 32);
    EXPECT_GE(std::count_if(point - 8, point + 8, is_decoy), 7) << "stratum " << stratum;
  }
  EXPECT_LT(std::count_if(scores, scores + kWidth, is_decoy), kWidth / 10);
}

// From a floor that is far too high, through a crowded bracket, to one that is far too low.
TEST(TopkGpuPaths, EveryWrongGuessIsMended) {
  for (const std::string_view shape : {"rows=1 width=100003", "rows=20 width=32768 scores.offset=1"})
    for (const int level : {0, 18, 19, 20, 21, 23})
      EXPECT_EQ(failures_of("topk", fmt::format("{} k=2048 pattern=decoys spread={}", shape, level)), "");
}

TEST(TopkGpuPaths, RowsOfUnequalLengthShareACluster) {
  if (const std::string reason = why_unavailable(SAMEBITS_CUDA_SM90); !reason.empty()) GTEST_SKIP() << reason;
  for (const std::string_view settings :
       {"rows=40 length_pattern=skewed", "rows=50 length_pattern=ragged scores.dtype=bfloat16 starts=1",
        "rows=70 length_pattern=alternating ties=highest", "rows=105 length_pattern=short outputs=all"})
    EXPECT_EQ(failures_of("topk", fmt::format("{} width=70001 k=2051 lengths=per_row", settings)), "");
}

TEST(TopkGpuPaths, EverySpreadCoversItsRowsAndFitsTheGpu) {
  const auto whole_h100 = [](uint32_t blocks) { return blocks <= 2 ? 132 / blocks : 120 / blocks; };
  const auto small_part = [](uint32_t blocks) { return blocks <= 8 ? 14 / blocks : 0; };
  for (const auto room : {+whole_h100, +small_part})
    for (uint32_t rows = 1; rows <= 140; rows++)
      for (const uint32_t width : {1, 3000, 8192, 40'000, 100'000, 1'000'000, INT32_MAX}) {
        const Spread spread = choose_spread(rows, width, room);
        const uint32_t most_rows = ceil_div(rows, spread.clusters);
        ASSERT_LE(most_rows, std::min(spread.blocks, kMostRowsOfCluster)) << rows << " x " << width;
        ASSERT_LE(spread.blocks, spread.exclusive ? kLargestCluster : kLargestSharingCluster);
        ASSERT_TRUE(spread.blocks == 1 || spread.clusters <= room(spread.blocks)) << rows << " x " << width;
      }
}

}  // namespace
}  // namespace samebits::tests
