// What the two arithmetics share on a GPU: a warpgroup scores a tile of 64 tokens, 16 to a warp.
//
// A Math class (portable_math.cuh, hopper_math.cuh) turns keys in shared memory into logits in registers, and
// knows nothing of pages, lengths or outputs. All threads of a warpgroup call its members together:
//   kRows                how many query rows it holds; those that were not loaded give any logits
//   shared_bytes(heads)  the shared memory that its constructor takes
//   load(queries, row)   starts to stage a row, perhaps with asynchronous copies
//   publish()            follows the wait for those copies, and precedes a barrier
//   begin()              follows that barrier
//   score(logits, keys)  sets a lane's logits[i][j], for i < kLaneRows and j < kLaneTokens
//   row(i), token(j)     whose logit that is; the token is one of the warp's, and a row past kRows means none
#pragma once

#include "core/host_device.hpp"
#include "samebits/logits.hpp"

namespace samebits::logits {

inline constexpr int kLanes = 32, kWarps = 4, kThreads = kLanes * kWarps;
inline constexpr unsigned kAllLanes = 0xFFFFFFFF;
inline constexpr int kWarpTokens = 16, kTileTokens = kWarpTokens * kWarps;
inline constexpr int kChunkBytes = 16, kChunks = SAMEBITS_HEAD_DIM / kChunkBytes;  // of a key or a query
inline constexpr int kRunElements = 32, kRuns = SAMEBITS_HEAD_DIM / kRunElements;  // of a dot product

__device__ __forceinline__ unsigned lane_index() { return threadIdx.x % kLanes; }
__device__ __forceinline__ unsigned thread_index() { return threadIdx.x % kThreads; }  // in the warpgroup
__device__ __forceinline__ unsigned warp_index() { return thread_index() / kLanes; }

// For a value that all lanes share. The compiler cannot tell that of one from memory; once it can, it keeps
// what follows from the value in uniform registers, and leaves the others to the math.
template <class T>
__device__ __forceinline__ T uniform(T value) {
  return __shfl_sync(kAllLanes, value, 0);
}

// Which of the warp's tokens a lane answers for, as wgmma's layout suggests. Lanes l and l ^ 2 have the same
// one, and the lower of them owns it.
__device__ __forceinline__ unsigned lane_token() { return lane_index() / 4 + lane_index() % 2 * 8; }
__device__ __forceinline__ bool owns_token() { return (lane_index() & 2) == 0; }
__device__ __forceinline__ unsigned tile_token() { return warp_index() * kWarpTokens + lane_token(); }
__device__ __forceinline__ unsigned owner_of(unsigned token) { return token % 8 * 4 + token / 8; }

// Where a chunk lies among keys or queries in shared memory, so that eight rows' chunks share no bank.
__device__ __forceinline__ unsigned swizzled(unsigned row, unsigned chunk) {
  return row * kChunks + (chunk ^ row % 8);
}

__device__ __forceinline__ uint4 load_unaligned_chunk(const uint8_t* bytes) {
  uint32_t words[4] = {};
#pragma unroll
  for (int i = 0; i < kChunkBytes; i++) words[i / 4] |= uint32_t{bytes[i]} << i % 4 * 8;
  return {words[0], words[1], words[2], words[3]};
}

// A warp's tokens in shared memory. One that was not loaded holds anything, and spoils only its own logit.
struct WarpKeys {
  const uint4* chunks;  // swizzled
  const float* scales;
};

// The same for a whole tile, aligned as wgmma needs it.
struct TileKeys {
  const uint4* chunks;
  const float* scales;
};

// Query rows in global memory. Their heads are staged in slots, in the order of the head sum: slots c, c + 8,
// c + 16, ... make one chain of fma that starts from kEmptySum.
struct Queries {
  const uint8_t* q;
  int64_t row_stride, head_stride;
  const float* weights;
  int64_t weights_stride;
  int heads;

  __device__ static int head_in(int slot) { return slot < 16 ? slot ^ 8 : slot; }
  // Any other slot is padding, with a zero query.
  __device__ bool is_head(int slot) const { return head_in(slot) < heads; }

  __device__ bool aligned() const {
    return (reinterpret_cast<uintptr_t>(q) | row_stride | head_stride) % kChunkBytes == 0;
  }
  __device__ const uint8_t* chunk(int row, int slot, unsigned index) const {
    return q + row * row_stride + index * kChunkBytes + head_in(slot) * head_stride;
  }
  __device__ uint4 load_chunk(int row, int slot, unsigned index) const {
    if (!is_head(slot)) return {};
    const uint8_t* bytes = chunk(row, slot, index);
    return aligned() ? *reinterpret_cast<const uint4*>(bytes) : load_unaligned_chunk(bytes);
  }

  __device__ const float* weight(int row, int slot) const {
    return weights + row * weights_stride + head_in(slot);
  }
  // The contract pads to a multiple of 16 heads with +0, which turns a sum of -0 into +0. Further padding
  // must change nothing.
  __device__ float padding_weight(int slot) const { return slot < round_up(heads, 16) ? 0.0f : -0.0f; }
};

inline constexpr float kEmptySum = -0.0f;  // x + -0 is x, for either zero too

// fmaxf gives +0 for NaN and for -0.
__device__ __forceinline__ float add_head(float sum, float dot, float weight) {
  return __fmaf_rn(fmaxf(dot, 0.0f), weight, sum);
}

// Adds across the lanes that differ in `bit`.
__device__ __forceinline__ float add_across(int bit, float value) {
  return __fadd_rn(value, __shfl_xor_sync(kAllLanes, value, bit));
}
// The same for two values in one shuffle: the lane without the bit gets the first sum, the other the second.
__device__ __forceinline__ float add_across(int bit, float first, float second) {
  const bool upper = lane_index() & bit;
  return __fadd_rn(upper ? second : first, __shfl_xor_sync(kAllLanes, upper ? first : second, bit));
}

}  // namespace samebits::logits
