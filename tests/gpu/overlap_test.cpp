// Hopper's kernels look at their inputs while the previous kernel still runs. What it writes must still
// count.
#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <memory>
#include <random>

#include "late_copy.hpp"
#include "samebits/reference.hpp"

namespace samebits::tests {
namespace {

template <class Inputs, class Output>
struct Memory {
  alignas(16) Inputs inputs;
  alignas(16) Inputs late_inputs;
  alignas(16) Output output = {};
};

// call_on(memory, device) gives the op's arguments.
template <class AnyMemory, class Args, class CallOn>
void expect_late_inputs_count(AnyMemory& host, const Op& op, Status (*reference)(const Args&),
                              const CallOn& call_on) {
  constexpr size_t kWorkspaceBytes = 4 << 20;
  AnyMemory* device = nullptr;
  ASSERT_EQ(cudaMalloc(&device, sizeof(host) + kWorkspaceBytes), cudaSuccess);
  const std::unique_ptr<AnyMemory, cudaError_t (*)(void*)> owner(device, cudaFree);
  const Args args = call_on(device, gpu());
  for (int run = 0; run < 2; run++) {  // the first one loads the kernel, which takes too long for any overlap
    ASSERT_EQ(cudaMemcpy(device, &host, sizeof(host), cudaMemcpyHostToDevice), cudaSuccess);
    late_copy(&device->inputs, &device->late_inputs, sizeof(host.inputs), nullptr);
    ASSERT_EQ(op.run(&args, {.workspace = device + 1, .workspace_bytes = kWorkspaceBytes}).message, "");
  }
  const auto result = std::make_unique<AnyMemory>();
  ASSERT_EQ(cudaMemcpy(result.get(), device, sizeof(host), cudaMemcpyDeviceToHost), cudaSuccess);

  host.inputs = host.late_inputs;
  ASSERT_EQ(reference(call_on(&host, kCpu)).message, "");
  EXPECT_TRUE(result->output == host.output) << op.signature.name;
}

class Overlap : public testing::Test {
  void SetUp() override {
    if (const std::string reason = why_unavailable(SAMEBITS_CUDA_SM90); !reason.empty())
      GTEST_SKIP() << reason;
  }
};

constexpr int64_t kRequests = 3, kHeads = 2, kPages = 50, kPageSize = 64, kColumns = 900,
                  kWidth = kColumns * kPageSize;
using Lengths = std::array<int32_t, kRequests>;

struct IndexerInputs {
  uint8_t q[kRequests][kHeads][SAMEBITS_HEAD_DIM];
  uint8_t cache[kPages][kPageSize * kCachedTokenBytes];
  float weights[kRequests][kHeads];
  int32_t page_table[kRequests][kColumns];
  Lengths lengths;

  void randomise(unsigned seed) {
    std::mt19937 random(seed);
    const auto bytes = std::span(reinterpret_cast<uint8_t*>(this), offsetof(IndexerInputs, page_table));
    for (uint8_t& byte : bytes)
      byte = 0x38 | (random() & 0x87);  // near 1 as a code, and small but normal as a float
    for (auto& row : page_table)
      for (int32_t& page : row) page = static_cast<int32_t>(random() % kPages);
  }
};
using IndexerMemory = Memory<IndexerInputs, std::array<uint32_t, kRequests * kWidth>>;

PagedMqaLogitsArgs logits_on(IndexerMemory* memory, int64_t requests, Device device) {
  IndexerInputs* in = &memory->inputs;
  return {.q = view(in->q, SAMEBITS_E4M3, {requests, kHeads, SAMEBITS_HEAD_DIM}, device),
          .cache = view(in->cache, SAMEBITS_UINT8, {kPages, kPageSize * kCachedTokenBytes}, device),
          .weights = view(in->weights, SAMEBITS_FLOAT32, {requests, kHeads}, device),
          .lengths = view(&in->lengths, SAMEBITS_INT32, {requests}, device),
          .page_table = view(in->page_table, SAMEBITS_INT32, {requests, kColumns}, device),
          .page_size = kPageSize,
          .arithmetic = SAMEBITS_HOPPER,
          .logits = view(&memory->output, SAMEBITS_FLOAT32, {requests, kWidth}, device)};
}

SelectTokensArgs selection_on(IndexerMemory* memory, int64_t requests, Device device) {
  constexpr int64_t kK = 2048;
  const PagedMqaLogitsArgs logits = logits_on(memory, requests, device);
  return {.q = logits.q,
          .weights = logits.weights,
          .lengths = logits.lengths,
          .k = kK,
          .cache = logits.cache,
          .page_table = logits.page_table,
          .page_size = kPageSize,
          .arithmetic = SAMEBITS_HOPPER,
          .slots = view(&memory->output, SAMEBITS_INT32, {requests, kK}, device)};
}

TEST_F(Overlap, TheIndexerSeesWhatThePreviousKernelWrites) {
  constexpr Lengths kRagged = {20'001, 70, kWidth};
  constexpr std::pair<Lengths, Lengths> kChanges[] = {{kRagged, kRagged},
                                                      {{0, 0, 0}, kRagged},
                                                      {{20'000, 70, kWidth}, kRagged},
                                                      {{INT32_MAX, -1, 5}, kRagged},
                                                      {kRagged, {0, 1, 0}}};
  for (int64_t requests = 1; requests <= kRequests; requests++) {
    for (const auto& change : kChanges) {
      SCOPED_TRACE(testing::Message() << requests << " requests; the first one's length goes from "
                                      << change.first[0] << " to " << change.second[0]);
      const auto expect = [&](const Op& op, auto reference, auto call_on) {
        const auto host = std::make_unique<IndexerMemory>();
        host->inputs.randomise(1), host->inputs.lengths = change.first;
        host->late_inputs.randomise(2), host->late_inputs.lengths = change.second;
        expect_late_inputs_count(*host, op, reference, [&](IndexerMemory* memory, Device device) {
          return call_on(memory, requests, device);
        });
      };
      expect(paged_mqa_logits_op(), reference::paged_mqa_logits, logits_on);
      expect(select_tokens_op(), reference::select_tokens, selection_on);
    }
  }
}

constexpr int64_t kRows = 1100, kRowWords = 64, kSteps = 2;

struct StateInputs {
  std::array<int32_t, kRows * kSteps * kRowWords> source;
  std::array<int32_t, kRows> slots, steps;

  // Some slots are out of range, some repeat, and a third of the steps are masked.
  void randomise(unsigned seed) {
    std::mt19937 random(seed);
    std::ranges::generate(source, [&] { return static_cast<int32_t>(random()); });
    std::ranges::generate(slots, [&] { return static_cast<int32_t>(random() % (kRows + 200)) - 100; });
    std::ranges::generate(steps, [&] { return static_cast<int32_t>(random() % (kSteps + 1)) - 1; });
  }
};
using StateMemory = Memory<StateInputs, std::array<int32_t, kRows * kRowWords>>;

template <class Reference, class CallOn>
void expect_late_states_count(const Op& op, Reference reference, const CallOn& call_on) {
  const auto host = std::make_unique<StateMemory>();
  host->inputs.randomise(1), host->late_inputs.randomise(2);
  expect_late_inputs_count(*host, op, reference, [&](StateMemory* memory, Device device) {
    return call_on(*memory,
                   [=](auto& data, Extents shape) { return view(&data, SAMEBITS_INT32, shape, device); });
  });
}

TEST_F(Overlap, StateAndSlotOpsSeeWhatThePreviousKernelWrites) {
  // Duplicates are found in two ways, and odd rows have a kernel of their own.
  for (const int64_t count : {int64_t{200}, kRows}) {
    for (const int64_t words : {kRowWords, kRowWords - 1}) {
      SCOPED_TRACE(testing::Message() << count << " rows of " << words << " words");
      expect_late_states_count(
          mamba_state_scatter_op(), reference::mamba_state_scatter, [&](StateMemory& in, auto of) {
            return MambaStateScatterArgs{{of(in.output, {1, kRows, words})},
                                         {of(in.inputs.source, {1, count, kSteps, words})},
                                         {of(in.inputs.slots, {count})},
                                         {of(in.inputs.steps, {count})}};
          });
      expect_late_states_count(scatter_states_op(), reference::scatter_states, [&](StateMemory& in, auto of) {
        return ScatterStatesArgs{of(in.output, {kRows, words}), of(in.inputs.source, {count, words}),
                                 of(in.inputs.slots, {count})};
      });
      expect_late_states_count(gather_states_op(), reference::gather_states, [&](StateMemory& in, auto of) {
        return GatherStatesArgs{of(in.inputs.source, {kRows, words}),
                                of(in.inputs.slots, {count}),
                                {},
                                of(in.output, {count, words})};
      });
    }
  }
  expect_late_states_count(translate_slots_op(), reference::translate_slots, [](StateMemory& in, auto of) {
    return TranslateSlotsArgs{of(in.inputs.source, {kRows}), of(in.inputs.slots, {kRows}),
                              of(in.output, {kRows})};
  });
}

}  // namespace
}  // namespace samebits::tests
