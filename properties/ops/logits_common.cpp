#include "ops/logits_common.hpp"

#include <algorithm>

#include "ops/logits_values.hpp"

namespace samebits::properties {

std::vector<Knob> with_logits_knobs(std::vector<Knob> knobs) {
  knobs.insert(knobs.begin() + 1, {size_knob("width", 0, INT32_MAX,
                                             {{15, 0},
                                              {400, 1, 8},
                                              {460, 9, 70},
                                              {560, 71, 600},
                                              around(70, 64),
                                              around(70, 128),
                                              around(70, 256),
                                              {240, 601, 3000},
                                              around(20, 512),
                                              around(20, 1024),
                                              around(20, 2048),
                                              {40, 3001, 9000},
                                              around(24, 8192),
                                              around(20, 16384),
                                              around(20, 32768),
                                              {10, 32770, 140'000},
                                              {1, kMillion - 1, kMillion + 9}}),
                                   size_knob("heads", 1, SAMEBITS_MAX_HEADS,
                                             {{22, 1, 8},
                                              around(10, 16),
                                              {12, 9, 63},
                                              {3, 33},
                                              {3, 65},
                                              around(3, 96),
                                              {18, 32},
                                              {28, 64},
                                              {6, 65, 127},
                                              {4, 128}})});
  knobs.insert(
      knobs.end(),
      {choice_knob("arithmetic", {{"portable", 1}, {"hopper", 1}}), flag_knob("fill_tail", 40),
       dtype_knob("q", {{SAMEBITS_E4M3, 3}, {SAMEBITS_UINT8, 1}}),
       dtype_knob("logits", {{SAMEBITS_FLOAT32, 3}, {SAMEBITS_BFLOAT16, 1}}), order_knob("q", {"reversed"})});
  return with_logit_value_knobs(std::move(knobs));
}

void set_arithmetic(Builder& call) {
  call.set("arithmetic", call.is("arithmetic", "hopper") ? SAMEBITS_HOPPER : SAMEBITS_PORTABLE);
}

void set_logits_options(Builder& call) {
  set_arithmetic(call);
  call.set("fill_tail", call["fill_tail"]);
}

void add_logits_classes(std::vector<InputClass>& classes) {
  classes.insert(
      classes.end(),
      {with_dtype("logits", SAMEBITS_FLOAT32),
       with_dtype("logits", SAMEBITS_BFLOAT16),
       with_flag("fill_tail"),
       {"a padded head count", [](const Case& call) { return extent_of(call, "weights", 1) % 16 != 0; }},
       {"NaN codes", [](const Case& call) {
          const Bytes& q = call.find("q")->values;
          return std::ranges::any_of(std::span(q).first(std::min<size_t>(q.size(), 512)),
                                     [](std::byte code) { return (static_cast<int>(code) & 0x7F) == 0x7F; });
        }}});
  add_size_classes(classes, "rows", "logits", 0, {-1, 0, 4, 8, 32, 64});
  add_size_classes(classes, "columns", "logits", 1, {0, 64, 8192, 16384, 32768});
  add_size_classes(classes, "heads", "weights", 1, {0, 16, 31, 32, 63, 64});
  add_bad_index_classes(classes, "lengths", "logits", 1);
}

void resolve_arithmetic(Case& call, const Limits& limits) {
  auto& arithmetic = call.scalar<Arithmetic>("arithmetic");
  if (arithmetic == SAMEBITS_NATIVE)
    arithmetic = limits.allows("arithmetic", "portable") ? SAMEBITS_PORTABLE : SAMEBITS_HOPPER;
}

std::string_view own_arithmetic(Backend backend) {
  return native_arithmetic(backend) == SAMEBITS_HOPPER ? "arithmetic=hopper" : "arithmetic=portable";
}

std::vector<Knob> with_cache_knobs(std::vector<Knob> knobs) {
  knobs.insert(knobs.end(), {size_knob("page_size", 1, 1 << 20,
                                       {{8, 1},
                                        {10, 2, 15},
                                        {7, 16},
                                        {8, 32},
                                        {42, 64},
                                        {3, 48},
                                        {3, 96},
                                        {15, 17, 130},
                                        {4, 128},
                                        {5, 256},
                                        {3, 257, 1100}}),
                             choice_knob("cache_form", {{"flat", 5}, {"tokens", 3}, {"padded", 2}})});
  return knobs;
}

void add_cache(Builder& call, int64_t pages, Fill fill) {
  const int64_t page_size = call["page_size"], padding = call.is("cache_form", "padded") ? 48 : 0;
  call.set("page_size", page_size);
  call.add({.name = "cache",
            .dtype = SAMEBITS_UINT8,
            .shape = call.is("cache_form", "tokens")
                         ? std::vector<int64_t>{pages, page_size, 1, kCachedTokenBytes}
                         : std::vector{pages, page_size * kCachedTokenBytes + padding},
            .fill = std::move(fill),
            .outer = 1,
            .min_alignment = 4});
}

}  // namespace samebits::properties
