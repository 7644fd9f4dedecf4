// The logits and store_keys with AVX-512's float32 FMA.
#define SAMEBITS_TIER [[gnu::target(SAMEBITS_TARGET_AVX512)]]

#include "logits/cpu.hpp"
#include "logits/cpu_avx512_lanes.hpp"
#include "logits/cpu_float_operands.hpp"
#include "logits/cpu_store.hpp"

namespace samebits::cpu_logits {

constinit const Scorer kAvx512 = VectorScorer<FloatOperands<Avx512Lanes>>::scorer(1 << 14);

}  // namespace samebits::cpu_logits

void samebits::store_keys_avx512(const StoreKeysArgs& args, const Resources& resources) {
  cpu_store::run(args, resources);
}
