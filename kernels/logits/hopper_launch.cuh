// Picks between the two kernels of the hopper arithmetic.
#pragma once

#include "logits/hopper_math.cuh"
#include "logits/ring_kernel.cuh"
#include "logits/stream_kernel.cuh"

namespace samebits::logits {

// For keys that the copy engine cannot read.
template <class Call, class Args, class Output>
void launch_hopper_stream(const Args& args, const Output& output, const Resources& resources) {
  constexpr StreamOptions kOptions = {.switch_tiles = 4, .overlap = true};
  if (args.weights.shape[1] <= 64)
    return launch_stream<HopperMath<64, 2>, 4>(Call(args, 2), output, kOptions, resources);
  launch_stream<HopperMath<128, 1>, 4>(Call(args, 1), output, kOptions, resources);
}

}  // namespace samebits::logits
