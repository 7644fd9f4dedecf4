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

void select_row(const SelectTokensArgs& args, int64_t row) {
  std::vector<float> logits;
  const TopkArgs step = selection_of_row(args, row, logits);
  topk_row(step, 0);
  for (int64_t i = 0; present(args.slots) && i < args.k; i++)
    store_index(step.slots, {0}, i, cached_slot(args, load_index(step.slots, {0, i})));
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

int64_t selection_length(const SelectTokensArgs& args, int64_t row) {
  return with_logits_step(args, [&](const auto& step) { return LogitsRow(step, row).length; });
}

TopkArgs selection_of_row(const SelectTokensArgs& args, int64_t index, std::vector<float>& logits) {
  return with_logits_step(args, [&](const auto& step) {
    const LogitsRow row(step, index);
    const int64_t end = row.start + row.length;
    logits.resize(end);
    write_logits(row, strided(view(logits.data(), {index + 1, end}), {0, 1}), args.arithmetic, false);
    const int64_t next_n = present(args.cache) ? row.next_n : std::max<int64_t>(args.next_n, 1);
    return TopkArgs{.scores = view(logits.data() + row.start, {1, row.length}),
                    .k = args.k,
                    .offsets = one_row(args.offsets, index),
                    .page_table = one_row(args.page_table, index / next_n),
                    .page_size = args.page_size,
                    .ties = args.ties,
                    .indices = one_row(args.indices, index),
                    .values = one_row(args.values, index),
                    .slots = one_row(args.slots, index)};
  });
}

int64_t cached_slot(const SelectTokensArgs& args, int64_t slot) {
  return present(args.cache) && slot / args.page_size >= args.cache.shape[0] ? -1 : slot;
}

Status select_tokens(const SelectTokensArgs& args) {
  if (Status status = check(select_tokens_op(), &args, args.q); !status.ok()) return status;
  if (args.k == 0) return {};
  const int64_t width = with_logits_step(args, [](const auto& step) { return step.logits.shape[1]; });
  parallel_for(args.weights.shape[0], grain_for(8 * args.weights.shape[1] * width + args.k),
               [&](int64_t row) { select_row(args, row); });
  return {};
}

}  // namespace samebits::reference
