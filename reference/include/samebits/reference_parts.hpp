// The references' own element access, number formats and windows. The kernels use none of this.
#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <vector>

#include "samebits/samebits.hpp"

namespace samebits::reference {

// The address of tensor[leading..., rest], where `rest` counts through the remaining dimensions in row-major
// order.
inline std::byte* address(const Tensor& tensor, Extents leading, int64_t rest = 0) {
  int64_t offset = 0;
  for (size_t d = 0; d < leading.size(); d++) offset += leading[d] * tensor.strides[d];
  for (int d = tensor.rank - 1; rest > 0; d--) {
    offset += rest % tensor.shape[d] * tensor.strides[d];
    rest /= tensor.shape[d];
  }
  return static_cast<std::byte*>(tensor.data) + offset * bytes_of(tensor.dtype);
}

template <class T>
T load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(std::byte* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

inline int64_t load_index(const Tensor& tensor, Extents leading, int64_t rest = 0) {
  const std::byte* from = address(tensor, leading, rest);
  return tensor.dtype == SAMEBITS_INT64 ? load<int64_t>(from) : load<int32_t>(from);
}

inline void store_index(const Tensor& tensor, Extents leading, int64_t rest, int64_t value) {
  std::byte* to = address(tensor, leading, rest);
  if (tensor.dtype == SAMEBITS_INT64)
    store(to, value);
  else
    store(to, static_cast<int32_t>(value));
}

// For float32, float16, bfloat16 and e4m3. Loading is exact.
float load_float(const std::byte* from, DType dtype);
// For the same formats. Rounds to nearest even, and gives every NaN the same bits. Only e4m3 saturates.
void store_float(std::byte* to, DType dtype, float value);

// The length of a row, clamped to [0, most].
inline int64_t row_length(const Tensor& lengths, int64_t row, int64_t rows, int64_t next_n, int64_t most) {
  if (!present(lengths)) return most;
  const __int128_t length =
      element_count(lengths) == rows
          ? load_index(lengths, {}, row)
          : __int128_t{load_index(lengths, {}, row / next_n)} - next_n + 1 + row % next_n;
  return static_cast<int64_t>(std::clamp<__int128_t>(length, 0, most));
}

struct Window {
  int64_t start, length;
};
Window topk_window(const TopkArgs& args, int64_t row);
void topk_row(const TopkArgs& args, int64_t row);
// What topk writes to `indices` and to `slots` for a position in the row's window.
int32_t topk_index(const TopkArgs& args, int64_t row, int64_t position);
int64_t topk_slot(const TopkArgs& args, int64_t row, int64_t position);
// Whether score a comes before score b: NaN first, then downwards, with -0 equal to +0.
inline bool ranks_above(float a, float b) { return a != a ? b == b : a > b; }

// One row of either logits op. It refers to the arguments.
struct LogitsRow {
  LogitsRow(const PagedMqaLogitsArgs& args, int64_t index);
  LogitsRow(const MqaLogitsArgs& args, int64_t index);

  struct Token {
    const std::byte* key;  // null if the token's page is outside the cache
    float scale;
  };
  bool covers(int64_t column) const { return column >= start && column < start + length; }
  const std::byte* query(int64_t head) const { return first_query + head * head_stride; }
  float weight(int64_t head) const { return load<float>(weights + head * sizeof(float)); }

  int64_t row, next_n = 1, heads, start = 0, length;
  std::function<Token(int64_t column)> token;
  const std::byte *first_query, *weights;
  int64_t head_stride;
};

// The logits op that a call of select_tokens stands for. Its `logits` have a shape, and no data.
PagedMqaLogitsArgs paged_step(const SelectTokensArgs& args);
MqaLogitsArgs prefill_step(const SelectTokensArgs& args);

template <class Visit>
auto with_logits_step(const SelectTokensArgs& args, const Visit& visit) {
  return present(args.cache) ? visit(paged_step(args)) : visit(prefill_step(args));
}

// One row of select_tokens as a call of topk on that row's logits alone, which it puts into `logits`.
TopkArgs selection_of_row(const SelectTokensArgs& args, int64_t row, std::vector<float>& logits);
int64_t selection_length(const SelectTokensArgs& args, int64_t row);
// What select_tokens makes of a slot from that call.
int64_t cached_slot(const SelectTokensArgs& args, int64_t slot);

}  // namespace samebits::reference
