// Checks and dispatch for the logits and store_keys.
#include "samebits/logits.hpp"

#include "core/dispatch.hpp"
#include "logits/checks.hpp"
#include "logits/cpu.hpp"
#include "logits/cuda.hpp"
#include "logits/paged.hpp"

namespace samebits {
namespace {

void check_cache(const Tensor& cache, int64_t page_size) {
  check_range("page_size", page_size, 1, INT32_MAX);
  const Expect expect("cache", cache);
  expect.dtype({SAMEBITS_UINT8, SAMEBITS_E4M3});
  if (cache.rank == 4) {
    expect.shape({cache.shape[0], page_size, 1, kCachedTokenBytes});
  } else if (cache.rank != 2 || cache.shape[1] < page_size * kCachedTokenBytes) {
    expect.refuse("expected shape [pages, ", page_size * kCachedTokenBytes, " or more] or [pages, ",
                  page_size, ", 1, 132], got ", shape_text(cache));
  }
  expect.dense_from(1);
  if (cache.shape[0] > 0 && reinterpret_cast<uintptr_t>(cache.data) % 4 != 0)
    expect.refuse("expected an address aligned to 4 bytes, got ", cache.data);
  if (cache.shape[0] > 1 && cache.strides[0] % 4 != 0)
    expect.refuse("expected a page stride that is a multiple of 4, got ", cache.strides[0]);
}

void check_store_keys(const StoreKeysArgs& args) {
  check_cache(args.cache, args.page_size);
  Expect("keys", args.keys)
      .dtype({SAMEBITS_FLOAT32, SAMEBITS_BFLOAT16, SAMEBITS_FLOAT16})
      .rank(2)
      .shape({args.keys.shape[0], SAMEBITS_HEAD_DIM})
      .dense_last();
  Expect("slots", args.slots).index_dtype().shape({args.keys.shape[0]});
}

template <class Args, auto Cuda, auto CudaSm90>
constexpr Kernel<Args> kLogitsKernels[] = {
    {SAMEBITS_GENERIC, logits_on_cpu<cpu_logits::kGeneric>, nullptr, declines_hopper},
#if defined(__x86_64__)
    {SAMEBITS_AVX2, logits_on_cpu<cpu_logits::kAvx2>, nullptr, declines_hopper},
    {SAMEBITS_AVX512, logits_on_cpu<cpu_logits::kAvx512>, nullptr, declines_hopper},
    {SAMEBITS_AVX512_BF16, logits_on_cpu<cpu_logits::kAvx512Bf16>, nullptr, declines_hopper},
    {SAMEBITS_AMX, logits_on_cpu<cpu_logits::kAmx>, nullptr, declines_hopper},
#endif
#if SAMEBITS_WITH_CUDA
    {SAMEBITS_CUDA, Cuda, nullptr, declines_hopper},
    {SAMEBITS_CUDA_SM90, CudaSm90, nullptr, declines_portable},
#endif
};

constexpr Kernel<StoreKeysArgs> kStoreKernels[] = {
    {SAMEBITS_GENERIC, store_keys_generic},
#if defined(__x86_64__)
    {SAMEBITS_AVX2, store_keys_avx2},
    {SAMEBITS_AVX512, store_keys_avx512},
#endif
#if SAMEBITS_WITH_CUDA
    {SAMEBITS_CUDA, store_keys_cuda, store_keys_cuda_bytes},
    {SAMEBITS_CUDA_SM90, store_keys_sm90, store_keys_cuda_bytes},
#endif
};

constexpr KernelTable<PagedMqaLogitsArgs> kPagedMqaLogits(
    "paged_mqa_logits", kPagedMqaLogitsFields, check_paged_mqa_logits,
    kLogitsKernels<PagedMqaLogitsArgs, paged_logits_cuda, paged_logits_sm90>);
constexpr KernelTable<MqaLogitsArgs> kMqaLogits(
    "mqa_logits", kMqaLogitsFields, check_mqa_logits,
    kLogitsKernels<MqaLogitsArgs, prefill_logits_cuda, prefill_logits_sm90>);
constexpr KernelTable<StoreKeysArgs> kStoreKeys("store_keys", kStoreKeysFields, check_store_keys,
                                                kStoreKernels);

}  // namespace

void check_paged_mqa_logits(const PagedMqaLogitsArgs& args) {
  const Expect q("q", args.q);
  q.dtype({SAMEBITS_E4M3, SAMEBITS_UINT8}).rank(3, 4).dense_last();
  const int64_t requests = args.q.shape[0], next_n = args.q.rank == 4 ? args.q.shape[1] : 1;
  const int64_t heads = args.q.shape[args.q.rank - 2], rows = requests * next_n;
  if (next_n < 1 || heads < 1 || heads > SAMEBITS_MAX_HEADS ||
      args.q.shape[args.q.rank - 1] != SAMEBITS_HEAD_DIM)
    q.refuse(
        "expected shape [B, next_n, H, 128] or [B, H, 128], with next_n from 1 and H from 1 to 128, got ",
        shape_text(args.q));

  check_cache(args.cache, args.page_size);
  Expect("weights", args.weights).dtype({SAMEBITS_FLOAT32}).shape({rows, heads}).dense_last();
  Expect("lengths", args.lengths).row_lengths(rows, next_n);
  Expect("page_table", args.page_table).index_dtype().rank(2).shape({requests, args.page_table.shape[1]});
  check_range("width", args.width, 0);
  Expect("logits", args.logits)
      .dtype({SAMEBITS_FLOAT32, SAMEBITS_BFLOAT16})
      .rank(2)
      .shape({rows, args.width > 0 ? args.width : args.logits.shape[1]})
      .dense_last();
}

void check_mqa_logits(const MqaLogitsArgs& args) {
  const Expect q("q", args.q);
  q.dtype({SAMEBITS_E4M3, SAMEBITS_UINT8}).rank(3).dense_last();
  const int64_t rows = args.q.shape[0], heads = args.q.shape[1], keys = args.keys.shape[0];
  if (heads < 1 || heads > SAMEBITS_MAX_HEADS || args.q.shape[2] != SAMEBITS_HEAD_DIM)
    q.refuse("expected shape [M, H, 128], with H from 1 to 128, got ", shape_text(args.q));

  Expect("keys", args.keys)
      .dtype({SAMEBITS_E4M3, SAMEBITS_UINT8})
      .rank(2)
      .shape({keys, SAMEBITS_HEAD_DIM})
      .dense_last();
  Expect("scales", args.scales).dtype({SAMEBITS_FLOAT32}).shape({keys}).dense_last();
  Expect("weights", args.weights).dtype({SAMEBITS_FLOAT32}).shape({rows, heads}).dense_last();
  Expect("starts", args.starts).index_dtype().shape({rows});
  Expect("lengths", args.lengths).row_lengths(rows, 1);
  Expect("logits", args.logits).dtype({SAMEBITS_FLOAT32, SAMEBITS_BFLOAT16}).shape({rows, keys}).dense_last();
}

const Op& paged_mqa_logits_op() { return kPagedMqaLogits; }
const Op& mqa_logits_op() { return kMqaLogits; }
const Op& store_keys_op() { return kStoreKeys; }

}  // namespace samebits

SAMEBITS_DEFINE_C_OP(paged_mqa_logits)
SAMEBITS_DEFINE_C_OP(mqa_logits)
SAMEBITS_DEFINE_C_OP(store_keys)
