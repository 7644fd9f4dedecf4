// The rows of either logits op, gathered into spans.
#pragma once

#include <algorithm>

#include "logits/cpu_span.hpp"

namespace samebits::cpu_logits {

inline KeyWindow window_of(const PagedLogits& call, int64_t row) { return {0, call.length(row)}; }
inline KeyWindow window_of(const PrefillLogits& call, int64_t row) { return call.window(row); }

inline const uint8_t* query_of(const PagedLogits& call, int64_t row) {
  return call.query(row / call.next_n, row % call.next_n, 0);
}
inline const uint8_t* query_of(const PrefillLogits& call, int64_t row) { return call.query(row, 0); }

// The end of the rows that have the same keys as this one.
inline int64_t end_of_request(const PagedLogits& call, int64_t row) {
  return (row / call.next_n + 1) * call.next_n;
}
inline int64_t end_of_request(const PrefillLogits& call, int64_t /*row*/) { return call.rows; }

// The row must have a token.
inline KeyPages keys_of(const PagedLogits& call, int64_t row) {
  IndexView table = call.page_table;
  table.data = call.page_table.address(row / call.next_n, 0);
  table.row_stride = table.column_stride;
  return {call.page(0), call.pages, call.page_size, call.page_stride, SAMEBITS_HEAD_DIM, table};
}
inline KeyPages keys_of(const PrefillLogits& call, int64_t /*row*/) {
  return {{call.keys, call.scales}, 1, call.width, 0, call.key_stride, {}};
}

// Neighbouring rows that are scored together, over the hull of their windows.
struct RowGroup {
  int64_t first_row;
  int rows;
  KeyWindow hull;

  int64_t end_row() const { return first_row + rows; }
  int64_t tiles() const { return ceil_div<int64_t>(hull.end - hull.begin, kTileTokens); }
};

// Rows share the decoding of their keys only while most of the hull lies in all their windows. A row without
// tokens stays alone.
template <class Call>
RowGroup group_from(const Call& call, int64_t row, int most_rows) {
  RowGroup group = {row, 1, window_of(call, row)};
  int64_t shortest = group.hull.end - group.hull.begin;
  for (const int64_t end = std::min(row + most_rows, end_of_request(call, row)); group.end_row() < end;
       group.rows++) {
    const KeyWindow next = window_of(call, group.end_row());
    const KeyWindow hull = {std::min(group.hull.begin, next.begin), std::max(group.hull.end, next.end)};
    shortest = std::min(shortest, next.end - next.begin);
    if (shortest == 0 || hull.end - hull.begin > shortest + shortest / 4 + kTileTokens) break;
    group.hull = hull;
  }
  return group;
}

// A group that has tokens, over all of them, and with nowhere yet to put its logits.
template <class Call>
Span span_of(const Call& call, const RowGroup& group) {
  Span span = {keys_of(call, group.first_row),
               group.hull.begin,
               group.hull.end,
               call.heads,
               call.q_head_stride,
               call.bfloat16,
               group.rows,
               {}};
  for (int i = 0; i < group.rows; i++) {
    const int64_t row = group.first_row + i;
    span.rows[i] = {query_of(call, row), call.weights_of(row), window_of(call, row), nullptr};
  }
  return span;
}

}  // namespace samebits::cpu_logits
