// AMX's matrix registers and instructions. The intrinsics take only literal register numbers, and g++'s loads
// do not declare that they read memory.
#pragma once

#include "core/cpu_intrinsics.hpp"
#include "core/cpu_vectors.hpp"

namespace samebits::cpu_logits {
namespace {

// Each of the eight registers is 16 rows of 16 words.
constexpr int kSide = 16;

class MatrixUnit {
 public:
  SAMEBITS_TIER MatrixUnit() {
    struct Config {
      uint8_t palette = 1, reserved[15] = {};
      uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
      uint8_t rows[16] = {kSide, kSide, kSide, kSide, kSide, kSide, kSide, kSide};
    };
    alignas(64) static constexpr Config kConfig;
    _tile_loadconfig(&kConfig);
  }
  SAMEBITS_TIER ~MatrixUnit() { _tile_release(); }
  MatrixUnit(const MatrixUnit&) = delete;
  MatrixUnit& operator=(const MatrixUnit&) = delete;

  // The memory clobbers also keep vector work where the caller put it.
  template <int To>
  SAMEBITS_TIER_INLINE void clear() {
    asm volatile("tilezero %%tmm%c0" ::"i"(To) : "memory");
  }
  template <int To, int Offset, bool Streaming = false>
  SAMEBITS_TIER_INLINE void load(const void* from, int64_t row_stride) {
    if constexpr (Streaming)
      asm volatile("tileloaddt1 %c3(%0,%1,1), %%tmm%c2" ::"r"(from), "r"(row_stride), "i"(To), "i"(Offset)
                   : "memory");
    else
      asm volatile("tileloadd %c3(%0,%1,1), %%tmm%c2" ::"r"(from), "r"(row_stride), "i"(To), "i"(Offset)
                   : "memory");
  }
  template <int From>
  SAMEBITS_TIER_INLINE void store(void* to, int64_t row_stride) {
    asm volatile("tilestored %%tmm%c2, (%0,%1,1)" ::"r"(to), "r"(row_stride), "i"(From) : "memory");
  }
  template <int Sums, int A, int B>
  SAMEBITS_TIER_INLINE void add_product() {
    asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(Sums), "i"(A), "i"(B) : "memory");
  }
};

}  // namespace
}  // namespace samebits::cpu_logits
