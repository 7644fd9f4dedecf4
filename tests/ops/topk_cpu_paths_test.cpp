// Rows made to defeat each guess of the CPU top-k, so that every fallback must give the reference's answer.
#include "samebits/reference.hpp"
#include "support/known_case.hpp"
#include "topk/cpu_samples.hpp"

namespace samebits::tests {
namespace {

using cpu_topk::RowSample;

// A row is written as 16-bit patterns, whose order is the same in each dtype.
constexpr int kLow = 0x0400, kMiddle = 0x2000, kHigh = 0x6000, kNan = 0x7FFF;

Bits16 middling(int64_t length, int distinct) {
  return tabulate<uint16_t>(length, [=](int64_t i) { return kMiddle + Noise(length).below(i, distinct); });
}

template <class Bits>
void expect_agreement(const std::vector<Bits>& scores, DType dtype, int64_t k, samebits_ties ties,
                      int threads) {
  const Shape row = {1, std::ssize(scores)}, selected = {1, k};
  Int32s indices(k);
  ASSERT_TRUE(reference::topk({.scores = view(scores.data(), dtype, row),
                               .k = k,
                               .ties = ties,
                               .indices = view(indices.data(), selected)})
                  .ok());
  KnownCase known("topk");
  known.call.conditions.threads = threads;
  EXPECT_KNOWN(known.tensor("scores", dtype, row, scores)
                   .scalar("k", k)
                   .scalar("ties", ties)
                   .output("indices", selected, indices))
      << name_of(dtype) << ", length " << scores.size() << ", k " << k << ", ties " << kTiesNames[ties];
}

// The kernels scan from the end that wins ties, so the mirrored row takes the same path.
void expect_agreement(Bits16 row, int64_t k, int threads = 1) {
  for (const samebits_ties ties : {SAMEBITS_TIES_LOWEST, SAMEBITS_TIES_HIGHEST}) {
    expect_agreement(row, SAMEBITS_BFLOAT16, k, ties, threads);
    expect_agreement(row, SAMEBITS_FLOAT16, k, ties, threads);
    expect_agreement(tabulate<uint32_t>(std::ssize(row), [&](int64_t i) { return row[i] << 16; }),
                     SAMEBITS_FLOAT32, k, ties, threads);
    std::ranges::reverse(row);
  }
}

void set_sampled(std::span<uint16_t> row, int count, int first_value) {
  const RowSample sample(static_cast<int>(row.size()));
  for (int i = 0; i < std::min(count, sample.count); i++) row[sample.step(i)] = first_value + i;
}

TEST(TopkCpuPaths, TheSampleMeetsTheOnlyHighScores) {
  // A few of them make the first bound too high, and more make the second one too.
  for (const auto& [length, k] : {std::pair{512, 64}, {8192, 512}, {40'001, 2048}}) {
    for (const int high : {12, 24, 1000}) {
      Bits16 row = middling(length, 4096);
      set_sampled(row, high, kHigh);
      expect_agreement(row, k);
    }
  }
}

TEST(TopkCpuPaths, TheSampleMeetsTheOnlyLowScores) {
  const Bits16 rising = tabulate<uint16_t>(40'001, [](int64_t i) { return kMiddle + i / 3; });
  for (Bits16 row : {middling(40'001, 4096), middling(40'001, 3), rising}) {
    set_sampled(row, 1000, kLow);
    for (const int k : {1, 700, 2051}) expect_agreement(row, k);
  }
}

TEST(TopkCpuPaths, EnoughNansEndTheScan) {
  Bits16 row = middling(30'000, 4096);
  std::fill(row.begin() + 5000, row.end() - 100, kNan);
  expect_agreement(row, 2048);
}

// A row too short to be sampled is the list that gets cut. Each round of guesses meets only its lowest keys.
TEST(TopkCpuPaths, EveryGuessAtTheCutFails) {
  for (const int distinct : {1, 5, 4096}) {
    Bits16 row = middling(cpu_topk::kShortestSampled - 1, distinct);
    Int32s left = counting(std::ssize(row));
    for (int round = 0; round < 12; round++) {
      const int count = static_cast<int>(left.size());
      for (int i = cpu_topk::kListSamples - 1; i >= 0; i--) {
        const auto sampled = left.begin() + cpu_topk::list_sample(count, i);
        row[*sampled] = kLow + round;
        left.erase(sampled);
      }
    }
    for (const int k : {1, 100, 300}) expect_agreement(row, k);
  }
}

TEST(TopkCpuPaths, TheFirstLosingTieIsAtEachEdgeOfAVectorAndABatch) {
  Bits16 row(400, kMiddle);
  row[398] = kHigh;
  for (const int edge : {4, 8, 16, 32, 64, 128, 384})
    for (const int winning_ties : {edge - 1, edge, edge + 1}) expect_agreement(row, winning_ties + 1);
}

TEST(TopkCpuPaths, CrowdedAndEmptyBlocksAlternate) {
  Bits16 row = middling(100'003, 4096);
  for (int64_t i = 0; i < std::ssize(row); i++)
    if (i / cpu_topk::kBlockScores % 5 < 2 && i % 7 == 0) row[i] += kHigh - kMiddle;
  for (const int k : {2048, 5000}) expect_agreement(row, k);
}

TEST(TopkCpuPaths, TheBoundThatThreadsShareIsTooHighOrTooLow) {
  for (const auto& [threads, sampled] : {std::pair{2, kHigh}, {2, kLow}}) {
    Bits16 row = middling(int64_t{threads} << 18, 50);
    set_sampled(row, 1000, sampled);
    expect_agreement(row, 2048, threads);
  }
}

TEST(TopkCpuPaths, OneThreadFindsEveryCandidate) {
  Bits16 row = middling(3 << 18, 50);
  for (int i = 300'000; i < 320'000; i++) row[i] += kHigh - kMiddle;
  expect_agreement(row, 2048, 3);
}

}  // namespace
}  // namespace samebits::tests
