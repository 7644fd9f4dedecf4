// The whole indexer in one call.
#pragma once

#include "samebits/logits.hpp"
#include "samebits/topk.hpp"

namespace samebits {

using SelectTokensArgs = samebits_select_tokens_args;

inline constexpr Field kSelectTokensFields[] = {
    {SAMEBITS_MEMBER(SelectTokensArgs, q), Field::kInput},
    {SAMEBITS_MEMBER(SelectTokensArgs, weights), Field::kInput},
    {SAMEBITS_MEMBER(SelectTokensArgs, lengths), Field::kInput},
    {SAMEBITS_MEMBER(SelectTokensArgs, k), Field::kInteger},
    {SAMEBITS_MEMBER(SelectTokensArgs, cache), Field::kInput, Field::kOptional},
    {SAMEBITS_MEMBER(SelectTokensArgs, page_table), Field::kInput, Field::kOptional},
    {SAMEBITS_MEMBER(SelectTokensArgs, page_size), Field::kInteger, Field::kOptional},
    {SAMEBITS_MEMBER(SelectTokensArgs, width), Field::kInteger, Field::kOptional},
    {SAMEBITS_MEMBER(SelectTokensArgs, keys), Field::kInput, Field::kOptional},
    {SAMEBITS_MEMBER(SelectTokensArgs, scales), Field::kInput, Field::kOptional},
    {SAMEBITS_MEMBER(SelectTokensArgs, starts), Field::kInput, Field::kOptional},
    {SAMEBITS_MEMBER(SelectTokensArgs, offsets), Field::kInput, Field::kOptional},
    {SAMEBITS_MEMBER(SelectTokensArgs, next_n), Field::kInteger, Field::kOptional},
    {SAMEBITS_MEMBER(SelectTokensArgs, arithmetic), Field::kChoice, Field::kOptional, 1, kArithmeticNames},
    {SAMEBITS_MEMBER(SelectTokensArgs, ties), Field::kChoice, Field::kOptional, 1, kTiesNames},
    {SAMEBITS_MEMBER(SelectTokensArgs, indices), Field::kOutput, Field::kOptional},
    {SAMEBITS_MEMBER(SelectTokensArgs, values), Field::kOutput, Field::kOptional},
    {SAMEBITS_MEMBER(SelectTokensArgs, slots), Field::kOutput, Field::kOptional},
};

SAMEBITS_CXX_API const Op& select_tokens_op();

inline Status select_tokens(const SelectTokensArgs& args, const Context& context = {}) {
  return select_tokens_op().run(&args, context);
}
inline Status plan_select_tokens(const SelectTokensArgs& args, const Context& context, Plan& plan) {
  return select_tokens_op().plan(&args, context, plan);
}

}  // namespace samebits
