// The C++ and C interfaces, and what a wrong call is told.
#include "samebits/reference.hpp"
#include "support/known_case.hpp"

namespace samebits::tests {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

class TopkCall : public testing::Test {
 protected:
  TopkCall() {
    Plan plan = {};
    EXPECT_TRUE(plan_topk(args, {}, plan).ok());
    workspace.resize(plan.workspace_bytes);
    context = {.workspace = workspace.data(), .workspace_bytes = workspace.size()};
  }

  void expect_refusal(const std::function<void(TopkArgs&)>& change, const std::string& message) {
    TopkArgs wrong = args;
    change(wrong);
    for (const Status& status : {topk(wrong, context), reference::topk(wrong)}) {
      EXPECT_EQ(status.code, SAMEBITS_INVALID_ARGUMENT);
      EXPECT_EQ(status.message, "topk: " + message);
    }
    EXPECT_THAT(indices, Each(77));
  }

  Floats scores = {1, 3, 2, 6, 5, 4};
  Int32s indices = Int32s(4, 77), lengths = {3, 3, 3};
  TopkArgs args = {.scores = view(scores.data(), {2, 3}), .k = 2, .indices = view(indices.data(), {2, 2})};
  Codes workspace;
  Context context;
};

TEST_F(TopkCall, RunsFromCppAndFromC) {
  ASSERT_TRUE(topk(args, context).ok());
  EXPECT_THAT(indices, ElementsAre(1, 2, 0, 1));
  scores[0] = 9;
  ASSERT_EQ(samebits_topk(&args, &context), SAMEBITS_OK);
  EXPECT_THAT(indices, ElementsAre(0, 1, 0, 1));
  EXPECT_EQ(samebits_topk(nullptr, nullptr), SAMEBITS_INVALID_ARGUMENT);
  EXPECT_THAT(samebits_last_error(), HasSubstr("null pointer"));
}

TEST_F(TopkCall, AnErrorNamesTheArgumentAndBothValues) {
  expect_refusal([](TopkArgs& a) { a.k = 65537; }, "k: expected 0 to 65536, got 65537");
  expect_refusal([](TopkArgs& a) { a.k = 1; }, "indices: expected shape [2, 1], got [2, 2]");
  expect_refusal([](TopkArgs& a) { a.scores.dtype = SAMEBITS_INT32; },
                 "scores: expected dtype float32 or bfloat16 or float16, got int32");
  expect_refusal([](TopkArgs& a) { a.scores.rank = 1; }, "scores: expected rank 2, got 1");
  expect_refusal([](TopkArgs& a) { a.scores = strided(a.scores, {1, 2}); },
                 "scores: expected a dense last dimension, got shape [2, 3] with strides [1, 2]");
  expect_refusal([&](TopkArgs& a) { a.lengths = view(lengths.data(), {3}); },
                 "lengths: expected 2 values, one per row, got shape [3]");
  expect_refusal([](TopkArgs& a) { a.next_n = 3; }, "next_n: expected a divisor of the 2 rows, got 3");
  expect_refusal([](TopkArgs& a) { a.indices.device = gpu(); },
                 "indices: expected a tensor on the CPU like scores, got one on GPU 0");
  expect_refusal([](TopkArgs& a) { std::swap(a.slots, a.indices); },
                 "page_table: expected a tensor, as slots needs one, got none");
  expect_refusal([](TopkArgs& a) { a.indices = strided(a.indices, {1, 1}); },
                 "indices: expected distinct elements, got shape [2, 2] with overlapping strides [1, 1]");
  expect_refusal([&](TopkArgs& a) { a.lengths = view(indices.data(), {2}); },
                 "indices: expected memory of its own, got memory shared with lengths");
}

TEST_F(TopkCall, ABackendMustSuitTheTensors) {
  context.backend = SAMEBITS_CUDA;
  EXPECT_EQ(topk(args, context).message, "topk: backend: expected one for tensors on the CPU, got cuda");
}

TEST(Arguments, ViewsMayInterleaveInOnePool) {
  Int32s pool = {0, 0, 1, 2, 0, 0, 3, 4}, slots = {1, 0};
  const Status status = scatter_states({.state = strided(view(pool.data(), {2, 2}), {4, 1}),
                                        .src = strided(view(pool.data() + 2, {2, 2}), {4, 1}),
                                        .indices = view(slots.data(), {2})});
  ASSERT_TRUE(status.ok()) << status.message;
  EXPECT_THAT(pool, ElementsAre(3, 4, 1, 2, 1, 2, 3, 4));
}

// Every dimension that another argument fixes, made one larger in turn.
TEST(Arguments, TiedDimensionsAreChecked) {
  const std::tuple<std::string, std::string, std::vector<std::pair<std::string, int>>> calls[] = {
      {"mamba_state_scatter",
       "rows=1",
       {{"dst", 0}, {"dst", 2}, {"src", 0}, {"src", 3}, {"slots", 0}, {"steps", 0}, {"rows", 0}}},
      {"scatter_states", "", {{"state", 1}, {"src", 0}, {"src", 1}, {"indices", 0}}},
      {"gather_states",
       "has_state=1",
       {{"state", 1}, {"indices", 0}, {"has_state", 0}, {"out", 0}, {"out", 1}}},
      {"translate_slots", "rank=2", {{"locations", 0}, {"locations", 1}, {"out", 0}, {"out", 1}}},
      {"topk",
       "lengths=per_row starts=1 offsets=1 outputs=all",
       {{"scores", 0},
        {"lengths", 0},
        {"starts", 0},
        {"offsets", 0},
        {"page_table", 0},
        {"indices", 1},
        {"values", 1},
        {"slots", 1}}},
      {"paged_mqa_logits",
       "give_width=1 cache_form=tokens",
       {{"q", 0},
        {"q", 1},
        {"q", 2},
        {"cache", 1},
        {"cache", 3},
        {"weights", 0},
        {"weights", 1},
        {"lengths", 0},
        {"page_table", 0},
        {"logits", 0},
        {"logits", 1}}},
      {"mqa_logits",
       "",
       {{"q", 0},
        {"q", 1},
        {"q", 2},
        {"keys", 0},
        {"keys", 1},
        {"scales", 0},
        {"weights", 0},
        {"weights", 1},
        {"starts", 0},
        {"lengths", 0},
        {"logits", 0},
        {"logits", 1}}},
      {"store_keys",
       "cache_form=tokens",
       {{"cache", 1}, {"cache", 3}, {"keys", 0}, {"keys", 1}, {"slots", 0}}}};
  for (const auto& [op, settings, tied] : calls) {
    const Case call = expand(Recipe(suite().op(op), settings));
    ASSERT_TRUE(call.subject->op->check(call.bind().data()).ok()) << op;
    for (const auto& [name, dimension] : tied) {
      Bytes args = call.bind();
      Tensor& tensor = call.field(name).in<Tensor>(args.data());
      tensor.shape[dimension]++;
      tensor = view(tensor.data, tensor.dtype, Extents(tensor.shape, tensor.rank));
      EXPECT_THAT(call.subject->op->check(args.data()).message,
                  testing::ContainsRegex("expected (shape|[0-9]+ values)"))
          << op << " " << name << " " << dimension;
    }
  }
}

}  // namespace
}  // namespace samebits::tests
