// Starts on a row while its length is still on its way.
#pragma once

#include "cuda/pipeline.cuh"
#include "topk/candidates.cuh"

namespace samebits::selection {

template <class Format>
__device__ __forceinline__ void prefetch_head(const Block& block, const TopkRows& rows, int64_t row) {
  const uint32_t column = block.thread * (ShortRow::kLongest / kThreads);
  if (column < rows.width) prefetch_to_l2(rows.scores_from<Format>(row, column));
}

}  // namespace samebits::selection
