// Translation of token locations through a slot mapping.
#pragma once

#include "samebits/op.hpp"

namespace samebits {

using TranslateSlotsArgs = samebits_translate_slots_args;

inline constexpr Field kTranslateSlotsFields[] = {
    {SAMEBITS_MEMBER(TranslateSlotsArgs, mapping), Field::kInput},
    {SAMEBITS_MEMBER(TranslateSlotsArgs, locations), Field::kInput},
    {SAMEBITS_MEMBER(TranslateSlotsArgs, out), Field::kOutput},
};

SAMEBITS_CXX_API const Op& translate_slots_op();

inline Status translate_slots(const TranslateSlotsArgs& args, const Context& context = {}) {
  return translate_slots_op().run(&args, context);
}
inline Status plan_translate_slots(const TranslateSlotsArgs& args, const Context& context, Plan& plan) {
  return translate_slots_op().plan(&args, context, plan);
}

}  // namespace samebits
