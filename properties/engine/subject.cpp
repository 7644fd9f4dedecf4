#include "engine/subject.hpp"

#include <algorithm>

#include "engine/errors.hpp"
#include "engine/text.hpp"

namespace samebits::properties {
namespace {

Knob as_layout(Knob knob) {
  knob.role = Knob::kLayout, knob.shrinking = Knob::kLowered;
  return knob;
}

Knob with_simplest(Knob knob, int64_t simplest) {
  knob.simplest = simplest;
  return knob;
}

Knob treated(Knob knob, Knob::Shrinking shrinking, Knob::Leeway leeway) {
  knob.shrinking = shrinking, knob.leeway = leeway;
  return knob;
}

Knob first_or_any(std::string name, Weighted<std::string_view> first,
                  const std::vector<std::string_view>& others, int weight_of_others) {
  std::vector<Weighted<std::string_view>> choices = {
      {first.value, first.weight * std::max<int>(others.size(), 1)}};
  for (const std::string_view other : others) choices.push_back({other, weight_of_others});
  return as_layout(choice_knob(std::move(name), choices));
}

void add_layout_knobs(OpDescription& op) {
  std::vector<Knob>& knobs = op.knobs;
  const Knob alignment = number_knob("alignment", 1, kMaxAlignment, {{6, 1}, {1, 4}, {1, 8}, {2, 16}});
  knobs.push_back(treated(as_layout(with_simplest(alignment, kMaxAlignment)), Knob::kVaried, Knob::kLarger));
  knobs.push_back(choice_knob("guard", {{kGuardNames[0], 2}, {kGuardNames[1], 1}}));
  knobs.push_back(first_or_any("far", {"none", 94}, op.far, 4));
  if (!op.far.empty()) knobs.back().bands[1].weight += 2 * static_cast<int>(op.far.size());
  for (const Field& field : op.signature.fields) {
    if (!field.is_tensor()) continue;
    const std::string name(field.name);
    knobs.push_back(as_layout(number_knob(name + ".gap", 0, 1 << 24, {{10, 0}, {8, 1, 8}, {2, 9, 80}})));
    knobs.push_back(
        as_layout(number_knob(name + ".offset", 0, kMaxAlignment, {{6, 0}, {3, 1, 3}, {1, 4, 40}})));
    knobs.push_back(as_layout(number_knob(name + ".pitch", 1, 1 << 16, {{1, 1}})));
  }
}

void add_condition_knobs(OpDescription& op) {
  std::vector<Weighted<std::string_view>> properties;
  for (const std::string_view name : kPropertyNames)
    properties.push_back({name, properties.empty() ? 12 : 1});
  op.knobs.push_back(treated(choice_knob("property", properties), Knob::kLowered, Knob::kSimplest));
  op.knobs.push_back(
      with_simplest(number_knob("threads", 0, 256, {{1, 0}, {4, 1}, {3, 2, 4}, {2, 5, 16}}), 1));
  op.knobs.push_back(treated(number_knob("runs", 1, 10000, {{1, 1}}), Knob::kKept, Knob::kAny));
}

void add_shared_classes(OpDescription& op) {
  const auto any_tensor = [&](std::string name, bool (*holds)(const Argument&)) {
    op.classes.push_back(
        {std::move(name), [holds](const Case& call) { return std::ranges::any_of(call.tensors, holds); }});
  };
  any_tensor("strided", [](const Argument& one) { return !is_dense(one.laid_out(nullptr)); });
  any_tensor("misaligned", [](const Argument& one) { return one.layout.misalignment % 16 != 0; });
  any_tensor("guard page before", [](const Argument& one) { return one.layout.guard == Guard::kStart; });
  any_tensor("guard page after", [](const Argument& one) { return one.layout.guard == Guard::kEnd; });
  if (!op.far.empty())
    any_tensor("offsets past 2^32", [](const Argument& one) {
      return span_bytes(one.laid_out(nullptr)) / bytes_of(one.dtype) >> 32 > 0;
    });
}

}  // namespace

Knob order_knob(std::string_view tensor, const std::vector<std::string_view>& beside_plain) {
  return treated(first_or_any(fmt::format("{}.order", tensor), {"plain", 2}, beside_plain, 3), Knob::kVaried,
                 Knob::kNoOther);
}

Subject::Subject(OpDescription description) : OpDescription(std::move(description)) {
  add_layout_knobs(*this);
  add_condition_knobs(*this);
  add_shared_classes(*this);
  if (classes.size() > 64) refuse("{}: expected at most 64 input classes, got {}", name(), classes.size());
  for (size_t i = 0; i < knobs.size(); i++)
    if (!knob_indices_.emplace(knobs[i].name, i).second)
      refuse("{}: two knobs are named {}", name(), knobs[i].name);
}

std::optional<size_t> Subject::find_knob(std::string_view name) const {
  const auto found = knob_indices_.find(name);
  return found == knob_indices_.end() ? std::nullopt : std::optional(found->second);
}

size_t Subject::knob_index(std::string_view name) const {
  if (const std::optional<size_t> index = find_knob(name)) return *index;
  refuse_knob(name);
}

void Subject::refuse_knob(std::string_view name) const {
  refuse("{0} has no knob {1}; `samebits list {0}` names them", this->name(), in_quotes(name));
}

}  // namespace samebits::properties
