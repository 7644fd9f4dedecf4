// Where the GPU kernels sample a row: once in each of its equal parts, at a pseudo-random point.
#pragma once

#include "core/host_device.hpp"

namespace samebits::selection {

inline constexpr uint32_t kStrata = 256;

// As a fraction of the row's length, in units of 2^-32.
SAMEBITS_HOST_DEVICE constexpr uint32_t point_in_stratum(uint32_t stratum) {
  return stratum << 24 | stratum * stratum * 0x9E3779B1 >> 8;
}

}  // namespace samebits::selection
