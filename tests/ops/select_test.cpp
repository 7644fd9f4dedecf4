// Literal answers for select_tokens, its own argument rules, and the calls that take several chunks.
#include <cmath>

#include "samebits/select.hpp"
#include "support/key_codes.hpp"

namespace samebits::tests {
namespace {

// A token's logit is its scale. The cache has 2 pages of 2 tokens.
KnownCase paged_of(const Int32s& table, const Int32s& lengths, int64_t k, int64_t next_n = 1) {
  const Codes keys = ones(2);
  KnownCase known("select_tokens");
  return known.tensor("q", {1, next_n, 1, SAMEBITS_HEAD_DIM}, ones(next_n))
      .tensor("weights", {next_n, 1}, Floats(next_n, 1))
      .vector("lengths", lengths)
      .scalar("k", k)
      .tensor("cache", {2, 2 * kCachedTokenBytes}, page_of(keys, {5, 1}) + page_of(keys, {5, 7}))
      .tensor("page_table", {1, std::ssize(table)}, table)
      .scalar("page_size", 2);
}

TEST(Select, PositionsValuesAndSlots) {
  EXPECT_KNOWN(paged_of({1, 0}, {4}, 2)
                   .output("indices", {1, 2}, Int32s{0, 1})
                   .output("values", {1, 2}, Floats{5, 7})
                   .output("slots", {1, 2}, Int32s{2, 3}));
  EXPECT_KNOWN(paged_of({1, 0}, {4}, 2)
                   .scalar("ties", SAMEBITS_TIES_HIGHEST)
                   .vector("offsets", Int32s{10})
                   .output("indices", {1, 2}, Int32s{11, 12})
                   .output("slots", {1, 2}, Int64s{3, 0}));
}

TEST(Select, ATokenOutsideTheCacheIsSelectedWithoutASlot) {
  for (const int32_t page : {-1, 2})
    EXPECT_KNOWN(paged_of({page, 0}, {4}, 3)
                     .output("indices", {1, 3}, Int32s{0, 2, 3})
                     .output("values", {1, 3}, Floats{-INFINITY, 5, 1})
                     .output("slots", {1, 3}, Int32s{-1, 0, 1}));
}

TEST(Select, TheWindowIsTheLogitsOps) {
  EXPECT_KNOWN(paged_of({0}, {9}, 3).output("indices", {1, 3}, Int32s{0, 1, -1}));
  EXPECT_KNOWN(paged_of({0}, {9}, 3).scalar("width", 9).output("indices", {1, 3}, Int32s{0, 1, -1}));
  EXPECT_KNOWN(paged_of({0, 1}, {9}, 1).scalar("width", 3).output("indices", {1, 1}, Int32s{0}));
  for (const int64_t next_n : {0, 2})
    EXPECT_KNOWN(paged_of({0, 1}, {4}, 1, 2).scalar("next_n", next_n).output("slots", {2, 1}, Int32s{0, 3}));
}

TEST(Select, PrefillPositionsAreRelative) {
  EXPECT_KNOWN(KnownCase("select_tokens")
                   .tensor("q", {2, 1, SAMEBITS_HEAD_DIM}, ones(2))
                   .tensor("weights", {2, 1}, Floats{1, -1})
                   .vector("lengths", Int32s{2, 9})
                   .scalar("k", 1)
                   .tensor("page_table", {1, 3}, Int32s{70, 80, 90})
                   .scalar("page_size", 1)
                   .tensor("keys", {4, SAMEBITS_HEAD_DIM}, ones(4))
                   .vector("scales", Floats{9, 2, 3, 1})
                   .vector("starts", Int32s{1, 1})
                   .scalar("next_n", 2)
                   .output("indices", {2, 1}, Int32s{1, 2})
                   .output("slots", {2, 1}, Int32s{80, 90}));
}

TEST(Select, TheTwoFormsDoNotMix) {
  const Case paged = expand(Recipe(suite().op("select_tokens"), "next_n=2")),
             prefill = expand(Recipe(suite().op("select_tokens"), "form=prefill width=3"));
  const auto refusal = [](const Case& call, void (*change)(SelectTokensArgs&)) {
    auto args = call.args<SelectTokensArgs>();
    change(args);
    return select_tokens_op().check(&args).message.erase(0, std::strlen("select_tokens: "));
  };
  using Args = SelectTokensArgs&;
  EXPECT_EQ(refusal(paged, [](Args a) { a.cache = {}; }), "cache: expected cache or keys, got neither");
  EXPECT_EQ(refusal(paged, [](Args a) { a.keys = a.q; }), "keys: expected none beside cache, got one");
  EXPECT_EQ(refusal(paged, [](Args a) { a.starts = a.lengths; }),
            "starts: expected none beside cache, got one");
  EXPECT_EQ(refusal(paged, [](Args a) { a.page_table = {}; }),
            "page_table: expected a tensor beside cache, got none");
  EXPECT_EQ(refusal(paged, [](Args a) { a.next_n = 1; }), "next_n: expected 2 as in q, got 1");
  EXPECT_EQ(refusal(paged,
                    [](Args a) {
                      a.page_table =
                          strided(view(a.page_table.data, SAMEBITS_INT32, {1, int64_t{1} << 31}), {0, 0});
                    }),
            "page_table: expected fewer than 2^31 tokens, got 2147483648 pages of 1");
  EXPECT_EQ(refusal(prefill, [](Args a) { a.scales = {}; }),
            "scales: expected a tensor beside keys, got none");
  EXPECT_EQ(refusal(prefill, [](Args a) { a.width = 2; }), "width: expected 3 as in keys, got 2");
  EXPECT_EQ(refusal(prefill, [](Args a) { a.k = 2; }), "indices: expected shape [1, 2], got [1, 1]");
}

// Each call is tried with lengths for each request, and with lengths that no chunk of rows is a view of.
void expect_agreement(const std::vector<std::string>& calls, std::string_view property) {
  for (const std::string& sizes : calls)
    for (const std::string lengths :
         {"lengths=per_request", "lengths.shape=grid lengths.gap=1 lengths.order=transposed"})
      EXPECT_EQ(
          failures_of("select_tokens",
                      fmt::format("{} {} k=9 outputs=all offsets=1 length_pattern=nearly_full property={}",
                                  sizes, lengths, property)),
          "")
          << sizes << " " << lengths;
}

// In each form, chunks of whole requests and chunks within one.
TEST(Select, RowsInSeveralChunksOfACpu) {
  expect_agreement({"requests=3 next_n=3 width=33000 page_size=64 pages=40",
                    "requests=2 next_n=5 width=53000 page_size=64 pages=40",
                    "form=prefill requests=5 next_n=2 width=40000 page_size=64 windows=packed",
                    "form=prefill requests=2 next_n=7 width=53000 page_size=64 windows=sliding"},
                   "agreement");
}

TEST(Select, RowsInSeveralChunksOfAGpu) {
  if (const std::string reason = why_unavailable(SAMEBITS_CUDA); !reason.empty()) GTEST_SKIP() << reason;
  expect_agreement({"requests=9 next_n=2 width=16777216 length=300 page_size=1024 pages=3 arithmetic=hopper",
                    "requests=2 next_n=9 width=16777216 length=300 page_size=1024 pages=3",
                    "form=prefill requests=15 next_n=64 width=140000 length=300 page_size=64 "
                    "windows=prefixes arithmetic=hopper"},
                   "graph");
}

// Plans read no tensor, so these need no memory.
size_t prefill_workspace_bytes(int64_t rows, int64_t keys, Device device) {
  const auto any = [&](DType dtype, Extents shape) {
    return view(reinterpret_cast<void*>(256), dtype, shape, device);
  };
  Plan plan = {};
  const Status status = plan_select_tokens({.q = any(SAMEBITS_E4M3, {rows, 64, SAMEBITS_HEAD_DIM}),
                                            .weights = any(SAMEBITS_FLOAT32, {rows, 64}),
                                            .lengths = any(SAMEBITS_INT32, {rows}),
                                            .k = 2048,
                                            .keys = any(SAMEBITS_E4M3, {keys, SAMEBITS_HEAD_DIM}),
                                            .scales = any(SAMEBITS_FLOAT32, {keys}),
                                            .starts = any(SAMEBITS_INT32, {rows}),
                                            .indices = any(SAMEBITS_INT32, {rows, 2048})},
                                           {}, plan);
  EXPECT_EQ(status.message, "");
  return plan.workspace_bytes;
}

TEST(Select, ACpusWorkspaceGrowsByALengthForEachRow) {
  EXPECT_EQ(prefill_workspace_bytes(16384, 1 << 20, kCpu) - prefill_workspace_bytes(8192, 1 << 20, kCpu),
            8192 * sizeof(int32_t));
}

TEST(Select, AGpusWorkspaceIsBounded) {
  if (const std::string reason = why_unavailable(SAMEBITS_CUDA); !reason.empty()) GTEST_SKIP() << reason;
  EXPECT_LE(prefill_workspace_bytes(8192, 1 << 20, gpu()), size_t{512} << 20);
}

}  // namespace
}  // namespace samebits::tests
