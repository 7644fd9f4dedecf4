// Offers every op of the samebits that it was linked with to `samebits check`, through the C interface. So
// another build's reference judges this build's kernels.
#include <samebits/plugin.h>

#include <algorithm>
#include <samebits/samebits.hpp>
#include <vector>

namespace {

using namespace samebits;

template <class Args, auto Run, auto PlanOf, Backend Tier>
struct Linked {
  // The plan of a CPU kernel depends on the executor, which only a run is told of.
  static samebits_code run(const void* args, const Context* given) {
    Context context = *given;
    context.backend = Tier;
    std::vector<std::byte> workspace;
    if (device_kind_of(Tier) == SAMEBITS_CPU) {
      workspace.resize(bytes_for(args, context));
      context.workspace = workspace.data(), context.workspace_bytes = workspace.size();
    }
    return Run(static_cast<const Args*>(args), &context);
  }

  static size_t bytes_for(const void* args, const Context& context) {
    Plan plan = {};
    return PlanOf(static_cast<const Args*>(args), &context, &plan) == SAMEBITS_OK ? plan.workspace_bytes : 0;
  }

  static void add(const Op& op, const char* op_name, const char* name,
                  std::vector<samebits_kernel>& kernels) {
    if (!op.has_kernel(Tier) || !why_unavailable(Tier).empty()) return;
    const bool sums = std::ranges::count(op.signature.fields, "arithmetic", &Field::name) > 0;
    const char* arithmetic =
        native_arithmetic(Tier) == SAMEBITS_HOPPER ? "arithmetic=hopper" : "arithmetic=portable";
    kernels.push_back(
        {.name = name,
         .op = op_name,
         .run = run,
         .device = device_kind_of(Tier),
         .supports = sums ? arithmetic : nullptr,
         .workspace_bytes = [](const void* args) { return bytes_for(args, {.backend = Tier}); }});
  }
};

template <class Args, auto Run, auto PlanOf>
void add_tiers(const Op& op, const char* op_name, std::vector<samebits_kernel>& kernels) {
  Linked<Args, Run, PlanOf, SAMEBITS_GENERIC>::add(op, op_name, "linked_generic", kernels);
  Linked<Args, Run, PlanOf, SAMEBITS_AVX2>::add(op, op_name, "linked_avx2", kernels);
  Linked<Args, Run, PlanOf, SAMEBITS_AVX512>::add(op, op_name, "linked_avx512", kernels);
  Linked<Args, Run, PlanOf, SAMEBITS_AVX512_BF16>::add(op, op_name, "linked_avx512_bf16", kernels);
  Linked<Args, Run, PlanOf, SAMEBITS_AMX>::add(op, op_name, "linked_amx", kernels);
  Linked<Args, Run, PlanOf, SAMEBITS_CUDA>::add(op, op_name, "linked_cuda", kernels);
  Linked<Args, Run, PlanOf, SAMEBITS_CUDA_SM90>::add(op, op_name, "linked_cuda_sm90", kernels);
}

}  // namespace

samebits_plugin_table samebits_plugin() {
  static std::vector<samebits_kernel> kernels;
  kernels.clear();
#define ADD_OP(op) \
  add_tiers<samebits_##op##_args, samebits_##op, samebits_##op##_plan>(op##_op(), #op, kernels);
  SAMEBITS_FOR_EACH_OP(ADD_OP)
  return {SAMEBITS_ABI_VERSION, static_cast<int32_t>(kernels.size()), kernels.data()};
}
