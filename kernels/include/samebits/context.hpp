// Where and how a call runs.
#pragma once

#include <string>
#include <string_view>

#include "samebits/samebits.h"
#include "samebits/tensor.hpp"

// What the library exports to C++. The ABI version is part of each symbol, so a program does not link or load
// with a library whose structs differ from its own.
#define SAMEBITS_CXX_API SAMEBITS_CXX_API_OF(SAMEBITS_ABI_VERSION)
#define SAMEBITS_CXX_API_OF(version) SAMEBITS_CXX_API_TAGGED(version)
#define SAMEBITS_CXX_API_TAGGED(version) SAMEBITS_API __attribute__((abi_tag("abi" #version)))

namespace samebits {

using Backend = samebits_backend;
using Context = samebits_context;
using Executor = samebits_executor;
using Plan = samebits_plan;

inline constexpr Backend kBackends[] = {SAMEBITS_GENERIC,     SAMEBITS_AVX2, SAMEBITS_AVX512,
                                        SAMEBITS_AVX512_BF16, SAMEBITS_AMX,  SAMEBITS_CUDA,
                                        SAMEBITS_CUDA_SM90};

SAMEBITS_CXX_API std::string_view name_of(Backend backend);

constexpr samebits_device_kind device_kind_of(Backend backend) {
  return backend >= SAMEBITS_CUDA ? SAMEBITS_GPU : SAMEBITS_CPU;
}

// Empty if the backend can run here, on that GPU if it needs one.
SAMEBITS_CXX_API std::string why_unavailable(Backend backend, int gpu_index = 0);

// What SAMEBITS_AUTO means for tensors on this device.
SAMEBITS_CXX_API Backend best_backend(Device device);

}  // namespace samebits
