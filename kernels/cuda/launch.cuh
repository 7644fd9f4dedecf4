// Kernel launches on the caller's stream.
#pragma once

#include <cuda_runtime.h>

#include <atomic>
#include <cstdint>

#include "core/resources.hpp"
#include "cuda/errors.hpp"

namespace samebits {

inline constexpr size_t kReservedSharedBytes = 1024;  // by CUDA, for each block

struct LaunchShape {
  dim3 grid;
  dim3 block;
  size_t shared_bytes = 0;
  unsigned cluster = 1;  // blocks per cluster, along x; sm_90 only
  // sm_90 only: the kernel may start early, and calls wait_for_previous_kernel() before it touches global
  // memory.
  bool overlap = false;
};

// Lifts a kernel's limits on shared memory and cluster size to the GPU's, once per GPU.
template <auto Kernel>
void lift_limits(int gpu_index, bool clusters) {
  static std::atomic<uint64_t> lifted[2];  // a bit per GPU; any past the 64th are set up on every launch
  const uint64_t bit = gpu_index < 64 ? uint64_t{1} << gpu_index : 0;
  if (lifted[clusters].load(std::memory_order_acquire) & bit) return;
  int most = 0;
  cudaFuncAttributes attributes = {};
  check_cuda(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, gpu_index),
             "device query");
  check_cuda(cudaFuncGetAttributes(&attributes, Kernel), "kernel query");
  check_cuda(cudaFuncSetAttribute(Kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                  most - static_cast<int>(attributes.sharedSizeBytes)),
             "raising the shared memory limit");
  if (clusters)
    check_cuda(cudaFuncSetAttribute(Kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1),
               "allowing clusters");
  lifted[clusters].fetch_or(bit, std::memory_order_release);
}

template <auto Kernel, class... Params>
void launch(const LaunchShape& shape, const Resources& resources, const Params&... params) {
  if (shape.shared_bytes > 0 || shape.cluster > 1)
    lift_limits<Kernel>(resources.gpu_index, shape.cluster > 1);
  cudaLaunchAttribute attributes[2] = {};
  unsigned count = 0;
  if (shape.overlap) {
    attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[count++].val.programmaticStreamSerializationAllowed = 1;
  }
  if (shape.cluster > 1) {
    attributes[count].id = cudaLaunchAttributeClusterDimension;
    attributes[count++].val.clusterDim = {shape.cluster, 1, 1};
  }
  const cudaLaunchConfig_t config = {shape.grid,         shape.block,
                                     shape.shared_bytes, static_cast<cudaStream_t>(resources.stream),
                                     attributes,         count};
  check_cuda(cudaLaunchKernelEx(&config, Kernel, params...), "kernel launch");
}

// The two halves of programmatic dependent launch. They do nothing before sm_90, or without `overlap`.
__device__ __forceinline__ void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}
__device__ __forceinline__ void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

}  // namespace samebits
