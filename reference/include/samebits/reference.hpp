// The references: plain loops over CPU tensors that define each op's one right answer.
#pragma once

#include "samebits/samebits.hpp"

namespace samebits::reference {

Status mamba_state_scatter(const MambaStateScatterArgs& args);
Status scatter_states(const ScatterStatesArgs& args);
Status gather_states(const GatherStatesArgs& args);
Status translate_slots(const TranslateSlotsArgs& args);
Status topk(const TopkArgs& args);
Status store_keys(const StoreKeysArgs& args);
// SAMEBITS_NATIVE means SAMEBITS_PORTABLE in these three.
Status paged_mqa_logits(const PagedMqaLogitsArgs& args);
Status mqa_logits(const MqaLogitsArgs& args);
Status select_tokens(const SelectTokensArgs& args);

// The dot product of two vectors of 128 e4m3 codes. Needs the default floating-point mode.
float dot(const uint8_t* a, const uint8_t* b, Arithmetic arithmetic);

}  // namespace samebits::reference
