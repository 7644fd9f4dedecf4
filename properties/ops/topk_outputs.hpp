// The options and outputs that topk and select_tokens share.
#pragma once

#include "ops/common.hpp"

namespace samebits::properties {

// In most cases, as a row no longer than k has nothing to select.
void keep_k_below_width(Recipe& recipe);

// Sets k and ties, and adds the offsets and the outputs.
void add_selection(Builder& call, int64_t rows, DType values);
bool wants_slots(Builder& knobs);
void add_page_table(Builder& call, int64_t requests, int64_t width);

// For case files.
void add_missing_selection(Case& call, int64_t rows, DType values);
void drop_unsupported_outputs(Case& call, const Limits& limits);

}  // namespace samebits::properties
