// The CPU kernels of the logits, all in portable arithmetic, and of store_keys.
#pragma once

#include "core/resources.hpp"
#include "logits/cpu_span.hpp"

namespace samebits {
namespace cpu_logits {

extern const Scorer kGeneric, kAvx2, kAvx512, kAvx512Bf16, kAmx;

void run(const PagedMqaLogitsArgs& args, const Executor& executor, const Scorer& scorer);
void run(const MqaLogitsArgs& args, const Executor& executor, const Scorer& scorer);

}  // namespace cpu_logits

template <const cpu_logits::Scorer& Tier, class Args>
void logits_on_cpu(const Args& args, const Resources& resources) {
  cpu_logits::run(args, resources.executor, Tier);
}

void store_keys_generic(const StoreKeysArgs& args, const Resources& resources);
void store_keys_avx2(const StoreKeysArgs& args, const Resources& resources);
void store_keys_avx512(const StoreKeysArgs& args, const Resources& resources);

}  // namespace samebits
