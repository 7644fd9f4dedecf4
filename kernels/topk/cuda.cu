// topk on sm_80 and later: one block selects from one row.
//
// A few long rows would leave most of the GPU idle. They take two launches: the first selects k scores from
// each part of a row, and the second selects among those. Both keep the order, so ties fall as in one pass.
#include "topk/cuda.hpp"
#include "topk/grid.cuh"
#include "topk/head.cuh"
#include "topk/output.cuh"
#include "topk/select.cuh"

namespace samebits::selection {
namespace {

template <class Format>
struct Shared {
  union {
    alignas(128) CopiedTiles::Buffers tiles;
    uint32_t places[Candidates::kLargestK];
  };
  typename Selector<Format, CopiedTiles, Alone>::Storage selector;
  Block::Storage block;
  typename WinnerWriter<Format>::Storage writer;
};
static_assert(sizeof(Shared<Float32Scores>) <= 81 * 1024, "two blocks must fit on an A100's multiprocessor");

constexpr uint32_t kShortestSplitRow = 96 * 1024, kShortestPart = 16 * 1024;
static_assert(kShortestPart > Candidates::kLargestK, "every part must have k winners");

// The winners of each part of each row, between the two launches.
struct Parts {
  uint32_t most;  // per row; 1 if there is only one launch
  bool merging;   // whether this is the second launch
  uint32_t* positions;
  void* scores;

  __device__ __forceinline__ uint32_t count_for(uint32_t length) const {
    return length < kShortestSplitRow ? 1 : min(most, length / kShortestPart);
  }
};

template <class Format>
__global__ void __launch_bounds__(kThreads, 2)
    topk_kernel(const __grid_constant__ TopkRows rows, const Parts parts, const int64_t grid_row,
                const bool prefetch) {
  using Bits = typename Format::Bits;
  auto& shared = dynamic_shared<Shared<Format>>();
  Block block(shared.block);
  const int64_t row_index = grid_row + blockIdx.x;
  if (prefetch && blockIdx.y == 0) prefetch_head<Format>(block, rows, row_index);
  const ScoreWindow<Format> window = rows.window<Format>(row_index);
  CopiedTiles tiles(block, shared.tiles);
  Alone team;
  Selector<Format, CopiedTiles, Alone> selector(block, shared.selector, shared.places, tiles, team,
                                                rows.highest_wins);

  OrderedRow<Format> row = {window.scores, warp_uniform(window.length), rows.highest_wins};
  const uint32_t part = blockIdx.y, part_count = parts.count_for(row.length);
  if (parts.merging ? part_count == 1 : part >= part_count) return;
  if (row.length <= rows.k) return write_whole_row(block, rows.output<Format>(row_index), row, rows.k);

  const bool partial = part_count > 1 && !parts.merging;
  const uint32_t stored = (blockIdx.x * parts.most + part) * rows.k;  // where this part's winners begin
  uint32_t part_start = 0;
  if (parts.merging) {
    row.scores = static_cast<const Bits*>(parts.scores) + stored;
    row.length = part_count * rows.k;
  } else if (partial) {
    const uint32_t share = row.length / part_count;
    part_start = part * share;
    row.scores += part_start;
    row.length = part == part_count - 1 ? row.length - part_start : share;
  }

  const WinnerWriter<Format> writer(block, shared.writer, rows);
  const auto aim = [&] {
    if (!partial) return writer.aim_at_row(row_index, window.length);
    writer.aim_at({parts.positions + stored, static_cast<Bits*>(parts.scores) + stored, {}, {}, {}, 0, 0});
  };
  const OpenGate<decltype(aim)> gate = {aim};
  __syncthreads();
  Winners winners = {};
  selector.select(row, rows.k, gate, winners);
  uint32_t* found = shared.places;
  if (parts.merging) {  // a loop of its own, so that the loads overlap
#pragma unroll 4
    for (uint32_t i = block.thread; i < winners.count; i += kThreads)
      found[i] = parts.positions[stored + row.position_of(found[i])];
  }
  writer.write(window.scores, winners,
               [&](uint32_t i) { return parts.merging ? found[i] : part_start + row.position_of(found[i]); });
}

size_t bytes_per_part(const TopkArgs& args) {
  return args.scores.shape[0] * args.k * (sizeof(uint32_t) + bytes_of(args.scores.dtype));
}

uint32_t most_parts(const TopkArgs& args, int multiprocessors) {
  constexpr int64_t kFewest = 3, kMost = 16, kWorkspace = (1 << 20) - kWorkspaceAlignment;
  const int64_t rows = args.scores.shape[0], width = args.scores.shape[1];
  if (rows == 0 || rows > multiprocessors || args.k == 0 || args.k > Candidates::kLargestK) return 1;
  const int64_t parts = std::min({kMost, multiprocessors / rows, width / kShortestPart,
                                  kWorkspace / static_cast<int64_t>(bytes_per_part(args))});
  return width < kShortestSplitRow || parts < kFewest ? 1 : parts;
}

void launch_topk(const TopkArgs& args, const Resources& resources) {
  const uint32_t most = most_parts(args, resources.multiprocessors);
  auto* positions = reinterpret_cast<uint32_t*>(resources.workspace);
  void* scores = most == 1 ? nullptr : positions + args.scores.shape[0] * most * args.k;
  // More rows keep the memory busy anyway.
  const bool prefetch = !present(args.starts) && args.scores.shape[0] <= 2 * resources.multiprocessors;
  for_each_grid(args, [&]<class Format>(Format, int64_t first_row, uint32_t count) {
    const auto launch_with = [&](dim3 grid, bool merging) {
      launch<topk_kernel<Format>>({grid, kThreads, sizeof(Shared<Format>)}, resources,
                                  TopkRows(args, resources), Parts{most, merging, positions, scores},
                                  first_row, prefetch && !merging);
    };
    launch_with({count, most}, false);
    if (most > 1) launch_with(count, true);
  });
}

}  // namespace
}  // namespace samebits::selection

namespace samebits {

size_t topk_cuda_workspace_bytes(const TopkArgs& args, const Resources& resources) {
  const uint32_t parts = selection::most_parts(args, resources.multiprocessors);
  return parts == 1 ? 0 : parts * selection::bytes_per_part(args);
}

void topk_cuda(const TopkArgs& args, const Resources& resources) {
  if (args.k > selection::Candidates::kLargestK) return topk_cuda_large_k(args, resources);
  selection::launch_topk(args, resources);
}

}  // namespace samebits
