// The GPU copy engine. A write's pairs and their lines are cut into pieces, one for each block. The grid's x
// runs through a few pieces, y through the requests, and z through the sets and then the further pieces. So
// the idle blocks of skipped writes come among busy ones, and memory never waits for a long run of them.
#include "cuda/launch.cuh"
#include "states/cuda_moves.cuh"
#include "states/cuda_tiling.cuh"
#include "states/engines.hpp"

namespace samebits::states {
namespace {

constexpr int kFewPairs = 2;  // a Mamba layer's two states; such calls get a small parameter block

// Memory is fastest with many threads and few bytes in flight. Lines that are not plain take more registers,
// and a choice among pairs more instructions, so a thread then needs more vectors to keep memory busy.
struct Occupancy {
  int blocks, depth;  // on a multiprocessor, and a thread's vectors
};
SAMEBITS_HOST_DEVICE constexpr Occupancy occupancy_for(bool all_plain, int most_pairs) {
  return !all_plain ? Occupancy{4, kDepth} : most_pairs > 1 ? Occupancy{5, 3} : Occupancy{6, 2};
}

struct TiledPair {
  Tiling tiling;
  Pair pair;
};

template <class Resolver, int Capacity>
struct Job {
  int64_t early_blocks;  // so many may start while the previous kernel runs
  Resolver resolver;
  unsigned first_pieces[Capacity], pieces;
  int set_bits;  // of blockIdx.z
  int64_t first_request;
  Writes writes;
  TiledPair pairs[Capacity];
};

template <class Resolver, int Capacity, bool AllPlain>
__global__ void __launch_bounds__(kBlockThreads, occupancy_for(AllPlain, Capacity).blocks)
    copy_entries(const __grid_constant__ Job<Resolver, Capacity> job) {
  static_assert(sizeof(job) <= 32764, "the limit on parameters for sm_70 and later, since CUDA 12.1");
  constexpr int kMostVectors = occupancy_for(AllPlain, Capacity).depth;
  let_next_kernel_start();
  const int64_t request =
      Resolver::kBlockPerWrite ? blockIdx.y : job.first_request + (blockIdx.y * blockDim.y + threadIdx.y);
  const Position own = {static_cast<int>(blockIdx.z & ((1 << job.set_bits) - 1)), request};
  const unsigned piece = (blockIdx.z >> job.set_bits) * gridDim.x + blockIdx.x;
  if (request >= job.writes.requests || own.set >= job.writes.sets || piece >= job.pieces) return;

  int p = 0;
#pragma unroll
  for (int later = 1; later < Capacity; later++) p += piece >= job.first_pieces[later];
  const auto& [tiling, pair] = job.pairs[p];
  Place place = place_of(tiling, uint64_t{piece - job.first_pieces[p]} * blockDim.x + threadIdx.x);
  const bool idle = place.line >= pair.lines;
  if (idle) place.part.reach = 0;
  const Offsets at = pair.offsets_of_line(place.line);

  // A short call is a chain of misses: to code, parameters, indices and sources. So an early block goes that
  // way twice. The previous kernel may yet change the indices, so the first time only steers a prefetch.
  Move move;
  const int64_t block = (int64_t{blockIdx.z} * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
#pragma unroll 1
  for (bool early = block < job.early_blocks;; early = false) {
    if (!early) wait_for_previous_kernel();
    move = Resolver::locate(job.writes, pair, own, early);
    if (!early) break;
    if (move.action == Move::kCopy && (AllPlain || (pair.line.dense && pair.line.keeps_bits())))
      prefetch_vectors<kMostVectors>(pair.src + at.src + move.at.src, place.part);
  }
  if (move.action == Move::kSkip) return;
  std::byte* dst = pair.dst + at.dst + move.at.dst;
  const std::byte* src = pair.src + at.src + move.at.src;
  const bool zeros = move.action == Move::kZero;
  const auto wins = [&] { return job.resolver.wins(job.writes, pair, own, move.slot); };
  if (AllPlain || tiling.plain)
    copy_plain_line<kMostVectors>(dst, src, zeros, place.part, wins);
  else if (wins() && !idle)
    copy_any_line(pair.line, dst, src, zeros, place.part, place.thread, tiling.threads_per_line());
}

int64_t threads_per_write(const TiledPair& tiled) {
  return tiled.pair.lines * tiled.tiling.threads_per_line();
}

// Launches the job, in parts if it has more requests than a grid has rows.
template <class Resolver, int Capacity>
void launch_job(Job<Resolver, Capacity>& job, size_t count, bool plain, const Resources& resources,
                bool overlap) {
  constexpr int64_t kMostGridRows = 65535;
  constexpr unsigned kPiecesInARun = 4, kMostRuns = kMostGridRows / SAMEBITS_MAX_INDEX_SETS;
  int64_t widest = Resolver::kBlockPerWrite ? kBlockThreads : 1;
  for (const TiledPair& tiled : std::span(job.pairs, count))
    widest = std::max(widest, threads_per_write(tiled));
  // Small writes share a block.
  const int64_t width = std::bit_ceil<uint64_t>(std::min<int64_t>(widest, kBlockThreads));
  const int64_t height = kBlockThreads / width, requests = job.writes.requests;
  for (size_t p = 0; p < Capacity; p++) {
    job.first_pieces[p] = job.pieces;
    if (p < count) job.pieces += ceil_div(threads_per_write(job.pairs[p]), width);
  }
  job.set_bits = std::bit_width(static_cast<unsigned>(job.writes.sets - 1));
  // Steps are often masked. Without them, it is faster to finish one write before the next.
  const unsigned runs =
      !job.writes.set[0].steps ? 1 : std::min(ceil_div(job.pieces, kPiecesInARun), kMostRuns);
  for (; job.first_request < requests; job.first_request += kMostGridRows * height) {
    const int64_t rows = std::min(ceil_div(requests - job.first_request, height), kMostGridRows);
    const LaunchShape shape = {.grid = dim3(ceil_div(job.pieces, runs), rows, runs << job.set_bits),
                               .block = dim3(width, height),
                               .overlap = overlap};
    if (plain)
      launch<copy_entries<Resolver, Capacity, true>>(shape, resources, job);
    else
      launch<copy_entries<Resolver, Capacity, false>>(shape, resources, job);
  }
}

template <int Capacity, class Resolver>
void copy_pairs(const Resolver& resolver, const Writes& writes, std::span<const Pair> pairs,
                const Resources& resources, bool overlap) {
  constexpr int64_t kShallowBytesPerMultiprocessor = 8 << 10;
  const int64_t bytes = bytes_written(writes, pairs);
  const bool plain = std::ranges::all_of(pairs, is_plain);
  const Occupancy occupancy = occupancy_for(plain, Capacity);
  // A call that cannot fill the GPU anyway ends sooner with more threads and a vector each.
  const int depth = bytes <= resources.multiprocessors * kShallowBytesPerMultiprocessor ? 1 : occupancy.depth;
  const int64_t early_blocks = overlap ? occupancy.blocks * resources.multiprocessors : 0;
  Job<Resolver, Capacity> job = {.early_blocks = early_blocks, .resolver = resolver, .writes = writes};
  for (size_t p = 0; p < pairs.size(); p++) job.pairs[p] = {tiling_of(pairs[p], depth), pairs[p]};
  launch_job(job, pairs.size(), plain, resources, overlap);
}

// One table serves each run of pairs that skip the same writes.
void copy_by_tables(const Writes& writes, std::span<const Pair> pairs, const Resources& resources,
                    bool overlap) {
  LookingUp resolver = {};
  for (size_t p = 0; p < pairs.size(); p++) {
    if (p == 0 || pairs[p].limits != pairs[p - 1].limits)
      resolver.table = find_winners(writes, pairs[p].limits, resources, overlap);
    copy_pairs<1>(resolver, writes, pairs.subspan(p, 1), resources, overlap);
  }
}

void copy_on_gpu(const Copies& copies, const Resources& resources, bool overlap) {
  const Writes& writes = copies.writes;
  const std::span<const Pair> pairs(copies.pairs, copies.count);
  if (pairs.empty()) return;
  if (writes.gathers)
    copy_pairs<1>(Gathering{}, writes, pairs, resources, overlap);
  else if (needs_winner_table(writes))
    copy_by_tables(writes, pairs, resources, overlap);
  else if (pairs.size() == 1)
    copy_pairs<1>(Scanning{}, writes, pairs, resources, overlap);
  else if (pairs.size() <= kFewPairs)
    copy_pairs<kFewPairs>(Scanning{}, writes, pairs, resources, overlap);
  else
    copy_pairs<SAMEBITS_MAX_STATE_PAIRS>(Scanning{}, writes, pairs, resources, overlap);
}

}  // namespace

void copy_cuda(const Copies& copies, const Resources& resources) { copy_on_gpu(copies, resources, false); }
void copy_cuda_sm90(const Copies& copies, const Resources& resources) {
  copy_on_gpu(copies, resources, true);
}

}  // namespace samebits::states
