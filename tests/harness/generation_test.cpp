// Generators, limits, and the promise that a recipe means the same bytes for ever.
#include <set>

#include "engine/generator.hpp"
#include "engine/shrink.hpp"
#include "support/known_case.hpp"

namespace samebits::tests {
namespace {

// Every choice and flag in turn, on a case large enough for it to matter. No generator takes part, so
// generators may change freely.
uint64_t golden_hash(std::string_view name, const std::vector<std::string>& bases,
                     const std::vector<std::pair<std::string, int>>& counts) {
  uint64_t hash = 0;
  for (const std::string& base : bases) {
    for (const auto& [knob, count] : counts) {
      Recipe recipe(suite().op(name), base + " seed=7");
      for (recipe[knob] = 0; recipe[knob] < count; recipe[knob]++) hash = Noise(hash)(expand(recipe).hash());
    }
  }
  return hash;
}

TEST(GoldenHashes, Topk) {
  const std::string base =
      "rows=4 next_n=2 width=3000 k=9 spread=9 starts=1 offsets=1 outputs=all page_size=7 lengths=per_row "
      "length_pattern=ragged ";
  const std::string hostile = base +
                              "specials=30 bad_indices=30 alignment=1 scores.gap=3 scores.offset=1 "
                              "lengths.gap=1 page_table.gap=2 lengths.dtype=int64 ";
  EXPECT_EQ(
      golden_hash("topk", {base, base + "scores.dtype=float16", base + "scores.dtype=bfloat16", hostile},
                  {{"pattern", 13},
                   {"special", 4},
                   {"outside", 2},
                   {"lengths", 3},
                   {"length_pattern", 8},
                   {"lengths.shape", 4},
                   {"bad_kind", 7},
                   {"table", 4},
                   {"outputs", 6},
                   {"far", 6},
                   {"guard", 2},
                   {"scores.order", 2},
                   {"lengths.order", 3},
                   {"page_table.order", 4}}),
      0x20FAE4F4D96DEDEAu);
  EXPECT_EQ(golden_hash("topk", {base + "pattern=decoys width=30000"}, {{"spread", 24}}),
            0xA89A9EF45424FA49u);
}

TEST(GoldenHashes, Logits) {
  const std::string base = "requests=3 next_n=2 width=100 heads=5 page_size=7 pages=9 length_pattern=ragged ";
  EXPECT_EQ(golden_hash(
                "paged_mqa_logits",
                {base, base + "specials=30 bad_indices=30 alignment=1 cache.gap=1 q.gap=5 width_multiple=8"},
                {{"pattern", 8},
                 {"cache_form", 3},
                 {"table", 3},
                 {"lengths", 2},
                 {"arithmetic", 2},
                 {"give_width", 2},
                 {"q.order", 2},
                 {"far", 6}}),
            0x8A0CEF2E2B4CDF7Cu);
  EXPECT_EQ(golden_hash("paged_mqa_logits", {base + "live_pages=1", base + "live_pages=1 length=30 pages=0"},
                        {{"table", 3}}),
            0x9D114AF34059770Eu);
}

TEST(GoldenHashes, Prefill) {
  const std::string base = "rows=7 width=100 heads=5 length_pattern=ragged ";
  EXPECT_EQ(
      golden_hash("mqa_logits",
                  {base, base + "specials=30 bad_indices=30 alignment=1 keys.gap=1 q.gap=5 scales.offset=1"},
                  {{"pattern", 8}, {"windows", 5}, {"arithmetic", 2}, {"keys.order", 2}, {"far", 5}}),
      0x920D13298D9C6E74u);
}

TEST(GoldenHashes, StoreKeys) {
  const std::string base = "tokens=40 page_size=7 pages=3 specials=30 bad_indices=30 alignment=1 keys.gap=1 ";
  EXPECT_EQ(golden_hash("store_keys", {base, base + "keys.dtype=bfloat16", base + "keys.dtype=float16"},
                        {{"pattern", 7},
                         {"pow2_scale", 2},
                         {"duplicates", 3},
                         {"consecutive", 2},
                         {"cache_form", 3},
                         {"keys.order", 2},
                         {"far", 3}}),
            0x93F8BF0890C01077u);
}

TEST(GoldenHashes, SelectTokens) {
  const std::string base =
      "requests=3 next_n=2 width=100 heads=5 k=9 page_size=7 pages=9 offsets=1 outputs=all bad_indices=30 ";
  EXPECT_EQ(
      golden_hash("select_tokens", {base, base + "form=prefill"},
                  {{"outputs", 6}, {"ties", 2}, {"table", 4}, {"windows", 5}, {"give_width", 2}, {"far", 8}}),
      0x7DE737F26337AD73u);
}

TEST(GoldenHashes, States) {
  const std::string pool = "requests=9 capacity=5 entry=50 bad_indices=30 alignment=1 ";
  EXPECT_EQ(golden_hash(
                "mamba_state_scatter",
                {pool +
                 "layers=2 depth=3 pairs=4 sets=3 entry.1=7 masked=70 dst.dtype=float16 src.gap=1 dst.gap=2"},
                {{"entry_shape", 5},
                 {"duplicates", 3},
                 {"convert_from", 4},
                 {"sources", 3},
                 {"rows", 2},
                 {"pairs_differ", 2},
                 {"sets_differ", 2},
                 {"src.order", 6},
                 {"dst.order", 2},
                 {"far", 6}}),
            0xC39B75A6FB2649D6u);
  EXPECT_EQ(
      golden_hash("scatter_states", {pool + "src.gap=2"}, {{"state.dtype", 8}, {"src.order", 5}, {"far", 3}}),
      0x00767EC3D9B42F6Bu);
  EXPECT_EQ(golden_hash("gather_states", {pool + "entry_shape=cube out.gap=1"},
                        {{"has_state", 2}, {"dense_entries", 2}, {"out.order", 2}}),
            0x17B6C9DF6AD4175Bu);
  EXPECT_EQ(
      golden_hash("translate_slots",
                  {"count=40 rows=3 rank=2 mapped=9 bad_indices=30 locations.gap=1 out.gap=1"},
                  {{"mapping.dtype", 2}, {"locations.dtype", 2}, {"locations.order", 4}, {"out.order", 3}}),
      0xC97381F3AB55B314u);
}

TEST(Generator, ACaseDependsOnItsSeedAndIndexAlone) {
  const Limits all(suite().op("topk"));
  EXPECT_EQ(Generator(all)(5, 9), Generator(all)(5, 9));
  EXPECT_NE(Generator(all)(5, 9), Generator(all)(5, 10));
  EXPECT_NE(Generator(all)(5, 9), Generator(all)(6, 9));
}

TEST(Generator, MostTopkRowsAreLongerThanK) {
  const Generator generator{Limits(suite().op("topk"))};
  int longer = 0;
  for (int index = 0; index < 1000; index++)
    longer += generator(1, index)["width"] > generator(1, index)["k"];
  EXPECT_GT(longer, 800);
}

TEST(Generator, StaysInsideLimitsAndReachesAllOfThem) {
  const Limits limits(suite().op("topk"),
                      "k=512,1024,2048 rows=3..5 width=..100000 *.gap=0 scores.dtype!=float16 alignment=16");
  std::set<int64_t> ks, rows;
  for (int index = 0; index < 500; index++) {
    const Recipe recipe = Generator(limits)(1, index);
    for (size_t knob = 0; knob < recipe.values.size(); knob++)
      ASSERT_TRUE(limits.allows(knob, recipe.values[knob])) << recipe.text();
    ks.insert(recipe["k"]), rows.insert(recipe["rows"]);
    if (index >= 50) continue;
    for (const Argument& tensor : expand(recipe).tensors) EXPECT_EQ(tensor.layout.misalignment % 16, 0);
  }
  EXPECT_THAT(ks, testing::ElementsAre(512, 1024, 2048));
  EXPECT_THAT(rows, testing::ElementsAre(3, 4, 5));
}

TEST(Shrinking, AVeryLargeCaseDoesNotUseUpTheBudget) {
  const Subject& op = suite().op("topk");
  const Recipe large(op, "width=400000000 k=2048 pattern=close ties=highest scores.gap=7 starts=1 seed=99");
  const auto fails = [](const Recipe& recipe) {
    return recipe["width"] >= 3001 && recipe["rows"] * recipe["k"] > 0 && recipe["starts"] ? Attempt::kFails
                                                                                           : Attempt::kPasses;
  };
  EXPECT_EQ(shrink(large, Limits(op), fails).text(), "width=3001 starts=1");
}

TEST(Limits, AKernelToleratesWhatDoesNoHarm) {
  const Subject& op = suite().op("topk");
  const Limits limits(op, "alignment=16 property=repeat runs=5 k=8");
  const auto tolerates = [&](std::string_view knob, std::string_view value) {
    return limits.tolerates(op.knob_index(knob), Recipe(op, fmt::format("{}={}", knob, value))[knob]);
  };
  EXPECT_TRUE(tolerates("alignment", "64") && tolerates("property", "agreement") && tolerates("runs", "40"));
  EXPECT_FALSE(tolerates("alignment", "8") || tolerates("property", "graph") || tolerates("k", "1"));
}

TEST(Shrinking, FindsExactEdgesInsideTheLimits) {
  const Subject& op = suite().op("topk");
  const Recipe large(op,
                     "rows=60 width=70000 k=2048 pattern=close ties=highest scores.gap=7 starts=1 seed=99");
  const auto fails = [](const Recipe& recipe) {
    return recipe["width"] >= 3001 && recipe["rows"] * recipe["k"] > 0 && recipe["ties"] == 1
               ? Attempt::kFails
               : Attempt::kPasses;
  };
  EXPECT_EQ(shrink(large, Limits(op), fails).text(), "width=3001 ties=highest");
  EXPECT_EQ(shrink(large, Limits(op, "k=512,2048 rows=2.."), fails).text(),
            "rows=2 width=3001 k=512 ties=highest");
}

}  // namespace
}  // namespace samebits::tests
