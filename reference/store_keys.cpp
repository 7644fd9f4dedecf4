#include <cmath>
#include <map>
#include <vector>

#include "run.hpp"

namespace samebits::reference {
namespace {

float power_of_two_from(float least) {
  if (std::isinf(least)) return least;
  const float below = std::ldexp(1.0f, std::ilogb(least));
  return below < least ? 2 * below : below;
}

void store_key(const StoreKeysArgs& args, int64_t i, int64_t slot) {
  float x[SAMEBITS_HEAD_DIM], amax = 0;
  for (int d = 0; d < SAMEBITS_HEAD_DIM; d++) {
    x[d] = load_float(address(args.keys, {i, d}), args.keys.dtype);
    if (std::fabs(x[d]) > amax) amax = std::fabs(x[d]);  // false for NaN
  }
  float scale = std::max(amax, 1e-4f) / 448;
  if (args.pow2_scale) scale = power_of_two_from(scale);

  std::byte* keys = address(args.cache, {slot / args.page_size});
  std::byte* scales = keys + args.page_size * SAMEBITS_HEAD_DIM;
  const int64_t within = slot % args.page_size;
  for (int d = 0; d < SAMEBITS_HEAD_DIM; d++)
    store_float(keys + within * SAMEBITS_HEAD_DIM + d, SAMEBITS_E4M3, x[d] / scale);
  store(scales + within * sizeof(float), scale);
}

}  // namespace

Status store_keys(const StoreKeysArgs& args) {
  if (Status status = check(store_keys_op(), &args, args.cache); !status.ok()) return status;
  std::map<int64_t, int64_t> last_key_of_slot;
  for (int64_t i = 0; i < args.slots.shape[0]; i++) {
    const int64_t slot = load_index(args.slots, {i});
    if (slot >= 0 && slot / args.page_size < args.cache.shape[0]) last_key_of_slot[slot] = i;
  }
  const std::vector<std::pair<int64_t, int64_t>> writes(last_key_of_slot.begin(), last_key_of_slot.end());
  parallel_for(std::ssize(writes), grain_for(SAMEBITS_HEAD_DIM),
               [&](int64_t w) { store_key(args, writes[w].second, writes[w].first); });
  return {};
}

}  // namespace samebits::reference
