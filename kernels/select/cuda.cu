#include "cuda/launch.cuh"
#include "select/chain.hpp"

namespace samebits::selection {
namespace {

constexpr int kThreads = 256;
constexpr int64_t kMostBlocks = 1 << 16;

template <class Job>
__global__ void __launch_bounds__(kThreads) run_items(const __grid_constant__ Job job) {
  let_next_kernel_start();
  wait_for_previous_kernel();
  for (int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x; i < job.rows * job.columns;
       i += int64_t{gridDim.x} * kThreads)
    job(i / job.columns, i % job.columns);
}

}  // namespace

template <class Job>
void run_on_gpu(const Job& job, const Resources& resources, bool overlap) {
  const int64_t blocks = std::min(ceil_div<int64_t>(job.rows * job.columns, kThreads), kMostBlocks);
  launch<run_items<Job>>({.grid = static_cast<unsigned>(blocks), .block = kThreads, .overlap = overlap},
                         resources, job);
}

template void run_on_gpu(const SpreadLengths&, const Resources&, bool);
template void run_on_gpu(const DropSlotsPastCache&, const Resources&, bool);

}  // namespace samebits::selection
