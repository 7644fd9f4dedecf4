#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <cstring>

#include "cpu_peaks.hpp"
#include "engine/blackbox.hpp"
#include "rig.hpp"

namespace samebits::bench {
namespace {

using properties::seconds_now;

class CpuRig final : public Rig {
 public:
  explicit CpuRig(int threads) : threads_(threads), arena_(threads) {}

  Memory allocate(size_t bytes) override {
    constexpr std::align_val_t kAlignment{4096};
    Memory memory(static_cast<std::byte*>(operator new(bytes, kAlignment)),
                  [](std::byte* data) { operator delete(data, kAlignment); });
    std::memset(memory.get(), 1, bytes);  // untouched pages would all be one page of zeros
    return memory;
  }
  void copy(void* to, const void* from, size_t bytes) override { std::memcpy(to, from, bytes); }
  Device device() const override { return kCpu; }
  void* stream() const override { return nullptr; }
  int sets_for(int64_t /*bytes*/) const override { return 1; }

  Samples time(int64_t /*bytes*/, const std::function<void(int)>& call) override {
    constexpr double kSampleSeconds = 2e-3;
    const auto seconds_for = [&](int64_t calls) {
      const double start = seconds_now();
      for (int64_t i = 0; i < calls; i++) call(0);
      return seconds_now() - start;
    };
    Samples samples = {};
    arena_.execute([&] {
      int64_t calls = 1;
      while (seconds_for(calls) < kSampleSeconds) calls *= 2;
      for (double& sample : samples) sample = 1e6 * seconds_for(calls) / static_cast<double>(calls);
    });
    std::ranges::sort(samples);
    return samples;
  }

 private:
  // On one thread or on all, whichever is quicker.
  double best_split_us(int64_t bytes, const std::function<void(int64_t first, int64_t count)>& work) {
    const double alone = time(bytes, [&](int) { work(0, bytes); }).median();
    if (threads_ == 1) return alone;
    const int64_t share = bytes / threads_ & -64;
    return std::min(alone, time(bytes, [&](int) {
                             tbb::parallel_for(
                                 0, threads_, [&](int i) { work(i * share, share); },
                                 tbb::static_partitioner());
                           }).median());
  }

  double read_us(int64_t bytes) override {
    const Memory data = allocate(bytes);
    return best_split_us(bytes, [&](int64_t first, int64_t count) {
      read_at_peak({reinterpret_cast<const uint64_t*>(data.get() + first), static_cast<size_t>(count / 8)});
    });
  }

  double copy_us(int64_t bytes) override {
    const Memory from = allocate(bytes), to = allocate(bytes);
    return best_split_us(bytes, [&](int64_t first, int64_t count) {
      std::memcpy(to.get() + first, from.get() + first, count);
    });
  }

  double multiply_adds_per_us(Backend tier) override {
    const Samples samples = time(0, [&](int) {
      tbb::parallel_for(0, threads_, [&](int) { multiply_at_peak(tier); }, tbb::static_partitioner());
    });
    return static_cast<double>(threads_ * multiply_at_peak(tier)) / samples.front();
  }

  int threads_;
  tbb::task_arena arena_;
};

}  // namespace

std::unique_ptr<Rig> make_cpu_rig(int threads) { return std::make_unique<CpuRig>(threads); }

#if !SAMEBITS_WITH_CUDA
std::unique_ptr<Rig> make_gpu_rig(bool /*apart*/) {
  throw std::logic_error("samebits was built without CUDA");
}
#endif

}  // namespace samebits::bench
