// Checks and dispatch for select_tokens.
#include "core/dispatch.hpp"
#include "logits/checks.hpp"
#include "logits/paged.hpp"
#include "select/chain.hpp"
#include "topk/checks.hpp"

namespace samebits {
namespace {

using namespace selection;

void check_form(const SelectTokensArgs& args) {
  if (!is_paged(args) && !present(args.keys))
    Expect("cache", args.cache).refuse("expected cache or keys, got neither");
  const auto check = [&](std::string_view name, const Tensor& tensor, bool needed) {
    if (present(tensor) != needed)
      Expect(name, tensor)
          .refuse(needed ? "expected a tensor beside " : "expected none beside ",
                  is_paged(args) ? "cache" : "keys", needed ? ", got none" : ", got one");
  };
  check("keys", args.keys, !is_paged(args));
  check("scales", args.scales, !is_paged(args));
  check("starts", args.starts, !is_paged(args));
  if (is_paged(args)) check("page_table", args.page_table, true);
}

// A scalar that the tensors fix may be left out.
void check_implied(std::string_view name, int64_t given, int64_t implied, std::string_view source) {
  if (given != 0 && given != implied)
    fail(SAMEBITS_INVALID_ARGUMENT, name, ": expected ", implied, " as in ", source, ", got ", given);
}

void check_select_tokens(const SelectTokensArgs& args) {
  check_form(args);
  check_range("width", args.width, 0, INT32_MAX);
  if (is_paged(args)) {
    check_paged_mqa_logits(paged_step(args, {}));
    check_implied("next_n", args.next_n, next_n_of(args), "q");
  } else {
    check_mqa_logits(prefill_step(args, {}));
    check_implied("width", args.width, width_of(args), "keys");
  }
  if (width_of(args) > INT32_MAX)
    fail(SAMEBITS_INVALID_ARGUMENT, is_paged(args) ? "page_table" : "keys",
         ": expected fewer than 2^31 tokens, got ",
         is_paged(args) ? concat(args.page_table.shape[1], " pages of ", args.page_size)
                        : concat(width_of(args)));
  check_topk(topk_step(args, view(nullptr, SAMEBITS_FLOAT32, {rows_of(args), width_of(args)})));
}

template <Backend Tier>
constexpr Kernel<SelectTokensArgs> kChain = {
    Tier, [](const SelectTokensArgs& args, const Resources& resources) { run_chain(Tier, args, resources); },
    [](const SelectTokensArgs& args, const Resources& resources) {
      return chain_workspace_bytes(Tier, args, resources);
    },
    Tier == SAMEBITS_CUDA_SM90 ? nullptr : declines_hopper<SelectTokensArgs>};

constexpr Kernel<SelectTokensArgs> kKernels[] = {
    kChain<SAMEBITS_GENERIC>,
#if defined(__x86_64__)
    kChain<SAMEBITS_AVX2>,    kChain<SAMEBITS_AVX512>,    kChain<SAMEBITS_AVX512_BF16>, kChain<SAMEBITS_AMX>,
#endif
#if SAMEBITS_WITH_CUDA
    kChain<SAMEBITS_CUDA>,    kChain<SAMEBITS_CUDA_SM90>,
#endif
};

constexpr KernelTable<SelectTokensArgs> kSelectTokens("select_tokens", kSelectTokensFields,
                                                      check_select_tokens, kKernels);

}  // namespace

const Op& select_tokens_op() { return kSelectTokens; }

}  // namespace samebits

SAMEBITS_DEFINE_C_OP(select_tokens)
