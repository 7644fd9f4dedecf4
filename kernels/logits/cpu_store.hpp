// store_keys on the CPU, as plain loops that the compiler vectorises for each tier.
#pragma once

#include "core/cpu_vectors.hpp"
#include "core/resources.hpp"
#include "core/threads.hpp"
#include "logits/store.hpp"

namespace samebits::cpu_store {
namespace {

constexpr int64_t kKeysPerWorker = 512;
constexpr int kBatch = 256, kKeysAhead = 8, kCacheLine = 64;

struct Write {
  int64_t key, slot;
};

template <class Element>
SAMEBITS_TIER_INLINE void prefetch(const KeyStore& call, Write write) {
  const Element* key = call.key<Element>(write.key);
  const KeyStore::Token token = call.token(write.slot);
  for (size_t d = 0; d < SAMEBITS_HEAD_DIM; d += kCacheLine / sizeof(Element)) __builtin_prefetch(key + d);
  for (int d = 0; d < SAMEBITS_HEAD_DIM; d += kCacheLine) __builtin_prefetch(token.codes + d, 1);
  __builtin_prefetch(token.scale, 1);
}

template <class Element, float (*Widen)(Element)>
SAMEBITS_TIER_INLINE void store_key(const KeyStore& call, Write write) {
  const auto* key = call.key<Element>(write.key);
  float values[SAMEBITS_HEAD_DIM];
  uint32_t amax = 0;
  for (int d = 0; d < SAMEBITS_HEAD_DIM; d++) {
    values[d] = Widen(key[d]);
    amax = std::max(amax, amax_bits(values[d]));
  }
  const float scale = key_scale(float_from_bits(amax), call.pow2_scale);
  const KeyStore::Token token = call.token(write.slot);
  for (int d = 0; d < SAMEBITS_HEAD_DIM; d++) token.codes[d] = quantise(values[d], scale);
  std::memcpy(token.scale, &scale, sizeof scale);
}

// A worker's keys are no sequence that the hardware would prefetch.
template <class Element, float (*Widen)(Element)>
SAMEBITS_TIER void store_keys(const KeyStore& call, const Write* writes, int count) {
  for (int i = -kKeysAhead; i < count; i++) {
    if (i + kKeysAhead < count) prefetch<Element>(call, writes[i + kKeysAhead]);
    if (i >= 0) store_key<Element, Widen>(call, writes[i]);
  }
}

inline float as_it_is(float value) { return value; }
// Any NaN will do here, and from_bfloat16's choice of one would stop g++ from vectorising.
inline float widened_bfloat16(uint16_t bits) { return float_from_bits(uint32_t{bits} << 16); }

// Every slot belongs to one worker, which makes its writes in order, so the last one wins. Neighbouring slots
// have the same worker, as their scales share a cache line.
inline void run(const StoreKeysArgs& args, const Resources& resources) {
  const KeyStore call(args);
  const auto store = call.dtype == SAMEBITS_FLOAT32    ? store_keys<float, as_it_is>
                     : call.dtype == SAMEBITS_BFLOAT16 ? store_keys<uint16_t, widened_bfloat16>
                                                       : store_keys<uint16_t, from_float16>;
  const int workers = workers_for(resources.executor, call.count, kKeysPerWorker);
  for_each_worker(resources.executor, workers, [&](int worker) {
    Write writes[kBatch];
    for (int64_t key = 0; key < call.count;) {
      int count = 0;
      for (; key < call.count && count < kBatch; key++) {
        const int64_t slot = call.slots(key);
        writes[count] = {key, slot};
        count += int{in_range(slot, call.capacity)} & int{owner_of(slot >> 4, workers) == worker};
      }
      store(call, writes, count);
    }
  });
}

}  // namespace
}  // namespace samebits::cpu_store
