// Explicit tensors as safetensors.
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/case_file.hpp"
#include "engine/errors.hpp"
#include "engine/footprint.hpp"
#include "engine/json.hpp"
#include "engine/runs.hpp"
#include "engine/safetensors.hpp"
#include "engine/text.hpp"

namespace samebits::properties {
namespace {

constexpr std::string_view kExpected = "expected.", kLayout = "layout.", kConditions = "samebits.conditions",
                           kVersion = "samebits.version";

int64_t parse_choice(std::span<const std::string_view> choices, std::string_view text) {
  const auto found = std::ranges::find(choices, lower_case(join(split(text, " \t\r\n"), " ")));
  if (found == choices.end()) refuse("expected {}, got {}", fmt::join(choices, " or "), in_quotes(text));
  return found - choices.begin();
}

int64_t parse_scalar(const Field& field, std::string_view text) {
  constexpr std::string_view kBooleans[] = {"false", "true", "0", "1"};
  if (field.need == Field::kOptional && text == "None") return 0;  // str() of Python's default
  if (field.kind == Field::kBoolean) return parse_choice(kBooleans, text) % 2;
  return field.kind == Field::kChoice ? parse_choice(field.choices, text) : parse_integer(text);
}

std::string scalar_text(const Field& field, int64_t value) {
  if (field.kind == Field::kBoolean) return value ? "true" : "false";
  return field.kind == Field::kChoice ? std::string(field.choices[value]) : std::to_string(value);
}

void add_tensor(Case& call, const StoredTensor& stored) {
  std::vector<std::string> names;
  for (const Field& field : call.subject->signature.fields) {
    for (int i = 0; field.is_tensor() && i < field.count; i++) {
      if (numbered(field.name, i) != stored.name) continue;
      call.add(field.name, i, stored.dtype, stored.shape);
      return;
    }
    if (field.is_tensor()) names.emplace_back(field.name);
  }
  refuse("unknown tensor {}; {} takes {}", in_quotes(stored.name), call.subject->name(), join(names));
}

Argument& tensor_named(Case& call, std::string_view name) {
  const auto found = std::ranges::find(call.tensors, name, &Argument::name);
  if (found == call.tensors.end()) refuse("the case has no tensor {}", in_quotes(name));
  return *found;
}

void read_layout(Argument& tensor, const Json& json) {
  for (const auto& [key, value] : json.object()) {
    if (key == "strides") {
      tensor.layout.strides.clear();
      for (const Json& stride : value.array()) tensor.layout.strides.push_back(stride.integer());
    } else if (key == "misalignment") {
      tensor.layout.misalignment = value.integer();
    } else if (key == "guard") {
      tensor.layout.guard = static_cast<Guard>(parse_choice(kGuardNames, value.string()));
    } else {
      refuse("unknown key {}; expected strides, misalignment or guard", in_quotes(key));
    }
  }
  const auto& [strides, misalignment, guard] = tensor.layout;
  if (strides.size() != tensor.shape.size() || std::ranges::any_of(strides, [](int64_t s) { return s < 0; }))
    refuse("expected {} strides, none negative, got {}", tensor.shape.size(), strides);
  if (misalignment < 0 || misalignment >= kMaxAlignment || misalignment % bytes_of(tensor.dtype) != 0)
    refuse("expected a misalignment below {} and a multiple of {}, got {}", kMaxAlignment,
           bytes_of(tensor.dtype), misalignment);
}

std::string layout_text(const Layout& layout) {
  return fmt::format(R"({{"strides": {}, "misalignment": {}, "guard": "{}"}})", layout.strides,
                     layout.misalignment, kGuardNames[static_cast<int>(layout.guard)]);
}

Conditions parse_conditions(const Subject& op, std::string_view settings) {
  const Recipe knobs(op, settings);
  return conditions_from(knobs, knobs.seed);
}

std::string conditions_text(const Conditions& conditions) {
  return fmt::format("property={} threads={} runs={} alignment={} seed={}",
                     kPropertyNames[static_cast<int>(conditions.property)], conditions.threads,
                     conditions.runs, conditions.alignment, conditions.seed);
}

void read_scalars(Case& call, const Metadata& metadata) {
  for (const Field& field : call.subject->signature.fields) {
    if (field.is_tensor()) continue;
    const auto found = metadata.find(std::string(field.name));
    if (found != metadata.end())
      call.set_scalar(field, about(field.name, [&] { return parse_scalar(field, found->second); }));
    else if (field.need == Field::kRequired)
      refuse("the metadata has no \"{}\", which {} needs", field.name, call.subject->name());
  }
}

void read_other_metadata(CaseFile& file, const Metadata& metadata) {
  const std::span<const Field> fields = file.call.subject->signature.fields;
  for (const auto& entry : metadata) {
    const std::string &key = entry.first, &text = entry.second;
    about(printable(key), [&] {
      const auto field = std::ranges::find(fields, key, &Field::name);
      if (key.starts_with(kLayout))
        read_layout(tensor_named(file.call, key.substr(kLayout.size())), Json::parse(text));
      else if (key == kConditions)
        file.call.conditions = parse_conditions(*file.call.subject, text);
      else if (field != fields.end() && field->is_tensor())
        refuse("expected a tensor, got metadata");
      else if (field == fields.end() && key != "op" && key != "format" && key != kVersion)
        file.ignored_metadata.push_back(key);
    });
  }
}

void check_shared_addresses(const Argument& tensor) {
  if (!may_overlap(tensor)) return;
  if (span_bytes(tensor.laid_out(nullptr)) > kMaxCaseBytes)
    refuse("{}: its strides both overlap and pass the limit of {} GiB", tensor.name(), kMaxCaseBytes >> 30);
  if (settled_values(tensor) != tensor.values)
    refuse("{}: its strides give different values the same address", tensor.name());
}

void read_recorded(Case& call, SafetensorsReader& reader, const StoredTensor& stored, Contents contents) {
  Argument& tensor = tensor_named(call, stored.name.substr(kExpected.size()));
  if (!tensor.field->is_written()) refuse("{} is an input", tensor.name());
  if (stored.dtype != tensor.dtype || stored.shape != tensor.shape)
    refuse("expected {} {}, got {} {}", name_of(tensor.dtype), tensor.shape, name_of(stored.dtype),
           stored.shape);
  if (contents == Contents::kWhole) reader.read(stored.name, tensor.recorded.emplace(tensor.bytes()));
}

const Subject& op_of(const Metadata& metadata, const Suite& suite) {
  const auto version = metadata.find(std::string(kVersion));
  if (version != metadata.end() && version->second != std::to_string(kFormatVersion))
    refuse("this samebits reads format version {}, and the file has {}", kFormatVersion,
           in_quotes(version->second));
  if (!metadata.contains("op")) refuse("the metadata has no \"op\"");
  return suite.op(metadata.at("op"));
}

}  // namespace

CaseFile read_tensors(const std::string& path, const Suite& suite, Contents contents) {
  SafetensorsReader reader(path);
  CaseFile file = {Case(op_of(reader.metadata(), suite))};
  Case& call = file.call;
  read_scalars(call, reader.metadata());
  for (const StoredTensor& stored : reader.tensors())
    if (!stored.name.starts_with(kExpected)) add_tensor(call, stored);
  // A saved failure is the whole call.
  if (call.subject->add_outputs != nullptr && !reader.metadata().contains(std::string(kConditions)))
    call.subject->add_outputs(call);
  read_other_metadata(file, reader.metadata());
  check_call(call);

  for (Argument& tensor : call.tensors) {
    if (contents == Contents::kOutline && !tensor.is_shown()) continue;
    tensor.values.resize(tensor.bytes());
    if (std::ranges::count(reader.tensors(), tensor.name(), &StoredTensor::name))
      reader.read(tensor.name(), tensor.values);
    else
      std::ranges::fill(tensor.values, kPoison);
    check_shared_addresses(tensor);
  }
  for (const StoredTensor& stored : reader.tensors())
    if (stored.name.starts_with(kExpected))
      about(printable(stored.name), [&] { read_recorded(call, reader, stored, contents); });
  return file;
}

void write_tensors(const std::string& path, const Case& call) {
  Metadata metadata = {{"op", std::string(call.subject->name())},
                       {std::string(kVersion), std::to_string(kFormatVersion)},
                       {std::string(kConditions), conditions_text(call.conditions)}};
  for (const Field& field : call.subject->signature.fields)
    if (!field.is_tensor()) metadata[std::string(field.name)] = scalar_text(field, call.scalar_value(field));
  std::vector<std::pair<StoredTensor, std::span<const std::byte>>> tensors;
  for (const Argument& tensor : call.tensors) {
    metadata[std::string(kLayout) + tensor.name()] = layout_text(tensor.layout);
    tensors.push_back({{tensor.name(), tensor.dtype, tensor.shape}, tensor.values});
    if (tensor.recorded)
      tensors.push_back(
          {{std::string(kExpected) + tensor.name(), tensor.dtype, tensor.shape}, *tensor.recorded});
  }
  write_safetensors(path, metadata, std::move(tensors));
}

void write_results(const std::string& path, const Case& call, const Results& results) {
  std::vector<std::pair<StoredTensor, std::span<const std::byte>>> tensors;
  for (size_t i = 0; i < call.tensors.size(); i++) {
    const Argument& tensor = call.tensors[i];
    if (tensor.field->is_written())
      tensors.push_back({{tensor.name(), tensor.dtype, tensor.shape}, results[i]});
  }
  write_safetensors(path, {{"op", std::string(call.subject->name())}}, std::move(tensors));
}

}  // namespace samebits::properties
