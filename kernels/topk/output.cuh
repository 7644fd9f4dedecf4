// A block's writes to the outputs of a row.
#pragma once

#include "cuda/pipeline.cuh"
#include "topk/emit.cuh"

namespace samebits::selection {

// For a row of at most k scores.
template <class Format>
__device__ __forceinline__ void write_whole_row(const Block& block, const RowOutput<Format>& output,
                                                const OrderedRow<Format>& row, uint32_t k) {
#pragma unroll 1
  for (uint32_t entry = block.thread; entry < k; entry += kThreads) {
    if (entry < row.length)
      output.write(entry, entry, row.scores);
    else
      output.pad(entry);
  }
}

// Writes the winners of a row. One warp works out the addresses early, while the others wait for scores.
template <class Format>
class WinnerWriter {
 public:
  using Storage = RowOutput<Format>;

  __device__ __forceinline__ WinnerWriter(const Block& block, Storage& storage, const TopkRows& rows)
      : block_(block), storage_(storage), rows_(rows) {}

  // A barrier must come between either of these and write().
  __device__ __forceinline__ void aim_at(const RowOutput<Format>& output) const {
    if (block_.thread == 32 * kOutputWarp) storage_ = output;
  }
  __device__ __forceinline__ void aim_at_row(int64_t row, uint32_t length) const {
    if (block_.warp == kOutputWarp) aim_at(rows_.output<Format>(row));
    if (rows_.table.pages && block_.warp < kWarps / 2) prefetch_pages(row, length);
  }

  // position_at(i) is the i-th winner's position in `scores`. Winners that were found backwards fill the
  // entries backwards.
  template <class PositionAt>
  __device__ __forceinline__ void write(const typename Format::Bits* scores, Winners winners,
                                        const PositionAt& position_at) const {
    const uint32_t step = rows_.highest_wins ? -1 : 1;
    const uint32_t origin = rows_.highest_wins ? rows_.k - 1 - winners.first_entry : winners.first_entry;
    if (storage_.indices != nullptr) {
      if (rows_.highest_wins)  // with a constant step, a batch shares one address register
        store_indices<-1>(origin, winners.count, position_at);
      else
        store_indices<1>(origin, winners.count, position_at);
    }
    if (!storage_.values && !storage_.has_slots()) return;

    const RowOutput<Format> output = storage_;
#pragma unroll 1
    for (uint32_t base = block_.thread; base < winners.count; base += kBatch * kThreads) {
      Batch batch;
#pragma unroll
      for (uint32_t i = 0; i < kBatch; i++) {
        const uint32_t winner = base + i * kThreads;
        batch.real[i] = winner < winners.count;
        batch.entries[i] = origin + step * winner;
        batch.positions[i] = position_at(batch.real[i] ? winner : base);
      }
      if (output.values != nullptr) store_values(output, batch, scores);
      if (output.has_slots()) store_slots(output, batch);
    }
  }

 private:
  // A thread has this many loads in flight before it stores.
  static constexpr uint32_t kBatch = 4;
  struct Batch {
    uint32_t positions[kBatch], entries[kBatch];
    bool real[kBatch];
  };

  template <int kStep, class PositionAt>
  __device__ __forceinline__ void store_indices(uint32_t origin, uint32_t count,
                                                const PositionAt& position_at) const {
    uint32_t* to = in_global_memory(storage_.indices) + origin;
    const uint32_t offset = storage_.offset;
#pragma unroll 1
    for (auto base = static_cast<int32_t>(block_.thread); base < static_cast<int32_t>(count);
         base += kBatch * kThreads) {
      const int32_t left = static_cast<int32_t>(count) - base;
      uint32_t positions[kBatch];
#pragma unroll
      for (int32_t i = 0; i < int32_t{kBatch}; i++)
        positions[i] = i * int32_t{kThreads} < left ? position_at(base + i * kThreads) : 0;
#pragma unroll
      for (int32_t i = 0; i < int32_t{kBatch}; i++)
        if (i * int32_t{kThreads} < left)
          (to + kStep * base)[kStep * i * int32_t{kThreads}] = positions[i] + offset;
    }
  }

  __device__ __forceinline__ static void store_values(const RowOutput<Format>& output, const Batch& batch,
                                                      const typename Format::Bits* scores) {
    typename Format::Bits values[kBatch];
#pragma unroll
    for (uint32_t i = 0; i < kBatch; i++) values[i] = scores[batch.positions[i]];
#pragma unroll
    for (uint32_t i = 0; i < kBatch; i++)
      if (batch.real[i]) in_global_memory(output.values)[batch.entries[i]] = values[i];
  }

  __device__ __forceinline__ void store_slots(const RowOutput<Format>& output, const Batch& batch) const {
    int64_t pages[kBatch];
    if (rows_.table.pages.wide)  // with the type known, no load has to wait for the one before it
      load_pages<int64_t>(output.request, batch, pages);
    else
      load_pages<int32_t>(output.request, batch, pages);
#pragma unroll
    for (uint32_t i = 0; i < kBatch; i++)
      if (batch.real[i])
        output.write_slot(batch.entries[i], rows_.table.slot_in(pages[i], batch.positions[i]));
  }

  template <class Page>
  __device__ __forceinline__ void load_pages(int64_t request, const Batch& batch, int64_t* pages) const {
    const SlotTable& table = rows_.table;
    const Page* row = static_cast<const Page*>(table.pages.data) + request * table.pages.row_stride;
    uint32_t columns[kBatch];
    Page loaded[kBatch];
#pragma unroll
    for (uint32_t i = 0; i < kBatch; i++) columns[i] = table.column_of(batch.positions[i]);
#pragma unroll
    for (uint32_t i = 0; i < kBatch; i++)
      loaded[i] = columns[i] < table.columns ? row[columns[i] * table.pages.column_stride] : -1;
#pragma unroll
    for (uint32_t i = 0; i < kBatch; i++) pages[i] = loaded[i];
  }

  // The page table is needed only at the very end, when a miss in L2 would be dear.
  __device__ __forceinline__ void prefetch_pages(int64_t row, uint32_t length) const {
    const SlotTable& table = rows_.table;
    const uint32_t column = 8 * block_.thread;  // a sector of int32
    if (column >= table.columns || column > table.column_of(length)) return;
    prefetch_to_l2(table.pages.address(table.request_of(row), column));
  }

  const Block& block_;
  Storage& storage_;
  const TopkRows& rows_;
};

}  // namespace samebits::selection
