// Where the inputs and outputs of paged_mqa_logits lie, for CPU and CUDA kernels alike.
#pragma once

#include "core/formats.hpp"
#include "core/indices.hpp"
#include "samebits/logits.hpp"

namespace samebits {

// A page of the cache, or the part of one from some token on. Both pointers are aligned to 4 bytes only.
struct CachedTokens {
  const uint8_t* keys = nullptr;  // SAMEBITS_HEAD_DIM bytes per token; null if the page is outside the cache
  const float* scales = nullptr;

  SAMEBITS_HOST_DEVICE explicit operator bool() const { return keys != nullptr; }
};

SAMEBITS_HOST_DEVICE void store_logit(void* logits, bool bfloat16, int64_t offset, float logit) {
  if (bfloat16)
    static_cast<uint16_t*>(logits)[offset] = to_bfloat16(logit);
  else
    static_cast<float*>(logits)[offset] = canonical_nan(logit);
}

// A checked call, small enough to pass to a CUDA kernel by value. Request r has the next_n rows from
// r * next_n.
struct PagedLogits {
  int64_t requests, next_n, rows;
  int64_t width;    // of the logits
  int64_t longest;  // what lengths are clamped to: the width, or the page table's tokens if they are fewer
  int64_t pages, page_size, page_stride;
  int heads;
  bool bfloat16, fill_tail;

  const uint8_t* q;
  int64_t q_request_stride, q_draft_stride, q_head_stride;
  const float* weights;
  int64_t weights_stride;
  const uint8_t* cache;
  void* logits;
  int64_t logits_stride;
  IndexView page_table;
  RowLengths lengths;

  explicit PagedLogits(const PagedMqaLogitsArgs& args)
      : requests(args.q.shape[0]),
        next_n(args.q.rank == 4 ? args.q.shape[1] : 1),
        rows(requests * next_n),
        width(args.logits.shape[1]),
        longest(args.page_table.shape[1] > width / args.page_size
                    ? width
                    : args.page_table.shape[1] * args.page_size),
        pages(args.cache.shape[0]),
        page_size(args.page_size),
        page_stride(args.cache.strides[0]),
        heads(static_cast<int>(args.weights.shape[1])),
        bfloat16(args.logits.dtype == SAMEBITS_BFLOAT16),
        fill_tail(args.fill_tail),
        q(static_cast<const uint8_t*>(args.q.data)),
        q_request_stride(args.q.strides[0]),
        q_draft_stride(args.q.rank == 4 ? args.q.strides[1] : 0),
        q_head_stride(args.q.strides[args.q.rank - 2]),
        weights(static_cast<const float*>(args.weights.data)),
        weights_stride(args.weights.strides[0]),
        cache(static_cast<const uint8_t*>(args.cache.data)),
        logits(args.logits.data),
        logits_stride(args.logits.strides[0]),
        page_table(args.page_table),
        lengths(args.lengths, rows, next_n) {}

  SAMEBITS_HOST_DEVICE int64_t length(int64_t row) const { return lengths(row, longest); }

  // SAMEBITS_HEAD_DIM bytes at any alignment. `draft` is the row's number within its request.
  SAMEBITS_HOST_DEVICE const uint8_t* query(int64_t request, int64_t draft, int head) const {
    return q + request * q_request_stride + draft * q_draft_stride + head * q_head_stride;
  }
  SAMEBITS_HOST_DEVICE const float* weights_of(int64_t row) const { return weights + row * weights_stride; }

  // The tokens of a page from its `first` on. `number` is any value that a page table may hold.
  SAMEBITS_HOST_DEVICE CachedTokens page(int64_t number, int64_t first = 0) const {
    if (!in_range(number, pages)) return {};
    const uint8_t* keys = cache + number * page_stride;
    return {keys + first * SAMEBITS_HEAD_DIM,
            reinterpret_cast<const float*>(keys + page_size * SAMEBITS_HEAD_DIM) + first};
  }
  // A request's tokens from `position`, which is below `longest`, to the end of that page.
  SAMEBITS_HOST_DEVICE CachedTokens tokens(int64_t request, int64_t position) const {
    return page(page_table(request, position / page_size), position % page_size);
  }

  SAMEBITS_HOST_DEVICE void store(int64_t row, int64_t column, float logit) const {
    store_logit(logits, bfloat16, row * logits_stride + column, logit);
  }
};

// The logit of a token whose page is outside the cache, and of a filled tail.
inline constexpr float kMaskedLogit = float_from_bits(kFloat32Sign | kFloat32Infinity);

// For the `declines` slot of every kernel in portable arithmetic.
template <class Args>
const char* declines_hopper(const Args& args) {
  return args.arithmetic == SAMEBITS_HOPPER ? "it lacks the hopper arithmetic" : nullptr;
}

}  // namespace samebits
