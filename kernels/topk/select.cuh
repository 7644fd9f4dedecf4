// Exact selection of the k best scores of a row, from four stages:
//
//   sample   guesses where the k-th best score lies
//   filter   reads a block's slice once, and keeps what the guess leaves open
//   cut      decides which of those win
//   emit     lists the winners in order
//
// A slice takes one of three routes through them:
//
//   short    It goes to the cut whole.
//   sieve    One step with a closed bracket; see sieve.cuh. If that fails, the slice is streamed.
//   stream   Any length and any scores. A floor that is too low fills the candidates: the block keeps their
//   best
//            k, and goes on with the worst of these as its floor. One that is too high leaves fewer than k,
//            and the filter runs again with none.
#pragma once

#include "topk/bracket.cuh"
#include "topk/cut.cuh"
#include "topk/emit.cuh"
#include "topk/filter.cuh"
#include "topk/group_ranks.cuh"
#include "topk/sieve.cuh"

namespace samebits::selection {

// A *gate* lets a selection prepare before its row is certain. This one is for a row that is.
template <class Meanwhile>
struct OpenGate {
  const Meanwhile& meanwhile;  // called once the first loads have started

  // Comes before the first use of global memory.
  __device__ __forceinline__ void open() const {}
  // A barrier. False calls the selection off.
  __device__ __forceinline__ bool pass() const {
    __syncthreads();
    return true;
  }
};

template <class Format, class Tiles, class Team>
class Selector {
 public:
  struct Storage {
    union {
      Candidates::Storage candidates;
      ShortRow::Storage short_row;
      struct {
        SieveStorage sieve;
        Histogram of_sample;
      };
    };
    GroupRanks::Storage groups;
    typename BracketFinder<Format>::Storage bracket;
    JudgeStorage judge;
    CutStorage cut;
  };

  // `places` gets the winners, and may be the tiles' buffers. A barrier must follow.
  __device__ __forceinline__ Selector(Block& block, Storage& storage, uint32_t* places, Tiles& tiles,
                                      Team& team, bool backwards)
      : block_(block),
        storage_(storage),
        places_(places),
        team_(team),
        sample_(block),
        slice_(block, tiles, backwards) {
    storage.judge.histogram.clear(block);
    storage.sieve.clear(block);
    BracketFinder<Format>::clear(block, storage.bracket, storage.of_sample);
  }

  // Call it once, with 0 < k < length and k <= Candidates::kLargestK. Returns false if the gate calls it off.
  template <class Gate>
  __device__ __forceinline__ bool select(const OrderedRow<Format>& row, uint32_t k, Gate& gate,
                                         Winners& winners) {
    return row.length <= team_.size * ShortRow::kLongest ? select_short(row, k, gate, winners)
                                                         : select_long(row, k, gate, winners);
  }

 private:
  using Reader = Slice<Format, Tiles>;

  template <class Gate>
  __device__ __forceinline__ bool select_short(const OrderedRow<Format>& row, uint32_t k, Gate& gate,
                                               Winners& winners) {
    const uint32_t share = team_.size == 1 ? row.length : ceil_div(row.length, team_.size);
    const OrderedRow<Format> slice = row.part(team_.rank * share, share);
    ShortRow source = {storage_.short_row, slice.length, team_.rank * share};
    sample_.aim(block_, row);
    const GroupRanks groups(block_, storage_.groups, row.length, k,
                            row.length <= ShortRow::kLongest ? 2 : GroupRanks::kLargestGroup);
    gate.open();
    sample_.start_load(groups.counts());
    const ShortRow::Loads loads = ShortRow::start_loads(block_, slice);
    gate.meanwhile();
    groups.publish(sample_);
    if (!gate.pass()) return false;
    groups.rank();
    source.store<Format>(block_, loads);
    __syncthreads();
    winners = winners_of(source, cut_of(source, k, groups.guess(), true));
    return true;
  }

  template <class Gate>
  __device__ __forceinline__ bool select_long(const OrderedRow<Format>& row, uint32_t k, Gate& gate,
                                              Winners& winners) {
    slice_.aim(row, team_.rank, team_.size);
    sample_.aim(block_, row);
    const BracketFinder<Format> finder(block_, storage_.bracket, storage_.of_sample, sample_);
    gate.open();
    sample_.start_load();
    slice_.start_early();
    gate.meanwhile();
    finder.publish();
    slice_.start_late();
    if (!gate.pass()) {
      slice_.finish_first_step();
      return false;
    }
    slice_.start_the_rest();

    const Bracket bracket = finder.find(row.length, k, SieveStorage::kPool * 3 / 4);
    Guess guess = bracket.guess;
    if (__builtin_expect(bracket.crowded, 0))
      guess = GroupRanks(block_, storage_.groups, row.length, k).guess_from(sample_);
    else if constexpr (Reader::kPerStep > ShortRow::kLongest)
      if (bracket.closed && !row.backwards && row.length <= team_.size * Reader::kPerStep &&
          sieve(k, guess, winners))
        return true;
    winners = stream(k, guess, bracket.crowded ? k : 0);
    return true;
  }

  // If it fails, it leaves the slice started again, and a floor to go on with.
  __device__ __forceinline__ bool sieve(uint32_t k, Guess& guess, Winners& winners) {
    const Sieved outcome = Sieve<Format, Tiles, Team>(block_, storage_.sieve, slice_, judge(true))
                               .select(guess, k, places_, winners);
    if (__builtin_expect(outcome == Sieved::kSelected, 1)) return true;
    if (outcome == Sieved::kFloorTooHigh) guess.floor = kWorstKey;
    slice_.start();
    return false;
  }

  __device__ __forceinline__ Winners stream(uint32_t k, const Guess& guess, uint32_t most_ties) {
    Candidates candidates = {storage_.candidates};
    Filter<Format, Tiles> filter(block_, slice_, candidates);
    filter.begin(guess.floor, most_ties);
    const auto cut_candidates = [&](bool filtered) {
      candidates.pad(block_);
      __syncthreads();
      return cut_of(candidates, k, guess, filtered);
    };
    // The usual case stands apart, or the compiler would make it prepare for all the others.
    bool filtered = filter.run();
    Cut cut = {};
    if (__builtin_expect(filtered, 1)) cut = cut_candidates(true);
#pragma unroll 1
    while (__builtin_expect(!filtered || !cut.found, 0)) {
      if (filtered) {
        slice_.start();
        filter.begin(kWorstKey, 0);
      } else if (cut.found) {
        drop_losers(block_, candidates, cut.winners, cut.entries.before);
        candidates.count = k;
        filter.raise(cut.key);
      }
      filtered = candidates.count < Candidates::kCapacity && filter.run();
      cut = cut_candidates(filtered);
    }
    return winners_of(candidates, cut);
  }

  __device__ __forceinline__ Judge<Team> judge(bool whole_row) const {
    return {block_, storage_.judge, team_, whole_row && team_.size > 1};
  }
  template <class Source>
  __device__ __forceinline__ Cut cut_of(const Source& source, uint32_t k, const Guess& guess,
                                        bool whole_row) {
    return CutFinder<Team>(block_, storage_.cut, judge(whole_row)).find(source, k, guess.bins());
  }
  template <class Source>
  __device__ __forceinline__ Winners winners_of(const Source& source, const Cut& cut) {
    emit(block_, source, cut.winners, cut.entries.before, places_);
    return {cut.entries.total, cut.first_entry};
  }

  Block& block_;
  Storage& storage_;
  uint32_t* places_;
  Team& team_;
  Sample<Format> sample_;
  Reader slice_;
};

}  // namespace samebits::selection
