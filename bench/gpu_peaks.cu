#include "cuda/launch.cuh"
#include "gpu_peaks.hpp"

namespace samebits::bench {
namespace {

constexpr int kThreads = 256, kChains = 16, kRounds = 4096;

__global__ void __launch_bounds__(kThreads) multiply(float factor, float* sink) {
  float sums[kChains], total = 0;
  for (int i = 0; i < kChains; i++) sums[i] = static_cast<float>(threadIdx.x + i);
#pragma unroll 16
  for (int round = 0; round < kRounds; round++)
    for (float& sum : sums) sum = fmaf(sum, factor, factor);
  for (const float sum : sums) total += sum;
  if (total < 0) *sink = total;
}

}  // namespace

int64_t multiply_float32_at_peak(const Resources& resources, float* sink) {
  const unsigned blocks = 16 * resources.multiprocessors;
  launch<multiply>({blocks, kThreads}, resources, 0.5f, sink);
  return int64_t{blocks} * kThreads * kChains * kRounds;
}

}  // namespace samebits::bench
