// What the two logits ops have in common, once a row has found its query and its keys.
#pragma once

#include "run.hpp"

namespace samebits::reference {

void write_logits(const LogitsRow& row, const Tensor& logits, Arithmetic arithmetic, bool fill_tail);

template <class Args>
Status run_logits(const Op& op, const Args& args) {
  if (Status status = check(op, &args, args.q); !status.ok()) return status;
  parallel_for(
      args.logits.shape[0], grain_for(8 * args.weights.shape[1] * args.logits.shape[1]),
      [&](int64_t row) { write_logits(LogitsRow(args, row), args.logits, args.arithmetic, args.fill_tail); });
  return {};
}

}  // namespace samebits::reference
