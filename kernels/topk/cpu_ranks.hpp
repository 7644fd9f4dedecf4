// Ranking a few keys by comparing each with all, which takes no branch.
#pragma once

#include "topk/cpu_lists.hpp"

namespace samebits::cpu_topk {
namespace {

// Up to Size keys, each with the number of keys above it. The list is padded to Size.
template <class Tier, int Size>
class Ranks {
 public:
  SAMEBITS_TIER_INLINE Ranks(const int32_t* keys, int count) {
    constexpr int kSums = std::max(4 / kVectors, 1);  // so that no addition waits for the one before
    Ints sums[kVectors][kSums] = {};
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; v++) own_[v] = load_vector<Ints>(keys + v * kLanes);
    for (int i = 0; i < count; i += kSums) {
#pragma GCC unroll 4
      for (int j = 0; j < kSums; j++)
#pragma GCC unroll 8
        for (int v = 0; v < kVectors; v++)
          sums[v][j] = Tier::add_if_greater(sums[v][j], broadcast<Ints>(keys[i + j]), own_[v]);
    }
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; v++) {
      above_[v] = sums[v][0];
#pragma GCC unroll 4
      for (int j = 1; j < kSums; j++) above_[v] += sums[v][j];
    }
  }

  // The least of the keys that have fewer than `rank` above them.
  SAMEBITS_TIER_INLINE int32_t key_of(int rank) const {
    Ints least = broadcast<Ints>(kAboveAll);
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; v++) {
      const Ints eligible = above_[v] < rank ? own_[v] : least;
      least = eligible < least ? eligible : least;
    }
    return Tier::minimum(least);
  }

  SAMEBITS_TIER_INLINE int count_above(int32_t key) const {
    int64_t sum = 0;
#pragma GCC unroll 8
    for (const Ints own : own_) sum += Tier::count(Tier::greater(own, broadcast<Ints>(key)));
    return static_cast<int>(sum);
  }

 private:
  using Ints = typename Tier::Ints;
  static constexpr int kLanes = Tier::kLanes, kVectors = Size / kLanes;

  Ints own_[kVectors], above_[kVectors];
};

}  // namespace
}  // namespace samebits::cpu_topk
