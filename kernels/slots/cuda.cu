// translate_slots on a GPU.
#include "cuda/launch.cuh"
#include "cuda/pipeline.cuh"
#include "slots/kernels.hpp"
#include "slots/translation.hpp"

namespace samebits::slots {
namespace {

constexpr int kThreads = 256;
constexpr unsigned kEarlyBlocks = 1024;  // about so many may start while the previous kernel runs

// Locations and results are streamed, which leaves the caches to the mapping. clang lacks these intrinsics.
template <class T>
__device__ T load_once(const T* from) {
#ifdef __CUDA_ARCH__
  return __ldcs(from);
#else
  return *from;
#endif
}
template <class T>
__device__ void store_once(T* to, T value) {
#ifdef __CUDA_ARCH__
  __stcs(to, value);
#else
  *to = value;
#endif
}

// A thread has one location. With more in flight, the lookups only queue.
template <class Job>
__global__ void __launch_bounds__(kThreads) translate(const Job job) {
  let_next_kernel_start();
  const uint64_t number = uint64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (number >= job.rows.extent * job.columns.extent) return;
  const int64_t row = job.rows.extent == 1 ? 0 : number / job.columns.extent;
  const int64_t column = number - row * job.columns.extent;
  const auto* from = job.locations + row * job.rows.location_stride + column * job.columns.location_stride;
  auto* to = job.out + row * job.rows.out_stride + column * job.columns.out_stride;
  if (blockIdx.x < kEarlyBlocks) prefetch_to_l2(from);
  wait_for_previous_kernel();
  const auto location = load_once(from);
  store_once<typename Job::Out>(
      to, in_range(location, job.size) ? job.mapping[location * job.mapping_stride] : job.unmapped(location));
}

void translate_on_gpu(const TranslateSlotsArgs& args, const Resources& resources, bool overlap) {
  const auto blocks = static_cast<unsigned>(ceil_div<int64_t>(element_count(args.out), kThreads));
  with_translation(args, [&]<class Job>(const Job& job) {
    launch<translate<Job>>({.grid = blocks, .block = kThreads, .overlap = overlap}, resources, job);
  });
}

}  // namespace

void translate_cuda(const TranslateSlotsArgs& args, const Resources& resources) {
  translate_on_gpu(args, resources, false);
}
void translate_cuda_sm90(const TranslateSlotsArgs& args, const Resources& resources) {
  translate_on_gpu(args, resources, true);
}

}  // namespace samebits::slots
