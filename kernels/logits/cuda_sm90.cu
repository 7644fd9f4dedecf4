// The logits in hopper arithmetic. Decode is bound by reading the cache, and prefill by the tensor cores.
#include "logits/cuda.hpp"
#include "logits/hopper_launch.cuh"

namespace samebits {

using namespace logits;

void paged_logits_sm90(const PagedMqaLogitsArgs& args, const Resources& resources) {
  if (element_count(args.logits) > 0) launch_hopper<PagedCall>(args, StoredLogits{}, resources);
}

void prefill_logits_sm90(const MqaLogitsArgs& args, const Resources& resources) {
  if (element_count(args.logits) > 0) launch_hopper<PrefillCall>(args, StoredLogits{}, resources);
}

}  // namespace samebits
