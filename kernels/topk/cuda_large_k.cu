// topk for a k whose candidates do not fit in shared memory. A block reads its row several times, usually
// three: for a histogram, to gather the bin of the k-th score, and to emit the winners.
#include "topk/cuda.hpp"
#include "topk/grid.cuh"
#include "topk/group_ranks.cuh"
#include "topk/output.cuh"

namespace samebits::selection {
namespace {

constexpr uint32_t kChunk = ShortRow::kLongest;

template <class Format>
struct Shared {
  ShortRow::Storage chunk;
  uint32_t list[kChunk];  // the members of a bin, and later the winners of a chunk
  uint32_t gathered;
  Histogram histogram;
  GroupRanks::Storage groups;
  Block::Storage block;
  typename WinnerWriter<Format>::Storage writer;
};

// Ends with a barrier.
template <class Format, class Visit>
__device__ __forceinline__ void for_each_score(const Block& block, const OrderedRow<Format>& row,
                                               const Visit& visit) {
#pragma unroll 1
  for (uint32_t begin = 0; begin < row.length; begin += kChunk) {
    const OrderedRow<Format> chunk = OrderedRow<Format>{row.scores, row.length, false}.part(begin, kChunk);
    const ShortRow::Loads loads = ShortRow::start_loads(block, chunk);
#pragma unroll
    for (uint32_t i = 0; i < kChunk / kThreads; i++)
      if (block.thread + i * kThreads < chunk.length) visit(widen<Format>(loads.bits[i]));
  }
  __syncthreads();
}

struct LastWinner {
  int32_t key;
  uint32_t ties;  // how many scores with that key win
};

// Narrows the keys that the k-th score may have, in the row until few enough scores have them to be gathered.
template <class Format>
__device__ __forceinline__ LastWinner find_last_winner(const Block& block, Shared<Format>& shared,
                                                       const OrderedRow<Format>& row, uint32_t k,
                                                       KeyRange guess) {
  KeyRange keys = {kWorstKey, Float32Scores::kNanKey};
  uint32_t gathered = 0;
  for (KeyBins bins(guess);; bins = KeyBins(keys)) {
    const auto count = [&](float score) { atomicAdd(shared.histogram.count_of(bins.code(score)), 1); };
    if (gathered == 0) {
      for_each_score(block, row, count);
    } else {
      for (uint32_t i = block.thread; i < gathered; i += kThreads) count(__uint_as_float(shared.list[i]));
      __syncthreads();
    }
    const CutBin bin = shared.histogram.locate(block, k);
    shared.histogram.clear(block);
    __syncthreads();
    keys = bins.keys_of(bin.index, keys);
    if (keys.least == keys.most) return {keys.most, bin.wanted};
    if (gathered > 0 || bin.members > kChunk) continue;
    for_each_score(block, row, [&](float score) {
      if (bins.code(score) == code_of(bin.index))
        shared.list[atomicInc(&shared.gathered, kChunk)] = __float_as_uint(score);
    });
    gathered = bin.members;
    k = bin.wanted;
  }
}

__device__ __forceinline__ uint32_t passing(const Block& block, const ShortRow& chunk, Threshold threshold) {
  const ShortRow::OwnRun run = chunk.run(block);
  uint32_t mask = 0;
  run.for_each_four([&](uint32_t offset) {
    const Four scores = chunk.scores(run.first + offset);
    mask |= threshold.mask<4>([&](int i) { return __uint_as_float(scores.at[i]); }) << offset;
  });
  return mask & run.real;
}

template <class Format>
__device__ __forceinline__ void write_winners(Block& block, Shared<Format>& shared,
                                              const WinnerWriter<Format>& writer,
                                              const OrderedRow<Format>& row, LastWinner last) {
  uint32_t written = 0;
#pragma unroll 1
  for (uint32_t begin = 0; begin < row.length; begin += kChunk) {
    const OrderedRow<Format> part = row.part(begin, kChunk);
    ShortRow chunk = {shared.chunk, part.length, begin};
    chunk.store<Format>(block, ShortRow::start_loads(block, part));
    __syncthreads();
    uint32_t mask = passing(block, chunk, Threshold::above(last.key));
    if (last.ties > 0)
      mask |= first_ties(block, passing(block, chunk, Threshold::at_least(last.key)) ^ mask, last.ties);
    const PrefixSum sum = block.scan(__popc(mask));
    emit(block, chunk, mask, sum.before, shared.list);
    const Winners winners = {sum.total, written};
    writer.write(row.scores, winners, [&](uint32_t i) { return row.position_of(shared.list[i]); });
    written += winners.count;
  }
}

template <class Format>
__global__ void __launch_bounds__(kThreads, 2)
    large_k_kernel(const __grid_constant__ TopkRows rows, const int64_t grid_row) {
  auto& shared = dynamic_shared<Shared<Format>>();
  Block block(shared.block);
  const int64_t row_index = grid_row + blockIdx.x;
  const ScoreWindow<Format> window = rows.window<Format>(row_index);
  const OrderedRow<Format> row = {window.scores, window.length, rows.highest_wins};
  if (row.length <= rows.k) return write_whole_row(block, rows.output<Format>(row_index), row, rows.k);

  Sample<Format> sample(block);
  sample.aim(block, row);
  sample.start_load();
  const WinnerWriter<Format> writer(block, shared.writer, rows);
  writer.aim_at_row(row_index, row.length);
  shared.histogram.clear(block);
  if (block.thread == 0) shared.gathered = 0;
  const Guess estimate = GroupRanks(block, shared.groups, row.length, rows.k).guess_from(sample);
  const KeyRange guess = {key_of(estimate.low), max(key_of(estimate.low), key_of(estimate.high))};
  write_winners(block, shared, writer, row, find_last_winner(block, shared, row, rows.k, guess));
}

void launch_large_k(const TopkArgs& args, const Resources& resources) {
  for_each_grid(args, [&]<class Format>(Format, int64_t first_row, uint32_t count) {
    launch<large_k_kernel<Format>>({count, kThreads, sizeof(Shared<Format>)}, resources,
                                   TopkRows(args, resources), first_row);
  });
}

}  // namespace
}  // namespace samebits::selection

namespace samebits {

void topk_cuda_large_k(const TopkArgs& args, const Resources& resources) {
  selection::launch_large_k(args, resources);
}

}  // namespace samebits
