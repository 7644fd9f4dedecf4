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
  SAMEBITS_TIER static void select(const TopkRows& rows, int64_t row, int begin, int end,
                                   Candidates& candidates) {
    const int k = static_cast<int>(rows.k);
    if (end - begin <= k) return take_all(begin, end, candidates);
    const ScoreWindow<Format> window = rows.window<Format>(row);
    const Scores scores = {Backward ? window.scores + window.length - 1 : window.scores};
    for (const float margin : kMargins) {
      Filter<Tier, Scores>::run(scores, begin, end, k,
                                sampled_bound(scores, begin, end, k, margin, candidates), candidates);
      if (candidates.count >= k) break;
    }
    if (candidates.count < k) Filter<Tier, Scores>::run(scores, begin, end, k, kBelowAll, candidates);
    if (candidates.count > k) Cutter<Tier>::keep_best(candidates, k, end - begin < int64_t{window.length});
  }

 private:
  using Scores = Scan<Tier, Format, Backward>;
  using Ints = typename Tier::Ints;
  // In standard deviations. The first is tight, and fails in a row or two of a hundred.
  static constexpr float kMargins[] = {2, 8};

  // Only a whole row can be this short, and then nothing looks at the keys.
  SAMEBITS_TIER static void take_all(int begin, int end, Candidates& candidates) {
    int32_t* steps = candidates.steps;
    for (int i = 0; i < end - begin; i++) steps[i] = begin + i;
    candidates.count = end - begin;
  }

  // A key that the k-th best probably exceeds.
  SAMEBITS_TIER static int32_t sampled_bound(Scores scores, int begin, int end, int k, float margin,
                                             const Candidates& room) {
    const int length = end - begin;
    if (length < kShortestSampled) return kBelowAll;
    const RowSample sample(length);
    const int count = sample.count;
    const float share = static_cast<float>(k) / static_cast<float>(length);
    const float expected = share * static_cast<float>(count);
    const float deviation = std::sqrt(expected * (1 - share));
    const int rank = static_cast<int>(expected + margin * (deviation + 1));
    if (rank >= count) return kBelowAll;

    int32_t* samples = room.keys;
    for (int i = 0; i < count; i++) samples[i] = scores.one(begin + sample.step(i));
    for (int i = 0; i < count; i += Tier::kLanes)
      store_vector(samples + i, keys_of(load_vector<Ints>(samples + i)));
    return Cutter<Tier>::find_cut(samples, count, rank, static_cast<int>(deviation), room.spare[0]).key - 1;
  }
};

template <class Tier, class Format>
SAMEBITS_TIER void select(const TopkRows& rows, int64_t row, int begin, int end, Candidates& candidates) {
  if (rows.highest_wins) return Selector<Tier, Format, true>::select(rows, row, begin, end, candidates);
  Selector<Tier, Format, false>::select(rows, row, begin, end, candidates);
}

// The table is a copy, which the stores cannot alias.
template <class Slot>
SAMEBITS_TIER [[gnu::noinline]] void write_slots(const SlotTable table, int64_t request,
                                                 const int32_t* positions, int count, Slot* slots) {
  for (int i = 0; i < count; i++)
    slots[i] = static_cast<Slot>(table.slot_in(table.page_of(request, positions[i]), positions[i]));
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
  for (int i = count; i < k; i++) out.pad(i);
}

template <class Tier>
void run_tier(const TopkArgs& args, const Resources& resources) {
  with_score_format(args.scores.dtype, [&]<class Format>(Format) {
    run(args, resources, {select<Tier, Format>, emit<Tier, Format>});
  });
}

}  // namespace
}  // namespace samebits::cpu_topk
