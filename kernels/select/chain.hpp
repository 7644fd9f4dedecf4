// select_tokens as the logits op and then topk, on as many rows at a time as a bounded buffer holds.
#pragma once

#include "core/indices.hpp"
#include "core/resources.hpp"
#include "select/steps.hpp"

namespace samebits::selection {

size_t chain_workspace_bytes(Backend backend, const SelectTokensArgs& args, const Resources& resources);
void run_chain(Backend backend, const SelectTokensArgs& args, const Resources& resources);

// Gives each row a length of its own, since a chunk of rows may not be a view of `lengths`.
struct SpreadLengths {
  int64_t rows, most;
  RowLengths lengths;
  int32_t* of_row;

  SAMEBITS_HOST_DEVICE void operator()(int64_t row) const {
    of_row[row] = static_cast<int32_t>(lengths(row, most));
  }
};

void spread_on_gpu(const SpreadLengths& spread, const Resources& resources, bool overlap);

}  // namespace samebits::selection
