#include "core/dispatch.hpp"

#include "core/threads.hpp"
#include "cuda/devices.hpp"

namespace samebits {
namespace {

thread_local std::string last_c_error;

template <class Body>
Status as_status(const Signature& signature, const Body& body) {
  try {
    body();
    return {};
  } catch (const Error& error) {
    return {error.code, concat(signature.name, ": ", error.what())};
  } catch (const std::exception& error) {
    return {SAMEBITS_RUNTIME_ERROR, concat(signature.name, ": ", error.what())};
  }
}

Backend choose_backend(Backend wanted, Device device) {
  check_range("backend", wanted, SAMEBITS_AUTO, std::ssize(kBackends));
  const Backend backend = wanted == SAMEBITS_AUTO ? best_backend(device) : wanted;
  if (device_kind_of(backend) != device.kind)
    fail(SAMEBITS_INVALID_ARGUMENT, "backend: expected one for tensors on ",
         device.kind == SAMEBITS_CPU ? "the CPU" : "a GPU", ", got ", name_of(backend));
  if (const std::string reason = why_unavailable(backend, device.index); !reason.empty())
    fail(SAMEBITS_UNSUPPORTED, "backend: ", name_of(backend), " is unavailable: ", reason);
  return backend;
}

Status check_layout(const Signature& signature, Layout layout) {
  if (layout.abi_version == SAMEBITS_ABI_VERSION && layout.args_bytes == signature.args_bytes) return {};
  return {SAMEBITS_UNSUPPORTED,
          concat(signature.name, ": args: expected ABI version ", SAMEBITS_ABI_VERSION, " with ",
                 signature.args_bytes, " bytes, got version ", layout.abi_version, " with ",
                 layout.args_bytes, "; compile against this library's header")};
}

samebits_code to_c(Status status) {
  if (!status.ok()) last_c_error = std::move(status.message);
  return status.code;
}

}  // namespace

Plan Dispatcher::make_plan(const void* args, const Context& context, Resources& resources) const {
  const Device device = check_fields(signature, args);
  check_rules(args);
  const Backend backend = choose_backend(context.backend, device);
  if (device.kind == SAMEBITS_CPU) {
    resources.executor = executor_or_default(context.executor);
  } else {
    resources.stream = context.stream;
    resources.gpu_index = device.index;
    resources.multiprocessors = gpu_properties(device.index).multiprocessors;
  }
  Plan plan = choose_kernel(backend, args, resources);
  if (plan.workspace_bytes > 0) plan.workspace_bytes += kWorkspaceAlignment - 1;
  return plan;
}

Plan Dispatcher::choose_kernel(Backend backend, const void* args, const Resources& resources) const {
  const char* reason = "it has no kernel";
  const Backend lowest = device_kind_of(backend) == SAMEBITS_CPU ? SAMEBITS_GENERIC : SAMEBITS_CUDA;
  for (Backend tier = backend; tier >= lowest; tier = static_cast<Backend>(tier - 1)) {
    if (!has_kernel(tier)) continue;
    reason = declines(tier, args);
    if (reason == nullptr) return {tier, workspace_bytes(tier, args, resources)};
  }
  fail(SAMEBITS_UNSUPPORTED, "backend: ", name_of(backend), " cannot run this call: ", reason);
}

Status Dispatcher::check(const void* args) const {
  return as_status(signature, [&] {
    check_fields(signature, args);
    check_rules(args);
    check_no_overlap(signature, args);
  });
}

Status Dispatcher::plan(const void* args, const Context& context, Plan& plan) const {
  Resources resources = {};
  return as_status(signature, [&] { plan = make_plan(args, context, resources); });
}

Status Dispatcher::run(const void* args, const Context& context) const {
  return as_status(signature, [&] {
    Resources resources = {};
    const Plan plan = make_plan(args, context, resources);
    const size_t given = context.workspace == nullptr ? 0 : context.workspace_bytes;
    if (given < plan.workspace_bytes)
      fail(SAMEBITS_INVALID_ARGUMENT, "workspace: expected at least ", plan.workspace_bytes, " bytes, got ",
           given);
    check_no_overlap(signature, args, context.workspace, plan.workspace_bytes);
    if (plan.workspace_bytes > 0)
      resources.workspace = static_cast<std::byte*>(context.workspace) +
                            -reinterpret_cast<uintptr_t>(context.workspace) % kWorkspaceAlignment;

    if (device_kind_of(plan.kernel) == SAMEBITS_GPU) {
      const CurrentGpu current(resources.gpu_index);
      launch(plan.kernel, args, resources);
    } else {
      const StandardFloatMode float_mode;
      launch(plan.kernel, args, resources);
    }
  });
}

samebits_code run_from_c(const Op& op, Layout layout, const void* args, const Context* context) {
  if (Status status = check_layout(op.signature, layout); !status.ok()) return to_c(std::move(status));
  return to_c(op.run(args, context ? *context : Context{}));
}

samebits_code plan_from_c(const Op& op, Layout layout, const void* args, const Context* context, Plan* plan) {
  if (Status status = check_layout(op.signature, layout); !status.ok()) return to_c(std::move(status));
  if (plan == nullptr)
    return to_c({SAMEBITS_INVALID_ARGUMENT,
                 concat(op.signature.name, ": plan: expected a struct, got a null pointer")});
  return to_c(op.plan(args, context ? *context : Context{}, *plan));
}

}  // namespace samebits

const char* samebits_last_error() { return samebits::last_c_error.c_str(); }
