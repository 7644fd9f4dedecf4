// Checks and dispatch for topk.
#include "samebits/topk.hpp"

#include <algorithm>

#include "core/dispatch.hpp"
#include "topk/checks.hpp"
#include "topk/cpu.hpp"
#include "topk/cuda.hpp"

namespace samebits {
namespace {

void check_pages(const TopkArgs& args, int64_t requests) {
  const Expect table("page_table", args.page_table);
  if (present(args.slots) && !present(args.page_table))
    table.refuse("expected a tensor, as slots needs one, got none");
  table.index_dtype().rank(2).shape({requests, args.page_table.shape[1]});
  check_range("page_size", args.page_size, present(args.page_table) ? 1 : 0);
}

constexpr Kernel<TopkArgs> kKernels[] = {
    {SAMEBITS_GENERIC, topk_generic, topk_cpu_workspace_bytes},
#if defined(__x86_64__)
    {SAMEBITS_AVX2, topk_avx2, topk_cpu_workspace_bytes},
    {SAMEBITS_AVX512, topk_avx512, topk_cpu_workspace_bytes},
#endif
#if SAMEBITS_WITH_CUDA
    {SAMEBITS_CUDA, topk_cuda, topk_cuda_workspace_bytes},
    {SAMEBITS_CUDA_SM90, topk_cuda_sm90},
#endif
};

constexpr KernelTable<TopkArgs> kTopk("topk", kTopkFields, check_topk, kKernels);

}  // namespace

void check_topk(const TopkArgs& args) {
  const Expect scores("scores", args.scores);
  scores.dtype({SAMEBITS_FLOAT32, SAMEBITS_BFLOAT16, SAMEBITS_FLOAT16}).rank(2).dense_last();
  if (args.scores.shape[1] > INT32_MAX)
    scores.refuse("expected a width below 2^31, got ", args.scores.shape[1]);
  check_range("k", args.k, 0, SAMEBITS_MAX_K);
  check_range("next_n", args.next_n, 0);
  const int64_t rows = args.scores.shape[0], next_n = std::max<int64_t>(args.next_n, 1);
  if (rows % next_n != 0)
    fail(SAMEBITS_INVALID_ARGUMENT, "next_n: expected a divisor of the ", rows, " rows, got ", next_n);

  Expect("lengths", args.lengths).row_lengths(rows, next_n);
  Expect("starts", args.starts).index_dtype().shape({rows});
  Expect("offsets", args.offsets).index_dtype().shape({rows});
  check_pages(args, rows / next_n);

  const Expect indices("indices", args.indices);
  if (!present(args.indices) && !present(args.slots))
    indices.refuse("expected indices or slots, got neither");
  indices.dtype({SAMEBITS_INT32}).shape({rows, args.k}).dense_last();
  Expect("values", args.values).dtype({args.scores.dtype}).shape({rows, args.k}).dense_last();
  Expect("slots", args.slots).index_dtype().shape({rows, args.k}).dense_last();
}

const Op& topk_op() { return kTopk; }

}  // namespace samebits

SAMEBITS_DEFINE_C_OP(topk)
