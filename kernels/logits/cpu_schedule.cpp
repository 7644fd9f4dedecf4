// Shares the tokens of a logits call among threads, in slices of equal work whatever the lengths are.
#include "core/threads.hpp"
#include "logits/cpu.hpp"
#include "logits/cpu_rows.hpp"

namespace samebits::cpu_logits {
namespace {

// More slices than threads let the others make up for a slow one.
constexpr int64_t kMostSlicesPerWorker = 8;
// Decoding a key costs about as much as scoring it against this many heads.
constexpr int64_t kDecodeWork = 16;
constexpr int64_t kTailColumnsPerItem = 1 << 16, kTailColumnsPerWorker = 1 << 18;

// Walks through a call's groups of rows, and counts the work that it has passed.
template <class Call>
class Cursor {
 public:
  Cursor(const Call& call, const Scorer& scorer)
      : call_(call),
        scorer_(scorer),
        most_rows_(scorer.most_rows(call.heads)),
        group_(group_from(call, 0, most_rows_)) {}

  int64_t count_all_work() {
    while (advance()) continue;
    return passed_ + work_of_group();
  }

  // Scores the tiles whose work begins in [begin, end). No call may ask for earlier ones than the last did.
  void score(int64_t begin, int64_t end) {
    do {
      if (passed_ + work_of_group() > begin) score_tiles(tiles_before(begin), tiles_before(end));
    } while (passed_ + work_of_group() < end && advance());
  }

 private:
  int64_t work_of_tile() const { return kTileTokens * (group_.rows * call_.heads + kDecodeWork); }
  int64_t work_of_group() const { return group_.tiles() * work_of_tile(); }
  int64_t tiles_before(int64_t work) const {
    return ceil_div(clamp_to(work - passed_, work_of_group()), work_of_tile());
  }

  bool advance() {
    if (group_.end_row() == call_.rows) return false;
    passed_ += work_of_group();
    group_ = group_from(call_, group_.end_row(), most_rows_);
    return true;
  }

  void score_tiles(int64_t first, int64_t end) const {
    if (first == end) return;
    Span span = span_of(call_, group_);
    span.end = std::min(span.end, span.begin + end * kTileTokens);
    span.begin += first * kTileTokens;
    for (int i = 0; i < span.row_count; i++) {
      const int64_t offset = (group_.first_row + i) * call_.logits_stride + span.rows[i].window.begin;
      span.rows[i].logits = static_cast<std::byte*>(call_.logits) + offset * (call_.bfloat16 ? 2 : 4);
    }
    scorer_.score(span);
  }

  const Call& call_;
  const Scorer& scorer_;
  const int most_rows_;
  RowGroup group_;
  int64_t passed_ = 0;
};

template <class Call>
void score_all(const Call& call, const Executor& executor, const Scorer& scorer) {
  const int64_t work = Cursor(call, scorer).count_all_work();
  const int workers = workers_for(executor, work, scorer.work_per_worker);
  const int64_t slices =
      workers == 1 ? 1 : workers * std::min(work / scorer.work_per_worker / workers, kMostSlicesPerWorker);
  const int64_t slice = ceil_div(work, slices);
  std::atomic<int64_t> next = 0;
  for_each_worker(executor, workers, [&](int /*worker*/) {
    Cursor cursor(call, scorer);
    for (int64_t begin; (begin = next.fetch_add(slice, std::memory_order_relaxed)) < work;)
      cursor.score(begin, begin + slice);
  });
}

template <class Call>
void fill_tails(const Call& call, const Executor& executor) {
  int64_t columns = 0;
  for (int64_t row = 0; row < call.rows; row++) {
    const KeyWindow window = window_of(call, row);
    columns += call.width - (window.end - window.begin);
  }
  if (columns == 0) return;
  const int64_t items_per_row = ceil_div(call.width, kTailColumnsPerItem);
  const int workers = workers_for(executor, columns, kTailColumnsPerWorker);
  for_each_item(executor, workers, call.rows * items_per_row, [&, call](int /*worker*/, int64_t item) {
    const int64_t row = item / items_per_row, first = item % items_per_row * kTailColumnsPerItem;
    const int64_t end = std::min(first + kTailColumnsPerItem, call.width);
    const KeyWindow window = window_of(call, row);
    for (const KeyWindow side :
         {KeyWindow{first, std::min(end, window.begin)}, KeyWindow{std::max(first, window.end), end}})
      for (int64_t column = side.begin; column < side.end; column++) call.store(row, column, kMaskedLogit);
  });
}

template <class Call>
void score_and_fill(const Call& call, const Executor& executor, const Scorer& scorer) {
  if (call.rows == 0 || call.width == 0) return;
  score_all(call, executor, scorer);
  if (call.fill_tail) fill_tails(call, executor);
}

}  // namespace

void run(const PagedMqaLogitsArgs& args, const Executor& executor, const Scorer& scorer) {
  score_and_fill(PagedLogits(args), executor, scorer);
}

void run(const MqaLogitsArgs& args, const Executor& executor, const Scorer& scorer) {
  score_and_fill(PrefillLogits(args), executor, scorer);
}

}  // namespace samebits::cpu_logits
