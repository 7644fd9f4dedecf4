#include "logits.hpp"

namespace samebits::reference {

LogitsRow::LogitsRow(const MqaLogitsArgs& args, int64_t index)
    : row(index),
      heads(args.q.shape[1]),
      start(std::clamp<int64_t>(load_index(args.starts, {row}), 0, args.keys.shape[0])),
      length(row_length(args.lengths, row, args.q.shape[0], 1, args.keys.shape[0] - start)),
      token([&args](int64_t column) -> Token {
        return {address(args.keys, {column}), load<float>(address(args.scales, {column}))};
      }),
      first_query(address(args.q, {row})),
      weights(address(args.weights, {row})),
      head_stride(args.q.strides[1]) {}

Status mqa_logits(const MqaLogitsArgs& args) { return run_logits(mqa_logits_op(), args); }

}  // namespace samebits::reference
