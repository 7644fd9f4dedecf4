// Hopper's copy engine, for rows of 128 bytes that are to be swizzled as wgmma reads them. sm_90 only.
#pragma once

#include <cudaTypedefs.h>
#include <cuda_runtime.h>

#include <optional>

#include "cuda/cluster.cuh"

namespace samebits {

// Bytes of the shape [planes, rows, 128].
struct RowPlanes {
  const void* data;
  int64_t planes, plane_stride, rows, row_stride;
};

// Describes them for copies of `box_rows` rows at a time. Gives nothing if the engine cannot read the layout.
inline std::optional<CUtensorMap> map_rows(const RowPlanes& of, unsigned box_rows) {
  // Found at run time, so that the library loads without a driver.
  static const auto encode = [] {
    void* found = nullptr;
    if (cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &found, 12000, cudaEnableDefault))
      found = nullptr;
    return reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(found);
  }();
  constexpr int64_t kRowBytes = 128, kStrideLimit = int64_t{1} << 40;
  const auto is_extent = [](int64_t count) { return count > 0 && count <= INT32_MAX; };
  const auto is_stride = [](int64_t bytes, int64_t least) {
    return bytes % 16 == 0 && bytes >= least && bytes < kStrideLimit;
  };
  if (encode == nullptr || reinterpret_cast<uintptr_t>(of.data) % 16 != 0 || !is_extent(of.planes) ||
      !is_extent(of.rows) || !is_stride(of.row_stride, kRowBytes))
    return {};
  const int64_t plane_bytes = of.rows * of.row_stride,
                plane_stride = of.planes == 1 ? plane_bytes : of.plane_stride;
  if (!is_stride(plane_stride, plane_bytes)) return {};

  const cuuint64_t shape[] = {kRowBytes, static_cast<cuuint64_t>(of.rows),
                              static_cast<cuuint64_t>(of.planes)};
  const cuuint64_t strides[] = {static_cast<cuuint64_t>(of.row_stride),
                                static_cast<cuuint64_t>(plane_stride)};
  const cuuint32_t box[] = {kRowBytes, box_rows, 1}, steps[] = {1, 1, 1};
  CUtensorMap map;
  if (encode(&map, CU_TENSOR_MAP_DATA_TYPE_UINT8, 3, const_cast<void*>(of.data), shape, strides, box, steps,
             CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) != CUDA_SUCCESS)
    return {};
  return map;
}

// Follows the initialisation of barriers that copies will report to.
__device__ __forceinline__ void publish_to_copy_engine() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// Here and below, `map` is a __grid_constant__ parameter.
__device__ __forceinline__ void prefetch_map(const CUtensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

// Copies the box that begins at a row of a plane. Rows past the plane's end arrive as zeros.
__device__ __forceinline__ void copy_box(void* to, const CUtensorMap& map, int plane, int row,
                                         TransferBarrier& barrier, uint64_t policy) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint "
      "[%0], [%1, {%2, %3, %4}], [%5], %6;"
      :
      : "r"(shared_address(to)), "l"(&map), "r"(0), "r"(row), "r"(plane), "r"(shared_address(&barrier)),
        "l"(policy)
      : "memory");
}

// Holds the barrier's phase open until the thread's copy_async calls so far have arrived.
__device__ __forceinline__ void report_copies(TransferBarrier& barrier) {
  asm volatile("cp.async.mbarrier.arrive.shared::cta.b64 [%0];" ::"r"(shared_address(&barrier)) : "memory");
}

}  // namespace samebits
