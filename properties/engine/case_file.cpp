#include "engine/case_file.hpp"

#include <algorithm>

#include "engine/errors.hpp"
#include "engine/files.hpp"
#include "engine/footprint.hpp"
#include "engine/text.hpp"

namespace samebits::properties {
namespace {

constexpr uint64_t kLargestRecipe = 1 << 20;

bool is_recipe(std::string_view start) {
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF"))
    if (start.size() > 8 && start[8] != '{') refuse("it is UTF-16 text; save the recipe as UTF-8");
  if (start.starts_with("PK\x03\x04"))
    refuse("it is a zip archive, as torch.save writes; use safetensors.torch.save_file");
  if (start.starts_with("version https")) refuse("it is a Git LFS pointer, not the file itself");
  // A safetensors file begins with a small 64-bit number, and text has no zero bytes.
  return start.substr(0, 8).find('\0') == start.npos;
}

Case resolved(Case call, const Limits& limits) {
  if (call.subject->resolve != nullptr) call.subject->resolve(call, limits);
  return call;
}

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

CaseFile read_case_file(const std::string& path, const Suite& suite, Contents contents) {
  return about(printable(path), [&] {
    InputFile file(path);
    if (file.size == 0) refuse("it is empty");
    const std::string start = file.read_text(std::min<uint64_t>(file.size, 16));
    if (!is_recipe(start)) return read_tensors(path, suite, contents);
    if (file.size > kLargestRecipe)
      refuse("it is no safetensors file, and a recipe of {} bytes is past the limit of {} MiB", file.size,
             kLargestRecipe >> 20);
    return read_recipe(start + file.read_text(file.size - start.size()), suite, contents);
  });
}

Solved solve_case_file(const std::string& path, const Suite& suite, const Limits& limits) {
  Case call = resolved(read_case_file(path, suite).call, limits);
  return about(printable(path), [&] {
    Solved solved(std::move(call));
    poison_written_outputs(solved);
    return solved;
  });
}

uint64_t resolution_of(Case outline, const Limits& limits) {
  return resolved(std::move(outline), limits).hash();
}

void check_call(const Case& call) {
  check_footprint(call);
  if (call.subject->op == nullptr) return;
  Bytes args = call.scalars;
  uintptr_t address = 0;  // never read
  for (const Argument& tensor : call.tensors) {
    address += 2 * kMaxSpanBytes;
    tensor.field->in<Tensor>(args.data(), tensor.number) =
        tensor.laid_out(reinterpret_cast<const std::byte*>(address + tensor.layout.misalignment));
  }
  if (const Status status = call.subject->op->check(args.data()); !status.ok()) refuse("{}", status.message);
}

std::optional<std::string> unsupported_setting(const CaseFile& file, const Target& target) {
  // A built-in backend takes the whole contract, and says so itself when it lacks an arithmetic.
  if (target.origin != Target::kOutside) return std::nullopt;
  const Limits& limits = target.limits;
  const Subject& op = limits.subject();
  if (file.recipe) {
    for (size_t i = 0; i < op.knobs.size(); i++) {
      const Knob& knob = op.knobs[i];
      const int64_t value = file.recipe->values[i];
      // A stricter alignment, or another property to try, does no harm.
      const bool harmless = (knob.name == "alignment" && value >= limits.at_least(i, 1)) ||
                            knob.name == "runs" || (knob.name == "property" && value == 0);
      if (!harmless && !limits.allows(i, value)) return fmt::format("{}={}", knob.name, knob.text(value));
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
