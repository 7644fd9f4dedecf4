// Reading a row's scores, in any format and from either end.
#pragma once

#include "topk/cpu_lists.hpp"

namespace samebits::cpu_topk {
namespace {

// Float32Scores::key of each lane.
template <class Ints>
SAMEBITS_TIER_INLINE Ints keys_of(Ints bits) {
  const Ints magnitudes = bits & INT32_MAX, nans = broadcast<Ints>(Float32Scores::kNanKey);
  return magnitudes >= nans ? nans : bits < 0 ? -magnitudes : magnitudes;
}

// A window's scores in scan order, as the bits of float32 numbers that compare as the scores do.
template <class Tier, class Format, bool Backward>
struct Scan {
  using Bits = typename Format::Bits;
  using Ints = typename Tier::Ints;

  const Bits* origin;  // step 0

  static constexpr bool kIsFloat16 = std::is_same_v<Format, Float16Scores>;

  // Without a conversion, float16 is read as bfloat16. That keeps its order, but not all of its NaNs.
  template <class Words>
  SAMEBITS_TIER_INLINE static Words comparable(Words bits) {
    if constexpr (kIsFloat16) bits |= (static_cast<int32_t>(Format::kInfinity) - (bits & 0x7FFF)) >> 31;
    return sizeof(Bits) == 2 ? bits << 16 : bits;
  }

  SAMEBITS_TIER_INLINE const Bits* address(int64_t step) const {
    return Backward ? origin - step : origin + step;
  }
  SAMEBITS_TIER_INLINE int32_t one(int64_t step) const {
    if constexpr (kIsFloat16 && Tier::kConverts)
      return Tier::convert_float16(*address(step));
    else
      return comparable(static_cast<int32_t>(*address(step)));
  }

  // kLanes scores from `step` on, in the order of their addresses.
  SAMEBITS_TIER_INLINE Ints unordered(int64_t step) const {
    const Bits* first = address(Backward ? step + Tier::kLanes - 1 : step);
    if constexpr (kIsFloat16 && Tier::kConverts)
      return Tier::convert_float16(first);
    else if constexpr (sizeof(Bits) == 2)
      return comparable(Tier::widen(first));
    else
      return load_vector<Ints>(first);
  }
  SAMEBITS_TIER_INLINE Ints ordered(int64_t step) const {
    return Backward ? Tier::reverse(unordered(step)) : unordered(step);
  }

  SAMEBITS_TIER_INLINE void prefetch_after(int64_t step) const {
    constexpr intptr_t kDistance = Backward ? -4096 : 4096;  // in bytes; it may lead outside the row
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<intptr_t>(address(step)) + kDistance));
  }

  // How many steps from this one lead to a multiple of `scores` in memory.
  SAMEBITS_TIER int steps_to_boundary(int step, int scores) const {
    const uintptr_t index = reinterpret_cast<uintptr_t>(address(step)) / sizeof(Bits);
    return static_cast<int>((Backward ? index + 1 : -index) % scores);
  }
};

}  // namespace
}  // namespace samebits::cpu_topk
