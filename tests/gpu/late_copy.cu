#include "cuda/launch.cuh"
#include "late_copy.hpp"

namespace samebits::tests {
namespace {

__global__ void copy_after_a_pause(char* to, const char* from, size_t bytes) {
  constexpr int64_t kPauseCycles = 1'000'000;
  let_next_kernel_start();
  for (const int64_t start = clock64(); clock64() - start < kPauseCycles;) {
  }
  for (size_t i = threadIdx.x; i < bytes; i += blockDim.x) to[i] = from[i];
}

}  // namespace

void late_copy(void* to, const void* from, size_t bytes, void* stream) {
  copy_after_a_pause<<<1, 32, 0, static_cast<cudaStream_t>(stream)>>>(static_cast<char*>(to),
                                                                      static_cast<const char*>(from), bytes);
}

}  // namespace samebits::tests
