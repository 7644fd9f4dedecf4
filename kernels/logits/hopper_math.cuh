// Logits in hopper arithmetic: wgmma with a tile's tokens as its rows, and the heads of some queries as its
// columns.
//
// While the tensor cores run, they leave the other instructions only one cycle in four at no cost, so every
// instruction here counts. The weights stay in registers. Of the four lanes that share a token, each gets as
// much of one query row as it can: with four rows, the whole head sum needs no shuffle.
#pragma once

#include "cuda/wgmma.cuh"
#include "logits/tile.cuh"

namespace samebits::logits {

// Holds kRowCount rows of up to kSlots heads, and multiplies kPassColumns of those at a time. See tile.cuh
// for the interface.
template <int kSlots, int kRowCount, int kPassColumns = (kSlots * kRowCount > 128 ? 128 : 64)>
class HopperMath {
  static constexpr int kRowLanes = kRowCount < 4 ? 4 / kRowCount : 1;  // that share a row of a token
  static constexpr int kColumns = kSlots * kRowCount;

 public:
  static constexpr int kRows = kRowCount;
  static constexpr int kLaneRows = ceil_div(kRows, 4), kLaneTokens = kRowLanes == 1 ? 2 : 1;
  using Logits = float[kLaneRows][kLaneTokens];

  __device__ static int row(int i) {
    return kRowLanes == 1 ? 4 * i + lane_index() % 4 : lane_index() / 2 % 2;
  }
  __device__ static unsigned token(int j) { return kRowLanes == 1 ? lane_index() / 4 + 8 * j : lane_token(); }

  struct alignas(kWgmmaAlignment) Storage {
    uint4 queries[kColumns * kChunks];
    float weights[kColumns / 16][4][4];  // each lane of four has a vector of every 16 columns
  };
  static constexpr size_t shared_bytes(int /*heads*/) { return sizeof(Storage); }

  __device__ HopperMath(void* shared, int /*heads*/) : storage_(*static_cast<Storage*>(shared)) {}

  __device__ void load(const Queries& queries, int row) const {
    constexpr int kStep = kThreads / kChunks;  // slots, and as many columns
    const unsigned first = thread_index() / kChunks, chunk = thread_index() % kChunks;
    uint4* to = storage_.queries + swizzled(column_of(row, first), chunk);
    if (queries.aligned()) {
#pragma unroll
      for (int slot = 0; slot < kSlots; slot += kStep) {
        const bool is_head = queries.is_head(first + slot);
        copy_async<kChunkBytes>(to + slot * kChunks, queries.chunk(row, first + slot, chunk), is_head);
        if (!is_head) to[slot * kChunks] = {};
      }
    } else {
#pragma unroll 1
      for (int slot = 0; slot < kSlots; slot += kStep)
        to[slot * kChunks] = queries.load_chunk(row, first + slot, chunk);
    }
    if (thread_index() < kSlots) load_weight(queries, row, thread_index());
  }

  __device__ void publish() const { publish_to_wgmma(); }

  __device__ void begin() {
#pragma unroll
    for (int i = 0; i < kColumns / 16; i++)
      *reinterpret_cast<float4*>(weights_ + 4 * i) =
          *reinterpret_cast<const float4*>(storage_.weights[i][lane_index() % 4]);
  }

  // Keys that only their own warp has waited for go through its registers.
  __device__ void score(Logits& logits, const WarpKeys& keys) const {
    const unsigned first = swizzled(lane_index() % 16, lane_index() / 16);
    uint4 runs[kRuns];
#pragma unroll
    for (int run = 0; run < kRuns; run++) runs[run] = load_wgmma_fragment(keys.chunks + (first ^ 2 * run));
    score_runs(runs, keys.scales, logits, [] {});
  }

  // Calls release() as soon as it has read the tile.
  template <class Release>
  __device__ void score(Logits& logits, const TileKeys& keys, const Release& release) const {
    uint64_t runs[kRuns];
#pragma unroll
    for (int run = 0; run < kRuns; run++) runs[run] = wgmma_descriptor(keys.chunks, run * kRunElements);
    score_runs(runs, keys.scales + warp_index() * kWarpTokens, logits, release);
  }

 private:
  // The head sum has four parts, of two chains each. A lane takes its parts one after another, and each step
  // of a part is its two of 8 columns.
  static constexpr int kRowParts = 4 / kRowLanes, kPartSteps = kSlots / 8, kPassSteps = kPassColumns / 8;
  static constexpr int kPasses = kColumns / kPassColumns;
  static_assert(kColumns % kPassColumns == 0);

  struct Sums {
    float chains[2][2];  // of the current part, for each token
    float parts[kLaneRows][2][kRowParts];
  };

  __device__ static unsigned column_of(unsigned row, unsigned slot) {
    const unsigned part = slot % 8 / 2, lane = row % 4 * kRowLanes + part / kRowParts;
    return (row / 4 * kRowParts + part % kRowParts) * kSlots + slot / 8 * 8 + 2 * lane + slot % 2;
  }

  __device__ void load_weight(const Queries& queries, int row, unsigned slot) const {
    const unsigned column = column_of(row, slot);
    float* to = &storage_.weights[column / 16][column % 8 / 2][column / 8 % 2 * 2 + column % 2];
    copy_async<sizeof(float)>(to, queries.weight(row, slot), queries.is_head(slot));
    if (!queries.is_head(slot)) *to = queries.padding_weight(slot);
  }

  template <class Run, class Release>
  __device__ void score_runs(const Run (&runs)[kRuns], const float* warp_scales, Logits& logits,
                             const Release& release) const {
    const float scales[2] = {warp_scales[lane_index() / 4], warp_scales[lane_index() / 4 + 8]};
    Sums sums;
#pragma unroll
    for (int pass = 0; pass < kPasses; pass++) {
      float dots[kPassColumns / 2];
      wgmma_begin(dots);
#pragma unroll
      for (int run = 0; run < kRuns; run++)
        wgmma_e4m3(
            dots, runs[run],
            wgmma_descriptor(storage_.queries, pass * kPassColumns * SAMEBITS_HEAD_DIM + run * kRunElements),
            run > 0);
      wgmma_finish(dots);
      if (pass + 1 == kPasses) release();
#pragma unroll
      for (int i = 0; i < kPassSteps; i++) add_step(pass * kPassSteps + i, dots + 4 * i, scales, sums);
    }
#pragma unroll
    for (int i = 0; i < kLaneRows; i++) add_parts(sums.parts[i], logits[i]);
  }

  __device__ __forceinline__ void add_step(int step, const float* dots, const float (&scales)[2],
                                           Sums& sums) const {
    const int part = step / kPartSteps;
#pragma unroll
    for (int token = 0; token < 2; token++) {
      float(&chains)[2] = sums.chains[token];
#pragma unroll
      for (int i = 0; i < 2; i++)
        chains[i] = add_head(step % kPartSteps == 0 ? kEmptySum : chains[i], dots[2 * token + i],
                             weights_[2 * step + i]);
      if (step % kPartSteps == kPartSteps - 1)
        sums.parts[part / kRowParts][token][part % kRowParts] =
            __fmul_rn(__fadd_rn(chains[0], chains[1]), scales[token]);
    }
  }

  __device__ static void add_parts(const float (&parts)[2][kRowParts], float (&logits)[kLaneTokens]) {
    const auto pair = [&](int token, int first) {
      return __fadd_rn(parts[token][first], parts[token][first + 1]);
    };
    if constexpr (kRowLanes == 4) {
      logits[0] = add_across(2, add_across(1, parts[0][0], parts[1][0]));
    } else if constexpr (kRowLanes == 2) {
      logits[0] = add_across(1, pair(0, 0), pair(1, 0));
    } else {
#pragma unroll
      for (int token = 0; token < 2; token++) logits[token] = __fadd_rn(pair(token, 0), pair(token, 2));
    }
  }

  Storage& storage_;
  alignas(float4) float weights_[kColumns / 4];
};

}  // namespace samebits::logits
