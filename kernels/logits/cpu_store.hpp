// store_keys on the CPU, as plain loops that the compiler vectorises for each tier.
#pragma once

#include "core/cpu_vectors.hpp"
#include "core/resources.hpp"
#include "core/threads.hpp"
#include "logits/store.hpp"

namespace samebits::cpu_store {
namespace {

constexpr int64_t kKeysPerWorker = 512;

template <class Element, float (*Widen)(Element)>
SAMEBITS_TIER void store_key(const KeyStore& call, int64_t i, int64_t slot) {
  const auto* key = call.key<Element>(i);
  float values[SAMEBITS_HEAD_DIM];
  uint32_t amax = 0;
  for (int d = 0; d < SAMEBITS_HEAD_DIM; d++) {
    values[d] = Widen(key[d]);
    amax = std::max(amax, amax_bits(values[d]));
  }
  const float scale = key_scale(float_from_bits(amax), call.pow2_scale);
  const KeyStore::Token token = call.token(slot);
  for (int d = 0; d < SAMEBITS_HEAD_DIM; d++) token.codes[d] = quantise(values[d], scale);
  std::memcpy(token.scale, &scale, sizeof scale);
}

inline float as_it_is(float value) { return value; }
// Any NaN will do here, and from_bfloat16's choice of one would stop g++ from vectorising.
inline float widened_bfloat16(uint16_t bits) { return float_from_bits(uint32_t{bits} << 16); }

// Every slot belongs to one worker, which makes its writes in order, so the last one wins. Neighbouring slots
// have the same worker, as their scales share a cache line.
inline void run(const StoreKeysArgs& args, const Resources& resources) {
  const KeyStore call(args);
  const auto store = call.dtype == SAMEBITS_FLOAT32    ? store_key<float, as_it_is>
                     : call.dtype == SAMEBITS_BFLOAT16 ? store_key<uint16_t, widened_bfloat16>
                                                       : store_key<uint16_t, from_float16>;
  const int workers = workers_for(resources.executor, call.count, kKeysPerWorker);
  for_each_worker(resources.executor, workers, [&](int worker) {
    for (int64_t i = 0; i < call.count; i++) {
      const int64_t slot = call.slots(i);
      if (in_range(slot, call.capacity) && owner_of(slot >> 4, workers) == worker) store(call, i, slot);
    }
  });
}

}  // namespace
}  // namespace samebits::cpu_store
