// paged_mqa_logits in hopper arithmetic. It is bound by reading the cache.
#include "logits/cuda.hpp"
#include "logits/hopper_launch.cuh"

namespace samebits {

void paged_logits_sm90(const PagedMqaLogitsArgs& args, const Resources& resources) {
  using namespace logits;
  if (element_count(args.logits) == 0) return;
  const PagedLogits paged(args);
  const std::optional<KeyMap> map = map_keys(paged);
  if (!map) return launch_hopper_stream<PagedCall>(args, StoredLogits{}, resources);
  const auto run = [&]<class Shape>(Shape, const RingOptions& options) {
    launch_ring<Shape>(PagedCall(args, Shape::kRows), *map, StoredLogits{}, options, resources);
  };
  // Half a grid leaves room for the next kernel to start in full, which is what a short call needs.
  constexpr RingOptions kHalf = {.blocks = 2, .stages = 4, .switch_tiles = 4, .early_tiles = 4};
  constexpr RingOptions kFull = {.blocks = 4, .stages = 2, .switch_tiles = 2, .early_tiles = 4};
  constexpr int64_t kShortTokens = 200'000;
  const RingOptions& small = paged.requests * paged.longest <= kShortTokens ? kHalf : kFull;
  if (paged.heads > 64) return run(SmallBlock<HopperMath<128, 1>>{}, small);
  if (paged.next_n == 1) return run(SmallBlock<HopperMath<64, 1>>{}, small);
  if (paged.heads <= 32) return run(SmallBlock<HopperMath<32, 4>>{}, small);
  if (paged.next_n == 2) return run(SmallBlock<HopperMath<64, 2>>{}, small);
  run(LargeBlock<HopperMath<64, 4>, /*kTakeTurns=*/true>{},
      {.blocks = 1, .stages = 12, .switch_tiles = 4, .early_tiles = 12});
}

}  // namespace samebits
