// What programs and plug-ins that are already compiled rely on.
#include "samebits/plugin.h"
#include "samebits/samebits.hpp"
#include "support/known_case.hpp"

namespace samebits::tests {
namespace {

// "name@offset ... =size"
std::string layout_of(const Op& op) {
  std::string text;
  for (const Field& field : op.signature.fields) text += fmt::format("{}@{} ", field.name, field.offset);
  return text + fmt::format("={}", op.signature.args_bytes);
}

// If one of these has to change, so does SAMEBITS_ABI_VERSION.
TEST(Abi, TheStructsAreThoseOfVersionOne) {
  ASSERT_EQ(SAMEBITS_ABI_VERSION, 1);
  using Sizes = std::vector<size_t>;
  EXPECT_EQ(Sizes({offsetof(Tensor, dtype), offsetof(Tensor, rank), offsetof(Tensor, device),
                   offsetof(Tensor, shape), offsetof(Tensor, strides), sizeof(Tensor)}),
            Sizes({8, 12, 16, 24, 88, 152}));
  EXPECT_EQ(Sizes({offsetof(Context, stream), offsetof(Context, workspace),
                   offsetof(Context, workspace_bytes), offsetof(Context, executor), sizeof(Context)}),
            Sizes({8, 16, 24, 32, 56}));
  EXPECT_EQ(Sizes({offsetof(Executor, pool), offsetof(Executor, threads), offsetof(Plan, workspace_bytes),
                   sizeof(Plan), sizeof(samebits_kernel)}),
            Sizes({8, 16, 8, 16, 64}));
  EXPECT_EQ(Int32s({SAMEBITS_RUNTIME_ERROR, SAMEBITS_INT32, SAMEBITS_FLOAT32, SAMEBITS_CUDA_SM90}),
            Int32s({3, 7, 14, 7}));
  EXPECT_EQ(layout_of(mamba_state_scatter_op()), "dst@0 src@2432 slots@4864 steps@5472 rows@6080 =6232");
  EXPECT_EQ(layout_of(scatter_states_op()), "state@0 src@152 indices@304 =456");
  EXPECT_EQ(layout_of(gather_states_op()), "state@0 indices@152 has_state@304 out@456 =608");
  EXPECT_EQ(layout_of(translate_slots_op()), "mapping@0 locations@152 out@304 =456");
  EXPECT_EQ(layout_of(topk_op()),
            "scores@0 lengths@152 k@304 starts@312 offsets@464 page_table@616 page_size@768 next_n@776 "
            "ties@784 indices@792 values@944 slots@1096 =1248");
  EXPECT_EQ(layout_of(paged_mqa_logits_op()),
            "q@0 cache@152 weights@304 lengths@456 page_table@608 page_size@760 width@768 arithmetic@776 "
            "fill_tail@780 logits@784 =936");
  EXPECT_EQ(layout_of(mqa_logits_op()),
            "q@0 keys@152 scales@304 weights@456 starts@608 lengths@760 arithmetic@912 fill_tail@916 "
            "logits@920 =1072");
  EXPECT_EQ(layout_of(store_keys_op()), "cache@0 keys@152 slots@304 page_size@456 pow2_scale@464 =472");
}

template <class Args, class Run, class PlanOf>
void expect_refusals(const std::string& op, Run run, PlanOf plan_of) {
  // Reading through these would crash.
  const auto* args = reinterpret_cast<const Args*>(alignof(Args));
  const auto* context = reinterpret_cast<const Context*>(alignof(Context));
  auto* plan = reinterpret_cast<Plan*>(alignof(Plan));
  for (const auto& [version, bytes] :
       {std::pair{2, sizeof(Args)}, {0, sizeof(Args)}, {1, sizeof(Args) + 8}, {1, sizeof(Args) - 8}}) {
    const std::string message =
        fmt::format("{}: args: expected ABI version 1 with {} bytes, got version {} with {}", op,
                    sizeof(Args), version, bytes);
    EXPECT_EQ(run(version, bytes, args, context), SAMEBITS_UNSUPPORTED);
    EXPECT_THAT(samebits_last_error(), testing::StartsWith(message));
    EXPECT_EQ(plan_of(version, bytes, args, context, plan), SAMEBITS_UNSUPPORTED);
  }
}

TEST(Abi, EveryCCallRefusesOtherStructsUnread){
#define EXPECT_REFUSALS(op) \
  expect_refusals<samebits_##op##_args>(#op, samebits_##op##_versioned, samebits_##op##_plan_versioned);
    SAMEBITS_FOR_EACH_OP(EXPECT_REFUSALS)}

TEST(Abi, TheCHeaderHasEveryOp) {
#define NAME_OF(op) #op,
  std::vector<std::string_view> checked;
  for (const Subject* op : suite().ops_named({})) checked.push_back(op->name());
  EXPECT_THAT(checked, testing::UnorderedElementsAreArray(
                           std::vector<std::string_view>{SAMEBITS_FOR_EACH_OP(NAME_OF)}));
}

}  // namespace
}  // namespace samebits::tests
