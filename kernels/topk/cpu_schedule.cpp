// Shares the rows of a top-k among threads. A row much longer than a thread's share is split into parts; each
// collects what exceeds the row's bound, and the thread that finishes last picks among those.
#include "topk/cpu_schedule.hpp"

#include <atomic>
#include <cstring>
#include <new>

#include "core/threads.hpp"
#include "topk/cpu.hpp"

namespace samebits::cpu_topk {
namespace {

// Work is counted in scores filtered.
constexpr int64_t kWorkPerWorker = 1 << 17;
constexpr int64_t kWorkPerBatch = 1 << 15;

int64_t work_of(int64_t length, int64_t k) { return length + (length > k ? 8 * k : k) + 512; }

// Below this, waking a thread and merging its results costs more than the part saves.
int64_t shortest_part(int64_t k) { return std::max(2 * kWorkPerWorker, 32 * k); }

// Any format gives the same length, and a narrow one forms no address beyond the scores.
int64_t length_of(const TopkRows& rows, int64_t row) { return rows.window<Bfloat16Scores>(row).length; }

void copy_candidates(const Candidates& from, int64_t first, int count, const Candidates& to, int64_t place) {
  std::memmove(to.keys + place, from.keys + first, count * sizeof(int32_t));
  std::memmove(to.steps + place, from.steps + first, count * sizeof(int32_t));
}

struct Part {
  int64_t row;
  int begin, end;
  int first_sibling, siblings;
  int32_t bound;
  int found = 0;
  std::atomic<int> finished = 0;  // the first sibling counts for the row
};

// The workspace: candidates for each worker, then the parts' results, then the parts.
class Layout {
 public:
  Layout(const TopkRows& rows, int threads)
      : capacity_(candidate_capacity(static_cast<int>(rows.k))), k_(rows.k) {
    const int64_t parts_per_row = rows.width / shortest_part(rows.k);
    const int64_t counted_rows = std::min<int64_t>(rows.count, threads);
    most_workers =
        static_cast<int>(std::min<int64_t>(counted_rows * std::max<int64_t>(parts_per_row, 1), threads));
    most_parts = most_workers > 1 && parts_per_row > 1 ? most_workers : 0;
  }

  size_t bytes() const { return kPageBytes + parts_offset() + most_parts * sizeof(Part); }
  static std::byte* first_page(std::byte* workspace) {
    return workspace + -reinterpret_cast<uintptr_t>(workspace) % kPageBytes;
  }

  Candidates of_worker(std::byte* workspace, int worker) const {
    int32_t* keys = reinterpret_cast<int32_t*>(workspace) + kLists * capacity_ * worker;
    return lists(keys, capacity_);
  }
  // Room for the results of a row's parts, k each.
  Candidates of_siblings(std::byte* workspace, const Part& part) const {
    int32_t* keys = of_worker(workspace, most_workers).keys + part.first_sibling * part_room();
    return lists(keys, most_parts * part_room());
  }
  Part* parts(std::byte* workspace) const { return reinterpret_cast<Part*>(workspace + parts_offset()); }

  int most_workers, most_parts;

 private:
  static constexpr int kLists = 4;
  static constexpr size_t kPageBytes = kPageEntries * sizeof(int32_t);

  static Candidates lists(int32_t* first, int64_t stride) {
    return {first, first + stride, {first + 2 * stride, first + 3 * stride}, 0};
  }
  int64_t part_room() const { return round_up<int64_t>(k_, kMostLanes) + kListSlack; }
  size_t parts_offset() const {
    return kLists * sizeof(int32_t) * (capacity_ * most_workers + part_room() * most_parts);
  }

  int64_t capacity_, k_;
};

class Call {
 public:
  Call(const TopkArgs& args, const Resources& resources, Stages stages)
      : rows_(args, resources),
        executor_(resources.executor),
        // After the logits, the threads are awake.
        work_per_worker_(resources.chained ? kWorkPerBatch : kWorkPerWorker),
        workspace_(Layout::first_page(resources.workspace)),
        stages_(stages),
        layout_(rows_, resources.executor.threads) {}

  void run() {
    int64_t work = 0;
    for (int64_t row = 0; row < rows_.count; row++) work += work_of(length_of(rows_, row), rows_.k);
    const int workers = std::min(workers_for(executor_, work, work_per_worker_), layout_.most_workers);
    if (workers > 1 && layout_.most_parts > 0) split_long_rows(work / workers);

    const int64_t batch = ceil_div(kWorkPerBatch, work / rows_.count);
    const int64_t items = parts_ + ceil_div(rows_.count, batch);
    for_each_item(executor_, workers, items, [&](int worker, int64_t item) {
      Candidates candidates = layout_.of_worker(workspace_, worker);
      if (item < parts_) return run_part(static_cast<int>(item), candidates);
      const int64_t first = (item - parts_) * batch, end = std::min(first + batch, rows_.count);
      for (int64_t row = first; row < end; row++)
        if (parts_ == 0 || parts_of(row) <= 1) run_whole_row(row, candidates);
    });
  }

 private:
  int parts_of(int64_t row) const {
    const int64_t length = length_of(rows_, row);
    return static_cast<int>(std::min(work_of(length, rows_.k) / share_, length / shortest_part(rows_.k)));
  }

  // Every part is at least a share of the work, so there are no more parts than workers.
  void split_long_rows(int64_t share) {
    share_ = share;
    Part* parts = layout_.parts(workspace_);
    for (int64_t row = 0; row < rows_.count; row++) {
      const int64_t length = length_of(rows_, row);
      const int siblings = parts_of(row), first = parts_;
      if (siblings <= 1) continue;
      const int32_t bound = stages_.guess_bound(rows_, row, layout_.of_worker(workspace_, 0));
      for (int i = 0; i < siblings; i++)
        new (parts + parts_++) Part{row,
                                    static_cast<int>(length * i / siblings),
                                    static_cast<int>(length * (i + 1) / siblings),
                                    first,
                                    siblings,
                                    bound};
    }
  }

  void run_whole_row(int64_t row, Candidates& candidates) const {
    stages_.select(rows_, row, candidates);
    stages_.emit(rows_, row, candidates);
  }

  void run_part(int index, Candidates& candidates) const {
    Part* parts = layout_.parts(workspace_);
    Part& part = parts[index];
    stages_.collect(rows_, part.row, part.begin, part.end, part.bound, candidates);
    Candidates merged = layout_.of_siblings(workspace_, part);
    part.found = candidates.count;
    copy_candidates(candidates, 0, part.found, merged, int64_t{index - part.first_sibling} * rows_.k);
    if (parts[part.first_sibling].finished.fetch_add(1, std::memory_order_acq_rel) + 1 < part.siblings)
      return;

    for (int64_t i = 0; i < part.siblings; i++) {
      const int found = parts[part.first_sibling + i].found;
      copy_candidates(merged, i * rows_.k, found, merged, merged.count);
      merged.count += found;
    }
    if (merged.count < int64_t{rows_.k})
      return run_whole_row(part.row, candidates);  // the bound was too high
    stages_.emit(rows_, part.row, merged);
  }

  const TopkRows rows_;
  const Executor& executor_;
  const int64_t work_per_worker_;
  std::byte* const workspace_;
  const Stages stages_;
  const Layout layout_;
  int64_t share_ = 0;
  int parts_ = 0;
};

bool has_no_output(const TopkArgs& args) { return args.k == 0 || args.scores.shape[0] == 0; }

}  // namespace

void run(const TopkArgs& args, const Resources& resources, Stages stages) {
  if (!has_no_output(args)) Call(args, resources, stages).run();
}

}  // namespace samebits::cpu_topk

size_t samebits::topk_cpu_workspace_bytes(const TopkArgs& args, const Resources& resources) {
  if (cpu_topk::has_no_output(args)) return 0;
  return cpu_topk::Layout(TopkRows(args, resources), resources.executor.threads).bytes();
}
