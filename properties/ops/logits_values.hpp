#pragma once

#include "ops/common.hpp"

namespace samebits::properties {

// Adds pattern and specials.
std::vector<Knob> with_logit_value_knobs(std::vector<Knob> knobs);

struct LogitValues {
  Fill q, weights, keys, scales;
  std::function<Fill(int64_t page_size)> cache;
};
LogitValues logit_values(Builder& knobs);

}  // namespace samebits::properties
