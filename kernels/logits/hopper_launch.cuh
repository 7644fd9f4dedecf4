// Picks the kernel for a call in hopper arithmetic.
#pragma once

#include "logits/hopper_math.cuh"
#include "logits/ring_kernel.cuh"
#include "logits/stream_kernel.cuh"

namespace samebits::logits {

// Both call run(shape, options).
template <class Run>
void pick_ring(const PagedLogits& paged, bool chained, const Run& run) {
  // Half a grid leaves room for all of the next kernel to start early, which is what the shortest calls need.
  // With a full one, its blocks start as these end, and their prefetches keep memory busy between the two.
  constexpr RingOptions kHalf = {.blocks = 2, .stages = 4, .switch_tiles = 4, .early_tiles = 4};
  constexpr RingOptions kFull = {.blocks = 4, .stages = 2, .switch_tiles = 3, .early_tiles = 3};
  // This one still fits beside a top-k of a few rows, which holds whole multiprocessors.
  constexpr RingOptions kMost = {.blocks = 3, .stages = 3, .switch_tiles = 3, .early_tiles = 3};
  constexpr int64_t kShortTokens = 100'000, kFewRequests = 2;
  RingOptions options = paged.requests * paged.longest <= kShortTokens ? kHalf
                        : chained && paged.requests <= kFewRequests    ? kMost
                                                                       : kFull;
  constexpr int kTilesThatFitL2 = 160;  // the logits of a full grid's blocks
  if (chained) options.quiet_tiles = static_cast<int>(kTilesThatFitL2 / paged.next_n);
  if (paged.heads > 64) return run(SmallBlock<HopperMath<128, 1>, 4>{}, options);
  if (paged.next_n == 1) return run(SmallBlock<HopperMath<64, 1>, 4>{}, options);
  if (paged.heads <= 32) return run(SmallBlock<HopperMath<32, 4>, 4>{}, options);
  if (paged.next_n == 2) return run(SmallBlock<HopperMath<64, 2>, 4>{}, options);
  run(SmallBlock<HopperMath<64, 4>, 2>{}, {.blocks = 2, .stages = 6, .switch_tiles = 4, .early_tiles = 4});
}

template <class Run>
void pick_ring(const PrefillLogits& prefill, bool /*chained*/, const Run& run) {
  constexpr RingOptions kOptions = {.blocks = 1, .stages = 6, .switch_tiles = 4};
  if (prefill.heads <= 32) return run(LargeBlock<HopperMath<32, 8>>{}, kOptions);
  if (prefill.heads <= 64) return run(LargeBlock<HopperMath<64, 4>>{}, kOptions);
  run(LargeBlock<HopperMath<128, 2>>{}, kOptions);
}

// For keys that the copy engine cannot read.
template <class Call, class Args, class Output>
void launch_hopper_stream(const Args& args, const Output& output, const Resources& resources) {
  constexpr StreamOptions kOptions = {.switch_tiles = 4, .overlap = true};
  if (args.weights.shape[1] <= 64)
    return launch_stream<HopperMath<64, 2>, 4>(Call(args, 2), output, kOptions, resources);
  launch_stream<HopperMath<128, 1>, 4>(Call(args, 1), output, kOptions, resources);
}

// The call has at least one row and one column.
template <class Call, class Args, class Output>
void launch_hopper(const Args& args, const Output& output, const Resources& resources) {
  const decltype(Call::layout) layout(args);
  const std::optional<KeyMap> map = map_keys(layout);
  if (!map) return launch_hopper_stream<Call>(args, output, resources);
  pick_ring(layout, resources.chained, [&]<class Shape>(Shape, const RingOptions& options) {
    launch_ring<Shape>(Call(args, Shape::kRows), *map, output, options, resources);
  });
}

}  // namespace samebits::logits
