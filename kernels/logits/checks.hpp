// The logits ops' own rules, which select_tokens shares. `logits` may be absent.
#pragma once

#include "samebits/logits.hpp"

namespace samebits {

void check_paged_mqa_logits(const PagedMqaLogitsArgs& args);
void check_mqa_logits(const MqaLogitsArgs& args);

}  // namespace samebits
