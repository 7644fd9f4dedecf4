// Where the keys of store_keys go and how one is quantised, for CPU and CUDA kernels alike.
#pragma once

#include "core/formats.hpp"
#include "core/indices.hpp"
#include "samebits/logits.hpp"

namespace samebits {

// The bits of |value|, or 0 for a NaN. They order as the magnitudes do, so their maximum is a key's amax.
SAMEBITS_HOST_DEVICE constexpr uint32_t amax_bits(float value) {
  return choose(is_nan(value), 0, bits_of(value) & ~kFloat32Sign);
}

SAMEBITS_HOST_DEVICE float key_scale(float amax, bool pow2_scale) {
  constexpr float kLeastAmax = 1e-4f;
  const float scale = (amax > kLeastAmax ? amax : kLeastAmax) / kLargestE4m3;
  // Any fraction carries into the exponent. Infinity has none, and no finite scale is near it.
  return pow2_scale ? float_from_bits((bits_of(scale) + 0x7FFFFF) & kFloat32Infinity) : scale;
}

SAMEBITS_HOST_DEVICE uint8_t quantise(float value, float scale) { return to_e4m3(value / scale); }

// A checked call, small enough to pass to a CUDA kernel by value.
struct KeyStore {
  int64_t count;
  int64_t capacity;  // in tokens: a slot outside [0, capacity) is skipped
  int64_t page_size, page_stride;
  DType dtype;
  bool pow2_scale;

  uint8_t* cache;
  const void* keys;
  int64_t key_stride;  // in elements
  IndexView slots;

  explicit KeyStore(const StoreKeysArgs& args)
      : count(args.keys.shape[0]),
        capacity(args.cache.shape[0] * args.page_size),
        page_size(args.page_size),
        page_stride(args.cache.strides[0]),
        dtype(args.keys.dtype),
        pow2_scale(args.pow2_scale),
        cache(static_cast<uint8_t*>(args.cache.data)),
        keys(args.keys.data),
        key_stride(args.keys.strides[0]),
        slots(args.slots) {}

  // SAMEBITS_HEAD_DIM elements, as float or uint16_t, aligned to one element only.
  template <class Element>
  SAMEBITS_HOST_DEVICE const Element* key(int64_t i) const {
    return static_cast<const Element*>(keys) + i * key_stride;
  }

  // Both are aligned to 4 bytes only.
  struct Token {
    uint8_t* codes;
    float* scale;
  };
  SAMEBITS_HOST_DEVICE Token token(int64_t slot) const {
    uint8_t* page = cache + slot / page_size * page_stride;
    const int64_t within = slot % page_size;
    return {page + within * SAMEBITS_HEAD_DIM,
            reinterpret_cast<float*>(page + page_size * SAMEBITS_HEAD_DIM) + within};
  }
};

}  // namespace samebits
