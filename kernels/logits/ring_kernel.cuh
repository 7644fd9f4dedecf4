// The logits in hopper arithmetic, for keys that the copy engine can read. The grid is persistent. A block's
// first warpgroups score tiles, and the warp after them fills their key ring.
#pragma once

#include "cuda/launch.cuh"
#include "logits/key_ring.cuh"
#include "logits/scorer.cuh"

namespace samebits::logits {

// For decode: one scoring warpgroup, and kBlockCount blocks to a multiprocessor.
template <class MathType, int kBlockCount>
struct SmallBlock {
  using Math = MathType;
  static constexpr int kGroups = 1, kRows = Math::kRows, kBlockThreads = kThreads + kLanes;
  static constexpr int kBlocks = kBlockCount, kMostStages = 16 / kBlocks;
};

// For prefill: three scoring warpgroups with rows of their own, which take most of a fourth one's registers.
template <class MathType>
struct LargeBlock {
  using Math = MathType;
  static constexpr int kGroups = 3, kRows = kGroups * Math::kRows, kBlockThreads = (kGroups + 1) * kThreads;
  static constexpr int kBlocks = 1, kMostStages = 6;
  static_assert(kRows <= kLanes, "see Windows::of_job_in_warp");
};

struct RingOptions {
  int blocks;  // of the grid, for each multiprocessor
  int stages;
  int switch_tiles;     // see Schedule
  int early_tiles = 0;  // of the paged cache, which a block fetches into L2 while the previous kernel runs
  int quiet_tiles = 0;  // a block with no more than these leaves its logits in L2
};

// For a warp.
__device__ __forceinline__ void prefetch_queries(const Queries& queries, int rows) {
#pragma unroll 1
  for (int row = 0; row < rows; row++) {
#pragma unroll 1
    for (int head = lane_index(); head < queries.heads; head += kLanes) {
      const uint8_t* query = queries.q + row * queries.row_stride + head * queries.head_stride;
      prefetch_to_l2(query);
      prefetch_to_l2(query + SAMEBITS_HEAD_DIM / 2);
      if (head % 8 == 0) prefetch_to_l2(queries.weights + row * queries.weights_stride + head);
    }
  }
}

// One thread's part in a block.
template <class Shape, class Call, class Output>
class RingBlock {
  using Math = typename Shape::Math;
  using Ring = KeyRing<Shape::kMostStages>;
  static constexpr int kBlockThreads = Shape::kBlockThreads, kFillingWarp = Shape::kGroups * kWarps;

 public:
  struct Storage {
    typename Ring::Storage ring;
    typename Math::Storage math[Shape::kGroups];
    typename Windows<Call>::Storage windows;
    ScheduleStorage schedule;
  };

  __device__ RingBlock(const KeyMap& map, const Call& call, const Output& output, const Schedule& schedule,
                       const RingOptions& options)
      : storage_(block_storage<Storage>()),
        call_(call),
        output_(output),
        options_(options),
        warp_(uniform(threadIdx.x / kLanes)),
        ring_(storage_.ring, map, options.stages),
        windows_(call, storage_.windows),
        walk_(schedule, windows_) {}

  __device__ void run() {
    if (warp_ == kFillingWarp) ring_.init(kFillingWarp);
    start(call_);
    if (warp_ < kFillingWarp) {
      if constexpr (Shape::kGroups > 1) take_registers<160>();
      score_spans();
    } else {
      if constexpr (Shape::kGroups > 1) give_up_registers<32>();
      if (warp_ == kFillingWarp) fill_ring();
    }
  }

 private:
  __device__ void next_span() {
    span_ = walk_.next();
    job_ = call_.job(span_.job);
  }

  __device__ void find_first_span() {
    windows_.template stage<kBlockThreads>();
    __syncthreads();
    walk_.template start<kBlockThreads>(storage_.schedule);
    next_span();
  }

  __device__ void start(const PrefillCall&) {
    wait_for_previous_kernel();
    find_first_span();
  }

  // A short call is a chain of misses, to lengths, page numbers and keys, with slow first runs of code
  // between them. So the block goes that way while the previous kernel still runs. That kernel may yet change
  // anything: page numbers that are read early only steer prefetches, and the lengths are compared again.
  __device__ void start(const PagedCall& call) {
    bool early = windows_.is_staged();
    if (!early) wait_for_previous_kernel();
#pragma unroll 1
    for (;; early = false) {
      find_first_span();
      const bool fills = warp_ == kFillingWarp;
      const PieceEntry entry = fills ? ring_.locate(call, job_, span_, 0) : PieceEntry{};
      if (early) {
        if (fills) ring_.prefetch(entry.read(call), options_.early_tiles);
        // Only the first block of a job asks for its queries. Hundreds would queue for the same lines.
        if (warp_ == 0 && span_.begin < span_.tokens) prefetch_queries(call.queries(job_), job_.rows);
        wait_for_previous_kernel();
      }
      if (fills) first_piece_ = entry.read(call);
      if (!__syncthreads_or(early && windows_.template is_stale<kBlockThreads>())) return;
    }
  }

  __device__ void fill_ring() {
    if (span_.tokens / kTileTokens + walk_.tiles_left() <= options_.quiet_tiles) ring_.leave_logits_in_l2();
#pragma unroll 1
    while (span_.tokens > 0) {
      ring_.fill(call_, job_, span_, first_piece_);
      next_span();
      if (span_.tokens == 0) break;
      prefetch_queries(call_.queries(job_), job_.rows);
      if constexpr (std::is_same_v<Call, PagedCall>)
        first_piece_ = ring_.locate(call_, job_, span_, 0).read(call_);
    }
    wait_for_all_copies();
  }

  __device__ void score_spans() {
    const int group = Shape::kGroups > 1 ? warp_ / kWarps : 0;
    Scorer<Math, Call, Output> scorer(call_, output_, &storage_.math[group], group);
#pragma unroll 1
    for (; span_.tokens > 0; next_span()) {
      const Job job = Shape::kGroups > 1 ? job_.part(group, Math::kRows) : job_;
      if (Shape::kGroups > 1 && job.rows == 0) {
        pass_over_span();
        continue;
      }
      scorer.load(job);
      scorer.open(windows_, job, span_);
      scorer.template begin<0>();
#pragma unroll 1
      for (int offset = 0; offset < span_.tokens; offset += kTileTokens, ring_.advance()) {
        const TileKeys keys = ring_.acquire();
        const bool cached = ring_.is_cached(call_);
        scorer.score(offset, [=](unsigned) { return cached; }, keys, [&] { ring_.release(); });
      }
      scorer.end();
    }
    output_.finish(call_, windows_, Shape::kGroups * kThreads);
  }

  __device__ void pass_over_span() {
#pragma unroll 1
    for (int offset = 0; offset < span_.tokens; offset += kTileTokens, ring_.advance()) {
      ring_.acquire();
      ring_.release();
    }
  }

  Storage& storage_;
  const Call& call_;
  const Output& output_;
  const RingOptions& options_;
  int warp_;
  Ring ring_;
  Windows<Call> windows_;
  SpanWalk<Call> walk_;
  Span span_;
  Job job_;
  Piece first_piece_;  // the filling warp's, of a paged span
};

template <class Shape, class Call, class Output>
__global__ void __launch_bounds__(Shape::kBlockThreads, Shape::kBlocks)
    ring_logits(const __grid_constant__ KeyMap map, const __grid_constant__ Call call,
                const __grid_constant__ Output output, const __grid_constant__ Schedule schedule,
                const __grid_constant__ RingOptions options) {
  let_next_kernel_start();
  RingBlock<Shape, Call, Output>(map, call, output, schedule, options).run();
}

// The call's jobs have at most Shape::kRows rows.
template <class Shape, class Call, class Output>
void launch_ring(const Call& call, const KeyMap& map, const Output& output, const RingOptions& options,
                 const Resources& resources) {
  const Schedule schedule = {call.jobs, options.switch_tiles};
  launch<ring_logits<Shape, Call, Output>>(
      {.grid = schedule.blocks(call.layout.width, int64_t{options.blocks} * resources.multiprocessors),
       .block = Shape::kBlockThreads,
       .shared_bytes = sizeof(typename RingBlock<Shape, Call, Output>::Storage),
       .overlap = true},
      resources, map, call, output, schedule, options);
}

}  // namespace samebits::logits
