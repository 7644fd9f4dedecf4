// What the cases of the logits ops and of store_keys have in common.
#pragma once

#include "ops/common.hpp"

namespace samebits::properties {

// Adds width, heads, arithmetic, fill_tail, the knobs of q and logits, and those of the values.
std::vector<Knob> with_logits_knobs(std::vector<Knob> knobs);
void set_arithmetic(Builder& call);
void set_logits_options(Builder& call);
void add_logits_classes(std::vector<InputClass>& classes);

std::string_view own_arithmetic(Backend backend);
void resolve_arithmetic(Case& call, const Limits& limits);

// Adds page_size and cache_form.
std::vector<Knob> with_cache_knobs(std::vector<Knob> knobs);
// Also sets page_size.
void add_cache(Builder& call, int64_t pages, Fill fill = {});

}  // namespace samebits::properties
