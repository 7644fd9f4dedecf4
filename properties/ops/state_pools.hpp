// What the three state ops' cases have in common: a pool of entries, and requests that name its slots.
#pragma once

#include "ops/common.hpp"

namespace samebits::properties {

// Adds requests, capacity, entry, entry_shape, duplicates, and the knobs for bad indices.
std::vector<Knob> with_pool_knobs(std::vector<Knob> knobs);
Knob duplicates_knob();
Knob entry_knob(std::string name);
Knob state_dtype_knob(std::string_view tensor);

// `leading`, then the dimensions of an entry of about this many elements.
std::vector<int64_t> with_entry(Builder& knobs, std::vector<int64_t> leading, int64_t elements);

// The slots of a pool that takes this many writes.
int64_t capacity_for(Builder& knobs, int64_t writes);
// The slot of write number `first` and later, as the duplicates knob says.
IndexSource slot_source(Builder& knobs, int64_t capacity, int64_t first = 0);

// Whether two of the indices below `capacity` are equal.
bool has_duplicates(const Case& call, std::string_view slots, int64_t capacity);
std::vector<InputClass> pool_classes(std::string_view pool, int slot_dimension, std::string_view slots);

// For scatter_states and gather_states.
double row_copy_cost(const Recipe& recipe);
std::optional<std::string> row_copy_cell(std::string_view name);

}  // namespace samebits::properties
