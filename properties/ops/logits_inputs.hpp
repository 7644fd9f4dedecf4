// The parts of the logits ops' descriptions that select_tokens shares.
#pragma once

#include "ops/common.hpp"

namespace samebits::properties {

// Those of the inputs and of the logits.
std::vector<Knob> paged_knobs();
std::vector<Knob> prefill_knobs();

// Every tensor but the logits.
void add_paged_inputs(Builder& call);
void add_prefill_inputs(Builder& call, int64_t rows);

void keep_paged_cheap(Recipe& recipe);
double paged_cost(const Recipe& recipe);
std::optional<std::string> paged_cell(std::string_view name);

Work work_of(const PagedMqaLogitsArgs& args);
Work work_of(const MqaLogitsArgs& args);

}  // namespace samebits::properties
