// Mistakes in joining the two steps, each of which is right.
#include <cmath>
#include <vector>

#include "catalogue.hpp"
#include "samebits/reference.hpp"
#include "samebits/reference_parts.hpp"
#include "standard_mode.hpp"

namespace samebits::mutants {
namespace {

using namespace reference;

template <class Args>
std::vector<float> logits_of(Args step, Status (*op)(const Args&), std::vector<Window>& windows) {
  std::vector<float> logits(element_count(step.logits));
  step.logits.data = logits.data();
  if (!op(step).ok()) std::abort();
  for (int64_t r = 0; r < step.logits.shape[0]; r++)
    windows.push_back({LogitsRow(step, r).start, LogitsRow(step, r).length});
  return logits;
}

void round_to_bfloat16(float& logit) {
  std::byte rounded[2];
  store_float(rounded, SAMEBITS_BFLOAT16, logit);
  if (!std::isnan(logit)) logit = load_float(rounded, SAMEBITS_BFLOAT16);
}

void correct_row(Is is, const SelectTokensArgs& args, int64_t row, Window window) {
  for (int64_t i = 0; i < std::min(args.k, window.length); i++) {
    if (present(args.cache) && present(args.slots) && !is("slot_past_the_cache") &&
        load_index(args.slots, {row, i}) >= args.cache.shape[0] * args.page_size)
      store_index(args.slots, {row}, i, -1);
    if (is("positions_are_absolute") && present(args.indices))
      store_index(args.indices, {row}, i, load_index(args.indices, {row, i}) + window.start);
  }
}

}  // namespace

samebits_code select_tokens(Is is, const SelectTokensArgs& given, const Context& /*context*/) {
  const StandardMode mode;
  SelectTokensArgs args = given;
  if (is("width_ignored")) args.width = 0;
  if (is("select_any_ties"))
    args.ties = args.ties == SAMEBITS_TIES_LOWEST ? SAMEBITS_TIES_HIGHEST : SAMEBITS_TIES_LOWEST;
  const bool paged = present(args.cache);
  const int64_t rows = args.weights.shape[0],
                width = (paged ? paged_step(args).logits : prefill_step(args).logits).shape[1];
  std::vector<Window> windows;
  std::vector<float> logits = paged ? logits_of(paged_step(args), reference::paged_mqa_logits, windows)
                                    : logits_of(prefill_step(args), reference::mqa_logits, windows);
  if (is("selects_among_bfloat16") || is("any_set_among_bfloat16"))
    std::ranges::for_each(logits, round_to_bfloat16);

  std::vector<int64_t> lengths(rows);
  TopkArgs step = {view(logits.data(), {rows, width}),
                   view(lengths.data(), {rows}),
                   args.k,
                   args.starts,
                   args.offsets,
                   args.page_table,
                   args.page_size,
                   paged && args.q.rank == 4 ? args.q.shape[1] : args.next_n,
                   args.ties,
                   args.indices,
                   args.values,
                   args.slots};
  for (int64_t row = 0; row < rows; row++) {
    lengths[row] = windows[row].length;
    while (is("masked_tokens_dropped") && paged && lengths[row] > 0 &&
           logits[row * width + lengths[row] - 1] == -INFINITY)
      lengths[row]--;
    if (is("later_chunks_forget_offsets") && row == 64) step.offsets = {};
    if (is("drafts_take_their_own_pages") && !paged)
      step.next_n = row < args.page_table.shape[0] ? 1 : args.next_n;
    topk_row(step, row);
    correct_row(is, args, row, windows[row]);
  }
  return SAMEBITS_OK;
}

}  // namespace samebits::mutants
