#include "engine/case.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "engine/errors.hpp"
#include "engine/noise.hpp"
#include "engine/subject.hpp"
#include "engine/text.hpp"
#include "samebits/reference_parts.hpp"

namespace samebits::properties {
namespace {

// Empty dimensions count as 1: a loop over the others costs time even when they hold nothing.
void check_size(const Argument& tensor, int64_t room, int64_t limit) {
  if (tensor.shape.size() > SAMEBITS_MAX_RANK)
    refuse("{}: rank {} is past the limit of {}", tensor.name(), tensor.shape.size(), SAMEBITS_MAX_RANK);
  __int128_t bytes = bytes_of(tensor.dtype);
  for (const int64_t extent : tensor.shape) {
    if (extent < 0) refuse("{}: shape {} has a negative extent", tensor.name(), tensor.shape);
    bytes *= std::max<int64_t>(extent, 1);
    if (bytes > room)
      refuse("{}: shape {} takes the case past the limit of {} GiB", tensor.name(), tensor.shape,
             limit >> 30);
  }
}

std::string describe_tensor(const Argument& tensor) {
  std::string text = fmt::format("{}: {} {}", tensor.name(), name_of(tensor.dtype), tensor.shape);
  const Layout& layout = tensor.layout;
  if (!is_dense(tensor.laid_out(nullptr))) text += fmt::format(", strides {}", layout.strides);
  if (layout.misalignment != 0) text += fmt::format(", at byte {} of {}", layout.misalignment, kMaxAlignment);
  if (!tensor.is_shown() || tensor.values.empty()) return text;
  std::vector<int64_t> values(tensor.elements());
  for (size_t i = 0; i < values.size(); i++)
    values[i] = reference::load_index(tensor.dense_view(tensor.values.data()), {}, i);
  return fmt::format("{} = {}", text, values);
}

}  // namespace

int64_t scalar_in(const void* args, const Field& field) {
  if (field.kind == Field::kBoolean) return field.in<bool>(args);
  return field.kind == Field::kChoice ? field.in<int32_t>(args) : field.in<int64_t>(args);
}

Case::Case(const Subject& op) : subject(&op), scalars(op.signature.args_bytes) {
  std::memset(scalars.data(), 0, scalars.size());
}

const Field& Case::field(std::string_view name) const {
  for (const Field& one : subject->signature.fields)
    if (one.name == name) return one;
  refuse("{} has no argument {}", subject->name(), in_quotes(name));
}

void Case::set_scalar(const Field& field, int64_t value) {
  if (field.kind == Field::kBoolean)
    field.in<bool>(scalars.data()) = value != 0;
  else if (field.kind == Field::kChoice)
    field.in<int32_t>(scalars.data()) = static_cast<int32_t>(value);
  else
    field.in<int64_t>(scalars.data()) = value;
}

const Argument* Case::find(std::string_view name, int number) const {
  for (const Argument& tensor : tensors)
    if (tensor.field->name == name && tensor.number == number) return &tensor;
  return nullptr;
}

Argument& Case::add(std::string_view name, int number, DType dtype, std::vector<int64_t> shape) {
  Argument tensor = {&field(name), number, dtype, std::move(shape)};
  check_size(tensor, most_bytes - bytes(), most_bytes);
  const Tensor dense = tensor.dense_view(nullptr);
  tensor.layout.strides.assign(dense.strides, dense.strides + dense.rank);
  // In the signature's order, so that a case lies in memory the same way whatever it was read from.
  const auto place = std::ranges::find_if(tensors, [&](const Argument& other) {
    return std::pair(other.field, other.number) > std::pair(tensor.field, number);
  });
  return *tensors.insert(place, std::move(tensor));
}

int64_t Case::elements() const {
  int64_t total = 0;
  for (const Argument& tensor : tensors) total += tensor.elements();
  return total;
}

int64_t Case::bytes() const {
  int64_t total = 0;
  for (const Argument& tensor : tensors) total += tensor.bytes();
  return total;
}

Results Case::untouched_results() const {
  Results results(tensors.size());
  for (size_t i = 0; i < tensors.size(); i++)
    if (tensors[i].field->is_written()) results[i] = tensors[i].values;
  return results;
}

Bytes Case::bind(const Results* results) const {
  Bytes args = scalars;
  for (size_t i = 0; i < tensors.size(); i++) {
    const Argument& tensor = tensors[i];
    const Bytes& values = results != nullptr && tensor.field->is_written() ? (*results)[i] : tensor.values;
    tensor.field->in<Tensor>(args.data(), tensor.number) = tensor.dense_view(values.data());
  }
  return args;
}

uint64_t Case::hash() const {
  // Names, not positions, and no zero scalars: an op may gain arguments without changing old hashes.
  uint64_t sum = 0;
  for (const Field& field : subject->signature.fields)
    if (!field.is_tensor() && scalar_value(field) != 0) sum += Noise(scalar_value(field)).fork(field.name)(0);
  for (const Argument& tensor : tensors)
    sum += Noise(tensor.layout.misalignment)
               .fork(tensor.name())
               .fork(name_of(tensor.dtype))
               .absorb(std::as_bytes(std::span(tensor.shape)))
               .absorb(std::as_bytes(std::span(tensor.layout.strides)))
               .absorb(tensor.values)(0);
  return sum;
}

std::string Case::describe() const {
  std::vector<std::string> lines, settings;
  lines.reserve(tensors.size() + 1);
  for (const Argument& tensor : tensors) lines.push_back(describe_tensor(tensor));
  for (const Field& field : subject->signature.fields) {
    if (field.is_tensor() || (field.need == Field::kOptional && scalar_value(field) == 0)) continue;
    const int64_t value = scalar_value(field);
    settings.push_back(field.kind == Field::kChoice ? fmt::format("{} = {}", field.name, field.choices[value])
                                                    : fmt::format("{} = {}", field.name, value));
  }
  if (!settings.empty()) lines.push_back(join(settings));
  return join(lines, "\n");
}

}  // namespace samebits::properties
