#include "cuda/launch.cuh"
#include "select/chain.hpp"

namespace samebits::selection {
namespace {

constexpr int kThreads = 256;

__global__ void __launch_bounds__(kThreads) spread_lengths(const __grid_constant__ SpreadLengths spread) {
  let_next_kernel_start();
  wait_for_previous_kernel();
  if (const int64_t row = int64_t{blockIdx.x} * kThreads + threadIdx.x; row < spread.rows) spread(row);
}

}  // namespace

void spread_on_gpu(const SpreadLengths& spread, const Resources& resources, bool overlap) {
  const auto blocks = static_cast<unsigned>(ceil_div<int64_t>(spread.rows, kThreads));
  launch<spread_lengths>({.grid = blocks, .block = kThreads, .overlap = overlap}, resources, spread);
}

}  // namespace samebits::selection
