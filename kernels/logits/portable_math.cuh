// Logits in portable arithmetic: float32 FMA, with 4 tokens x up to 8 heads in each thread's registers.
#pragma once

#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "logits/tile.cuh"

namespace samebits::logits {

// Floats that move in one load or store.
template <int kCount>
struct alignas(kCount * sizeof(float)) Floats {
  float at[kCount];
};

#if __CUDA_ARCH__ >= 890

inline constexpr float kDecodedUnit = 1;

// Four e4m3 codes, as their values times kDecodedUnit.
__device__ __forceinline__ Floats<4> decode_word(uint32_t codes) {
  const auto pairs = __builtin_bit_cast(ushort2, codes);
  const float2 low = __half22float2(__nv_cvt_fp8x2_to_halfraw2(pairs.x, __NV_E4M3));
  const float2 high = __half22float2(__nv_cvt_fp8x2_to_halfraw2(pairs.y, __NV_E4M3));
  return {low.x, low.y, high.x, high.y};
}

#else

inline constexpr float kDecodedUnit = 0x1p-8f;

// Two codes, each in the upper byte of a 16-bit half. Moved down by one bit, a code is a float16 of 1/256 its
// value, subnormals included; only NaN, whose increment carries, needs another exponent bit.
__device__ __forceinline__ float2 decode_pair(uint32_t codes) {
  const uint32_t magnitudes = codes >> 1 & 0x3F803F80;
  const uint32_t halves = (codes & 0x80008000) | magnitudes | ((magnitudes + 0x00800080) & 0x40004000);
  return {__half2float(__ushort_as_half(halves & 0xFFFF)), __half2float(__ushort_as_half(halves >> 16))};
}

__device__ __forceinline__ Floats<4> decode_word(uint32_t codes) {
  const float2 even = decode_pair(codes << 8), odd = decode_pair(codes);
  return {even.x, odd.x, even.y, odd.y};
}

#endif

// Takes kPassHeads heads at a time. See tile.cuh for the interface.
//
// A lane's bits 2, 3 and 1 pick its chain of the head sum, and bits 0 and 4 its four tokens. So neighbouring
// lanes read the same queries or the same keys, and the head sum ends in the lanes of lane_token().
//
// A vector in shared memory holds one element of several tokens or heads. Vectors along the elements would
// need no transposing, but the compiler then reuses few operands, and register banks set the pace.
template <int kPassHeads>
class PortableMath {
 public:
  static constexpr int kRows = 1, kLaneRows = 1, kLaneTokens = 1;
  using Logits = float[kLaneRows][kLaneTokens];

  __device__ static int row(int /*i*/) { return owns_token() ? 0 : kRows; }
  __device__ static unsigned token(int /*j*/) { return lane_token(); }

  SAMEBITS_HOST_DEVICE static constexpr size_t shared_bytes(int heads) {
    return kWarps * sizeof(RunKeys) + round_up(heads, kPassHeads) * (SAMEBITS_HEAD_DIM + 1) * sizeof(float);
  }

  __device__ PortableMath(void* shared, int heads)
      : passes_(ceil_div(heads, kPassHeads)),
        run_keys_(static_cast<RunKeys*>(shared)[warp_index()]),
        pass_(reinterpret_cast<Pass*>(static_cast<RunKeys*>(shared) + kWarps)) {}

  __device__ void load(const Queries& queries, int row) const {
#pragma unroll 1
    for (int pass = 0; pass < passes_; pass++) load_pass(queries, row, pass * kPassHeads, pass_[pass]);
  }

  __device__ void publish() const {}
  __device__ void begin() const {}

  __device__ void score(Logits& logits, const WarpKeys& keys) const {
    float sums[kTokens] = {kEmptySum, kEmptySum, kEmptySum, kEmptySum};
#pragma unroll 1
    for (int pass = 0; pass < passes_; pass++) add_pass(keys, pass_[pass], sums);
    const float* scales = keys.scales + (lane_token() & ~2);
    const float first = __fmul_rn(add_across(4, sums[0], sums[1]), scales[0]);
    const float second = __fmul_rn(add_across(4, sums[2], sums[3]), scales[2]);
    logits[0][0] = add_across(2, add_across(8, first, second));
  }

 private:
  static constexpr int kChains = 8, kTokens = 4, kHeads = kPassHeads / kChains;  // the last two of a thread
  static constexpr int kVector = kHeads < 4 ? kHeads : 4, kVectors = kHeads / kVector;
  using Dots = float[kHeads][kTokens];
  struct Words {
    uint32_t at[kTokens];
  };

  // The decoded run of a warp. A lane decodes elements 4 * chain() + i of its tokens into [i][lane].
  using RunKeys = Floats<kTokens>[4][kLanes];
  struct Pass {
    Floats<kVector> queries[SAMEBITS_HEAD_DIM][kVectors][kChains];
    float weights[kPassHeads];
  };

  __device__ static unsigned chain() { return lane_index() / 4 % 4 + (lane_index() & 2) * 2; }
  // The lane of a chain that has this lane's tokens.
  __device__ static unsigned lane_of(unsigned chain) {
    return (lane_index() & 0b10001) + chain % 4 * 4 + chain / 4 * 2;
  }

  __device__ static void load_pass(const Queries& queries, int row, int first_slot, Pass& pass) {
    constexpr int kStep = kThreads / kChunks;  // slots
    const unsigned first = thread_index() % kStep, chunk = thread_index() / kStep;
    uint4 codes[kPassHeads / kStep];
#pragma unroll
    for (int i = 0; i < kPassHeads / kStep; i++)
      codes[i] = queries.load_chunk(row, first_slot + first + i * kStep, chunk);
    if (const int slot = first_slot + thread_index(); thread_index() < kPassHeads)
      pass.weights[thread_index()] =
          queries.is_head(slot) ? *queries.weight(row, slot) : queries.padding_weight(slot);
#pragma unroll
    for (int i = 0; i < kPassHeads / kStep; i++) store_chunk(codes[i], first + i * kStep, chunk, pass);
  }

  // Queries make up for the keys' unit too, so the products are the true ones.
  __device__ static void store_chunk(const uint4& codes, unsigned slot, unsigned chunk, Pass& pass) {
    const Floats<4> values[] = {decode_word(codes.x), decode_word(codes.y), decode_word(codes.z),
                                decode_word(codes.w)};
    const unsigned h = slot / kChains;
#pragma unroll
    for (int i = 0; i < kChunkBytes; i++)
      pass.queries[chunk * kChunkBytes + i][h / kVector][slot % kChains].at[h % kVector] =
          values[i / 4].at[i % 4] * (1 / (kDecodedUnit * kDecodedUnit));
  }

  __device__ void add_pass(const WarpKeys& keys, const Pass& pass, float (&sums)[kTokens]) const {
    Dots dots;
    Words words = read_run(keys, 0);
#pragma unroll 1
    for (int run = 0; run < kRuns; run++) {
      decode_run(words);
      words = read_run(keys, (run + 1) % kRuns);
      add_run(pass, run, dots);
    }
#pragma unroll
    for (int h = 0; h < kHeads; h++) {
#pragma unroll
      for (int t = 0; t < kTokens; t++)
        sums[t] = add_head(sums[t], dots[h][t], pass.weights[kChains * h + chain()]);
    }
  }

  // Elements 4 * chain() and on, of each of the lane's tokens.
  __device__ static Words read_run(const WarpKeys& keys, unsigned run) {
    const unsigned first = swizzled(lane_token() & ~3, chain() / 4) * kChunkBytes + chain() % 4 * 4;
    const auto* bytes = reinterpret_cast<const uint8_t*>(keys.chunks);
    Words words;
#pragma unroll
    for (int t = 0; t < kTokens; t++)
      words.at[t] = *reinterpret_cast<const uint32_t*>(
          bytes + (first ^ t * kChunkBytes ^ run * kRunElements) + t * SAMEBITS_HEAD_DIM);
    return words;
  }

  __device__ void decode_run(const Words& words) const {
    Floats<4> values[kTokens];
#pragma unroll
    for (int t = 0; t < kTokens; t++) values[t] = decode_word(words.at[t]);
    __syncwarp();
#pragma unroll
    for (int i = 0; i < 4; i++)
      run_keys_[i][lane_index()] = {values[0].at[i], values[1].at[i], values[2].at[i], values[3].at[i]};
    __syncwarp();
  }

  __device__ void add_run(const Pass& pass, int run, Dots& dots) const {
    Dots halves[2] = {};  // of the even and the odd elements
#pragma unroll
    for (int i = 0; i < kRunElements; i++) {
      const Floats<kTokens> k = run_keys_[i % 4][lane_of(i / 4)];
      Floats<kVector> q[kVectors];
#pragma unroll
      for (int v = 0; v < kVectors; v++) q[v] = pass.queries[run * kRunElements + i][v][chain()];
      // Back and forth, so that each fma shares an operand with the one before.
#pragma unroll
      for (int n = 0; n < kHeads * kTokens; n++) {
        const int h = n / kTokens, t = h % 2 ? kTokens - 1 - n % kTokens : n % kTokens;
        halves[i % 2][h][t] = __fmaf_rn(q[h / kVector].at[h % kVector], k.at[t], halves[i % 2][h][t]);
      }
    }
    const auto for_each_dot = [&](const auto& update) {
#pragma unroll
      for (int n = 0; n < kHeads * kTokens; n++) {
        const int h = n / kTokens, t = n % kTokens;
        update(dots[h][t], halves[0][h][t], halves[1][h][t]);
      }
    };
    // The first run needs no addition to +0. The asm keeps the branch, which would otherwise become a select.
    if (run == 0)
      for_each_dot([](float& dot, float even, float odd) {
        asm volatile("add.rn.f32 %0, %1, %2;" : "=f"(dot) : "f"(even), "f"(odd));
      });
    else
      for_each_dot([](float& dot, float even, float odd) { dot = __fadd_rn(dot, __fadd_rn(even, odd)); });
  }

  int passes_;
  RunKeys& run_keys_;
  Pass* pass_;
};

}  // namespace samebits::logits
