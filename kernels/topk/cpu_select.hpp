// The CPU top-k, for any tier: a sample gives a bound that a few more than k scores exceed, a filter collects
// those in order, and an exact cut keeps k of them.
//
// Nothing depends on the sample being good. When too many scores pass, the filter cuts early and raises its
// bound; when too few do, it runs again with a lower one, and at last with none. The time stays linear.
#pragma once

#include <cmath>

#include "topk/cpu_filter.hpp"

namespace samebits::cpu_topk {
namespace {

template <class Tier, class Format, bool Backward>
class Selector {
 public:
  SAMEBITS_TIER static void select(const TopkRows& rows, int64_t row, Candidates& candidates) {
    const int k = static_cast<int>(rows.k);
    const auto [scores, length] = scan_of(rows, row);
    if (length <= k) return take_all(length, candidates);
    for (const float margin : kMargins) {
      Filter<Tier, Scores>::run(scores, 0, length, k, sampled_bound(scores, length, k, margin, candidates),
                                candidates);
      if (candidates.count >= k) return;
    }
    Filter<Tier, Scores>::run(scores, 0, length, k, kBelowAll, candidates);
  }

  SAMEBITS_TIER static int32_t guess_bound(const TopkRows& rows, int64_t row, const Candidates& room) {
    const auto [scores, length] = scan_of(rows, row);
    return sampled_bound(scores, length, static_cast<int>(rows.k), kSharedMargin, room);
  }

  SAMEBITS_TIER static void collect(const TopkRows& rows, int64_t row, int begin, int end, int32_t bound,
                                    Candidates& candidates) {
    const int k = static_cast<int>(rows.k);
    Filter<Tier, Scores>::run(scan_of(rows, row).first, begin, end, k, bound, candidates);
    if (candidates.count > k) Cutter<Tier>::keep_best(candidates, k, true);
  }

 private:
  using Scores = Scan<Tier, Format, Backward>;
  using Ints = typename Tier::Ints;
  // In standard deviations. The first is tight, and fails in a row or two of a hundred. A failure of the
  // bound that threads share leaves the row to one of them.
  static constexpr float kMargins[] = {2, 8}, kSharedMargin = 3;

  // An empty window is never read.
  static std::pair<Scores, int> scan_of(const TopkRows& rows, int64_t row) {
    const ScoreWindow<Format> window = rows.window<Format>(row);
    return {{Backward && window.length > 0 ? window.scores + window.length - 1 : window.scores},
            static_cast<int>(window.length)};
  }

  // Nothing looks at the keys of so few.
  SAMEBITS_TIER static void take_all(int length, Candidates& candidates) {
    int32_t* steps = candidates.steps;
    for (int i = 0; i < length; i++) steps[i] = i;
    candidates.count = length;
  }

  // A key that the k-th best probably exceeds.
  SAMEBITS_TIER static int32_t sampled_bound(Scores scores, int length, int k, float margin,
                                             const Candidates& room) {
    if (length < kShortestSampled) return kBelowAll;
    const RowSample sample(length);
    const int count = sample.count;
    const float share = static_cast<float>(k) / static_cast<float>(length);
    const float expected = share * static_cast<float>(count);
    const float deviation = std::sqrt(expected * (1 - share));
    const int rank = static_cast<int>(expected + margin * (deviation + 1));
    if (rank >= count) return kBelowAll;

    int32_t* samples = room.keys;
    for (int i = 0; i < count; i++) samples[i] = scores.one(sample.step(i));
    for (int i = 0; i < count; i += Tier::kLanes)
      store_vector(samples + i, keys_of(load_vector<Ints>(samples + i)));
    return Cutter<Tier>::find_cut(samples, count, rank, static_cast<int>(deviation), room.spare[0]).key - 1;
  }
};

// The table is a copy, which the stores cannot alias.
template <class Slot>
SAMEBITS_TIER [[gnu::noinline]] void write_slots(const SlotTable table, int64_t request,
                                                 const int32_t* positions, int count, Slot* slots) {
  for (int i = 0; i < count; i++)
    slots[i] = static_cast<Slot>(table.slot_in(table.page_of(request, positions[i]), positions[i]));
}

// Fills the rest of each output that is present with its entry `first`.
template <class... Entry>
SAMEBITS_TIER void repeat_entry(int first, int end, Entry*... outputs) {
  ((outputs != nullptr ? std::fill(outputs + first, outputs + end, Entry{outputs[first]}) : void()), ...);
}

template <class Tier, class Format>
SAMEBITS_TIER void emit(const TopkRows& rows, int64_t row, Candidates& candidates) {
  const int k = static_cast<int>(rows.k);
  if (candidates.count > k) Cutter<Tier>::keep_best(candidates, k, false);
  const ScoreWindow<Format> window = rows.window<Format>(row);
  const int count = candidates.count;
  const int32_t* positions = candidates.steps;
  if (rows.highest_wins) {
    int32_t* ascending = candidates.spare[0];
    for (int i = 0; i < count; i++)
      ascending[i] = static_cast<int32_t>(window.length) - 1 - positions[count - 1 - i];
    positions = ascending;
  }

  // A loop for each output, so that the compiler vectorises what it can.
  const RowOutput<Format> out = rows.output<Format>(row);
  if (out.indices != nullptr)
    for (int i = 0; i < count; i++) out.indices[i] = positions[i] + out.offset;
  if (out.values != nullptr)
    for (int i = 0; i < count; i++) out.values[i] = window.scores[positions[i]];
  if (out.narrow_slots != nullptr) write_slots(rows.table, out.request, positions, count, out.narrow_slots);
  if (out.wide_slots != nullptr) write_slots(rows.table, out.request, positions, count, out.wide_slots);
  if (count == k) return;
  out.pad(count);
  repeat_entry(count, k, out.indices, out.values, out.narrow_slots, out.wide_slots);
}

template <class Tier, class Format, bool Backward>
constexpr Stages kStages = {Selector<Tier, Format, Backward>::select,
                            Selector<Tier, Format, Backward>::guess_bound,
                            Selector<Tier, Format, Backward>::collect, emit<Tier, Format>};

template <class Tier>
void run_tier(const TopkArgs& args, const Resources& resources) {
  with_score_format(args.scores.dtype, [&]<class Format>(Format) {
    run(args, resources,
        args.ties == SAMEBITS_TIES_HIGHEST ? kStages<Tier, Format, true> : kStages<Tier, Format, false>);
  });
}

}  // namespace
}  // namespace samebits::cpu_topk
