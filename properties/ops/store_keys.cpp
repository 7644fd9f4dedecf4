#include <algorithm>
#include <cmath>

#include "ops/key_values.hpp"
#include "ops/logits_common.hpp"
#include "ops/state_pools.hpp"
#include "samebits/reference_parts.hpp"

namespace samebits::properties {
namespace {

std::vector<Knob> store_knobs() {
  return with_bad_index_knobs(with_key_value_knobs(with_cache_knobs({
      count_knob("tokens", 0, 1 << 24,
                 {{2, 0},
                  {25, 1, 5},
                  around(6, 8),
                  {20, 6, 30},
                  around(6, 32),
                  around(5, 64),
                  {10, 34, 300},
                  around(4, 256),
                  around(12, 1024),
                  {12, 301, 3000},
                  {8, 3001, 20'000}}),
      count_knob("pages", 0, 1 << 24, {{2, 0}, {40, 1, 4}, {45, 5, 30}, {13, 31, 300}}),
      flag_knob("pow2_scale", 40),
      duplicates_knob(),
      flag_knob("consecutive", 25),  // as in a prefill; they wrap around if there are duplicates
      dtype_knob("keys", {{SAMEBITS_FLOAT32, 2}, {SAMEBITS_BFLOAT16, 2}, {SAMEBITS_FLOAT16, 1}}),
      index_dtype_knob("slots"),
      order_knob("keys", {"broadcast"}),
  })));
}

void expand_store(Builder& call) {
  const int64_t tokens = call["tokens"], page_size = call["page_size"];
  const int64_t needed = call.is("duplicates", "none") ? (tokens + page_size - 1) / page_size : 0;
  const int64_t pages = std::max(indexed_count(call, "pages"), needed), capacity = pages * page_size;
  const IndexSource in_turn = [=](int64_t i, Noise noise) {
    return (noise.below(0, capacity) + i) % std::max<int64_t>(capacity, 1);
  };
  call.set("pow2_scale", call["pow2_scale"]);
  add_cache(call, pages);
  call.add({"keys", call.dtype("keys"), {tokens, SAMEBITS_HEAD_DIM}, key_values(call)});
  call.add({"slots",
            call.dtype("slots"),
            {tokens},
            indices_below(call, capacity, call["consecutive"] ? in_turn : slot_source(call, capacity))});
}

double store_cost(const Recipe& recipe) {
  return 2500 * static_cast<double>(recipe["tokens"]) +
         60 * static_cast<double>(recipe["pages"] * recipe["page_size"]);
}

// Looks at the first few keys.
InputClass with_element(std::string name, bool (*test)(float)) {
  return {std::move(name), [test](const Case& call) {
            const Tensor keys = call.args<StoreKeysArgs>().keys;
            for (int64_t i = 0; i < std::min<int64_t>(element_count(keys), 512); i++)
              if (test(reference::load_float(reference::address(keys, {}, i), keys.dtype))) return true;
            return false;
          }};
}

std::vector<InputClass> store_classes() {
  const auto capacity = [](const Case& call) {
    return extent_of(call, "cache", 0) * call.scalar_value(call.field("page_size"));
  };
  std::vector<InputClass> classes = {
      with_dtype("keys", SAMEBITS_FLOAT32),
      with_dtype("keys", SAMEBITS_BFLOAT16),
      with_dtype("keys", SAMEBITS_FLOAT16),
      with_flag("pow2_scale"),
      with_element("NaN", [](float x) { return std::isnan(x); }),
      with_element("infinity", [](float x) { return std::isinf(x); }),
      with_element("-0", [](float x) { return x == 0 && std::signbit(x); }),
      {"duplicate slots", [=](const Case& call) { return has_duplicates(call, "slots", capacity(call)); }},
      {"negative slots",
       [](const Case& call) { return any_index(call, "slots", [](int64_t slot) { return slot < 0; }); }},
      {"too large slots", [=](const Case& call) {
         return any_index(call, "slots", [end = capacity(call)](int64_t slot) { return slot >= end; });
       }}};
  add_size_classes(classes, "keys", "keys", 0, {-1, 0, 4, 8, 32, 64, 1024});
  return classes;
}

std::string implied_settings(const Case& call) {
  return fmt::format("tokens={}", extent_of(call, "keys", 0));
}

// A number of bfloat16 keys, which fill up to half of a cache, in shuffled slots.
std::optional<std::string> store_cell(std::string_view name) {
  if (name.empty() || name.find_first_not_of("0123456789") != name.npos) return std::nullopt;
  const Recipe sizes(store_keys_subject(), fmt::format("tokens={}", name));
  return fmt::format("tokens={} page_size=64 pages={} keys.dtype=bfloat16", name, sizes["tokens"] / 32 + 1);
}

// A copy that reads and writes as many bytes in all as the keys that win their slots.
Work store_work(const Case& call) {
  const auto args = call.args<StoreKeysArgs>();
  const int64_t stored = distinct_below(args.slots, args.cache.shape[0] * args.page_size);
  return {.copied_bytes = stored * (SAMEBITS_HEAD_DIM * bytes_of(args.keys.dtype) + kCachedTokenBytes) / 2};
}

}  // namespace

const Subject& store_keys_subject() {
  static const Subject subject({
      .signature = store_keys_op().signature,
      .reference = untyped<StoreKeysArgs, reference::store_keys>,
      .knobs = store_knobs(),
      .expand = expand_store,
      .op = &store_keys_op(),
      .cost = store_cost,
      .far = {"cache", "keys"},
      .classes = store_classes(),
      .implied_settings = implied_settings,
      .cells = {"1", "64", "256", "8192"},
      .cell_settings = store_cell,
      .work = store_work,
  });
  return subject;
}

}  // namespace samebits::properties
