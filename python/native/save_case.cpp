#include "save_case.hpp"

#include "describe.hpp"
#include "engine/case_file.hpp"
#include "engine/errors.hpp"
#include "engine/files.hpp"
#include "engine/text.hpp"
#include "outputs.hpp"

namespace samebits::python {
namespace {

using namespace properties;

Bytes fetched(TVMFFIObjectHandle fetch, const std::string& name, const Argument& tensor) {
  Bytes values(tensor.bytes());
  const std::string description = describe_tensor(tensor.dense_view(values.data()));
  TVMFFIAny passed[] = {{}, integer_value(tensor.number), {}}, result = {};
  passed[0].type_index = passed[2].type_index = kTVMFFIRawStr;
  passed[0].v_c_str = name.c_str(), passed[2].v_c_str = description.c_str();
  must_succeed(TVMFFIFunctionCall(fetch, passed, std::size(passed), &result));
  return values;
}

}  // namespace

void save_case(const std::string& path, const Arguments& arguments, const std::vector<std::string>& expected,
               TVMFFIObjectHandle fetch) {
  Case call = outline_of(arguments);
  check_with_outputs(arguments, call);
  about(arguments.op.name(), [&] {
    if (call.bytes() > kMaxCaseBytes)
      refuse("its tensors have {} bytes, past a case's limit of {} GiB", call.bytes(), kMaxCaseBytes >> 30);
    check_call(call);
  });
  check_writable(path);
  for (const std::string& name : expected) {
    const auto tensor = std::ranges::find(call.tensors, name, &Argument::name);
    if (tensor == call.tensors.end() || !tensor->field->is_written())
      refuse("{}: expected: this call writes no tensor {}", arguments.op.name(), in_quotes(name));
    tensor->recorded = fetched(fetch, "expected." + name, *tensor);
  }
  for (Argument& tensor : call.tensors) {
    if (present(tensor.field->in<Tensor>(arguments.data(), tensor.number)))
      tensor.values = fetched(fetch, std::string(tensor.field->name), tensor);
    else
      std::ranges::fill(tensor.values = Bytes(tensor.bytes()), kPoison);
  }
  write_tensors(path, call);
}

}  // namespace samebits::python
