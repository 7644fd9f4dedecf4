#include "ops/state_pools.hpp"

namespace samebits::properties {
namespace {

void expand_scatter(Builder& call) {
  const int64_t requests = call["requests"], capacity = capacity_for(call, requests);
  const DType dtype = call.dtype("state");
  call.add(
      {.name = "state", .dtype = dtype, .shape = with_entry(call, {capacity}, call["entry"]), .outer = 1});
  call.add({.name = "src", .dtype = dtype, .shape = with_entry(call, {requests}, call["entry"]), .outer = 1});
  call.add({"indices",
            call.dtype("indices"),
            {requests},
            indices_below(call, capacity, slot_source(call, capacity))});
}

// Only the writes that win need be done.
Work scatter_work(const Case& call) {
  const auto args = call.args<ScatterStatesArgs>();
  return {.copied_bytes = distinct_below(args.indices, args.state.shape[0]) * element_count(args.state, 1) *
                          bytes_of(args.state.dtype)};
}

}  // namespace

const Subject& scatter_states_subject() {
  static const Subject subject({
      .signature = scatter_states_op().signature,
      .reference = untyped<ScatterStatesArgs, reference::scatter_states>,
      .knobs = with_pool_knobs({state_dtype_knob("state"), index_dtype_knob("indices"),
                                order_knob("src", {"transposed", "spread", "broadcast", "sliding"})}),
      .expand = expand_scatter,
      .op = &scatter_states_op(),
      .cost = row_copy_cost,
      .far = {"state", "src"},
      .classes = pool_classes("state", 0, "indices"),
      .cells = cell_grid({1, 32, 256}, {24576}, {"32x1048576", "256x1048576"}),
      .cell_settings = row_copy_cell,
      .work = scatter_work,
  });
  return subject;
}

}  // namespace samebits::properties
