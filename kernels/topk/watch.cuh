// Reads of values that the previous kernel may still be writing, and the later check that they have held.
#pragma once

#include <cstdint>

namespace samebits::selection {

struct alignas(16) WatchedWord {
  const uint32_t* address;  // null if there is none
  uint32_t value;
};

// May race with a write, and neither uses nor leaves a copy in L1.
__device__ __forceinline__ uint32_t read_uncached(const uint32_t* address) {
  uint32_t value = 0;
  asm volatile("ld.relaxed.gpu.global.L1::no_allocate.b32 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
  return value;
}

// Reads an index, and notes each of its words.
struct WatchedRead {
  WatchedWord* next;

  template <class Index>
  __device__ __forceinline__ Index operator()(const Index* address) {
    constexpr uint32_t kWords = sizeof(Index) / 4;
    const auto* words = reinterpret_cast<const uint32_t*>(address);
    uint32_t values[kWords];
#pragma unroll
    for (uint32_t i = 0; i < kWords; i++) values[i] = read_uncached(words + i);
#pragma unroll
    for (uint32_t i = 0; i < kWords; i++) *next++ = {words + i, values[i]};
    return static_cast<Index>(uint64_t{values[kWords - 1]} << 32 | values[0]);
  }
};

// The two steps are apart, so that other loads can start between them.
class Watch {
 public:
  __device__ __forceinline__ explicit Watch(WatchedWord word) : word_(word), latest_(word.value) {}

  __device__ __forceinline__ void read_again() {
    if (word_.address != nullptr) latest_ = read_uncached(word_.address);
  }
  __device__ __forceinline__ bool has_changed() const { return latest_ != word_.value; }

 private:
  WatchedWord word_;
  uint32_t latest_;
};

}  // namespace samebits::selection
