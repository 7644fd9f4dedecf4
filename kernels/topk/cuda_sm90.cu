// topk on Hopper: the blocks of a cluster share its rows.
#include "cuda/cluster_room.cuh"
#include "topk/cuda.hpp"
#include "topk/dealer_sm90.cuh"
#include "topk/grid.cuh"
#include "topk/head.cuh"
#include "topk/layout_sm90.hpp"
#include "topk/output.cuh"
#include "topk/select.cuh"
#include "topk/team_sm90.cuh"
#include "topk/tiles_sm90.cuh"

namespace samebits::selection {
namespace {

template <class Format>
using Tiles = BulkTiles<kStepScores / kThreads * sizeof(typename Format::Bits) / sizeof(uint4)>;

// The tiles' buffers follow it.
template <class Format>
struct Shared {
  typename Selector<Format, Tiles<Format>, ClusterTeam>::Storage selector;
  typename Tiles<Format>::Barriers tile_barriers;
  Block::Storage block;
  typename WinnerWriter<Format>::Storage writer;
  Dealer::Storage dealer;
  ClusterTeam::Storage team;  // last, as a launch cuts it short

  static constexpr uint32_t bytes_for(uint32_t cluster) {
    return round_up<uint32_t>(sizeof(Shared) - ClusterTeam::unused_bytes(cluster), 128);
  }
};
constexpr uint32_t kHalfMultiprocessor = 113 * 1024;  // the most shared memory with which two blocks fit
static_assert(Shared<Float32Scores>::bytes_for(kLargestSharingCluster) + kBufferBytes <= kHalfMultiprocessor);

struct Layout {
  Deal deal;
  Pace pace;
  uint32_t buffers;     // where they begin in shared memory
  uint32_t early_rows;  // so many may start while the previous kernel runs, and prefetch their heads
};

// Holds a block back until the previous kernel has ended, and then checks that its job is still right.
template <class Format>
struct Gate {
  const WinnerWriter<Format>& writer;
  int64_t row;
  uint32_t length, k;
  Watch watch;

  __device__ __forceinline__ void open() {
    // k is not 0. Without a loop the assembler moves the wait up, ahead of all the preparation.
    asm volatile("{ .reg .pred p; setp.eq.u32 p, %0, 0; W: griddepcontrol.wait; @p bra.uni W; }" ::"r"(k)
                 : "memory");
    let_next_kernel_start();
    watch.read_again();
  }
  __device__ __forceinline__ void meanwhile() const { writer.aim_at_row(row, length); }
  __device__ __forceinline__ bool pass() const {
    return __builtin_expect(__syncthreads_or(watch.has_changed()) == 0, 1);
  }
};

// Returns false, with nothing written, if the job was dealt on a length or start that has since changed.
template <class Format>
__device__ __forceinline__ bool try_job(Block& block, Shared<Format>& shared, const TopkRows& rows,
                                        const Layout& layout, uint32_t& tile_phases, bool first_try) {
  auto* buffers = reinterpret_cast<uint4*>(reinterpret_cast<char*>(&shared) + layout.buffers);
  auto* places = reinterpret_cast<uint32_t*>(buffers);
  Tiles<Format> tiles(block, buffers, shared.tile_barriers, layout.pace, tile_phases);
  ClusterTeam team(block, shared.team);
  const bool clustered = layout.deal.blocks > 1;
  if (first_try && clustered) {
    team.init_barriers();
    publish_barriers();
  }
  if (block.warp == kDealerWarp) Dealer(block.lane, rows, layout.deal).deal(shared.dealer);
  if (first_try) tiles.init_barriers();
  Selector<Format, Tiles<Format>, ClusterTeam> selector(block, shared.selector, places, tiles, team,
                                                        rows.highest_wins);
  if (first_try && clustered) wait_for_published_barriers();
  __syncthreads();

  const Job job = shared.dealer.job;
  const int64_t row_index = layout.deal.first_row + job.row;
  const OrderedRow<Format> row = {rows.scores_from<Format>(row_index, job.window.start),
                                  warp_uniform(job.window.length), rows.highest_wins};
  team.join(warp_uniform(job.first_block), warp_uniform(job.blocks), warp_uniform(job.rank));
  const WinnerWriter<Format> writer(block, shared.writer, rows);
  Gate<Format> gate = {writer, row_index, row.length, rows.k,
                       Watch(block.warp == 0 ? shared.dealer.watched[block.lane] : WatchedWord{})};
  if (__builtin_expect(row.length <= rows.k, 0)) {
    gate.open();
    if (!gate.pass()) return false;
    if (team.size > 0) write_whole_row(block, rows.output<Format>(row_index), row, rows.k);
    return true;
  }
  Winners winners = {};
  if (!selector.select(row, rows.k, gate, winners)) return false;
  writer.write(row.scores, winners, [&](uint32_t i) { return row.position_of(places[i]); });
  return true;
}

template <class Format>
__global__ void __launch_bounds__(kThreads, 2)
    topk_kernel(const __grid_constant__ TopkRows rows, const __grid_constant__ Layout layout) {
  auto& shared = dynamic_shared<Shared<Format>>();
  Block block(shared.block);
  if (layout.deal.own_cluster() < layout.early_rows && layout.deal.own_block() == 0)
    prefetch_head<Format>(block, rows, layout.deal.first_row + layout.deal.own_cluster());
  uint32_t tile_phases = 0;
#pragma unroll 1
  for (bool first_try = true; !try_job<Format>(block, shared, rows, layout, tile_phases, first_try);)
    first_try = false;
}

template <class Format>
Spread spread_for(uint32_t rows, uint32_t width, int gpu_index) {
  constexpr uint32_t kExclusiveBytes = Shared<Format>::bytes_for(kLargestCluster) + 2 * kBufferBytes;
  return choose_spread(rows, width, [=](uint32_t blocks) {
    return room_for_clusters<topk_kernel<Format>>(blocks, kThreads, kExclusiveBytes, gpu_index);
  });
}

template <class Format>
void launch_rows(const TopkRows& rows, int64_t first_row, uint32_t count, Spread spread,
                 const Resources& resources) {
  const uint32_t buffer_bytes = spread.exclusive ? 2 * kBufferBytes : kBufferBytes;
  const bool spare_bandwidth =
      spread.clusters * spread.blocks <= static_cast<uint32_t>(resources.multiprocessors);
  const Layout layout = {{first_row, count, spread.clusters, spread.blocks},
                         {buffer_bytes / Tiles<Format>::kStepBytes, spare_bandwidth && !spread.exclusive},
                         Shared<Format>::bytes_for(spread.blocks),
                         rows.starts ? 0 : 2 * static_cast<uint32_t>(resources.multiprocessors)};
  launch<topk_kernel<Format>>(
      {layout.deal.grid(), kThreads, layout.buffers + buffer_bytes, spread.blocks, true}, resources, rows,
      layout);
}

void launch_topk(const TopkArgs& args, const Resources& resources) {
  const TopkRows rows(args, resources);
  for_each_grid(args, [&]<class Format>(Format, int64_t first_row, uint32_t count) {
    launch_rows<Format>(rows, first_row, count, spread_for<Format>(count, rows.width, resources.gpu_index),
                        resources);
  });
}

}  // namespace
}  // namespace samebits::selection

namespace samebits {

void topk_cuda_sm90(const TopkArgs& args, const Resources& resources) {
  if (args.k > selection::Candidates::kLargestK) return topk_cuda_large_k(args, resources);
  selection::launch_topk(args, resources);
}

}  // namespace samebits
