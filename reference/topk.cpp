#include <cmath>
#include <numeric>
#include <vector>

#include "run.hpp"

namespace samebits::reference {
namespace {

int64_t next_n_of(const TopkArgs& args) { return std::max<int64_t>(args.next_n, 1); }

// The positions of the best min(length, k) scores, ascending.
std::vector<int32_t> select(const std::vector<float>& scores, int64_t k, samebits_ties ties) {
  std::vector<int32_t> positions(scores.size());
  std::iota(positions.begin(), positions.end(), 0);
  const auto cut = positions.begin() + std::min<int64_t>(k, std::ssize(scores));
  std::nth_element(positions.begin(), cut, positions.end(), [&](int32_t a, int32_t b) {
    if (ranks_above(scores[a], scores[b])) return true;
    if (ranks_above(scores[b], scores[a])) return false;
    return ties == SAMEBITS_TIES_LOWEST ? a < b : a > b;
  });
  positions.erase(cut, positions.end());
  std::ranges::sort(positions);
  return positions;
}

}  // namespace

void topk_row(const TopkArgs& args, int64_t row) {
  const Window window = topk_window(args, row);
  const DType dtype = args.scores.dtype;
  const auto score_at = [&](int64_t position) {
    return address(args.scores, {row, window.start + position});
  };
  std::vector<float> scores(window.length);
  for (int64_t position = 0; position < window.length; position++)
    scores[position] = load_float(score_at(position), dtype);

  const std::vector<int32_t> positions = select(scores, args.k, args.ties);
  for (int64_t i = 0; i < args.k; i++) {
    const bool filled = i < std::ssize(positions);
    if (present(args.indices))
      store_index(args.indices, {row}, i, filled ? topk_index(args, row, positions[i]) : -1);
    if (present(args.slots))
      store_index(args.slots, {row}, i, filled ? topk_slot(args, row, positions[i]) : -1);
    if (!present(args.values)) continue;
    if (filled)
      std::memcpy(address(args.values, {row, i}), score_at(positions[i]), bytes_of(dtype));
    else
      store_float(address(args.values, {row, i}), dtype, -INFINITY);
  }
}

Window topk_window(const TopkArgs& args, int64_t row) {
  const int64_t rows = args.scores.shape[0], width = args.scores.shape[1];
  const int64_t start =
      present(args.starts) ? std::clamp<int64_t>(load_index(args.starts, {row}), 0, width) : 0;
  return {start, row_length(args.lengths, row, rows, next_n_of(args), width - start)};
}

int32_t topk_index(const TopkArgs& args, int64_t row, int64_t position) {
  const int64_t offset = present(args.offsets) ? load_index(args.offsets, {row}) : 0;
  return static_cast<int32_t>(static_cast<uint32_t>(position) + static_cast<uint32_t>(offset));
}

int64_t topk_slot(const TopkArgs& args, int64_t row, int64_t position) {
  const int64_t column = position / args.page_size;
  if (column >= args.page_table.shape[1]) return -1;
  const int64_t page = load_index(args.page_table, {row / next_n_of(args), column});
  const __int128_t slot = __int128_t{page} * args.page_size + position % args.page_size;
  const int64_t most = args.slots.dtype == SAMEBITS_INT32 ? INT32_MAX : INT64_MAX;
  return page < 0 || slot > most ? -1 : static_cast<int64_t>(slot);
}

Status topk(const TopkArgs& args) {
  if (Status status = check(topk_op(), &args, args.scores); !status.ok()) return status;
  if (args.k == 0) return {};
  parallel_for(args.scores.shape[0], grain_for(args.scores.shape[1]),
               [&](int64_t row) { topk_row(args, row); });
  return {};
}

}  // namespace samebits::reference
