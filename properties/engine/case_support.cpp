// Holds a case file against a kernel's limits.
#include <algorithm>

#include "engine/case_file.hpp"
#include "engine/errors.hpp"
#include "engine/text.hpp"

namespace samebits::properties {
namespace {

// The knobs that can be read off explicit tensors.
std::vector<std::pair<std::string, std::string>> evident_settings(const Case& call) {
  std::vector<std::pair<std::string, std::string>> settings;
  settings.reserve(call.tensors.size());
  for (const Argument& tensor : call.tensors)
    settings.emplace_back(tensor.name() + ".dtype", name_of(tensor.dtype));
  for (const Field& field : call.subject->signature.fields) {
    const int64_t value = field.is_tensor() ? 0 : call.scalar_value(field);
    if (field.kind == Field::kChoice)
      settings.emplace_back(field.name, field.choices[value]);
    else if (value != 0)
      settings.emplace_back(field.name, std::to_string(value));
  }
  const auto implied = call.subject->implied_settings;
  for (const std::string& setting : split(implied ? implied(call) : "", " "))
    settings.emplace_back(setting.substr(0, setting.find('=')), setting.substr(setting.find('=') + 1));
  return settings;
}

std::optional<std::string> unsupported_layout(const Argument& tensor, const Limits& limits) {
  const auto least = [&](std::string_view prefix, std::string_view knob) {
    return limits.at_least(limits.subject().knob_index(std::string(prefix).append(knob)), 1);
  };
  const std::string_view name = tensor.field->name;
  const bool has_rows = tensor.shape.size() > 1 && tensor.shape[0] > 1;
  if (tensor.layout.misalignment % least("", "alignment") != 0) return "the alignment of " + tensor.name();
  if ((!is_dense(tensor.laid_out(nullptr)) && least(name, ".gap") == 0) ||
      (has_rows && tensor.layout.strides[0] * bytes_of(tensor.dtype) % least(name, ".pitch") != 0))
    return "the strides of " + tensor.name();
  return std::nullopt;
}

}  // namespace

std::optional<std::string> unsupported_setting(const CaseFile& file, const Target& target) {
  // A built-in backend takes the whole contract, and says so itself when it lacks an arithmetic.
  if (target.origin != Target::kOutside) return std::nullopt;
  const Limits& limits = target.limits;
  const Subject& op = limits.subject();
  if (file.recipe) {
    for (size_t i = 0; i < op.knobs.size(); i++) {
      const Knob& knob = op.knobs[i];
      const int64_t value = file.recipe->values[i];
      if (!limits.tolerates(i, value)) return fmt::format("{}={}", knob.name, knob.text(value));
    }
    return std::nullopt;
  }
  for (const Argument& tensor : file.call.tensors)
    if (auto layout = unsupported_layout(tensor, limits)) return layout;
  for (const auto& [name, text] : evident_settings(file.call)) {
    const std::optional<size_t> i = op.find_knob(name);
    if (!i || !limits.is_narrowed(*i)) continue;
    const std::vector<std::string>& choices = op.knobs[*i].choices;
    const int64_t value =
        choices.empty() ? parse_integer(text) : std::ranges::find(choices, text) - choices.begin();
    if (!limits.allows(*i, value) && text != "native") return fmt::format("{}={}", name, text);
  }
  return std::nullopt;
}

}  // namespace samebits::properties
