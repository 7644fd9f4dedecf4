// On Hopper, topk plans its work while the previous kernel runs. That kernel may still change the plan's
// inputs.
#include <cuda_runtime.h>
#include <gmock/gmock.h>

#include <memory>
#include <random>

#include "late_copy.hpp"
#include "samebits/reference.hpp"

namespace samebits::tests {
namespace {

template <class T>
std::shared_ptr<T> on_gpu(const std::vector<T>& values) {
  T* data = nullptr;
  EXPECT_EQ(cudaMalloc(&data, values.size() * sizeof(T)), cudaSuccess);
  EXPECT_EQ(cudaMemcpy(data, values.data(), values.size() * sizeof(T), cudaMemcpyDefault), cudaSuccess);
  return {data, cudaFree};
}

constexpr int64_t kK = 2048;

// `windows` has the lengths, and then the starts.
template <class Index>
TopkArgs arguments(const float* scores, const Index* windows, const int32_t* indices, int64_t rows,
                   int64_t width, Device device) {
  return {.scores = view(scores, {rows, width}, device),
          .lengths = view(windows, {rows}, device),
          .k = kK,
          .starts = view(windows + rows, {rows}, device),
          .indices = view(indices, {rows, kK}, device)};
}

template <class Index>
void expect_the_latest_windows(int64_t rows, int64_t width) {
  std::mt19937 random(rows + width);  // NOLINT(cert-msc51-cpp)
  const auto any_value = [&] { return static_cast<Index>(random() % (width + 1) >> random() % 4 * 2); };
  std::vector<float> scores(rows * width);
  std::ranges::generate(scores, [&] { return static_cast<float>(random()); });
  std::vector<Index> windows(2 * rows);
  std::vector<int32_t> expected(rows * kK), got(rows * kK);
  const auto gpu_scores = on_gpu(scores);
  const auto gpu_windows = on_gpu(windows);
  const auto gpu_indices = on_gpu(got);
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreate(&stream), cudaSuccess);

  for (int call = 0; call < 8; call++) {
    for (Index& value : windows)
      if (random() % 2 == 0) value = any_value();
    if constexpr (sizeof(Index) == 8) windows[random() % rows] ^= int64_t{1} << 32;
    const auto next_windows = on_gpu(windows);
    ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    late_copy(gpu_windows.get(), next_windows.get(), windows.size() * sizeof(Index), stream);
    ASSERT_TRUE(topk(arguments(gpu_scores.get(), gpu_windows.get(), gpu_indices.get(), rows, width, gpu()),
                     {.backend = SAMEBITS_CUDA_SM90, .stream = stream})
                    .ok());
    ASSERT_TRUE(
        reference::topk(arguments(scores.data(), windows.data(), expected.data(), rows, width, kCpu)).ok());
    ASSERT_EQ(cudaMemcpy(got.data(), gpu_indices.get(), got.size() * sizeof(int32_t), cudaMemcpyDefault),
              cudaSuccess);
    ASSERT_TRUE(got == expected) << rows << " x " << width << ", call " << call;
  }
  cudaStreamDestroy(stream);
}

TEST(LateWindows, TopkUsesWhatThePreviousKernelWroteLast) {
  if (const std::string reason = why_unavailable(SAMEBITS_CUDA_SM90); !reason.empty()) GTEST_SKIP() << reason;
  for (const int64_t rows : {1, 8, 48, 100, 200})
    for (const int64_t width : {8192, 80'001}) {
      expect_the_latest_windows<int32_t>(rows, width);
      expect_the_latest_windows<int64_t>(rows, width);
    }
}

}  // namespace
}  // namespace samebits::tests
