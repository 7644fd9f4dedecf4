// Copying one line on a GPU. Its body is stored as aligned 16-byte vectors, whatever the source is like.
#pragma once

#include <cuda_runtime.h>

#include <cstring>
#include <type_traits>

#include "cuda/pipeline.cuh"
#include "states/copies.hpp"

namespace samebits::states {

inline constexpr int kVectorBytes = sizeof(uint4);
inline constexpr int kDepth = 4;  // the most vectors that a thread copies

// A thread's part of a line: the vectors first, first + step, ... before first + reach.
struct Vectors {
  int64_t first;
  int step, reach;

  __device__ Vectors within(int64_t vectors) const {
    return {first, step, vectors - first < reach ? static_cast<int>(vectors - first) : reach};
  }
};

// Each source below splits its work in two: fetch() only loads, and finish() makes a vector of that. Loads
// for `kInFlight` vectors are issued before the first is waited for.
template <class Source>
__device__ __forceinline__ void store_vectors(std::byte* dst, Vectors part, const Source& source) {
  constexpr int kInFlight = Source::kInFlight;
  uint4* const first = reinterpret_cast<uint4*>(dst) + part.first;
#pragma unroll 1
  for (int done = 0; done < kDepth; done += kInFlight) {
    typename Source::Fetched fetched[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; i++)
      if (const int at = (done + i) * part.step; at < part.reach) fetched[i] = source.fetch(part.first, at);
#pragma unroll
    for (int i = 0; i < kInFlight; i++)
      if (const int at = (done + i) * part.step; at < part.reach) first[at] = source.finish(fetched[i]);
  }
}

// nvcc 13.0 cannot bit_cast an array.
template <class To, class From>
__device__ __forceinline__ To same_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(to));
  return to;
}

template <class Element>
inline constexpr int kPerVector = kVectorBytes / sizeof(typename Element::Dst);

template <class Element, class Value>
__device__ __forceinline__ uint4 pack(const Value (&values)[kPerVector<Element>]) {
  typename Element::Dst results[kPerVector<Element>];
#pragma unroll
  for (int i = 0; i < kPerVector<Element>; i++) results[i] = Element::apply(values[i]);
  return same_bits<uint4>(results);
}

struct Zeros {
  static constexpr int kInFlight = kDepth;
  using Fetched = uint4;
  __device__ Fetched fetch(int64_t, int) const { return {}; }
  __device__ uint4 finish(Fetched zeros) const { return zeros; }
};

// Contiguous elements that start at a multiple of 16 bytes.
template <class Element>
struct AlignedSource {
  static constexpr int kBytes = kPerVector<Element> * sizeof(typename Element::Src);
  static constexpr int kInFlight = kBytes > kVectorBytes ? 2 : kDepth;
  using Piece = std::conditional_t<(kBytes < kVectorBytes), uint2, uint4>;
  struct Fetched {
    Piece pieces[kBytes / sizeof(Piece)];
  };
  const std::byte* src;

  __device__ Fetched fetch(int64_t first, int at) const {
    Fetched fetched;
#pragma unroll
    for (size_t i = 0; i < kBytes / sizeof(Piece); i++)
      fetched.pieces[i] = reinterpret_cast<const Piece*>(src + first * kBytes + at * kBytes)[i];
    return fetched;
  }
  __device__ static uint4 finish(const Fetched& fetched) {
    typename Element::Src values[kPerVector<Element>];
    memcpy(values, &fetched, kBytes);
    return pack<Element>(values);
  }
};

// Contiguous elements at any address, shifted out of the aligned words that cover them.
template <class Element>
struct ShiftedSource {
  using Aligned = AlignedSource<Element>;
  static constexpr int kInFlight = Aligned::kInFlight, kWords = Aligned::kBytes / 4;
  struct Fetched {
    uint32_t words[kWords + 1];
  };
  const std::byte* src;

  __device__ unsigned skew() const { return reinterpret_cast<uintptr_t>(src) % 4; }
  __device__ Fetched fetch(int64_t first, int at) const {
    const uint32_t* words = reinterpret_cast<const uint32_t*>(src - skew()) + first * kWords + at * kWords;
    Fetched fetched;
#pragma unroll
    for (int i = 0; i <= kWords; i++) fetched.words[i] = i < kWords || skew() != 0 ? words[i] : 0;
    return fetched;
  }
  __device__ uint4 finish(const Fetched& fetched) const {
    uint32_t words[kWords];
#pragma unroll
    for (int i = 0; i < kWords; i++)
      words[i] = __funnelshift_r(fetched.words[i], fetched.words[i + 1], 8 * skew());
    return Aligned::finish(same_bits<typename Aligned::Fetched>(words));
  }
};

// A strided matrix, from element `head` on. Neighbouring loads share cache lines, so L1 absorbs most of them.
template <class Element>
struct MatrixSource {
  using Src = typename Element::Src;
  static constexpr int kCount = kPerVector<Element>, kInFlight = kCount > 8 ? 1 : 2;
  struct Fetched {
    std::common_type_t<Src, uint32_t> values[kCount];  // a register each: packing would wait for the loads
  };
  const std::byte* src;
  const Line& line;
  int head;

  __device__ Fetched fetch(int64_t first, int at) const {
    const uint64_t element = head + (first + at) * kCount, row = element / line.width;
    const int64_t column = element - row * line.width;
    const int64_t next_row = line.row_stride - (line.width - 1) * line.column_stride;
    const int width = min(line.width, int64_t{kCount});
    int left_in_row = min(line.width - column, int64_t{kCount});
    const std::byte* from = src + row * line.row_stride + column * line.column_stride;
    Fetched fetched;
#pragma unroll
    for (auto& value : fetched.values) {
      value = *reinterpret_cast<const Src*>(from);
      const bool row_ends = left_in_row == 1;
      from += row_ends ? next_row : line.column_stride;
      left_in_row = row_ends ? width : left_in_row - 1;
    }
    return fetched;
  }
  __device__ uint4 finish(const Fetched& fetched) const { return pack<Element>(fetched.values); }
};

// A line is a head of single elements, a body of vectors, and a tail of single elements.
struct Split {
  int head;
  int64_t vectors, tail_first;
};

__device__ __forceinline__ Split split_line(const Line& line, const std::byte* dst, const std::byte* src) {
  const int element_shift = __ffs(line.dst_bytes) - 1, vector_shift = 4 - element_shift;
  int head = -reinterpret_cast<uintptr_t>(dst) % kVectorBytes >> element_shift;
  // A ShiftedSource reads up to three bytes on either side of the body, and they must be the line's own.
  const int skew = line.dense ? (reinterpret_cast<uintptr_t>(src) + head * line.src_bytes) % 4 : 0;
  if (head * line.src_bytes < skew) head += 1 << vector_shift;
  const int spare = skew == 0 ? 0 : line.src_bytes == 1 ? 4 - skew : 1;
  head = min(int64_t{head}, line.elements);
  const int64_t vectors = max(line.elements - head - spare, int64_t{0}) >> vector_shift;
  return {head, vectors, head + (vectors << vector_shift)};
}

template <class Element>
__device__ __forceinline__ void copy_dense_body(std::byte* dst, const std::byte* src, Vectors part) {
  if (reinterpret_cast<uintptr_t>(src) % kVectorBytes == 0)
    store_vectors(dst, part, AlignedSource<Element>{src});
  else
    store_vectors(dst, part, ShiftedSource<Element>{src});
}

__device__ __forceinline__ void copy_body(const Line& line, std::byte* dst, const std::byte* src, bool zeros,
                                          int head, Vectors part) {
  dst += head * line.dst_bytes;
  if (zeros) return store_vectors(dst, part, Zeros{});
  const std::byte* dense_src = src + head * line.src_bytes;
  if (line.dense && line.keeps_bits()) return copy_dense_body<Keep<uint32_t>>(dst, dense_src, part);
  with_element(line.kind, [&]<class Element>(Element) {
    if (!line.dense)
      store_vectors(dst, part, MatrixSource<Element>{src, line, head});
    else if constexpr (Element::kConverts)
      copy_dense_body<Element>(dst, dense_src, part);
  });
}

// One of the line's `threads` threads copies its part. With `zeros`, `src` is not read.
__device__ __forceinline__ void copy_any_line(const Line& line, std::byte* dst, const std::byte* src,
                                              bool zeros, Vectors part, int64_t thread, int64_t threads) {
  const Split split = split_line(line, dst, src);
  copy_body(line, dst, src, zeros, split.head, part.within(split.vectors));
  for (int64_t i = thread; i < split.head + line.elements - split.tail_first; i += threads) {
    const int64_t element = i < split.head ? i : i - split.head + split.tail_first;
    const int64_t from = line.src_offset(element);
    with_element(line.kind, [&]<class Element>(Element) {
      reinterpret_cast<typename Element::Dst*>(dst)[element] =
          zeros ? 0 : Element::apply(*reinterpret_cast<const typename Element::Src*>(src + from));
    });
  }
}

// The same for a line that is whole vectors, aligned on both sides, and keeps its bits. It is stored only if
// wins(), which runs while the loads are in flight.
template <int Depth, class Wins>
__device__ __forceinline__ void copy_plain_line(std::byte* dst, const std::byte* src, bool zeros,
                                                Vectors part, const Wins& wins) {
  uint4 vectors[Depth] = {};
#pragma unroll
  for (int i = 0; i < Depth; i++)
    if (const int at = i * part.step; at < part.reach && !zeros)
      vectors[i] = (reinterpret_cast<const uint4*>(src) + part.first)[at];
  if (!wins()) return;
#pragma unroll
  for (int i = 0; i < Depth; i++)
    if (const int at = i * part.step; at < part.reach)
      (reinterpret_cast<uint4*>(dst) + part.first)[at] = vectors[i];
}

template <int Depth>
__device__ __forceinline__ void prefetch_vectors(const std::byte* src, Vectors part) {
#pragma unroll
  for (int i = 0; i < Depth; i++)
    if (const int at = i * part.step; at < part.reach)
      prefetch_to_l2(reinterpret_cast<const uint4*>(src) + part.first + at);
}

}  // namespace samebits::states
