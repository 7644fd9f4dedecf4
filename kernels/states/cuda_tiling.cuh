// How the lines of a write are dealt to GPU threads.
#pragma once

#include <algorithm>
#include <bit>

#include "states/cuda_lines.cuh"

namespace samebits::states {

// A line is cut into segments. Each goes to 2^lane_shift neighbouring threads, `depth` vectors a thread.
struct Tiling {
  int64_t vectors;      // per line, at most
  uint64_t reciprocal;  // (2^64 - 1) / segments
  unsigned segments;    // per line
  uint8_t lane_shift, depth;
  bool plain;

  SAMEBITS_HOST_DEVICE int64_t threads_per_line() const { return int64_t{segments} << lane_shift; }
};

// See copy_plain_line.
inline bool is_plain(const Pair& pair) {
  const Line& line = pair.line;
  return line.dense && line.keeps_bits() &&
         (pair.address_bits() | line.elements * line.dst_bytes) % kVectorBytes == 0;
}

inline Tiling tiling_of(const Pair& pair, int depth) {
  constexpr int64_t kLeastLanes = 8, kMostLanes = 32;  // a cache line of vectors, and a warp
  const Line& line = pair.line;
  const int64_t vectors = line.elements * line.dst_bytes / kVectorBytes;
  const bool plain = is_plain(pair);
  const int64_t least = std::min(plain ? vectors : line.elements, kLeastLanes);
  const int64_t lanes =
      std::bit_ceil<uint64_t>(std::clamp(ceil_div<int64_t>(vectors, depth), least, kMostLanes));
  const auto segments = static_cast<unsigned>(std::max<int64_t>(ceil_div(vectors, lanes * depth), 1));
  return {.vectors = vectors,
          .reciprocal = UINT64_MAX / segments,
          .segments = segments,
          .lane_shift = static_cast<uint8_t>(std::countr_zero<uint64_t>(lanes)),
          .depth = static_cast<uint8_t>(depth),
          .plain = plain};
}

struct Place {
  int64_t line;
  int64_t thread;  // among the line's
  Vectors part;
};

// `thread` counts through all the threads that make one write in one pair.
__device__ __forceinline__ Place place_of(const Tiling& tiling, uint64_t thread) {
  const uint64_t segment = thread >> tiling.lane_shift;
  // Exact while segment * segments < 2^64, which takes terabytes to break: only long lines have several.
  const int64_t line = __umul64hi(segment + 1, tiling.reciprocal);
  const auto in_line = static_cast<unsigned>(segment - line * tiling.segments);
  const unsigned lanes = 1 << tiling.lane_shift, lane = thread & (lanes - 1), span = lanes * tiling.depth;
  const Vectors part = {int64_t{in_line} * span + lane, static_cast<int>(lanes), static_cast<int>(span)};
  return {line, int64_t{in_line} * lanes + lane, part.within(tiling.vectors)};
}

}  // namespace samebits::states
