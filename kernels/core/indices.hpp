// Readers for index tensors, small enough to pass to a CUDA kernel by value.
#pragma once

#include "core/host_device.hpp"
#include "samebits/tensor.hpp"

namespace samebits {

// How an index is loaded, unless the caller has a way of its own.
struct PlainRead {
  template <class T>
  SAMEBITS_HOST_DEVICE T operator()(const T* address) const {
    return *address;
  }
};

// An int32 or int64 tensor of rank 1 or 2, with any strides. It may be absent.
struct IndexView {
  const void* data = nullptr;  // null if the tensor is absent; an empty one has nothing to read either
  int64_t row_stride = 0, column_stride = 0;
  bool wide = false;

  IndexView() = default;
  explicit IndexView(const Tensor& tensor) {
    if (!present(tensor)) return;
    data = tensor.data;
    row_stride = tensor.rank > 0 ? tensor.strides[0] : 0;
    column_stride = tensor.rank > 1 ? tensor.strides[1] : 0;
    wide = tensor.dtype == SAMEBITS_INT64;
  }

  SAMEBITS_HOST_DEVICE explicit operator bool() const { return data != nullptr; }
  template <class Read = PlainRead>
  SAMEBITS_HOST_DEVICE int64_t at_offset(int64_t offset, Read&& read = {}) const {
    return wide ? read(static_cast<const int64_t*>(data) + offset)
                : read(static_cast<const int32_t*>(data) + offset);
  }
  SAMEBITS_HOST_DEVICE int64_t operator()(int64_t row) const { return at_offset(row * row_stride); }
  SAMEBITS_HOST_DEVICE int64_t operator()(int64_t row, int64_t column) const {
    return at_offset(row * row_stride + column * column_stride);
  }
  SAMEBITS_HOST_DEVICE const void* address(int64_t row, int64_t column) const {
    return static_cast<const char*>(data) + (row * row_stride + column * column_stride) * (wide ? 8 : 4);
  }
};

// A tensor's dimensions from `first` on, with neighbours merged wherever their strides allow.
struct MergedShape {
  int rank = 0;  // at least 1; dimension 0 is the innermost
  int64_t shape[SAMEBITS_MAX_RANK] = {}, strides[SAMEBITS_MAX_RANK] = {};

  MergedShape() = default;
  explicit MergedShape(const Tensor& tensor, int first = 0) {
    for (int d = present(tensor) ? tensor.rank - 1 : -1; d >= first; d--) {
      if (tensor.shape[d] == 1) continue;
      if (rank > 0 && tensor.strides[d] == strides[rank - 1] * shape[rank - 1]) {
        shape[rank - 1] *= tensor.shape[d];
      } else {
        shape[rank] = tensor.shape[d];
        strides[rank++] = tensor.strides[d];
      }
    }
    if (rank == 0) rank = 1, shape[0] = strides[0] = 1;
  }

  // The offset of the i-th element in row-major order.
  SAMEBITS_HOST_DEVICE int64_t offset_of(int64_t i) const {
    if (rank == 1) return i * strides[0];
    int64_t offset = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 1  // or its 64-bit divisions add kilobytes to every caller
#endif
    for (int d = 0; d < rank; d++) {
      offset += i % shape[d] * strides[d];
      i /= shape[d];
    }
    return offset;
  }
};

// The `lengths` argument: one value per row or per request, in any shape.
struct RowLengths {
  IndexView values;
  int64_t rows_per_value = 1;
  MergedShape layout;

  RowLengths() = default;
  RowLengths(const Tensor& lengths, int64_t rows, int64_t next_n)
      : values(lengths),
        rows_per_value(present(lengths) && element_count(lengths) != rows ? next_n : 1),
        layout(lengths) {}

  // Where a row's length is. Finding that reads no tensor, so a kernel can do it early.
  struct Entry {
    int64_t offset;
    int64_t later_rows;  // that share the value
  };
  SAMEBITS_HOST_DEVICE Entry locate(int64_t row) const {
    const int64_t request = rows_per_value == 1 ? row : row / rows_per_value;
    return {layout.offset_of(request), (request + 1) * rows_per_value - 1 - row};
  }

  // The row's length, clamped to [0, most]. Without lengths it is `most`.
  template <class Read = PlainRead>
  SAMEBITS_HOST_DEVICE int64_t operator()(Entry entry, int64_t most, Read&& read = {}) const {
    if (!values) return most;
    const int64_t length = values.at_offset(entry.offset, read);
    return length < entry.later_rows          ? 0
           : length - entry.later_rows > most ? most
                                              : length - entry.later_rows;
  }
  SAMEBITS_HOST_DEVICE int64_t operator()(int64_t row, int64_t most) const {
    return (*this)(locate(row), most);
  }
};

}  // namespace samebits
