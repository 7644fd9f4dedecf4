#include "describe.hpp"

#include <fmt/ranges.h>

#include "engine/text.hpp"

namespace samebits::python {
namespace {

using properties::join;

std::string describe_field(const Field& field) {
  constexpr std::string_view kKinds[] = {"input", "output", "in_place", "integer", "boolean", "choice"};
  static_assert(std::size(kKinds) == Field::kChoice + 1);
  return fmt::format(R"({{"name": "{}", "kind": "{}", "optional": {}, "count": {}, "choices": {}}})",
                     field.name, kKinds[field.kind], field.need == Field::kOptional, field.count,
                     field.choices);
}

std::string describe_value(const Field& field, const void* args) {
  if (field.is_tensor()) {
    std::vector<std::string> tensors;
    for (int i = 0; i < field.count && present(field.in<Tensor>(args, i)); i++)
      tensors.push_back(describe_tensor(field.in<Tensor>(args, i)));
    return fmt::format("[{}]", join(tensors));
  }
  const int64_t value = properties::scalar_in(args, field);
  if (field.kind == Field::kBoolean) return value != 0 ? "true" : "false";
  if (field.kind == Field::kChoice) return fmt::format(R"("{}")", field.choices[value]);
  return value == 0 && field.need == Field::kOptional ? "null" : std::to_string(value);
}

}  // namespace

std::string describe_suite(const properties::Suite& suite) {
  std::vector<std::string> dtypes, ops;
  for (const DTypeInfo& dtype : kDTypes) dtypes.emplace_back(dtype.name);
  for (const properties::Subject* op : suite.ops()) {
    std::vector<std::string> fields;
    for (const Field& field : op->signature.fields) fields.push_back(describe_field(field));
    ops.push_back(fmt::format(R"("{}": [{}])", op->name(), join(fields)));
  }
  return fmt::format(R"({{"version": "{}", "dtypes": {}, "ops": {{{}}}}})", SAMEBITS_VERSION, dtypes,
                     join(ops));
}

std::string describe_tensor(const Tensor& tensor) {
  return fmt::format(R"({{"address": {}, "dtype": "{}", "shape": {}, "strides": {}}})",
                     reinterpret_cast<uintptr_t>(tensor.data), name_of(tensor.dtype),
                     std::span(tensor.shape, tensor.rank), std::span(tensor.strides, tensor.rank));
}

std::string describe_call(const Signature& signature, const void* args) {
  std::vector<std::string> members;
  for (const Field& field : signature.fields)
    members.push_back(fmt::format(R"("{}": {})", field.name, describe_value(field, args)));
  return fmt::format("{{{}}}", join(members));
}

}  // namespace samebits::python
