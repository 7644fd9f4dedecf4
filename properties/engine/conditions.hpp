// How a case is tried, beside what it holds.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace samebits::properties {

inline constexpr int64_t kMaxAlignment = 256;

enum class Property {
  kAgreement,
  kRepeat,
  kBatch,
  kAlignment,
  kThreads,
  kFloatMode,
  kGraph,
  kBusy,
  kRefusal
};
inline constexpr std::string_view kPropertyNames[] = {"agreement",  "repeat", "batch", "alignment", "threads",
                                                      "float_mode", "graph",  "busy",  "refusal"};

struct Conditions {
  Property property = Property::kAgreement;  // what is tried after agreement
  int64_t threads = 0;                       // 0 is oneTBB; n is n tasks in a shuffled order on one thread
  int64_t runs = 1;                          // more than one, to reproduce a flaky failure
  int64_t alignment = kMaxAlignment;         // what base addresses keep when a property moves them
  int64_t seed = 0;
};

// `knobs` is a Recipe, or a Builder, which notes what is read.
Conditions conditions_from(auto& knobs, int64_t seed) {
  return {static_cast<Property>(knobs["property"]), knobs["threads"], knobs["runs"],
          static_cast<int64_t>(std::bit_ceil<uint64_t>(knobs["alignment"])), seed};
}

}  // namespace samebits::properties
