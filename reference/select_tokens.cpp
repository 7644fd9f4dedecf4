// The two references composed, a row at a time.
#include <vector>

#include "logits.hpp"

namespace samebits::reference {
namespace {

Tensor one_row(Tensor tensor, int64_t row) {
  if (!present(tensor)) return tensor;
  if (element_count(tensor) > 0) tensor.data = address(tensor, {row});
  tensor.shape[0] = 1;
  return tensor;
}

void select_row(const SelectTokensArgs& args, const LogitsRow& row) {
  const int64_t end = row.start + row.length;
  std::vector<float> logits(end);
  write_logits(row, strided(view(logits.data(), {row.row + 1, end}), {0, 1}), args.arithmetic, false);
  const int64_t next_n = present(args.cache) ? row.next_n : std::max<int64_t>(args.next_n, 1);
  const TopkArgs step = {.scores = view(logits.data() + row.start, {1, row.length}),
                         .k = args.k,
                         .offsets = one_row(args.offsets, row.row),
                         .page_table = one_row(args.page_table, row.row / next_n),
                         .page_size = args.page_size,
                         .ties = args.ties,
                         .indices = one_row(args.indices, row.row),
                         .values = one_row(args.values, row.row),
                         .slots = one_row(args.slots, row.row)};
  topk_row(step, 0);
  for (int64_t i = 0; present(args.cache) && present(args.slots) && i < args.k; i++)
    if (load_index(step.slots, {0, i}) / args.page_size >= args.cache.shape[0])
      store_index(step.slots, {0}, i, -1);
}

template <class Args>
void select_rows(const SelectTokensArgs& args, const Args& step) {
  parallel_for(step.logits.shape[0], grain_for(8 * args.weights.shape[1] * step.logits.shape[1] + args.k),
               [&](int64_t row) { select_row(args, LogitsRow(step, row)); });
}

}  // namespace

PagedMqaLogitsArgs paged_step(const SelectTokensArgs& args) {
  const int64_t width = args.width > 0 ? args.width : args.page_table.shape[1] * args.page_size;
  return {.q = args.q,
          .cache = args.cache,
          .weights = args.weights,
          .lengths = args.lengths,
          .page_table = args.page_table,
          .page_size = args.page_size,
          .arithmetic = args.arithmetic,
          .logits = view(nullptr, SAMEBITS_FLOAT32, {args.weights.shape[0], width})};
}

MqaLogitsArgs prefill_step(const SelectTokensArgs& args) {
  return {.q = args.q,
          .keys = args.keys,
          .scales = args.scales,
          .weights = args.weights,
          .starts = args.starts,
          .lengths = args.lengths,
          .arithmetic = args.arithmetic,
          .logits = view(nullptr, SAMEBITS_FLOAT32, {args.q.shape[0], args.keys.shape[0]})};
}

Status select_tokens(const SelectTokensArgs& args) {
  if (Status status = check(select_tokens_op(), &args, args.q); !status.ok()) return status;
  if (args.k == 0) return {};
  if (present(args.cache))
    select_rows(args, paged_step(args));
  else
    select_rows(args, prefill_step(args));
  return {};
}

}  // namespace samebits::reference
