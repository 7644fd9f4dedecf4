// mqa_logits in hopper arithmetic. It is bound by the tensor cores.
#include "logits/cuda.hpp"
#include "logits/hopper_launch.cuh"

namespace samebits {

void prefill_logits_sm90(const MqaLogitsArgs& args, const Resources& resources) {
  using namespace logits;
  if (element_count(args.logits) == 0) return;
  const PrefillLogits prefill(args);
  const std::optional<KeyMap> map = map_keys(prefill);
  if (!map) return launch_hopper_stream<PrefillCall>(args, StoredLogits{}, resources);
  const auto run = [&]<class Shape>(Shape) {
    launch_ring<Shape>(PrefillCall(args, Shape::kRows), *map, StoredLogits{},
                       {.blocks = 1, .stages = 6, .switch_tiles = 2}, resources);
  };
  if (prefill.heads <= 32) return run(LargeBlock<HopperMath<32, 8>, /*kTakeTurns=*/false>{});
  if (prefill.heads <= 64) return run(LargeBlock<HopperMath<64, 4>, /*kTakeTurns=*/false>{});
  run(LargeBlock<HopperMath<128, 2>, /*kTakeTurns=*/false>{});
}

}  // namespace samebits
