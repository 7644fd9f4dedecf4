// From an op's checks and its list of kernels to the Op that users call.
#pragma once

#include <span>

#include "core/checks.hpp"
#include "core/resources.hpp"
#include "samebits/op.hpp"

namespace samebits {

// One tier's implementation of an op. Its functions report failure by throwing an Error.
template <class Args>
struct Kernel {
  Backend backend;
  void (*run)(const Args&, const Resources&);
  size_t (*workspace_bytes)(const Args&, const Resources&) = nullptr;
  // Why this kernel does not take a valid call, or null if it does. The next tier down is then asked.
  const char* (*declines)(const Args&) = nullptr;
};

// The part of dispatch that is the same for every argument struct.
class Dispatcher : public Op {
 public:
  Status check(const void* args) const final;
  Status plan(const void* args, const Context& context, Plan& plan) const final;
  Status run(const void* args, const Context& context) const final;

  // The two steps after the checks. An op whose own checks cover this one may take them itself.
  Plan choose_kernel(Backend backend, const void* args, const Resources& resources) const;
  virtual void launch(Backend kernel, const void* args, const Resources& resources) const = 0;

 protected:
  using Op::Op;
  ~Dispatcher() = default;

 private:
  virtual void check_rules(const void* args) const = 0;
  virtual const char* declines(Backend kernel, const void* args) const = 0;
  virtual size_t workspace_bytes(Backend kernel, const void* args, const Resources& resources) const = 0;

  Plan make_plan(const void* args, const Context& context, Resources& resources) const;
};

template <class Args>
class KernelTable final : public Dispatcher {
 public:
  constexpr KernelTable(std::string_view name, std::span<const Field> fields, void (*rules)(const Args&),
                        std::span<const Kernel<Args>> kernels)
      : Dispatcher({name, sizeof(Args), fields}), rules_(rules) {
    for (const Kernel<Args>& kernel : kernels) kernels_[kernel.backend] = kernel;
  }

  bool has_kernel(Backend backend) const override { return kernels_[backend].run != nullptr; }
  void launch(Backend kernel, const void* args, const Resources& resources) const override {
    kernels_[kernel].run(typed(args), resources);
  }

 private:
  static const Args& typed(const void* args) { return *static_cast<const Args*>(args); }

  void check_rules(const void* args) const override { rules_(typed(args)); }
  const char* declines(Backend kernel, const void* args) const override {
    return kernels_[kernel].declines ? kernels_[kernel].declines(typed(args)) : nullptr;
  }
  size_t workspace_bytes(Backend kernel, const void* args, const Resources& resources) const override {
    return kernels_[kernel].workspace_bytes ? kernels_[kernel].workspace_bytes(typed(args), resources) : 0;
  }

  void (*rules_)(const Args&);
  Kernel<Args> kernels_[std::size(kBackends) + 1] = {};
};

// The structs that a C caller was compiled with.
struct Layout {
  int32_t abi_version;
  size_t args_bytes;
};

samebits_code run_from_c(const Op& op, Layout layout, const void* args, const Context* context);
samebits_code plan_from_c(const Op& op, Layout layout, const void* args, const Context* context, Plan* plan);

}  // namespace samebits

// Defines what SAMEBITS_DECLARE_OP declares. Use it outside any namespace.
#define SAMEBITS_DEFINE_C_OP(op)                                                                       \
  samebits_code samebits_##op##_versioned(int32_t abi_version, size_t args_bytes,                      \
                                          const samebits_##op##_args* args,                            \
                                          const samebits_context* context) {                           \
    return samebits::run_from_c(samebits::op##_op(), {abi_version, args_bytes}, args, context);        \
  }                                                                                                    \
  samebits_code samebits_##op##_plan_versioned(int32_t abi_version, size_t args_bytes,                 \
                                               const samebits_##op##_args* args,                       \
                                               const samebits_context* context, samebits_plan* plan) { \
    return samebits::plan_from_c(samebits::op##_op(), {abi_version, args_bytes}, args, context, plan); \
  }
