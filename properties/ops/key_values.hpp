#pragma once

#include "ops/common.hpp"

namespace samebits::properties {

// Adds pattern and specials.
std::vector<Knob> with_key_value_knobs(std::vector<Knob> knobs);

// For the keys that store_keys quantises.
Fill key_values(Builder& knobs);

}  // namespace samebits::properties
