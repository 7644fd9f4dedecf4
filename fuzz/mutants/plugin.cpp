// The catalogue as a plug-in.
#include <utility>
#include <vector>

#include "catalogue.hpp"

namespace samebits::mutants {
namespace {

template <class Args>
samebits_code call(samebits_code (*family)(Is, const Args&, const samebits_context&), int index,
                   const void* args, const samebits_context* context) {
  return family({index}, *static_cast<const Args*>(args), *context);
}

template <int Index, auto Kernel>
samebits_code run(const void* args, const samebits_context* context) {
  return call(Kernel, Index, args, context);
}

size_t a_counter_for_each_row(const void* args) {
  return (static_cast<const samebits_topk_args*>(args)->scores.shape[0] + 1) * sizeof(int32_t);
}

template <int Index>
void add(std::vector<samebits_kernel>& kernels) {
  constexpr Variant kVariant = kVariants[Index];
  constexpr Family kFamily = kVariant.family;
  samebits_kernel kernel = {kVariant.name,
                            nullptr,
                            nullptr,
                            kFamily >= kCudaTopk ? SAMEBITS_GPU : SAMEBITS_CPU,
                            nullptr,
                            kVariant.level,
                            kVariant.accumulator_bits};
  const auto of = [&](const char* op, samebits_kernel_fn function, const char* supports = nullptr) {
    kernel.op = op, kernel.run = function, kernel.supports = supports;
    kernel.workspace_bytes = std::string_view(op) == "topk" ? a_counter_for_each_row : nullptr;
    kernel.checks_arguments = kFamily == kTopk;
    kernels.push_back(kernel);
  };
  if constexpr (kFamily == kTopk) of("topk", run<Index, topk>);
  if constexpr (kFamily == kLogits) of("paged_mqa_logits", run<Index, logits>, "arithmetic=portable");
  if constexpr (kFamily == kPrefill) of("mqa_logits", run<Index, prefill>, "arithmetic=portable");
  if constexpr (kFamily == kStore) of("store_keys", run<Index, store_keys>);
  if constexpr (kFamily == kSelect) of("select_tokens", run<Index, select_tokens>, "arithmetic=portable");
  if constexpr (kFamily == kMamba) of("mamba_state_scatter", run<Index, mamba>);
  if constexpr (kFamily == kScatter) of("scatter_states", run<Index, scatter>);
  if constexpr (kFamily == kGather) of("gather_states", run<Index, gather>);
  if constexpr (kFamily == kTranslate) of("translate_slots", run<Index, translate>);
#if SAMEBITS_WITH_CUDA
  if constexpr (kFamily == kCudaTopk)
    of("topk", run<Index, cuda_topk>,
       "scores.dtype=float32 specials=0 starts=0 offsets=0 ties=lowest outputs=indices lengths=per_row "
       "lengths.dtype=int32 lengths.gap=0 width=..70000");
  if constexpr (kFamily == kCudaScatter) of("scatter_states", run<Index, cuda_scatter>, "src.order=plain");
#endif
}

template <int... Index>
std::vector<samebits_kernel> all_kernels(std::integer_sequence<int, Index...>) {
  std::vector<samebits_kernel> kernels;
  (add<Index>(kernels), ...);
  return kernels;
}

}  // namespace
}  // namespace samebits::mutants

samebits_plugin_table samebits_plugin(void) {
  using namespace samebits::mutants;
  static const std::vector<samebits_kernel> kernels =
      all_kernels(std::make_integer_sequence<int, std::size(kVariants)>());
  return {SAMEBITS_ABI_VERSION, static_cast<int32_t>(kernels.size()), kernels.data()};
}
