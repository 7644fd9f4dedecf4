// What every topk kernel shares: a row's window, the order of scores, and a row's outputs.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "core/host_device.hpp"
#include "core/indices.hpp"
#include "core/resources.hpp"
#include "samebits/topk.hpp"

namespace samebits {

// A score format, handled as bits so that no floating-point mode can affect the order.
template <class BitsType, BitsType Infinity>
struct ScoreFormat {
  using Bits = BitsType;
  static constexpr uint32_t kSign = uint32_t{1} << (8 * sizeof(Bits) - 1);
  static constexpr uint32_t kInfinity = Infinity, kMinusInfinity = kSign | Infinity;
  static constexpr int32_t kNanKey = Infinity + 1;

  // A better score has a larger key: its signed magnitude. So -0 equals +0, and all NaNs are kNanKey.
  SAMEBITS_HOST_DEVICE static constexpr int32_t key(uint32_t bits) {
    const auto magnitude = static_cast<int32_t>(bits & (kSign - 1));
    return magnitude >= kNanKey ? kNanKey : (bits & kSign) != 0 ? -magnitude : magnitude;
  }
};
using Float32Scores = ScoreFormat<uint32_t, 0x7F800000>;
using Bfloat16Scores = ScoreFormat<uint16_t, 0x7F80>;
using Float16Scores = ScoreFormat<uint16_t, 0x7C00>;

// Calls body(Format{}) for the format of a checked `scores` tensor.
template <class Body>
decltype(auto) with_score_format(DType dtype, const Body& body) {
  if (dtype == SAMEBITS_FLOAT32) return body(Float32Scores{});
  if (dtype == SAMEBITS_BFLOAT16) return body(Bfloat16Scores{});
  return body(Float16Scores{});
}

// A matrix whose rows are dense. `data` is null if the tensor is absent.
struct DenseRows {
  void* data = nullptr;
  int64_t stride = 0;

  DenseRows() = default;
  explicit DenseRows(const Tensor& tensor)
      : data(present(tensor) ? tensor.data : nullptr), stride(present(tensor) ? tensor.strides[0] : 0) {}

  SAMEBITS_HOST_DEVICE explicit operator bool() const { return data != nullptr; }
  template <class T>
  SAMEBITS_HOST_DEVICE T* row(int64_t index) const {
    return data == nullptr ? nullptr : static_cast<T*>(data) + index * stride;
  }
};

// From a position in a row's window to its slot in the paged cache.
struct SlotTable {
  IndexView pages;
  int64_t columns = 0, next_n = 1;
  uint64_t page_size = 1, largest_slot = 0, end_page = 0;
  uint32_t divisor = 1;  // page_size, capped above every position
  int shift = -1;        // log2(divisor), or negative if that is no integer

  SlotTable() = default;
  SlotTable(const TopkArgs& args, uint64_t cache_pages) {
    if (!present(args.slots)) return;
    pages = IndexView(args.page_table);
    columns = args.page_table.shape[1];
    next_n = std::max<int64_t>(args.next_n, 1);
    page_size = args.page_size;
    largest_slot = args.slots.dtype == SAMEBITS_INT64 ? INT64_MAX : INT32_MAX;
    end_page = std::min(largest_slot / page_size + 1, cache_pages);
    divisor = static_cast<uint32_t>(std::min(page_size, uint64_t{1} << 31));
    if ((divisor & (divisor - 1)) == 0) shift = __builtin_ctz(divisor);
  }

  SAMEBITS_HOST_DEVICE int64_t request_of(int64_t row) const { return next_n == 1 ? row : row / next_n; }
  SAMEBITS_HOST_DEVICE uint32_t column_of(uint32_t position) const {
    return shift >= 0 ? position >> shift : position / divisor;
  }
  // The two halves of a look-up, apart so that a kernel can have several loads in flight.
  SAMEBITS_HOST_DEVICE int64_t page_of(int64_t request, uint32_t position) const {
    const uint32_t column = column_of(position);
    return column < columns ? pages(request, column) : -1;
  }
  SAMEBITS_HOST_DEVICE int64_t slot_in(int64_t page, uint32_t position) const {
    const uint64_t slot =
        static_cast<uint64_t>(page) * page_size + (position - column_of(position) * divisor);
    return static_cast<uint64_t>(page) >= end_page || slot > largest_slot ? -1 : static_cast<int64_t>(slot);
  }
};

struct WindowEntries {
  RowLengths::Entry length;
  int64_t start;
};

struct Window {
  uint32_t start, length;
};

// The scores that a row selects from. Positions count from `scores`.
template <class Format>
struct ScoreWindow {
  const typename Format::Bits* scores;
  uint32_t length;
};

// The k entries of one row in each output. An absent output is null.
template <class Format>
struct RowOutput {
  using Bits = typename Format::Bits;

  uint32_t* indices;
  Bits* values;
  int32_t* narrow_slots;
  int64_t* wide_slots;
  const SlotTable* table;
  int64_t request;
  uint32_t offset;

  SAMEBITS_HOST_DEVICE bool has_slots() const { return narrow_slots != nullptr || wide_slots != nullptr; }
  SAMEBITS_HOST_DEVICE void write_slot(uint32_t entry, int64_t slot) const {
    if (narrow_slots != nullptr) narrow_slots[entry] = static_cast<int32_t>(slot);
    if (wide_slots != nullptr) wide_slots[entry] = slot;
  }
  // Makes `position` of the window that begins at `scores` the row's entry-th result.
  SAMEBITS_HOST_DEVICE void write(uint32_t entry, uint32_t position, const Bits* scores) const {
    if (indices != nullptr) indices[entry] = position + offset;
    if (values != nullptr) values[entry] = scores[position];
    if (has_slots()) write_slot(entry, table->slot_in(table->page_of(request, position), position));
  }
  SAMEBITS_HOST_DEVICE void pad(uint32_t entry) const {
    if (indices != nullptr) indices[entry] = UINT32_MAX;
    if (values != nullptr) values[entry] = static_cast<Bits>(Format::kMinusInfinity);
    write_slot(entry, -1);
  }
};

// A checked call, small enough to pass to a CUDA kernel by value.
struct TopkRows {
  int64_t count;
  uint32_t width, k;
  bool highest_wins;  // among equal scores
  bool slots_are_wide;
  DenseRows scores, indices, values, slots;
  IndexView starts, offsets;
  RowLengths lengths;
  SlotTable table;

  TopkRows(const TopkArgs& args, const Resources& resources)
      : count(args.scores.shape[0]),
        width(static_cast<uint32_t>(args.scores.shape[1])),
        k(static_cast<uint32_t>(args.k)),
        highest_wins(args.ties == SAMEBITS_TIES_HIGHEST),
        slots_are_wide(args.slots.dtype == SAMEBITS_INT64),
        scores(args.scores),
        indices(args.indices),
        values(args.values),
        slots(args.slots),
        starts(args.starts),
        offsets(args.offsets),
        lengths(args.lengths, count, std::max<int64_t>(args.next_n, 1)),
        table(args, resources.cache_pages) {}

  template <class Read = PlainRead>
  SAMEBITS_HOST_DEVICE Window read_window(int64_t row, Read&& read = {}) const {
    const auto length = static_cast<uint32_t>(lengths(lengths.locate(row), width, read));
    const auto start =
        static_cast<uint32_t>(starts ? clamp_to(starts.at_offset(row * starts.row_stride, read), width) : 0);
    return {start, length < width - start ? length : width - start};
  }
  template <class Format>
  SAMEBITS_HOST_DEVICE const typename Format::Bits* scores_from(int64_t row, uint32_t column) const {
    return static_cast<const typename Format::Bits*>(scores.data) + row * scores.stride + column;
  }
  template <class Format>
  SAMEBITS_HOST_DEVICE ScoreWindow<Format> window(int64_t row) const {
    const Window window = read_window(row);
    return {scores_from<Format>(row, window.start), window.length};
  }

  // The result refers to this object.
  template <class Format>
  SAMEBITS_HOST_DEVICE RowOutput<Format> output(int64_t row) const {
    return {indices.row<uint32_t>(row),
            values.row<typename Format::Bits>(row),
            slots_are_wide ? nullptr : slots.row<int32_t>(row),
            slots_are_wide ? slots.row<int64_t>(row) : nullptr,
            &table,
            table.request_of(row),
            offsets ? static_cast<uint32_t>(offsets(row)) : 0};
  }
};

}  // namespace samebits
