// Hopper's FP8 matrix instructions, for sm_90a. The four warps of a warpgroup call them together.
#pragma once

#include "cuda/pipeline.cuh"

namespace samebits {

// A matrix in shared memory has rows of 128 bytes, and its 16-byte chunk c of row r lies at c ^ r % 8.
inline constexpr int kWgmmaAlignment = 1024;

// Describes such a matrix from `bytes` past a row that is a multiple of 8.
__device__ __forceinline__ uint64_t wgmma_descriptor(const void* rows, unsigned bytes) {
  constexpr uint64_t kSwizzle128 = uint64_t{1} << 62, kEightRowStride = uint64_t{1024 / 16} << 32;
  return kSwizzle128 | kEightRowStride | ((shared_address(rows) & 0x3FFFF) / 16 + bytes / 16);
}

// A warp's 16 x 32 bytes of the left operand. Lane l names the 16 bytes of half l / 16 of row l % 16.
__device__ __forceinline__ uint4 load_wgmma_fragment(const void* half_row) {
  uint4 a;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(a.x), "=r"(a.y), "=r"(a.z), "=r"(a.w)
               : "r"(shared_address(half_row))
               : "memory");
  return a;
}

// Each thread that wrote a matrix calls this before the barrier that hands it to wgmma.
__device__ __forceinline__ void publish_to_wgmma() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// Move registers between the warpgroups of a block, each of which calls one of them. ptxas ignores both if
// the kernel calls a function that it does not inline.
template <int kLeft>
__device__ __forceinline__ void give_up_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kLeft));
}
template <int kTotal>
__device__ __forceinline__ void take_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kTotal));
}

// Keeps the compiler from moving accesses to the accumulators across this point.
template <int kCount>
__device__ __forceinline__ void pin_registers(float (&d)[kCount]) {
#pragma unroll
  for (float& value : d) asm volatile("" : "+f"(value)::"memory");
}

template <int kCount>
__device__ __forceinline__ void wgmma_begin(float (&d)[kCount]) {
  pin_registers(d);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}
template <int kCount>
__device__ __forceinline__ void wgmma_finish(float (&d)[kCount]) {
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
  pin_registers(d);
}

// The operands of 32 accumulators.
#define SAMEBITS_DOTS_8(i)                                                                    \
  "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3]), "+f"(d[i + 4]), "+f"(d[i + 5]), \
      "+f"(d[i + 6]), "+f"(d[i + 7])
#define SAMEBITS_DOTS_32(i) \
  SAMEBITS_DOTS_8(i), SAMEBITS_DOTS_8(i + 8), SAMEBITS_DOTS_8(i + 16), SAMEBITS_DOTS_8(i + 24)
#define SAMEBITS_FIRST_32                                                  \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
  "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"

// d (+)= a * transpose(b), over 32 bytes of 64 rows of a, and of 64 or 128 rows of b. In lane l, d[4i + 2j +
// k] is the warp's row l / 4 + 8j and column 8i + 2 (l % 4) + k. `a` is a fragment or a descriptor.
__device__ __forceinline__ void wgmma_e4m3(float (&d)[32], const uint4& a, uint64_t b, bool accumulate) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %37, 0; wgmma.mma_async.sync.aligned.m64n64k32.f32.e4m3.e4m3 "
      "{" SAMEBITS_FIRST_32 "}, {%32, %33, %34, %35}, %36, p, 1, 1; }"
      : SAMEBITS_DOTS_32(0)
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(b), "r"(int{accumulate})
      : "memory");
}

__device__ __forceinline__ void wgmma_e4m3(float (&d)[32], uint64_t a, uint64_t b, bool accumulate) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %34, 0; wgmma.mma_async.sync.aligned.m64n64k32.f32.e4m3.e4m3 "
      "{" SAMEBITS_FIRST_32 "}, %32, %33, p, 1, 1; }"
      : SAMEBITS_DOTS_32(0)
      : "l"(a), "l"(b), "r"(int{accumulate})
      : "memory");
}

__device__ __forceinline__ void wgmma_e4m3(float (&d)[64], uint64_t a, uint64_t b, bool accumulate) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %66, 0; wgmma.mma_async.sync.aligned.m64n128k32.f32.e4m3.e4m3 "
      "{" SAMEBITS_FIRST_32
      ", "
      "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
      "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}, %64, %65, p, 1, 1; }"
      : SAMEBITS_DOTS_32(0), SAMEBITS_DOTS_32(32)
      : "l"(a), "l"(b), "r"(int{accumulate})
      : "memory");
}

#undef SAMEBITS_DOTS_8
#undef SAMEBITS_DOTS_32
#undef SAMEBITS_FIRST_32

}  // namespace samebits
