#include "ops/topk_outputs.hpp"

#include <algorithm>

namespace samebits::properties {
namespace {

bool includes(std::string_view outputs, std::string_view output) {
  return outputs == "all" || outputs.find(output) != outputs.npos;
}

}  // namespace

void keep_k_below_width(Recipe& recipe) {
  if (recipe["k"] >= recipe["width"] && recipe["width"] > 1 && recipe.seed % 4 != 0)
    recipe["k"] = 1 + recipe["k"] % (recipe["width"] - 1);
}

void add_selection(Builder& call, int64_t rows, DType values) {
  const int64_t k = call["k"];
  call.set("k", k);
  call.set("ties", call["ties"]);
  if (call["offsets"]) call.add({"offsets", call.dtype("offsets"), {rows}, indices_below(call, kMillion)});
  if (includes(call.choice("outputs"), "indices")) call.add({"indices", SAMEBITS_INT32, {rows, k}});
  if (includes(call.choice("outputs"), "values")) call.add({"values", values, {rows, k}});
  if (wants_slots(call)) call.add({"slots", call.dtype("slots"), {rows, k}});
}

bool wants_slots(Builder& knobs) { return includes(knobs.choice("outputs"), "slots"); }

void add_page_table(Builder& call, int64_t requests, int64_t width) {
  const int64_t page_size = call["page_size"], needed = (width + page_size - 1) / page_size;
  const std::string_view table = call.choice("table");
  const int64_t columns = table == "longer" ? needed + 2 : table == "shorter" ? needed / 2 : needed;
  // Huge page numbers give slots on both sides of what the slots' dtype can hold.
  const auto most = [&](std::string_view tensor) {
    return call.dtype(tensor) == SAMEBITS_INT64 ? INT64_MAX : INT32_MAX;
  };
  const int64_t first =
      table == "huge_pages" ? std::min(most("slots") / page_size - 1, most("page_table") - 3) : 0;
  const int64_t pages = table == "huge_pages" ? 4 : std::max<int64_t>(4 * kMillion / page_size, 1);
  const auto page = [=](int64_t i, Noise noise) { return first + noise.below(i, pages); };
  call.set("page_size", page_size);
  call.add(
      {"page_table", call.dtype("page_table"), {requests, columns}, indices_below(call, kMillion, page)});
}

void add_missing_selection(Case& call, int64_t rows, DType values) {
  const std::vector<int64_t> shape = {rows,
                                      std::clamp<int64_t>(call.scalar<int64_t>("k"), 0, SAMEBITS_MAX_K)};
  if (!call.find("indices")) call.add("indices", 0, SAMEBITS_INT32, shape);
  if (!call.find("values")) call.add("values", 0, values, shape);
  if (!call.find("slots") && call.find("page_table")) call.add("slots", 0, SAMEBITS_INT32, shape);
}

// A kernel is not asked for an output that it never gives.
void drop_unsupported_outputs(Case& call, const Limits& limits) {
  const size_t knob = call.subject->knob_index("outputs");
  const std::vector<std::string>& choices = call.subject->knobs[knob].choices;
  std::erase_if(call.tensors, [&](const Argument& tensor) {
    for (size_t i = 0; i < choices.size(); i++)
      if (limits.allows(knob, i) && includes(choices[i], tensor.field->name)) return false;
    return tensor.field->is_written() && tensor.field->name != "indices";
  });
}

}  // namespace samebits::properties
