// Top-k with the 16-byte vectors that every CPU has.
#define SAMEBITS_TIER

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "topk/cpu.hpp"
#include "topk/cpu_select.hpp"

namespace samebits {
namespace {

struct Generic {
  static constexpr int kLanes = 4, kScreenRatio = 20;
  static constexpr bool kPermutes = false, kConverts = false;
  using Ints = Vector<int32_t, kLanes>;
  using Floats = Vector<float, kLanes>;

  static Ints widen(const uint16_t* from) {
    using Halves = Vector<uint16_t, 2 * kLanes>;
    const auto halves = (Halves)Vector<uint64_t, 2>{load_vector<uint64_t>(from), 0};
    return (Ints)__builtin_shufflevector(halves, Halves{}, 0, 8, 1, 9, 2, 10, 3, 11);
  }
  static unsigned greater(Ints a, Ints b) { return mask_of(a > b); }
  static unsigned exceeds(Floats a, Floats b) {
#if defined(__x86_64__)
    return _mm_movemask_ps(_mm_cmpnle_ps(a, b));
#else
    return mask_of(~(a <= b));
#endif
  }
  static unsigned any_exceeds(const Ints* group, Floats bar) {
    const auto within = [&](int i) { return (Floats)group[i] <= bar; };
    return mask_of(~((within(0) & within(1)) & (within(2) & within(3))));
  }
  static int64_t count(unsigned mask) {
    static constexpr int64_t kCounts[] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    return kCounts[mask];
  }
  static Ints add_if_greater(Ints sums, Ints a, Ints b) { return sums - (a > b); }
  static Ints chosen(unsigned mask, Ints first, int more) {
    return first + more + load_vector<Ints>(&cpu_topk::kChosenLanes<kLanes>[mask]);
  }
  // Without a permutation by numbers, each lane stays or takes the one that is 1, 2 or 3 above it.
  static void append(int32_t* to, unsigned mask, Ints lanes) {
    alignas(64) static constexpr auto kTakes = [] {
      std::array<std::array<std::array<int32_t, kLanes>, kLanes>, 1 << kLanes> takes = {};
      for (int mask = 0; mask < 1 << kLanes; mask++)
        for (int lane = 0; lane < std::popcount<unsigned>(mask); lane++)
          takes[mask][cpu_topk::kChosenLanes<kLanes>[mask][lane] - lane][lane] = -1;
      return takes;
    }();
    const auto takes = [&](int distance) { return load_vector<Ints>(&kTakes[mask][distance]); };
    store_vector(to, (lanes & takes(0)) | (__builtin_shufflevector(lanes, lanes, 1, 2, 3, 3) & takes(1)) |
                         (__builtin_shufflevector(lanes, lanes, 2, 3, 3, 3) & takes(2)) |
                         (__builtin_shufflevector(lanes, lanes, 3, 3, 3, 3) & takes(3)));
  }
  static Ints reverse(Ints lanes) { return __builtin_shufflevector(lanes, lanes, 3, 2, 1, 0); }
  static int32_t minimum(Ints lanes) { return std::min({lanes[0], lanes[1], lanes[2], lanes[3]}); }

  static unsigned mask_of(Ints comparison) {
#if defined(__x86_64__)
    return _mm_movemask_ps((__m128)comparison);
#else
    const Ints bits = comparison & Ints{1, 2, 4, 8};
    return bits[0] + bits[1] + bits[2] + bits[3];
#endif
  }
};

}  // namespace

void topk_generic(const TopkArgs& args, const Resources& resources) {
  cpu_topk::run_tier<Generic>(args, resources);
}

}  // namespace samebits
