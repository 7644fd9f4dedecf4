// Between the scheduler of the CPU top-k, which is compiled once, and each tier's vector code.
#pragma once

#include "core/resources.hpp"
#include "topk/rows.hpp"

namespace samebits::cpu_topk {

inline constexpr int kMostLanes = 16;
// How far past a list's end its passes may read and write.
inline constexpr int kListSlack = 9 * kMostLanes;
inline constexpr int kPageEntries = 4096 / sizeof(int32_t);
// The filter checks for room once per block of scores.
inline constexpr int kBlockScores = 4096;
inline constexpr int kMostSamples = 4096;

// The filter drops all but the best k candidates when it has this many.
constexpr int candidate_limit(int k) { return std::max(3 * k, 2048); }
constexpr int candidate_capacity(int k) {
  return round_up(candidate_limit(k) + kBlockScores + kMostLanes + kListSlack, kPageEntries);
}
static_assert(candidate_capacity(1) >= kMostSamples + kListSlack);

// Scores that may be selected, in scan order: from the end of the window that wins ties. So among equal keys
// the earlier candidate always wins. A step is a score's number in that order.
struct Candidates {
  int32_t* keys;
  int32_t* steps;
  int32_t* spare[2];  // as long as the other lists, which have room for kListSlack more than count
  int count;
};

// The first three need lists of candidate_capacity(k), and are fastest if those begin at pages.
struct Stages {
  // Finds candidates that include a row's best k scores, or all if it has fewer.
  void (*select)(const TopkRows& rows, int64_t row, Candidates& candidates);
  // A key that a long row's k-th best very probably exceeds.
  int32_t (*guess_bound)(const TopkRows& rows, int64_t row, const Candidates& room);
  // Finds the steps and keys of the scores above `bound` among the steps [begin, end), or of their best k.
  void (*collect)(const TopkRows& rows, int64_t row, int begin, int end, int32_t bound,
                  Candidates& candidates);
  // Writes a row's outputs from the best k of the candidates, and uses them up.
  void (*emit)(const TopkRows& rows, int64_t row, Candidates& candidates);
};

void run(const TopkArgs& args, const Resources& resources, Stages stages);

}  // namespace samebits::cpu_topk
