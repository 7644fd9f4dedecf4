// Collects, in scan order, every score above a bound that can be among the best k.
#pragma once

#include "topk/cpu_cut.hpp"
#include "topk/cpu_scan.hpp"

namespace samebits::cpu_topk {
namespace {

template <class Tier, class Scores>
class Filter {
 public:
  SAMEBITS_TIER [[gnu::noinline]] static void run(Scores scores, int begin, int end, int k, int32_t bound,
                                                  Candidates& candidates) {
    const int aligned = begin + std::min(scores.steps_to_boundary(begin, kGroup), end - begin);
    Filter(scores, aligned, k, bound, candidates).collect(begin, end);
  }

 private:
  using Ints = typename Tier::Ints;
  using Floats = typename Tier::Floats;
  using Words = Vector<uint32_t, Tier::kLanes>;
  static constexpr int kLanes = Tier::kLanes, kGroup = kMostLanes, kBlockGroups = kBlockScores / kGroup;
  static constexpr int kBatchScores = kBatch * kLanes, kBatchGroups = kBatchScores / kGroup;
  static constexpr int kMostStaged = kPageEntries - kBatchScores - kLanes;  // before a batch

  SAMEBITS_TIER_INLINE Filter(Scores scores, int aligned, int k, int32_t bound, Candidates& candidates)
      : scores_(scores),
        aligned_(aligned),
        k_(k),
        bound_(bound),
        candidates_(candidates),
        bits_(candidates.spare[0]),
        offsets_(candidates.spare[1]) {}

  SAMEBITS_TIER_INLINE void collect(int begin, int end) {
    candidates_.count = 0;
    int step = aligned_;
    collect_singly(begin, step);
    bool sparse = end - begin >= int64_t{Tier::kScreenRatio} * k_;
    while (end - step >= kGroup) {
      const int groups = std::min(end - step, kBlockScores) / kGroup, before = found();
      sparse ? collect_screened(step, groups) : collect_dense(step, groups);
      step += groups * kGroup;
      // A block of a correlated row is much like the one before.
      sparse = found() - before < kBlockScores / Tier::kScreenRatio;
      if (found() < candidate_limit(k_)) continue;
      flush_all();
      bound_ = Cutter<Tier>::keep_best(candidates_, k_, true);  // later ties lose
      if (bound_ == Float32Scores::kNanKey) return;
    }
    collect_singly(step, end);
    flush_all();
  }

  SAMEBITS_TIER_INLINE int found() const { return candidates_.count + static_cast<int>(staged_); }

  // One float comparison orders zeros and NaNs as keys do. kBelowAll becomes a NaN, which all exceed.
  SAMEBITS_TIER_INLINE Floats bar() const { return (Floats)broadcast<Ints>(bits_of_key(bound_)); }

  SAMEBITS_TIER_INLINE void collect_singly(int begin, int end) {
    for (int step = begin; step < end; step++) {
      const int32_t bits = bits_[staged_] = scores_.one(step);
      offsets_[staged_] = step - aligned_;
      staged_ += Float32Scores::key(bits) > bound_;
    }
  }

  // A store across a page's end costs as much as ten others, and a sparse list would rest there for many. So
  // candidates first go to one page of each spare list, with their steps counted from `aligned_`.
  SAMEBITS_TIER_INLINE void stage(Ints bits, Ints first_offset, int more, Floats bar) {
    const auto mask = Tier::exceeds((Floats)bits, bar);
    const Ints offsets = Tier::chosen(mask, first_offset, more);
    if constexpr (Tier::kPermutes) store_vector(bits_ + staged_, Tier::permute(bits, offsets));
    store_vector(offsets_ + staged_, offsets);
    staged_ += Tier::count(mask);
  }

  SAMEBITS_TIER_INLINE void flush_all() {
    append_staged(scores_, aligned_, std::exchange(staged_, 0), candidates_);
  }

  // Moves whole vectors, which keeps the stores aligned.
  SAMEBITS_TIER_INLINE void flush_if_full() {
    if (staged_ <= kMostStaged) [[likely]]
      return;
    const int64_t count = staged_ & -kLanes;
    append_staged(scores_, aligned_, count, candidates_);
    for (int32_t* list : {bits_, offsets_}) store_vector(list, load_vector<Ints>(list + count));
    staged_ -= count;
  }

  SAMEBITS_TIER [[gnu::noinline]] static void append_staged(Scores scores, int aligned, int64_t count,
                                                            Candidates& candidates) {
    const auto [bits, offsets] = candidates.spare;
    if constexpr (!Tier::kPermutes)
#pragma GCC unroll 4
      for (int64_t i = 0; i < count; i++) bits[i] = scores.one(int64_t{aligned} + offsets[i]);
    int32_t *keys = candidates.keys + candidates.count, *steps = candidates.steps + candidates.count;
#pragma GCC unroll 2
    for (int64_t i = 0; i < count; i += kLanes) {
      store_vector(keys + i, keys_of(load_vector<Ints>(bits + i)));
      store_vector(steps + i, load_vector<Words>(offsets + i) + static_cast<uint32_t>(aligned));
    }
    candidates.count += static_cast<int>(count);
  }

  SAMEBITS_TIER_INLINE void collect_dense(int64_t step, int groups) {
    const Floats bars = bar();
    const int64_t end = step + groups * kGroup;
    Ints first = broadcast<Ints>(static_cast<int32_t>(step - aligned_));
    for (; step + kBatchScores <= end; step += kBatchScores, first += kBatchScores) {
      Ints some[kBatch];
#pragma GCC unroll 8
      for (int i = 0; i < kBatch; i++) some[i] = scores_.ordered(step + i * kLanes);
#pragma GCC unroll 8
      for (int i = 0; i < kBatch; i++) stage(some[i], first, i * kLanes, bars);
      flush_if_full();
    }
    for (; step < end; step += kLanes, first += kLanes) stage(scores_.ordered(step), first, 0, bars);
  }

  // Most groups hold no candidate, so a first pass picks out those that do.
  SAMEBITS_TIER_INLINE void collect_screened(int step, int groups) {
    const Floats bars = bar();
    int32_t hits[kBlockGroups + kLanes];
    const int count = screen(step, groups, bars, hits);
    int64_t hit = 0;
    for (; hit + kBatchGroups <= count; hit += kBatchGroups) stage_groups<kBatchGroups>(hits + hit, bars);
    for (; hit < count; hit++) stage_groups<1>(hits + hit, bars);
  }

  // Lists the first offsets of the groups that hold a score above `bar`.
  SAMEBITS_TIER_INLINE int screen(int step, int groups, Floats bar, int32_t* hits) const {
    uint16_t masks[kBlockGroups + kLanes];
#pragma GCC unroll 8
    for (int64_t group = 0; group < groups; group++) {
      Ints some[kGroup / kLanes];
#pragma GCC unroll 4
      for (int i = 0; i < kGroup / kLanes; i++)
        some[i] = scores_.unordered(step + group * kGroup + i * kLanes);
      masks[group] = static_cast<uint16_t>(Tier::any_exceeds(some, bar));
    }
    std::fill_n(masks + groups, kLanes, 0);
    int count = 0;
    for (int group = 0; group < groups; group += kLanes) {
      const auto mask = Tier::greater(Tier::widen(masks + group), Ints{});
      // Unsigned, as the lanes after the chosen ones may overflow.
      store_vector(hits + count, (Words)Tier::chosen(mask, Ints{}, 0) * kGroup +
                                     static_cast<uint32_t>(step - aligned_ + group * kGroup));
      count += static_cast<int>(Tier::count(mask));
    }
    return count;
  }

  template <int Groups>
  SAMEBITS_TIER_INLINE void stage_groups(const int32_t* hits, Floats bar) {
    constexpr int kPerGroup = kGroup / kLanes, kVectors = Groups * kPerGroup;
    Ints some[kVectors], firsts[Groups];
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; i++) {
      some[i] = scores_.ordered(int64_t{aligned_} + hits[i / kPerGroup] + i % kPerGroup * kLanes);
      firsts[i / kPerGroup] = broadcast<Ints>(hits[i / kPerGroup]);
      if (i % kPerGroup == 0) scores_.prefetch_after(int64_t{aligned_} + hits[i / kPerGroup]);
    }
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; i++) stage(some[i], firsts[i / kPerGroup], i % kPerGroup * kLanes, bar);
    flush_if_full();
  }

  const Scores scores_;
  const int aligned_;  // the first step at a multiple of kGroup in memory
  const int k_;
  int32_t bound_;
  Candidates& candidates_;
  int32_t *const bits_, *const offsets_;
  int64_t staged_ = 0;
};

}  // namespace
}  // namespace samebits::cpu_topk
