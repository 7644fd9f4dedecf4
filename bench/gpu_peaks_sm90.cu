#include "cuda/launch.cuh"
#include "cuda/wgmma.cuh"
#include "gpu_peaks.hpp"

namespace samebits::bench {
namespace {

constexpr int kGroups = 4, kThreads = kGroups * 128, kRounds = 1024;
constexpr int kRows = 64, kColumns = 64, kRuns = 4, kRunBytes = 32;  // of one product

// Codes of magnitudes from 1/8 to 2. Zeros would draw less power, and so run faster than any real call.
__device__ uint4 random_codes(uint32_t seed) {
  const auto word = [&] {
    seed = (seed ^ seed >> 15) * 0x9E3779B9u + 1;
    return ((seed ^ seed >> 16) & 0x9F9F9F9F) | 0x20202020;
  };
  return {word(), word(), word(), word()};
}

__global__ void __launch_bounds__(kThreads) multiply(float* sink) {
  __shared__ __align__(kWgmmaAlignment) uint4 right[kThreads];
  static_assert(sizeof(right) == kColumns * kRuns * kRunBytes);
  right[threadIdx.x] = random_codes(threadIdx.x);
  publish_to_wgmma();
  __syncthreads();
  uint4 left[kRuns];
  for (int run = 0; run < kRuns; run++) left[run] = right[(threadIdx.x + run + 1) % kThreads];
  float dots[kColumns / 2] = {};
#pragma unroll 1
  for (int round = 0; round < kRounds; round++) {
    wgmma_begin(dots);
#pragma unroll
    for (int run = 0; run < kRuns; run++)
      wgmma_e4m3(dots, left[run], wgmma_descriptor(right, run * kRunBytes), run > 0);
    wgmma_finish(dots);
    if (isnan(dots[0])) *sink = dots[0];
  }
}

}  // namespace

int64_t multiply_e4m3_at_peak(const Resources& resources, float* sink) {
  const unsigned blocks = 2 * resources.multiprocessors;
  launch<multiply>({blocks, kThreads}, resources, sink);
  return int64_t{blocks} * kGroups * kRounds * kRows * kColumns * kRuns * kRunBytes;
}

}  // namespace samebits::bench
