#include "run.hpp"

#include <tvm/ffi/extra/c_env_api.h>

#include <memory>

#include "engine/errors.hpp"
#include "engine/text.hpp"
#include "outputs.hpp"

namespace samebits::python {
namespace {

// Nothing stands for the reference.
std::optional<Backend> backend_named(const Subject& op, const TVMFFIAny& value) {
  if (value.type_index == kTVMFFINone) return SAMEBITS_AUTO;
  const std::optional<std::string_view> name = as_text(value);
  if (!name)
    throw TypeError(fmt::format("{}: backend: expected a string, got {}", op.name(), kind_of(value)));
  if (name == "reference") return std::nullopt;
  if (name == name_of(SAMEBITS_AUTO)) return SAMEBITS_AUTO;
  for (const Backend backend : kBackends)
    if (name == name_of(backend)) return backend;
  std::vector<std::string> names = {"auto", "reference"};
  for (const Backend backend : kBackends) names.emplace_back(name_of(backend));
  properties::refuse("{}: backend: expected one of {}, got {}", op.name(), properties::join(names),
                     properties::in_quotes(*name));
}

// One call's scratch memory. On a GPU it comes from PyTorch's caching allocator, as a temporary tensor would:
// a freed block is reused only by later work on the same stream, and a graph being captured keeps it in its
// pool.
class Workspace {
 public:
  Workspace(size_t bytes, Device device) {
    if (bytes == 0) return;
    if (device.kind == SAMEBITS_CPU) {
      host_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
      return;
    }
    auto extent = static_cast<int64_t>(bytes);
    DLTensor prototype = {nullptr, {kDLCUDA, device.index}, 1, {kDLUInt, 8, 1}, &extent, nullptr, 0};
    must_succeed(TVMFFIEnvTensorAlloc(&prototype, &tensor_));
  }
  ~Workspace() {
    if (tensor_ != nullptr) TVMFFIObjectDecRef(tensor_);
  }
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  void* data() const { return tensor_ != nullptr ? TVMFFITensorGetDLTensorPtr(tensor_)->data : host_.get(); }

 private:
  std::unique_ptr<std::byte[]> host_;
  TVMFFIObjectHandle tensor_ = nullptr;
};

void run_on(Backend backend, const Arguments& arguments) {
  const Op& op = *arguments.op.op;
  const Device device = arguments.device;
  Context context = {.backend = backend};
  if (device.kind == SAMEBITS_GPU) context.stream = TVMFFIEnvGetStream(kDLCUDA, device.index);
  Plan plan = {};
  require_ok(op.plan(arguments.data(), context, plan));
  const Workspace workspace(plan.workspace_bytes, device);
  context.workspace = workspace.data(), context.workspace_bytes = plan.workspace_bytes;
  require_ok(op.run(arguments.data(), context));
}

}  // namespace

TVMFFIAny run(const Subject& op, Values values) {
  const Arguments arguments(op, values.first(values.size() - 1));
  const std::optional<Backend> backend = backend_named(op, values.back());
  if (arguments.wanted != 0) {
    const properties::Case outline = outline_of(arguments);
    check_with_outputs(arguments, outline);
    return text_value(changes_for(arguments, outline));
  }
  if (backend)
    run_on(*backend, arguments);
  else
    require_ok(op.reference(arguments.data()));
  return integer_value(arguments.given);
}

}  // namespace samebits::python
