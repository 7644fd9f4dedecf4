// Between the scheduler of the CPU logits, which is compiled once, and each tier's vector code. A span says
// nothing of the op that it came from.
#pragma once

#include "logits/prefill.hpp"

namespace samebits::cpu_logits {

// Tokens are scored a tile at a time. A tile is made of groups, whose tokens are contiguous in memory.
inline constexpr int kGroupTokens = 16, kTileGroups = 2, kTileTokens = kGroupTokens * kTileGroups;

// The most rows that share one decoding of the keys.
inline constexpr int kMostRows = 4;

// The keys of one request. Those of a prefill are a single page, with no table.
struct KeyPages {
  CachedTokens first_page;
  int64_t pages, page_size, page_stride, key_stride;
  IndexView table;  // of rank 1

  // The tokens of the table's page `column`, from its `first` on.
  CachedTokens tokens(int64_t column, int64_t first) const {
    const int64_t page = table ? table(column) : 0;
    if (!in_range(page, pages)) return {};
    return {first_page.keys + page * page_stride + first * key_stride,
            first_page.scales + page * (page_stride / int64_t{sizeof(float)}) + first};
  }
};

struct SpanRow {
  const uint8_t* query;
  const float* weights;
  KeyWindow window;
  void* logits;  // of the window's first token
};

// The tokens [begin, end) of some rows that have the same keys. A row's window may hold any part of them.
struct Span {
  KeyPages keys;
  int64_t begin, end;
  int heads;
  int64_t head_stride;
  bool bfloat16;
  int row_count;
  SpanRow rows[kMostRows];
};

struct Scorer {
  void (*score)(const Span& span);
  int (*most_rows)(int heads);  // whose decoded queries it has room for
  int64_t work_per_worker;      // the tokens times heads that pay for waking a thread
};

}  // namespace samebits::cpu_logits
