// Loops that do nothing but multiply, at a GPU's peak rate.
#pragma once

#include <cstdint>

#include "core/resources.hpp"

namespace samebits::bench {

// Each launches one kernel, and gives its number of multiply-adds. `sink` is never written.
int64_t multiply_float32_at_peak(const Resources& resources, float* sink);
int64_t multiply_e4m3_at_peak(const Resources& resources, float* sink);  // on Hopper's tensor cores

}  // namespace samebits::bench
