// A warpgroup's work on a span, whichever way its keys come: from queries and tiles to the output.
#pragma once

#include "cuda/pipeline.cuh"
#include "logits/output.cuh"

namespace samebits::logits {

template <class Math, class Call, class Output>
class Scorer {
 public:
  // `group` is the warpgroup's number in the block.
  __device__ Scorer(const Call& call, const Output& output, void* math_memory, int group = 0)
      : call_(call), output_(output), math_(math_memory, call.layout.heads), group_(group) {}

  // Commits one group of copies. The job has at most Math::kRows rows.
  __device__ void load(const Job& job) const {
#pragma unroll 1
    for (int i = 0; i < job.rows; i++) math_.load(call_.queries(job), i);
    commit_copies();
  }

  __device__ void open(const Windows<Call>& windows, const Job& job, const Span& span) {
#pragma unroll
    for (int i = 0; i < Math::kLaneRows; i++) {
      const int row = Math::row(i);
      rows_[i] =
          output_.open(call_, job.row + row, row < job.rows ? windows.of_row(job, row) : KeyWindow{}, span);
    }
  }

  // Waits for the group of load(), after which the thread has committed kLaterGroups.
  template <int kLaterGroups>
  __device__ void begin() {
    wait_for_copies<kLaterGroups>();
    math_.publish();
    sync_warpgroup();
    math_.begin();
  }

  // Scores the tile that is `offset` tokens into the span. has_key(token) is for the warp's tokens, and
  // `keys` are the math's arguments.
  template <class HasKey, class... Keys>
  __device__ void score(unsigned offset, const HasKey& has_key, const Keys&... keys) const {
    typename Math::Logits logits;
    math_.score(logits, keys...);
    unsigned offsets[Math::kLaneTokens];
#pragma unroll
    for (int j = 0; j < Math::kLaneTokens; j++) {
      offsets[j] = offset + warp_index() * kWarpTokens + Math::token(j);
#pragma unroll
      for (auto& row : logits) row[j] = has_key(Math::token(j)) ? row[j] : kMaskedLogit;
    }
    output_.put(call_, rows_, offsets, logits);
  }

  // The next span may then replace the queries.
  __device__ void end() const { sync_warpgroup(); }

 private:
  // Barrier 0 is __syncthreads().
  __device__ void sync_warpgroup() const {
    asm volatile("bar.sync %0, %1;" ::"r"(1 + group_), "n"(kThreads) : "memory");
  }

  const Call& call_;
  const Output& output_;
  Math math_;
  int group_;
  typename Output::Row rows_[Math::kLaneRows];
};

// The block's dynamic shared memory begins with a Storage.
inline constexpr int kSharedAlignment = 1024;  // as wgmma needs it
template <class Storage>
__device__ __forceinline__ Storage& block_storage() {
  static_assert(alignof(Storage) == kSharedAlignment);
  extern __shared__ __align__(kSharedAlignment) uint8_t block_memory[];
  return *reinterpret_cast<Storage*>(block_memory);
}

}  // namespace samebits::logits
