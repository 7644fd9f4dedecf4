// The indexer's FP8 logits, and the cache of keys that they read.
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

using MqaLogitsArgs = samebits_mqa_logits_args;

inline constexpr Field kMqaLogitsFields[] = {
    {SAMEBITS_MEMBER(MqaLogitsArgs, q), Field::kInput},
    {SAMEBITS_MEMBER(MqaLogitsArgs, keys), Field::kInput},
    {SAMEBITS_MEMBER(MqaLogitsArgs, scales), Field::kInput},
    {SAMEBITS_MEMBER(MqaLogitsArgs, weights), Field::kInput},
    {SAMEBITS_MEMBER(MqaLogitsArgs, starts), Field::kInput},
    {SAMEBITS_MEMBER(MqaLogitsArgs, lengths), Field::kInput},
    {SAMEBITS_MEMBER(MqaLogitsArgs, arithmetic), Field::kChoice, Field::kOptional, 1, kArithmeticNames},
    {SAMEBITS_MEMBER(MqaLogitsArgs, fill_tail), Field::kBoolean, Field::kOptional},
    {SAMEBITS_MEMBER(MqaLogitsArgs, logits), Field::kOutput},
};

SAMEBITS_CXX_API const Op& mqa_logits_op();

inline Status mqa_logits(const MqaLogitsArgs& args, const Context& context = {}) {
  return mqa_logits_op().run(&args, context);
}
inline Status plan_mqa_logits(const MqaLogitsArgs& args, const Context& context, Plan& plan) {
  return mqa_logits_op().plan(&args, context, plan);
}

using StoreKeysArgs = samebits_store_keys_args;

inline constexpr Field kStoreKeysFields[] = {
    {SAMEBITS_MEMBER(StoreKeysArgs, cache), Field::kInPlace},
    {SAMEBITS_MEMBER(StoreKeysArgs, keys), Field::kInput},
    {SAMEBITS_MEMBER(StoreKeysArgs, slots), Field::kInput},
    {SAMEBITS_MEMBER(StoreKeysArgs, page_size), Field::kInteger},
    {SAMEBITS_MEMBER(StoreKeysArgs, pow2_scale), Field::kBoolean, Field::kOptional},
};

SAMEBITS_CXX_API const Op& store_keys_op();

inline Status store_keys(const StoreKeysArgs& args, const Context& context = {}) {
  return store_keys_op().run(&args, context);
}
inline Status plan_store_keys(const StoreKeysArgs& args, const Context& context, Plan& plan) {
  return store_keys_op().plan(&args, context, plan);
}

}  // namespace samebits
