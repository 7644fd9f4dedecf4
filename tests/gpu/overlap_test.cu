// The Hopper logits look at their inputs while the previous kernel still runs. What it writes must still
// count.
#include <gtest/gtest.h>

#include <array>
#include <memory>
#include <random>

#include "samebits/reference.hpp"

namespace samebits::tests {
namespace {

constexpr int kRequests = 3, kHeads = 2, kPages = 50, kPageSize = 64, kColumns = 600,
              kWidth = kColumns * kPageSize;
using Lengths = std::array<int32_t, kRequests>;

struct alignas(uint4) Inputs {
  uint8_t q[kRequests][kHeads][SAMEBITS_HEAD_DIM];
  uint8_t cache[kPages][kPageSize * kCachedTokenBytes];
  float weights[kRequests][kHeads];
  int32_t page_table[kRequests][kColumns];
  Lengths lengths;

  void randomise(unsigned seed) {
    std::mt19937 random(seed);
    const auto bytes = std::span(reinterpret_cast<uint8_t*>(this), offsetof(Inputs, page_table));
    for (uint8_t& byte : bytes)
      byte = 0x38 | (random() & 0x87);  // near 1 as a code, and small but normal as a float
    for (auto& row : page_table)
      for (int32_t& page : row) page = static_cast<int32_t>(random() % kPages);
  }
};

struct Memory {
  Inputs inputs, late_inputs;
  std::array<uint32_t, size_t{kRequests} * kWidth> logits;  // their bits
};

PagedMqaLogitsArgs call_on(Memory* memory, int requests, Device device) {
  Inputs* in = &memory->inputs;
  return {.q = view(in->q, SAMEBITS_E4M3, {requests, kHeads, SAMEBITS_HEAD_DIM}, device),
          .cache = view(in->cache, SAMEBITS_UINT8, {kPages, kPageSize * kCachedTokenBytes}, device),
          .weights = view(in->weights, SAMEBITS_FLOAT32, {requests, kHeads}, device),
          .lengths = view(&in->lengths, SAMEBITS_INT32, {requests}, device),
          .page_table = view(in->page_table, SAMEBITS_INT32, {requests, kColumns}, device),
          .page_size = kPageSize,
          .arithmetic = SAMEBITS_HOPPER,
          .logits = view(&memory->logits, SAMEBITS_FLOAT32, {requests, kWidth}, device)};
}

// Lets the next kernel start, and replaces its inputs about a millisecond later.
__global__ void write_late(Memory* memory) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
  for (const int64_t start = clock64(); clock64() - start < 2'000'000;) {
  }
  for (size_t i = threadIdx.x; i < sizeof(Inputs) / sizeof(uint4); i += blockDim.x)
    reinterpret_cast<uint4*>(&memory->inputs)[i] = reinterpret_cast<const uint4*>(&memory->late_inputs)[i];
}

void expect_late_inputs_count(int requests, const Lengths& early, const Lengths& late) {
  const auto host = std::make_unique<Memory>(), result = std::make_unique<Memory>();
  host->inputs.randomise(1), host->inputs.lengths = early;
  host->late_inputs.randomise(2), host->late_inputs.lengths = late;

  Memory* device = nullptr;
  ASSERT_EQ(cudaMalloc(&device, sizeof(Memory)), cudaSuccess);
  const std::unique_ptr<Memory, cudaError_t (*)(void*)> owner(device, cudaFree);
  for (int run = 0; run < 2; run++) {  // the first one loads the kernel, which takes too long for any overlap
    ASSERT_EQ(cudaMemcpy(device, host.get(), sizeof(Memory), cudaMemcpyHostToDevice), cudaSuccess);
    write_late<<<1, 256>>>(device);
    ASSERT_EQ(paged_mqa_logits(call_on(device, requests, gpu())).message, "");
  }
  ASSERT_EQ(cudaMemcpy(result.get(), device, sizeof(Memory), cudaMemcpyDeviceToHost), cudaSuccess);

  host->inputs = host->late_inputs;
  ASSERT_EQ(reference::paged_mqa_logits(call_on(host.get(), requests, kCpu)).message, "");
  EXPECT_TRUE(result->logits == host->logits)
      << requests << " requests; the first one's length went from " << early[0] << " to " << late[0];
}

TEST(Overlap, PagedLogitsSeeWhatThePreviousKernelWrites) {
  if (const std::string reason = why_unavailable(SAMEBITS_CUDA_SM90); !reason.empty()) GTEST_SKIP() << reason;
  constexpr Lengths kRagged = {20'001, 70, kWidth};
  for (const int requests : {1, kRequests}) {
    expect_late_inputs_count(requests, kRagged, kRagged);
    expect_late_inputs_count(requests, {0, 0, 0}, kRagged);
    expect_late_inputs_count(requests, {20'000, 70, kWidth}, kRagged);
    expect_late_inputs_count(requests, {INT32_MAX, -1, 5}, kRagged);
    expect_late_inputs_count(requests, kRagged, {0, 1, 0});
  }
}

}  // namespace
}  // namespace samebits::tests
