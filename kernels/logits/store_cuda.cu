// store_keys on a GPU. Each key has some lanes of a warp to itself, and no warp waits for another.
#include <cuda_fp8.h>

#include "cuda/launch.cuh"
#include "cuda/pipeline.cuh"
#include "logits/cuda.hpp"
#include "logits/store.hpp"
#include "states/cuda_moves.cuh"

namespace samebits {
namespace {

using states::IndexWords;

constexpr int kThreads = 128;
constexpr unsigned kAllLanes = 0xFFFFFFFF;

// A short call costs only its latency, so a key gets a whole warp, which compares its slot with all later
// ones.
struct Scanning {
  static constexpr int kKeyLanes = 32, kBatch = 8;

  __device__ bool wins(const KeyStore& store, int64_t key, const IndexWords& slot) const {
    const auto last = static_cast<int>(store.count) - 1;
    bool beaten = false;
#pragma unroll 1
    for (int first = static_cast<int>(key) + 1; first <= last; first += kBatch * kKeyLanes) {
      const auto later = [&](int i) {
        return min(first + i * kKeyLanes + static_cast<int>(threadIdx.x % kKeyLanes), last);
      };
      bool same_low_word = false;
#pragma unroll
      for (int i = 0; i < kBatch; i++)
        same_low_word |= *states::address_of(store.slots, later(i)) == slot.low;
#pragma unroll 1
      for (int i = 0; i < kBatch && same_low_word; i++) beaten |= store.slots(later(i)) == slot.value();
    }
    return !__any_sync(kAllLanes, beaten) && in_range(slot.value(), store.capacity);
  }
};

// Earlier kernels have put each slot's last key into a table. Keys share a warp, to share its instructions.
struct LookingUp {
  static constexpr int kKeyLanes = 8;
  states::Writes writes;
  states::WinnerTable table;

  __device__ bool wins(const KeyStore& store, int64_t key, const IndexWords& slot) const {
    return in_range(slot.value(), store.capacity) && table.is_won_by(writes, {0, key}, slot.value());
  }
};

// Four elements of a key, as they lie in memory.
template <class Element>
struct alignas(4 * sizeof(Element)) Quad {
  Element at[4];

  __device__ static Quad load(const Element* from, bool aligned) {
    return aligned ? *reinterpret_cast<const Quad*>(from) : Quad{from[0], from[1], from[2], from[3]};
  }
};

__device__ __forceinline__ float widen(float value, DType) { return value; }
__device__ __forceinline__ float widen(uint16_t bits, DType dtype) {
  return dtype == SAMEBITS_BFLOAT16 ? __bfloat162float(__ushort_as_bfloat16(bits))
                                    : __half2float(__ushort_as_half(bits));
}

// Of magnitudes, whose bits order as they do.
template <int kKeyLanes>
__device__ __forceinline__ float largest_in_key(float magnitude) {
  if constexpr (kKeyLanes == 32) {
    return float_from_bits(__reduce_max_sync(kAllLanes, bits_of(magnitude)));
  } else {
#pragma unroll
    for (int bit = 1; bit < kKeyLanes; bit *= 2)
      magnitude = fmaxf(magnitude, __shfl_xor_sync(kAllLanes, magnitude, bit));
    return magnitude;
  }
}

__device__ __forceinline__ uint32_t quantise_pair(const float* values, float scale) {
#if __CUDA_ARCH__ >= 890
  return __nv_cvt_float2_to_fp8x2({values[0] / scale, values[1] / scale}, __NV_SATFINITE, __NV_E4M3);
#else
  return quantise(values[0], scale) | quantise(values[1], scale) << 8;
#endif
}

template <class Element, class Resolver>
__global__ void __launch_bounds__(kThreads)
    quantise_keys(const __grid_constant__ KeyStore store, const __grid_constant__ Resolver resolver,
                  bool aligned) {
  constexpr int kKeyLanes = Resolver::kKeyLanes, kStep = 4 * kKeyLanes, kQuads = SAMEBITS_HEAD_DIM / kStep;
  const int64_t number = int64_t{blockIdx.x} * (kThreads / kKeyLanes) + threadIdx.x / kKeyLanes;
  const int64_t key = min(number, store.count - 1);  // spare lanes still take part in their warp's shuffles
  const unsigned first = threadIdx.x % kKeyLanes * 4;
  const Element* from = store.key<Element>(key) + first;
  // L2 is coherent, so this does no harm if the previous kernel is still writing them.
  prefetch_to_l2(states::address_of(store.slots, key));
  prefetch_to_l2(store.key<Element>(key) + first * kQuads);
  wait_for_previous_kernel();
  let_next_kernel_start();  // any sooner, and waiting kernels would crowd this one onto a few multiprocessors

  const IndexWords slot = IndexWords::load(store.slots, key);
  Quad<Element> quads[kQuads];
#pragma unroll
  for (int i = 0; i < kQuads; i++) quads[i] = Quad<Element>::load(from + i * kStep, aligned);
  const bool wins = resolver.wins(store, key, slot) && number == key;

  float values[4 * kQuads], largest = 0;
#pragma unroll
  for (int i = 0; i < 4 * kQuads; i++) {
    values[i] = widen(quads[i / 4].at[i % 4], store.dtype);
    largest = fmaxf(largest, fabsf(values[i]));  // this ignores NaN
  }
  const float scale = key_scale(largest_in_key<kKeyLanes>(largest), store.pow2_scale);
  if (!wins) return;
  const KeyStore::Token token = store.token(slot.value());
  if (first == 0) *token.scale = scale;
#pragma unroll
  for (int i = 0; i < kQuads; i++)
    *reinterpret_cast<uint32_t*>(token.codes + first + i * kStep) =
        quantise_pair(values + 4 * i, scale) | quantise_pair(values + 4 * i + 2, scale) << 16;
}

template <class Element, class Resolver>
void launch_store(const KeyStore& store, const Resolver& resolver, const Resources& resources, bool overlap) {
  const bool aligned =
      reinterpret_cast<uintptr_t>(store.keys) % sizeof(Quad<Element>) == 0 && store.key_stride % 4 == 0;
  const auto blocks = static_cast<unsigned>(ceil_div<int64_t>(store.count, kThreads / Resolver::kKeyLanes));
  launch<quantise_keys<Element, Resolver>>({.grid = blocks, .block = kThreads, .overlap = overlap}, resources,
                                           store, resolver, aligned);
}

states::Writes writes_of(const KeyStore& store) {
  return {.requests = store.count, .set = {{.slots = store.slots}}};
}

void store_on_gpu(const KeyStore& store, const Resources& resources, bool overlap) {
  if (store.count == 0 || store.capacity == 0) return;
  const auto run = [&](const auto& resolver) {
    if (store.dtype == SAMEBITS_FLOAT32) return launch_store<float>(store, resolver, resources, overlap);
    launch_store<uint16_t>(store, resolver, resources, overlap);
  };
  const states::Writes writes = writes_of(store);
  if (!needs_winner_table(writes)) return run(Scanning{});
  run(LookingUp{writes, find_winners(writes, {store.capacity, store.count, 1}, resources, overlap)});
}

}  // namespace

void store_keys_cuda(const StoreKeysArgs& args, const Resources& resources) {
  store_on_gpu(KeyStore(args), resources, false);
}
void store_keys_sm90(const StoreKeysArgs& args, const Resources& resources) {
  store_on_gpu(KeyStore(args), resources, true);
}

size_t store_keys_cuda_bytes(const StoreKeysArgs& args, const Resources& /*resources*/) {
  const states::Writes writes = writes_of(KeyStore(args));
  return needs_winner_table(writes) ? winner_table_bytes(writes) : 0;
}

}  // namespace samebits
