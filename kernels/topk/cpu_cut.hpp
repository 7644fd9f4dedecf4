// Exact selection among a list of keys. Counting is several times cheaper than moving keys, so a few counts
// at guessed keys close in on the cut before any key moves. Bad guesses cost time and nothing else.
#pragma once

#include <bit>
#include <cstdlib>
#include <utility>

#include "topk/cpu_ranks.hpp"
#include "topk/cpu_samples.hpp"

namespace samebits::cpu_topk {
namespace {

struct Cut {
  int32_t key;  // every selected key reaches it, and no other exceeds it
  int winning_ties;
  bool splits_ties;
};

// A key, and how many keys of a list exceed it.
struct Probe {
  int32_t key;
  int above;
};

// The key of rank `rank` lies in (low.key, high.key].
struct Bracket {
  Probe low, high;

  int size() const { return low.above - high.above; }
  bool is_one_key() const { return low.key + 1 == high.key; }
  bool splits_at(int64_t key) const { return key > low.key && key < high.key; }
  void narrow(Probe probe, int rank) {
    // Without a branch, which would be a coin toss.
    const uint64_t is_low = -uint64_t{probe.above >= rank}, bits = std::bit_cast<uint64_t>(probe);
    low = std::bit_cast<Probe>((bits & is_low) | (std::bit_cast<uint64_t>(low) & ~is_low));
    high = std::bit_cast<Probe>((bits & ~is_low) | (std::bit_cast<uint64_t>(high) & is_low));
  }
};

template <class Tier>
class Cutter {
 public:
  // The cut below the best `rank` keys, for a rank from 1 to count, or below up to `slack` more. `keys` gets
  // padded, and `spare` is as long.
  SAMEBITS_TIER [[gnu::noinline]] static Cut find_cut(int32_t* keys, int count, int rank, int slack,
                                                      int32_t* spare) {
    Bracket bracket = {{kBelowAll, count}, {kAboveAll, 0}};
    for (int round = 0; count > kMostRanked; round++) {
      List::pad(keys, count);
      if (round < kGuessedRounds)
        guess(keys, count, rank, slack, bracket);
      else  // halving the range of keys bounds the rounds for a list that defeats the guesses
        probe(keys, count, rank, static_cast<int32_t>((int64_t{bracket.low.key} + bracket.high.key) >> 1),
              bracket);
      const auto [low, high] = bracket;
      if (bracket.is_one_key() || low.above <= rank + slack)
        return {low.key + 1, rank - high.above, rank < low.above};
      List::copy_between(keys, count, low.key, high.key, spare);
      keys = spare, count = bracket.size(), rank -= high.above;
      bracket = {{low.key, count}, {high.key, 0}};
    }
    return cut_by_ranking(keys, count, rank);
  }

  // Leaves the steps of the best k candidates, in order, and their keys if asked. Returns the cut's key.
  // Needs at least k.
  SAMEBITS_TIER [[gnu::noinline]] static int32_t keep_best(Candidates& candidates, int k, bool with_keys) {
    int32_t* const keys = candidates.keys;
    const int count = std::exchange(candidates.count, k);
    const Cut cut = find_cut(keys, count, k, 0, candidates.spare[0]);
    List::pad(keys, count);
    const int ties_end = cut.splits_ties ? demote_losing_ties(keys, cut) : count;
    for (int32_t* list : {candidates.steps, keys}) {
      int32_t* end = List::copy_above(keys, list, 0, ties_end, cut.key - 1, list);
      if (end - list < k) List::copy_above(keys, list, ties_end, count, cut.key, end);
      if (!with_keys) break;
    }
    return cut.key;
  }

 private:
  using List = Lists<Tier>;
  using Ints = typename Tier::Ints;
  static constexpr int kLanes = Tier::kLanes;
  static constexpr int kMostRanked = std::max(4 * kLanes, 32), kMostProbes = 5, kGuessedRounds = 8;

  SAMEBITS_TIER_INLINE static Probe probe(const int32_t* keys, int count, int rank, int32_t key,
                                          Bracket& bracket) {
    const Probe result = {key, List::count_above(keys, count, key)};
    bracket.narrow(result, rank);
    return result;
  }

  // Starts at a sampled key, and goes on along the line through the last two probes.
  SAMEBITS_TIER_INLINE static void guess(const int32_t* keys, int count, int rank, int slack,
                                         Bracket& bracket) {
    int32_t samples[kListSamples];
    for (int i = 0; i < kListSamples; i++) samples[i] = keys[list_sample(count, i)];
    const int sampled_rank = 1 + static_cast<int>(int64_t{rank - 1} * kListSamples / count);
    const int other_rank = sampled_rank > kListSamples - 4 ? kListSamples / 2 : kListSamples;
    const Ranks<Tier, kListSamples> ranked(samples, kListSamples);
    // An estimate will do for the line's other point.
    Probe before = {ranked.key_of(other_rank), other_rank * (count / (kListSamples + 1))};
    Probe last = probe(keys, count, rank, ranked.key_of(sampled_rank), bracket);

    for (int probes = 1; probes < kMostProbes; probes++) {
      if (bracket.size() <= kMostRanked || (bracket.low.above <= rank + slack)) break;
      // Just past the rank, to bring in the bracket's farther end.
      const int past =
          bracket.low.above - rank > rank - bracket.high.above ? kMostRanked / 4 : -kMostRanked / 4;
      int64_t key = along_line(before, last, rank + (slack > 0 ? slack / 2 : past));
      if (!bracket.splits_at(key)) key = int64_t{last.key} + (last.above < rank ? -1 : 1);
      if (!bracket.splits_at(key)) break;
      before = std::exchange(last, probe(keys, count, rank, static_cast<int32_t>(key), bracket));
    }
  }

  SAMEBITS_TIER_INLINE static int64_t along_line(Probe a, Probe b, int above) {
    // Equal counts mean a gap between keys, and take a longer step.
    const float steps =
        a.above == b.above ? 4 : static_cast<float>(above - b.above) / static_cast<float>(b.above - a.above);
    // Keys are linear in the score only within a power of two.
    if (std::abs(int64_t{a.key} - b.key) > 1 << 23) {
      const auto x = std::bit_cast<float>(bits_of_key(a.key)), y = std::bit_cast<float>(bits_of_key(b.key));
      return Float32Scores::key(std::bit_cast<uint32_t>(y + steps * (y - x)));
    }
    return b.key + static_cast<int64_t>(steps * static_cast<float>(int64_t{b.key} - a.key));
  }

  SAMEBITS_TIER_INLINE static Cut cut_by_ranking(int32_t* keys, int count, int rank) {
    List::pad(keys, count);
    const Ranks<Tier, kMostRanked> ranked(keys, count);
    const int32_t key = ranked.key_of(rank);
    return {key, rank - ranked.count_above(key), rank < ranked.count_above(key - 1)};
  }

  // Finds the batch that holds the first losing tie, lowers its losing ties by one, and returns its end.
  SAMEBITS_TIER static int demote_losing_ties(int32_t* keys, Cut cut) {
    int i = 0, winners = cut.winning_ties;
    for (;; i += List::kBatchKeys) {
      const int ties = List::count_above(keys + i, 1, cut.key - 1) - List::count_above(keys + i, 1, cut.key);
      if (ties > winners) break;
      winners -= ties;
    }
    const int end = i + List::kBatchKeys;
    for (;; i += kLanes) {
      const int ties =
          static_cast<int>(Tier::count(Tier::greater(Ints{}, load_vector<Ints>(keys + i) == cut.key)));
      if (ties > winners) break;
      winners -= ties;
    }
    const int loser =
        Tier::chosen(Tier::greater(Ints{}, load_vector<Ints>(keys + i) == cut.key), Ints{}, 0)[winners] + i;
    for (; i < end; i += kLanes) {
      const Ints some = load_vector<Ints>(keys + i);
      store_vector(keys + i, some + ((some == cut.key) & (load_vector<Ints>(kLaneNumbers) >= loser - i)));
    }
    return end;
  }
};

}  // namespace
}  // namespace samebits::cpu_topk
