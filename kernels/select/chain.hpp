// select_tokens as the logits op and then topk, on as many rows at a time as a bounded buffer holds.
#pragma once

#include "core/indices.hpp"
#include "core/resources.hpp"
#include "select/steps.hpp"

namespace samebits::selection {

size_t chain_workspace_bytes(Backend backend, const SelectTokensArgs& args, const Resources& resources);
void run_chain(Backend backend, const SelectTokensArgs& args, const Resources& resources);

// The two small jobs beside those ops. Each has an item for every row and column.

// Gives each row a length of its own, since a chunk of rows may not be a view of `lengths`.
struct SpreadLengths {
  int64_t rows, columns, most;
  RowLengths lengths;
  int32_t* of_row;

  SAMEBITS_HOST_DEVICE void operator()(int64_t row, int64_t /*column*/) const {
    of_row[row] = static_cast<int32_t>(lengths(row, most));
  }
};

// topk knows no cache, so it gives a slot even to a token whose page is past the last.
struct DropSlotsPastCache {
  int64_t rows, columns, row_stride, capacity;
  void* slots;
  bool wide;

  template <class Slot>
  SAMEBITS_HOST_DEVICE void drop(int64_t row, int64_t column) const {
    Slot& slot = static_cast<Slot*>(slots)[row * row_stride + column];
    if (slot >= capacity) slot = -1;
  }
  SAMEBITS_HOST_DEVICE void operator()(int64_t row, int64_t column) const {
    wide ? drop<int64_t>(row, column) : drop<int32_t>(row, column);
  }
};

template <class Job>
void run_on_gpu(const Job& job, const Resources& resources, bool overlap);

}  // namespace samebits::selection
