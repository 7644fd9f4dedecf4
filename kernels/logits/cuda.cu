// The logits in portable arithmetic, for sm_80 and later. They are bound by float32 FMA.
#include "logits/cuda.hpp"
#include "logits/portable_math.cuh"
#include "logits/stream_kernel.cuh"

namespace samebits {
namespace {

using namespace logits;

template <int kPassHeads, class Call>
void run(const Call& call, const Resources& resources) {
  using Math = PortableMath<kPassHeads>;
  static_assert(sizeof(StreamStorage<Call>) + Math::shared_bytes(SAMEBITS_MAX_HEADS) < 96 * 1024);
  launch_stream<Math, 3>(call, StoredLogits{}, {.switch_tiles = 0, .overlap = false}, resources);
}

template <class Call, class Args>
void run_for_heads(const Args& args, const Resources& resources) {
  if (element_count(args.logits) == 0) return;
  const Call call(args, /*most_rows=*/1);
  if (call.layout.heads <= 16) return run<16>(call, resources);
  if (call.layout.heads <= 32) return run<32>(call, resources);
  run<64>(call, resources);
}

}  // namespace

void paged_logits_cuda(const PagedMqaLogitsArgs& args, const Resources& resources) {
  run_for_heads<PagedCall>(args, resources);
}

void prefill_logits_cuda(const MqaLogitsArgs& args, const Resources& resources) {
  run_for_heads<PrefillCall>(args, resources);
}

}  // namespace samebits
