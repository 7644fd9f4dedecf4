// A call of select_tokens as the arguments of the two ops that define it.
#pragma once

#include <algorithm>

#include "samebits/select.hpp"

namespace samebits::selection {

inline bool is_paged(const SelectTokensArgs& args) { return present(args.cache); }

inline PagedMqaLogitsArgs paged_step(const SelectTokensArgs& args, const Tensor& logits) {
  return {args.q,         args.cache, args.weights,    args.lengths, args.page_table,
          args.page_size, 0,          args.arithmetic, false,        logits};
}

inline MqaLogitsArgs prefill_step(const SelectTokensArgs& args, const Tensor& logits) {
  return {args.q,       args.keys,       args.scales, args.weights, args.starts,
          args.lengths, args.arithmetic, false,       logits};
}

// What follows needs arguments that the logits op accepts.

inline int64_t rows_of(const SelectTokensArgs& args) { return args.weights.shape[0]; }

inline int64_t next_n_of(const SelectTokensArgs& args) {
  if (is_paged(args)) return args.q.rank == 4 ? args.q.shape[1] : 1;
  return args.next_n == 0 ? 1 : args.next_n;
}

// The columns that the logits op may write.
inline int64_t width_of(const SelectTokensArgs& args) {
  if (!is_paged(args)) return args.keys.shape[0];
  const int64_t most = args.width > 0 ? args.width : INT64_MAX, columns = args.page_table.shape[1];
  return columns > most / args.page_size ? most : columns * args.page_size;
}

inline TopkArgs topk_step(const SelectTokensArgs& args, const Tensor& logits) {
  return {logits,         args.lengths,    args.k,    args.starts,  args.offsets, args.page_table,
          args.page_size, next_n_of(args), args.ties, args.indices, args.values,  args.slots};
}

}  // namespace samebits::selection
