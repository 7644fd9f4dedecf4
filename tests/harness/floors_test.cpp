// The work that a benchmark's floor counts: each byte once, and only if the op needs it.
#include "samebits/logits.hpp"
#include "support/known_case.hpp"

namespace samebits::tests {
namespace {

Case cell(std::string_view name, std::string_view shape, const std::string& more = "") {
  const Subject& op = suite().op(name);
  return expand(Recipe(op, op.cell_settings(shape).value_or("") + " " + more));
}

Work work(const Case& call) { return call.subject->work(call); }

TEST(Floors, ShortRowsInAWideTableHavePagesOfTheirOwn) {
  for (const char* op : {"paged_mqa_logits", "select_tokens"}) {
    const Case call = cell(op, "4x65536", "length=1000");
    EXPECT_EQ(call.find("page_table")->shape, (Shape{4, 1024}));
    EXPECT_EQ(call.find("cache")->shape[0], 4 * 16);
    EXPECT_EQ(work(call).read_bytes, 4 * 1000 * kCachedTokenBytes);
  }
  EXPECT_EQ(work(cell("paged_mqa_logits", "4x256", "page_size=16")).read_bytes, 4 * 256 * kCachedTokenBytes);
}

TEST(Floors, AFullCellIsTheCaseWithAPageForEachEntry) {
  EXPECT_EQ(cell("paged_mqa_logits", "3x200-ragged").hash(),
            cell("paged_mqa_logits", "3x200-ragged", "live_pages=0 pages=12").hash());
}

TEST(Floors, SharedPagesAreReadOnceAndMissingOnesNever) {
  const Work shared = work(cell("paged_mqa_logits", "4x65536", "length=1024 pages=5"));
  EXPECT_EQ(shared.read_bytes, 5 * 64 * kCachedTokenBytes);
  EXPECT_EQ(shared.multiply_adds, 4 * 1024 * 64 * SAMEBITS_HEAD_DIM);
  const Work missing = work(cell("paged_mqa_logits", "4x256", "bad_indices=100 bad_kind=just_past"));
  EXPECT_EQ(missing.read_bytes, 0);
  EXPECT_EQ(missing.multiply_adds, 0);
}

TEST(Floors, KeysOutsideEveryWindowAreNotRead) {
  constexpr int64_t kQueryBytes = int64_t{4} * 64 * SAMEBITS_HEAD_DIM;
  EXPECT_EQ(work(cell("mqa_logits", "4x1000")).read_bytes, kQueryBytes + 1000 * kCachedTokenBytes);
  EXPECT_EQ(work(cell("mqa_logits", "4x1000", "windows=prefixes length=10")).read_bytes,
            kQueryBytes + 10 * kCachedTokenBytes);
}

TEST(Floors, BroadcastScoresAreReadOnce) {
  EXPECT_EQ(work(cell("topk", "4x100")).read_bytes, 1600);
  EXPECT_EQ(work(cell("topk", "4x100", "scores.gap=1 scores.order=broadcast")).read_bytes, 400);
}

TEST(Floors, OnlyTheWritesThatWinAreCopied) {
  EXPECT_EQ(work(cell("scatter_states", "8x512")).copied_bytes, 8 * 512);
  EXPECT_EQ(work(cell("scatter_states", "8x512", "duplicates=all")).copied_bytes, 512);
  constexpr int64_t kEachKey = (int64_t{2} * SAMEBITS_HEAD_DIM + kCachedTokenBytes) / 2;
  EXPECT_EQ(work(cell("store_keys", "100")).copied_bytes, 100 * kEachKey);
  EXPECT_EQ(work(cell("store_keys", "100", "duplicates=all")).copied_bytes, kEachKey);
}

}  // namespace
}  // namespace samebits::tests
