// Exact selection of each row's best scores, in canonical order.
#pragma once

#include "samebits/op.hpp"

namespace samebits {

inline constexpr std::string_view kTiesNames[] = {"lowest", "highest"};

using TopkArgs = samebits_topk_args;

inline constexpr Field kTopkFields[] = {
    {SAMEBITS_MEMBER(TopkArgs, scores), Field::kInput},
    {SAMEBITS_MEMBER(TopkArgs, lengths), Field::kInput, Field::kOptional},
    {SAMEBITS_MEMBER(TopkArgs, k), Field::kInteger},
    {SAMEBITS_MEMBER(TopkArgs, starts), Field::kInput, Field::kOptional},
    {SAMEBITS_MEMBER(TopkArgs, offsets), Field::kInput, Field::kOptional},
    {SAMEBITS_MEMBER(TopkArgs, page_table), Field::kInput, Field::kOptional},
    {SAMEBITS_MEMBER(TopkArgs, page_size), Field::kInteger, Field::kOptional},
    {SAMEBITS_MEMBER(TopkArgs, next_n), Field::kInteger, Field::kOptional},
    {SAMEBITS_MEMBER(TopkArgs, ties), Field::kChoice, Field::kOptional, 1, kTiesNames},
    {SAMEBITS_MEMBER(TopkArgs, indices), Field::kOutput, Field::kOptional},
    {SAMEBITS_MEMBER(TopkArgs, values), Field::kOutput, Field::kOptional},
    {SAMEBITS_MEMBER(TopkArgs, slots), Field::kOutput, Field::kOptional},
};

SAMEBITS_CXX_API const Op& topk_op();

inline Status topk(const TopkArgs& args, const Context& context = {}) {
  return topk_op().run(&args, context);
}
inline Status plan_topk(const TopkArgs& args, const Context& context, Plan& plan) {
  return topk_op().plan(&args, context, plan);
}

}  // namespace samebits
