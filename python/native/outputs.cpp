#include "outputs.hpp"

#include <fmt/ranges.h>

#include "engine/errors.hpp"
#include "engine/text.hpp"

namespace samebits::python {
namespace {

using properties::Argument;
using properties::Case;

template <class Visit>
void for_each_output(const Subject& op, const Visit& visit) {
  uint32_t bit = 1;
  for (const Field& field : op.signature.fields)
    if (field.kind == Field::kOutput) visit(field, std::exchange(bit, bit << 1));
}

// Too large to measure without overflow. Every op refuses such a view.
bool is_absurd(const Tensor& tensor) {
  double elements = 1;
  for (int d = 0; d < std::min(tensor.rank, SAMEBITS_MAX_RANK); d++)
    elements *= static_cast<double>(std::max<int64_t>(tensor.shape[d], 1));
  return tensor.rank > SAMEBITS_MAX_RANK || elements > 0x1p56;
}

Argument outline_of(const Field& field, int number, const Tensor& tensor) {
  const auto misalignment = reinterpret_cast<uintptr_t>(tensor.data) % properties::kMaxAlignment;
  return {&field,
          number,
          tensor.dtype,
          {tensor.shape, tensor.shape + tensor.rank},
          {{tensor.strides, tensor.strides + tensor.rank}, static_cast<int64_t>(misalignment)}};
}

}  // namespace

Case outline_of(const Arguments& arguments) {
  const Subject& op = arguments.op;
  Case call(op);
  call.most_bytes = INT64_MAX;
  for (const Field& field : op.signature.fields) {
    if (!field.is_tensor()) call.set_scalar(field, properties::scalar_in(arguments.data(), field));
    for (int i = 0; field.is_tensor() && i < field.count; i++) {
      const auto& tensor = field.in<Tensor>(arguments.data(), i);
      if (is_absurd(tensor)) require_ok(op.op->check(arguments.data()));
      if (present(tensor)) call.tensors.push_back(outline_of(field, i, tensor));
    }
  }
  if (arguments.wanted != 0 && op.add_outputs != nullptr)
    properties::about(op.name(), [&] { op.add_outputs(call); });
  for_each_output(op, [&](const Field& field, uint32_t bit) {
    if (!((arguments.given | arguments.wanted) & bit))
      std::erase_if(call.tensors, [&](const Argument& tensor) { return tensor.field == &field; });
    if ((arguments.demanded & bit) && call.find(field.name) == nullptr)
      properties::refuse("{}: {}: these arguments give no such output", op.name(), field.name);
  });
  return call;
}

void check_with_outputs(const Arguments& arguments, const Case& outline) {
  Arguments completed = arguments;
  for_each_output(arguments.op, [&](const Field& field, uint32_t bit) {
    const Argument* output = outline.find(field.name);
    // Past any real address, and never read.
    const auto* address = reinterpret_cast<const std::byte*>(uintptr_t{bit} << 60);
    if (output != nullptr && (arguments.wanted & bit))
      field.in<Tensor>(completed.data()) = output->laid_out(address, arguments.device);
  });
  require_ok(arguments.op.op->check(completed.data()));
}

std::string changes_for(const Arguments& arguments, const Case& outline) {
  const std::span<const Field> fields = arguments.op.signature.fields;
  std::vector<std::string> changes;
  for (const Field& field : fields)
    if (!field.is_tensor() && outline.scalar_value(field) != properties::scalar_in(arguments.data(), field))
      changes.push_back(fmt::format("[{}, {}]", &field - fields.data(), outline.scalar_value(field)));
  for_each_output(arguments.op, [&](const Field& field, uint32_t bit) {
    if (!(arguments.wanted & bit)) return;
    const Argument* output = outline.find(field.name);
    const ptrdiff_t position = &field - fields.data();
    changes.push_back(output
                          ? fmt::format(R"([{}, "{}", {}])", position, name_of(output->dtype), output->shape)
                          : fmt::format("[{}, false]", position));
  });
  return fmt::format("[{}]", properties::join(changes));
}

}  // namespace samebits::python
