// The CUDA kernels of the logits and of store_keys.
#pragma once

#include "core/resources.hpp"
#include "samebits/logits.hpp"

namespace samebits {

void paged_logits_cuda(const PagedMqaLogitsArgs& args, const Resources& resources);
void paged_logits_sm90(const PagedMqaLogitsArgs& args, const Resources& resources);

void prefill_logits_cuda(const MqaLogitsArgs& args, const Resources& resources);
void prefill_logits_sm90(const MqaLogitsArgs& args, const Resources& resources);

void store_keys_cuda(const StoreKeysArgs& args, const Resources& resources);
void store_keys_sm90(const StoreKeysArgs& args, const Resources& resources);
size_t store_keys_cuda_bytes(const StoreKeysArgs& args, const Resources& resources);

template <class Args>
const char* declines_portable(const Args& args) {
  return args.arithmetic == SAMEBITS_PORTABLE ? "it lacks the portable arithmetic" : nullptr;
}

}  // namespace samebits
