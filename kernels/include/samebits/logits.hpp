// The indexer's FP8 logits.
#pragma once

#include "samebits/op.hpp"

namespace samebits {

using Arithmetic = samebits_arithmetic;

inline constexpr std::string_view kArithmeticNames[] = {"native", "portable", "hopper"};

// What SAMEBITS_NATIVE means on a backend. For SAMEBITS_AUTO, pass best_backend(device).
constexpr Arithmetic native_arithmetic(Backend backend) {
  return backend == SAMEBITS_CUDA_SM90 ? SAMEBITS_HOPPER : SAMEBITS_PORTABLE;
}

// A cached token is 128 e4m3 bytes and a float32 scale. A page holds all its keys, then all its scales.
inline constexpr int64_t kCachedTokenBytes = SAMEBITS_HEAD_DIM + sizeof(float);

using PagedMqaLogitsArgs = samebits_paged_mqa_logits_args;

inline constexpr Field kPagedMqaLogitsFields[] = {
    {SAMEBITS_MEMBER(PagedMqaLogitsArgs, q), Field::kInput},
    {SAMEBITS_MEMBER(PagedMqaLogitsArgs, cache), Field::kInput},
    {SAMEBITS_MEMBER(PagedMqaLogitsArgs, weights), Field::kInput},
    {SAMEBITS_MEMBER(PagedMqaLogitsArgs, lengths), Field::kInput},
    {SAMEBITS_MEMBER(PagedMqaLogitsArgs, page_table), Field::kInput},
    {SAMEBITS_MEMBER(PagedMqaLogitsArgs, page_size), Field::kInteger},
    {SAMEBITS_MEMBER(PagedMqaLogitsArgs, width), Field::kInteger, Field::kOptional},
    {SAMEBITS_MEMBER(PagedMqaLogitsArgs, arithmetic), Field::kChoice, Field::kOptional, 1, kArithmeticNames},
    {SAMEBITS_MEMBER(PagedMqaLogitsArgs, fill_tail), Field::kBoolean, Field::kOptional},
    {SAMEBITS_MEMBER(PagedMqaLogitsArgs, logits), Field::kOutput},
};

SAMEBITS_CXX_API const Op& paged_mqa_logits_op();

inline Status paged_mqa_logits(const PagedMqaLogitsArgs& args, const Context& context = {}) {
  return paged_mqa_logits_op().run(&args, context);
}
inline Status plan_paged_mqa_logits(const PagedMqaLogitsArgs& args, const Context& context, Plan& plan) {
  return paged_mqa_logits_op().plan(&args, context, plan);
}

}  // namespace samebits
