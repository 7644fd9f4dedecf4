// The logits and store_keys with the 16-byte vectors that every CPU has.
#define SAMEBITS_TIER

#include "logits/cpu.hpp"
#include "logits/cpu_float_operands.hpp"
#include "logits/cpu_store.hpp"

namespace samebits::cpu_logits {
namespace {

struct GenericLanes {
  static constexpr int kLanes = 4, kBlockHeads = 1, kBlockVectors = 4;
  using Ints = Vector<int32_t, kLanes>;
  using Floats = Vector<float, kLanes>;

  static Floats relu(Floats x) { return x > 0 ? x : Floats{}; }
  static Floats min(Floats a, Floats b) { return a < b ? a : b; }
  static Ints widen(const uint8_t* from) { return Ints{from[0], from[1], from[2], from[3]}; }
  static Ints gather(const uint8_t* from, int /*stride*/) { return load_vector<Ints>(from); }
  static Ints zip_low(Ints a, Ints b) { return __builtin_shufflevector(a, b, 0, 4, 1, 5); }
  static Ints zip_high(Ints a, Ints b) { return __builtin_shufflevector(a, b, 2, 6, 3, 7); }

#if defined(__aarch64__)
  static Floats fma(Floats a, Floats b, Floats c) {
    for (int lane = 0; lane < kLanes; lane++) c[lane] = __builtin_fmaf(a[lane], b[lane], c[lane]);
    return c;
  }
  static Floats multiply_add(Floats a, Floats b, Floats c) { return fma(a, b, c); }
#else
  using Doubles = Vector<double, 2>;

  // Without the instruction, the C library's fma switches rounding modes and is far slower than this.
  SAMEBITS_TIER_INLINE static Floats fma(Floats a, Floats b, Floats c) {
    const Doubles low = add_rounding_to_odd(Doubles{a[0], a[1]} * Doubles{b[0], b[1]}, Doubles{c[0], c[1]});
    const Doubles high = add_rounding_to_odd(Doubles{a[2], a[3]} * Doubles{b[2], b[3]}, Doubles{c[2], c[3]});
    return __builtin_convertvector(__builtin_shufflevector(low, high, 0, 1, 2, 3), Floats);
  }
  static Floats multiply_add(Floats a, Floats b, Floats c) { return a * b + c; }

  // Truncates, and sets the last bit if that lost anything, so that a second rounding gives what one would.
  SAMEBITS_TIER_INLINE static Doubles add_rounding_to_odd(Doubles a, Doubles b) {
    using Bits = Vector<uint64_t, 2>;
    const Doubles sum = a + b, b_part = sum - a, error = (a - (sum - b_part)) + (b - b_part);
    const Bits inexact = (Bits)(error * error > 0) >> 63;  // the error is NaN if the sum is not finite
    const Bits rounded_outwards = ((Bits)sum ^ (Bits)error) >> 63 & inexact;
    return (Doubles)(((Bits)sum - rounded_outwards) | inexact);
  }
#endif
};

}  // namespace

constinit const Scorer kGeneric = VectorScorer<FloatOperands<GenericLanes>>::scorer(1 << 13);

}  // namespace samebits::cpu_logits

void samebits::store_keys_generic(const StoreKeysArgs& args, const Resources& resources) {
  cpu_store::run(args, resources);
}
