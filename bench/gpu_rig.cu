#include "core/host_device.hpp"
#include "cuda/devices.hpp"
#include "cuda/launch.cuh"
#include "gpu_peaks.hpp"
#include "rig.hpp"

namespace samebits::bench {
namespace {

constexpr int kThreads = 256;

// Each thread loads `Depth` vectors at once. Without `Copies`, `to` only keeps the loads alive.
template <int Depth, bool Copies>
__global__ void __launch_bounds__(kThreads) stream_through(const uint4* from, uint4* to, int64_t count) {
  let_next_kernel_start();
  wait_for_previous_kernel();
  const int64_t first = int64_t{blockIdx.x} * kThreads * Depth + threadIdx.x;
  uint4 values[Depth] = {};
  for (int i = 0; i < Depth; i++)
    if (first + i * kThreads < count) values[i] = from[first + i * kThreads];
  uint32_t all = 0;
  for (int i = 0; i < Depth; i++) {
    all |= values[i].x | values[i].y | values[i].z | values[i].w;
    if (Copies && first + i * kThreads < count) to[first + i * kThreads] = values[i];
  }
  if (!Copies && all == UINT32_MAX) to->x = all;
}

// Launched without overlap, it starts when the call before it has ended, and holds the next one back.
__global__ void keep_apart() {}

class GpuRig final : public Rig {
 public:
  explicit GpuRig(bool apart) : apart_(apart) {
    check_cuda(cudaStreamCreate(&stream_), "starting CUDA");
    check_cuda(cudaEventCreate(&start_), "starting CUDA");
    check_cuda(cudaEventCreate(&end_), "starting CUDA");
    check_cuda(cudaDeviceGetAttribute(&cache_bytes_, cudaDevAttrL2CacheSize, 0), "device query");
    flush_ = allocate(kFlushedCaches * cache_bytes_);
  }
  ~GpuRig() override {
    cudaEventDestroy(start_);
    cudaEventDestroy(end_);
    cudaStreamDestroy(stream_);
  }

  Memory allocate(size_t bytes) override {
    void* data = nullptr;
    check_cuda(cudaMalloc(&data, std::max(bytes, sizeof(uint4))), "allocating GPU memory");
    Memory memory(static_cast<std::byte*>(data), cudaFree);
    check_cuda(cudaMemset(data, 1, bytes), "filling GPU memory");
    return memory;
  }
  void copy(void* to, const void* from, size_t bytes) override {
    check_cuda(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "copying");
  }
  Device device() const override { return gpu(); }
  void* stream() const override { return stream_; }

  // No call may find its inputs in the L2 cache.
  int sets_for(int64_t bytes) const override {
    return static_cast<int>(std::min<int64_t>(1 + 8 * int64_t{cache_bytes_} / (bytes + 1), calls_for(bytes)));
  }

  Samples time(int64_t bytes, const std::function<void(int)>& call) override {
    const int calls = calls_for(bytes), sets = sets_for(bytes);
    for (int set = 0; set < sets; set++) call(set);  // what a kernel does only once cannot be captured
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    check_cuda(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal), "graph capture");
    for (int i = 0; i < calls; i++) {
      call(i % sets);
      if (apart_) launch<keep_apart>({.grid = 1, .block = 1}, resources());
    }
    check_cuda(cudaStreamEndCapture(stream_, &graph), "graph capture");
    check_cuda(cudaGraphInstantiate(&executable, graph), "graph instantiation");
    replay_us(executable);
    Samples samples = {};
    for (double& sample : samples) sample = replay_us(executable) / calls;
    cudaGraphExecDestroy(executable);
    cudaGraphDestroy(graph);
    std::ranges::sort(samples);
    return samples;
  }

 private:
  static constexpr int64_t kFlushedCaches = 4;

  static int calls_for(int64_t bytes) {
    return static_cast<int>(std::clamp<int64_t>((int64_t{4} << 30) / (bytes + 1), 4, 128));
  }
  Resources resources() const {
    return {.stream = stream_, .multiprocessors = gpu_properties(0).multiprocessors};
  }

  template <int Depth, bool Copies>
  void enqueue(const std::byte* from, std::byte* to, int64_t bytes) {
    const int64_t count = ceil_div<int64_t>(bytes, sizeof(uint4));
    const auto blocks =
        static_cast<unsigned>(std::max<int64_t>(ceil_div<int64_t>(count, kThreads * Depth), 1));
    launch<stream_through<Depth, Copies>>(
        {.grid = blocks, .block = kThreads, .overlap = gpu_properties(0).architecture == 90}, resources(),
        reinterpret_cast<const uint4*>(from), reinterpret_cast<uint4*>(to), count);
  }

  // The flush is a read: a write would leave dirty lines for the timed calls to evict.
  double replay_us(cudaGraphExec_t executable) {
    enqueue<4, false>(flush_.get(), flush_.get(), kFlushedCaches * cache_bytes_);
    check_cuda(cudaEventRecord(start_, stream_), "timing");
    check_cuda(cudaGraphLaunch(executable, stream_), "graph replay");
    check_cuda(cudaEventRecord(end_, stream_), "timing");
    check_cuda(cudaEventSynchronize(end_), "graph replay");
    float milliseconds = 0;
    check_cuda(cudaEventElapsedTime(&milliseconds, start_, end_), "timing");
    return 1e3 * milliseconds;
  }

  template <bool Copies>
  double stream_us(int64_t bytes) {
    const int64_t pitch = round_up<int64_t>(bytes, 256), footprint = Copies ? 2 * pitch : pitch;
    const Memory data = allocate(footprint * sets_for(footprint));
    const auto time_with = [&](auto enqueue_one) {
      return time(footprint,
                  [&](int set) {
                    std::byte* from = data.get() + set * footprint;
                    (this->*enqueue_one)(from, Copies ? from + pitch : from, bytes);
                  })
          .median();
    };
    return std::min({time_with(&GpuRig::enqueue<1, Copies>), time_with(&GpuRig::enqueue<4, Copies>),
                     time_with(&GpuRig::enqueue<8, Copies>)});
  }
  double read_us(int64_t bytes) override { return stream_us<false>(bytes); }
  double copy_us(int64_t bytes) override { return stream_us<true>(bytes); }

  // Each tier has one arithmetic.
  double multiply_adds_per_us(Backend tier) override {
    const auto multiply = tier == SAMEBITS_CUDA_SM90 ? multiply_e4m3_at_peak : multiply_float32_at_peak;
    int64_t multiply_adds = 0;
    const Samples samples = time(INT64_MAX - 1, [&](int) {
      multiply_adds = multiply(resources(), reinterpret_cast<float*>(flush_.get()));
    });
    return static_cast<double>(multiply_adds) / samples.median();
  }

  bool apart_;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t start_ = nullptr, end_ = nullptr;
  int cache_bytes_ = 0;
  Memory flush_;
};

}  // namespace

std::unique_ptr<Rig> make_gpu_rig(bool apart) { return std::make_unique<GpuRig>(apart); }

}  // namespace samebits::bench
