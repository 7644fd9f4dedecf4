// Where the inputs and outputs of mqa_logits lie, for CPU and CUDA kernels alike.
#pragma once

#include "logits/paged.hpp"

namespace samebits {

// The columns [begin, end) of a row, with 0 <= begin <= end <= width.
struct KeyWindow {
  int64_t begin, end;
};

// A checked call, small enough to pass to a CUDA kernel by value.
struct PrefillLogits {
  int64_t rows, width;
  int heads;
  bool bfloat16, fill_tail;

  const uint8_t* q;
  int64_t q_row_stride, q_head_stride;
  const float* weights;
  int64_t weights_stride;
  const uint8_t* keys;
  int64_t key_stride;  // any number of bytes
  const float* scales;
  void* logits;
  int64_t logits_stride;
  IndexView starts;
  RowLengths lengths;

  explicit PrefillLogits(const MqaLogitsArgs& args)
      : rows(args.q.shape[0]),
        width(args.keys.shape[0]),
        heads(static_cast<int>(args.q.shape[1])),
        bfloat16(args.logits.dtype == SAMEBITS_BFLOAT16),
        fill_tail(args.fill_tail),
        q(static_cast<const uint8_t*>(args.q.data)),
        q_row_stride(args.q.strides[0]),
        q_head_stride(args.q.strides[1]),
        weights(static_cast<const float*>(args.weights.data)),
        weights_stride(args.weights.strides[0]),
        keys(static_cast<const uint8_t*>(args.keys.data)),
        key_stride(args.keys.strides[0]),
        scales(static_cast<const float*>(args.scales.data)),
        logits(args.logits.data),
        logits_stride(args.logits.strides[0]),
        starts(args.starts),
        lengths(args.lengths, rows, 1) {}

  SAMEBITS_HOST_DEVICE KeyWindow window(int64_t row) const {
    const int64_t begin = clamp_to(starts(row), width);
    return {begin, begin + lengths(row, width - begin)};
  }

  // SAMEBITS_HEAD_DIM bytes each, at any alignment.
  SAMEBITS_HOST_DEVICE const uint8_t* query(int64_t row, int head) const {
    return q + row * q_row_stride + head * q_head_stride;
  }
  SAMEBITS_HOST_DEVICE const uint8_t* key(int64_t column) const { return keys + column * key_stride; }
  SAMEBITS_HOST_DEVICE const float* weights_of(int64_t row) const { return weights + row * weights_stride; }

  SAMEBITS_HOST_DEVICE void store(int64_t row, int64_t column, float logit) const {
    store_logit(logits, bfloat16, row * logits_stride + column, logit);
  }
};

}  // namespace samebits
