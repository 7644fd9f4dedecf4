// How a launch on Hopper spreads its rows over the GPU. That depends on shapes only.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/host_device.hpp"

namespace samebits::selection {

inline constexpr uint32_t kLargestCluster = 16, kLargestSharingCluster = 8, kMostRowsOfCluster = 8;
inline constexpr uint32_t kStepScores = 16384;

// How many blocks a row gains from: up to eight with short slices, and beyond that one for each step.
SAMEBITS_HOST_DEVICE constexpr uint32_t useful_blocks(uint32_t length) {
  return std::max(std::min(ceil_div(length, 2048u), 8u), ceil_div(length, kStepScores));
}

struct Spread {
  uint32_t clusters, blocks;  // the blocks of one cluster
  // One block to a multiprocessor: it has twice the buffers, and no neighbour can hold its team up.
  bool exclusive;
};

// room(blocks) is the number of exclusive clusters of that size that fit at once.
template <class Room>
Spread choose_spread(uint32_t rows, uint32_t width, const Room& room) {
  constexpr uint32_t kLongRow = 4 * kStepScores;
  const uint32_t useful = useful_blocks(width);
  if (rows > room(1)) return {rows, 1, false};

  // With room for two launches, each plans its work while the one before it runs.
  uint32_t twice = 0, once = 1;
  for (const uint32_t blocks : {1, 2, 3, 4, 6, 8, 16}) {
    if (twice < useful && 2 * rows <= room(blocks)) twice = blocks;
    if (once < useful && blocks != 3 && rows <= room(blocks)) once = blocks;
  }
  if (twice >= once || (twice > 1 && (width <= twice * kStepScores || once < 4))) return {rows, twice, true};
  if (width <= 2 * kLongRow && (once > 2 || width <= kLongRow))
    return {rows, once, once > kLargestSharingCluster};
  if (4 * twice >= 3 * once) return {rows, twice, true};

  // Blocks that an even split would leave over go to the longest rows.
  if (once == 2 && rows <= 3 * room(6)) return {room(6), 6, true};
  if (once == 1 && rows <= 7 * room(8)) return {room(8), 8, true};
  return {rows, once, true};
}

}  // namespace samebits::selection
