// How many clusters fit on a GPU at once. A cluster cannot span the GPU's groups of multiprocessors, whose
// sizes differ from chip to chip.
#pragma once

#include "cuda/launch.cuh"

namespace samebits {

// Asks the driver once for each GPU and size, so always pass a kernel the same threads and shared memory.
template <auto Kernel>
uint32_t room_for_clusters(uint32_t blocks, uint32_t threads, size_t shared_bytes, int gpu_index) {
  constexpr int kCachedGpus = 64, kLargestCluster = 16;
  static std::atomic<int> known[kCachedGpus][kLargestCluster];  // the answer plus one
  std::atomic<int> uncached = 0;
  std::atomic<int>& entry = gpu_index < kCachedGpus ? known[gpu_index][blocks - 1] : uncached;
  if (const int answer = entry.load(std::memory_order_relaxed); answer > 0) return answer - 1;

  lift_limits<Kernel>(gpu_index, true);
  cudaLaunchAttribute size = {.id = cudaLaunchAttributeClusterDimension};
  size.val.clusterDim = {blocks, 1, 1};
  const cudaLaunchConfig_t config = {blocks, threads, shared_bytes, nullptr, &size, 1};
  int clusters = 0;
  check_cuda(cudaOccupancyMaxActiveClusters(&clusters, Kernel, &config), "occupancy query");
  entry.store(clusters + 1, std::memory_order_relaxed);
  return clusters;
}

}  // namespace samebits
