#include "ops/state_pools.hpp"

namespace samebits::properties {
namespace {

void fill_flags(const Tensor& flags, Noise noise) {
  for (int64_t i = 0; i < flags.shape[0]; i++) static_cast<bool*>(flags.data)[i] = noise.chance(i, 60);
}

void expand_gather(Builder& call) {
  const int64_t requests = call["requests"], capacity = capacity_for(call, requests);
  const DType dtype = call.dtype("state");
  call.add(
      {.name = "state", .dtype = dtype, .shape = with_entry(call, {capacity}, call["entry"]), .outer = 1});
  call.add({"indices",
            call.dtype("indices"),
            {requests},
            indices_below(call, capacity, slot_source(call, capacity))});
  if (call["has_state"]) call.add({"has_state", SAMEBITS_BOOL, {requests}, fill_flags});
  call.add({.name = "out",
            .dtype = dtype,
            .shape = with_entry(call, {requests}, call["entry"]),
            .outer = call["dense_entries"] ? 1 : -1});
}

void add_out(Case& call) {
  const Argument* state = call.find("state");
  if (call.find("out") != nullptr || state == nullptr) return;
  std::vector<int64_t> shape = state->shape;
  if (!shape.empty()) shape[0] = extent_of(call, "indices", 0);
  call.add("out", 0, state->dtype, shape);
}

std::vector<InputClass> gather_classes() {
  std::vector<InputClass> classes = pool_classes("state", 0, "indices");
  classes.push_back(with_tensor("has_state"));
  return classes;
}

}  // namespace

const Subject& gather_states_subject() {
  static const Subject subject({
      .signature = gather_states_op().signature,
      .reference = untyped<GatherStatesArgs, reference::gather_states>,
      .knobs =
          with_pool_knobs({state_dtype_knob("state"), index_dtype_knob("indices"), flag_knob("has_state", 50),
                           flag_knob("dense_entries", 50), order_knob("out", {"reversed"})}),
      .expand = expand_gather,
      .op = &gather_states_op(),
      .cost = row_copy_cost,
      .far = {"state", "out"},
      .batch = {"requests", {"indices", "has_state", "out"}},
      .classes = gather_classes(),
      .add_outputs = add_out,
      .cells = cell_grid({32, 256}, {24576}, {"32x1048576"}),
      .cell_settings = row_copy_cell,
      .work = [](const Case& call) { return Work{.copied_bytes = call.find("out")->bytes()}; },
  });
  return subject;
}

}  // namespace samebits::properties
