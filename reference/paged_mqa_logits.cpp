#include "logits.hpp"

namespace samebits::reference {

LogitsRow::LogitsRow(const PagedMqaLogitsArgs& args, int64_t index)
    : row(index),
      next_n(args.q.rank == 4 ? args.q.shape[1] : 1),
      heads(args.weights.shape[1]),
      first_query(args.q.rank == 4 ? address(args.q, {row / next_n, row % next_n}) : address(args.q, {row})),
      weights(address(args.weights, {row})),
      head_stride(args.q.strides[args.q.rank - 2]) {
  const __int128_t in_table = __int128_t{args.page_table.shape[1]} * args.page_size;
  const auto most = static_cast<int64_t>(std::min<__int128_t>(args.logits.shape[1], in_table));
  length = row_length(args.lengths, row, args.logits.shape[0], next_n, most);

  token = [&args, request = row / next_n](int64_t position) -> Token {
    const int64_t page = load_index(args.page_table, {request, position / args.page_size});
    if (page < 0 || page >= args.cache.shape[0]) return {nullptr, 0};
    const std::byte* keys = address(args.cache, {page});
    const std::byte* scales = keys + args.page_size * SAMEBITS_HEAD_DIM;
    const int64_t within = position % args.page_size;
    return {keys + within * SAMEBITS_HEAD_DIM, load<float>(scales + within * sizeof(float))};
  };
}

Status paged_mqa_logits(const PagedMqaLogitsArgs& args) { return run_logits(paged_mqa_logits_op(), args); }

}  // namespace samebits::reference
