#include "ops/state_pools.hpp"

#include <set>

#include "engine/text.hpp"

namespace samebits::properties {

Knob duplicates_knob() { return choice_knob("duplicates", {{"none", 4}, {"some", 5}, {"all", 1}}); }

Knob entry_knob(std::string name) {
  return count_knob(std::move(name), 0, 1 << 30,
                    {{2, 0},
                     {25, 1, 8},
                     {25, 9, 130},
                     around(4, 256),
                     around(6, 1024),
                     {5, 512},
                     {5, 4096},
                     {15, 131, 5000},
                     {8, 5001, 70'000},
                     around(2, 262'144),
                     {3, 70'001, 600'000}});
}

Knob state_dtype_knob(std::string_view tensor) {
  return dtype_knob(tensor, {{SAMEBITS_FLOAT32, 6},
                             {SAMEBITS_BFLOAT16, 6},
                             {SAMEBITS_FLOAT16, 3},
                             {SAMEBITS_UINT8, 2},
                             {SAMEBITS_E4M3, 1},
                             {SAMEBITS_INT16, 1},
                             {SAMEBITS_FLOAT64, 1},
                             {SAMEBITS_COMPLEX64, 1}});
}

std::vector<Knob> with_pool_knobs(std::vector<Knob> knobs) {
  knobs.insert(
      knobs.begin(),
      {count_knob("requests", 0, 1 << 26,
                  {{2, 0},
                   {35, 1, 5},
                   {25, 6, 30},
                   around(5, 32),
                   around(5, 64),
                   {10, 34, 300},
                   around(3, 256),
                   around(3, 512),
                   around(5, 1024),
                   {5, 301, 3000},
                   {2, 3001, 20'000}}),
       count_knob("capacity", 0, 1 << 26, {{2, 0}, {30, 1, 5}, {50, 6, 70}, {15, 71, 600}, {3, 601, 5000}}),
       entry_knob("entry"),
       choice_knob("entry_shape", {{"flat", 10}, {"scalar", 1}, {"window3", 3}, {"window4", 3}, {"cube", 2}}),
       duplicates_knob()});
  return with_bad_index_knobs(std::move(knobs));
}

std::vector<int64_t> with_entry(Builder& knobs, std::vector<int64_t> leading, int64_t elements) {
  const std::string_view shape = knobs.choice("entry_shape");
  if (shape == "flat") leading.push_back(elements);
  if (shape == "window3") leading.insert(leading.end(), {(elements + 2) / 3, 3});
  if (shape == "window4") leading.insert(leading.end(), {(elements + 3) / 4, 4});
  if (shape == "cube") leading.insert(leading.end(), {2, (elements + 3) / 4, 2});
  return leading;
}

int64_t capacity_for(Builder& knobs, int64_t writes) {
  return std::max(indexed_count(knobs, "capacity"), knobs.is("duplicates", "none") ? writes : 0);
}

IndexSource slot_source(Builder& knobs, int64_t capacity, int64_t first) {
  const Shuffle shuffle(capacity, knobs.noise("shuffle"));
  if (knobs.is("duplicates", "none")) return [=](int64_t i, Noise) { return shuffle(first + i); };
  if (knobs.is("duplicates", "all")) return [=](int64_t, Noise) { return shuffle(0); };
  return [=](int64_t i, Noise noise) { return noise.below(i, capacity); };
}

bool has_duplicates(const Case& call, std::string_view slots, int64_t capacity) {
  std::set<int64_t> seen;
  return any_index(call, slots,
                   [&](int64_t slot) { return slot >= 0 && slot < capacity && !seen.insert(slot).second; });
}

std::vector<InputClass> pool_classes(std::string_view pool, int slot_dimension, std::string_view slots) {
  const auto entry_bytes = [=](const Case& call) {
    const Argument& tensor = *call.find(pool);
    return element_count(tensor.dense_view(nullptr), slot_dimension + 1) * bytes_of(tensor.dtype);
  };
  std::vector<InputClass> classes = {
      with_dtype(slots, SAMEBITS_INT32),
      with_dtype(slots, SAMEBITS_INT64),
      {"duplicate slots",
       [=](const Case& call) { return has_duplicates(call, slots, extent_of(call, pool, slot_dimension)); }},
      {"entries of 16-byte multiples",
       [=](const Case& call) { return entry_bytes(call) > 0 && entry_bytes(call) % 16 == 0; }},
      {"entries of odd bytes", [=](const Case& call) { return entry_bytes(call) % 2 == 1; }},
      {"entries over 64 KiB", [=](const Case& call) { return entry_bytes(call) > 65536; }},
      {"empty entries", [=](const Case& call) { return entry_bytes(call) == 0; }}};
  add_size_classes(classes, "requests", slots, 0, {-1, 0, 4, 8, 32, 64, 1024});
  add_bad_index_classes(classes, slots, pool, slot_dimension);
  return classes;
}

double row_copy_cost(const Recipe& recipe) {
  const auto entry = static_cast<double>(recipe["entry"] + 8);
  return entry * static_cast<double>(10 * recipe["requests"] + 4 * recipe["capacity"]);
}

// Rows x bytes, in the widest dtype that divides them, which is the quickest for the reference.
std::optional<std::string> row_copy_cell(std::string_view name) {
  const std::optional<CellName> cell = parse_cell(name);
  if (!cell || !cell->suffix.empty()) return std::nullopt;
  const int64_t bytes = parse_integer(cell->second);
  const DType dtype = bytes % 4 == 0 ? SAMEBITS_FLOAT32 : bytes % 2 == 0 ? SAMEBITS_BFLOAT16 : SAMEBITS_UINT8;
  return fmt::format("requests={} capacity={} entry={} state.dtype={}", cell->first,
                     std::min<int64_t>(parse_integer(cell->first), 1 << 25) * 2, bytes / bytes_of(dtype),
                     name_of(dtype));
}

}  // namespace samebits::properties
