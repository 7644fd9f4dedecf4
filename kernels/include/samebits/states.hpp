// Copies into and out of pools of recurrent state.
#pragma once

#include "samebits/op.hpp"

namespace samebits {

using MambaStateScatterArgs = samebits_mamba_state_scatter_args;

inline constexpr Field kMambaStateScatterFields[] = {
    {SAMEBITS_MEMBER(MambaStateScatterArgs, dst), Field::kInPlace, Field::kRequired,
     SAMEBITS_MAX_STATE_PAIRS},
    {SAMEBITS_MEMBER(MambaStateScatterArgs, src), Field::kInput, Field::kRequired, SAMEBITS_MAX_STATE_PAIRS},
    {SAMEBITS_MEMBER(MambaStateScatterArgs, slots), Field::kInput, Field::kRequired, SAMEBITS_MAX_INDEX_SETS},
    {SAMEBITS_MEMBER(MambaStateScatterArgs, steps), Field::kInput, Field::kRequired, SAMEBITS_MAX_INDEX_SETS},
    {SAMEBITS_MEMBER(MambaStateScatterArgs, rows), Field::kInput, Field::kOptional},
};

SAMEBITS_CXX_API const Op& mamba_state_scatter_op();

inline Status mamba_state_scatter(const MambaStateScatterArgs& args, const Context& context = {}) {
  return mamba_state_scatter_op().run(&args, context);
}
inline Status plan_mamba_state_scatter(const MambaStateScatterArgs& args, const Context& context,
                                       Plan& plan) {
  return mamba_state_scatter_op().plan(&args, context, plan);
}

using ScatterStatesArgs = samebits_scatter_states_args;

inline constexpr Field kScatterStatesFields[] = {
    {SAMEBITS_MEMBER(ScatterStatesArgs, state), Field::kInPlace},
    {SAMEBITS_MEMBER(ScatterStatesArgs, src), Field::kInput},
    {SAMEBITS_MEMBER(ScatterStatesArgs, indices), Field::kInput},
};

SAMEBITS_CXX_API const Op& scatter_states_op();

inline Status scatter_states(const ScatterStatesArgs& args, const Context& context = {}) {
  return scatter_states_op().run(&args, context);
}
inline Status plan_scatter_states(const ScatterStatesArgs& args, const Context& context, Plan& plan) {
  return scatter_states_op().plan(&args, context, plan);
}

using GatherStatesArgs = samebits_gather_states_args;

inline constexpr Field kGatherStatesFields[] = {
    {SAMEBITS_MEMBER(GatherStatesArgs, state), Field::kInput},
    {SAMEBITS_MEMBER(GatherStatesArgs, indices), Field::kInput},
    {SAMEBITS_MEMBER(GatherStatesArgs, has_state), Field::kInput, Field::kOptional},
    {SAMEBITS_MEMBER(GatherStatesArgs, out), Field::kOutput},
};

SAMEBITS_CXX_API const Op& gather_states_op();

inline Status gather_states(const GatherStatesArgs& args, const Context& context = {}) {
  return gather_states_op().run(&args, context);
}
inline Status plan_gather_states(const GatherStatesArgs& args, const Context& context, Plan& plan) {
  return gather_states_op().plan(&args, context, plan);
}

}  // namespace samebits
