/* The C interface: tensor views, the call context, and one argument struct per op.
 * A zeroed member means "absent" or "default". docs/ops.md has the contracts. */
#ifndef SAMEBITS_SAMEBITS_H
#define SAMEBITS_SAMEBITS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
/* A fixed base makes every value that C can pass a legal one, so that the checks may look at it. */
#define SAMEBITS_ENUM_BASE : int32_t
#define SAMEBITS_OPTIONAL = {}
#define SAMEBITS_STATIC_ASSERT static_assert
extern "C" {
#else
#define SAMEBITS_ENUM_BASE
#define SAMEBITS_OPTIONAL
#define SAMEBITS_STATIC_ASSERT __extension__ _Static_assert
#endif

/* The version of the structs in this header. It changes whenever one of them does; a new op leaves it. */
#define SAMEBITS_ABI_VERSION 1

/* What the library exports. */
#define SAMEBITS_API __attribute__((visibility("default")))

#define SAMEBITS_MAX_RANK 8
#define SAMEBITS_MAX_STATE_PAIRS 16
#define SAMEBITS_MAX_INDEX_SETS 4
#define SAMEBITS_MAX_K 65536
#define SAMEBITS_MAX_HEADS 128
#define SAMEBITS_HEAD_DIM 128

typedef enum samebits_code SAMEBITS_ENUM_BASE {
  SAMEBITS_OK,
  SAMEBITS_INVALID_ARGUMENT, /* nothing was written */
  SAMEBITS_UNSUPPORTED,      /* a valid call that this backend or machine cannot run; nothing was written */
  SAMEBITS_RUNTIME_ERROR     /* CUDA or the executor failed */
} samebits_code;

typedef enum samebits_dtype SAMEBITS_ENUM_BASE {
  SAMEBITS_ABSENT,
  SAMEBITS_BOOL,
  SAMEBITS_UINT8,
  SAMEBITS_INT8,
  SAMEBITS_UINT16,
  SAMEBITS_INT16,
  SAMEBITS_UINT32,
  SAMEBITS_INT32,
  SAMEBITS_UINT64,
  SAMEBITS_INT64,
  SAMEBITS_E4M3,
  SAMEBITS_E5M2,
  SAMEBITS_FLOAT16,
  SAMEBITS_BFLOAT16,
  SAMEBITS_FLOAT32,
  SAMEBITS_FLOAT64,
  SAMEBITS_COMPLEX64
} samebits_dtype;

typedef enum samebits_device_kind SAMEBITS_ENUM_BASE { SAMEBITS_CPU, SAMEBITS_GPU } samebits_device_kind;

typedef struct samebits_device {
  samebits_device_kind kind;
  int32_t index; /* the CUDA ordinal; 0 on the CPU */
} samebits_device;

typedef struct samebits_tensor {
  void* data;
  samebits_dtype dtype;
  int32_t rank;
  samebits_device device;
  int64_t shape[SAMEBITS_MAX_RANK];
  int64_t strides[SAMEBITS_MAX_RANK]; /* in elements, never negative */
} samebits_tensor;

/* Within each kind of device, a tier that lacks a kernel for a call runs the next one down. */
typedef enum samebits_backend SAMEBITS_ENUM_BASE {
  SAMEBITS_AUTO,
  SAMEBITS_GENERIC,
  SAMEBITS_AVX2,
  SAMEBITS_AVX512,
  SAMEBITS_AVX512_BF16,
  SAMEBITS_AMX,
  SAMEBITS_CUDA,
  SAMEBITS_CUDA_SM90
} samebits_backend;

/* The caller's thread pool. Without one, CPU kernels use the current oneTBB arena, or in a build without
 * oneTBB the calling thread. */
typedef struct samebits_executor {
  /* Calls task(closure, i) once for each i in [0, count), in any order, and returns when all have ended. */
  void (*parallel_for)(void* pool, int32_t count, void (*task)(void* closure, int32_t i), void* closure);
  void* pool;
  int32_t threads; /* how many tasks are worth making */
} samebits_executor;

typedef struct samebits_context {
  samebits_backend backend SAMEBITS_OPTIONAL;
  void* stream SAMEBITS_OPTIONAL;    /* a cudaStream_t */
  void* workspace SAMEBITS_OPTIONAL; /* on the tensors' device; any contents, any alignment */
  size_t workspace_bytes SAMEBITS_OPTIONAL;
  samebits_executor executor SAMEBITS_OPTIONAL;
} samebits_context;

/* What a call would need and do. It depends on shapes and the context, never on tensor contents. */
typedef struct samebits_plan {
  samebits_backend kernel; /* the tier whose kernel would run */
  size_t workspace_bytes;
} samebits_plan;

/* Why this thread's latest failed C call failed. */
SAMEBITS_API const char* samebits_last_error(void);

/* dst[l, slots[i]] = src[l, rows[i], steps[i]], for every pair and, in order, every index set. */
typedef struct samebits_mamba_state_scatter_args {
  samebits_tensor dst[SAMEBITS_MAX_STATE_PAIRS];  /* [L, C, ...] */
  samebits_tensor src[SAMEBITS_MAX_STATE_PAIRS];  /* [L, S, D, ...] */
  samebits_tensor slots[SAMEBITS_MAX_INDEX_SETS]; /* [B] */
  samebits_tensor steps[SAMEBITS_MAX_INDEX_SETS]; /* [B] */
  samebits_tensor rows SAMEBITS_OPTIONAL;         /* [B] */
} samebits_mamba_state_scatter_args;

/* state[indices[i]] = src[i]. */
typedef struct samebits_scatter_states_args {
  samebits_tensor state;   /* [C, ...] */
  samebits_tensor src;     /* [B, ...] */
  samebits_tensor indices; /* [B] */
} samebits_scatter_states_args;

/* out[i] = state[indices[i]], or zeros. */
typedef struct samebits_gather_states_args {
  samebits_tensor state;                       /* [C, ...] */
  samebits_tensor indices;                     /* [B] */
  samebits_tensor has_state SAMEBITS_OPTIONAL; /* bool [B] */
  samebits_tensor out;                         /* [B, ...] */
} samebits_gather_states_args;

/* out = mapping[locations]; negative locations pass through. */
typedef struct samebits_translate_slots_args {
  samebits_tensor mapping;   /* [N] */
  samebits_tensor locations; /* 1-D or 2-D */
  samebits_tensor out;       /* the shape of locations */
} samebits_translate_slots_args;

typedef enum samebits_ties SAMEBITS_ENUM_BASE { SAMEBITS_TIES_LOWEST, SAMEBITS_TIES_HIGHEST } samebits_ties;

/* The positions of each row's k best scores, ascending. At least one of indices and slots is needed. */
typedef struct samebits_topk_args {
  samebits_tensor scores;                    /* [R, W] */
  samebits_tensor lengths SAMEBITS_OPTIONAL; /* R or R / next_n values */
  int64_t k;
  samebits_tensor starts SAMEBITS_OPTIONAL;     /* [R] */
  samebits_tensor offsets SAMEBITS_OPTIONAL;    /* [R] */
  samebits_tensor page_table SAMEBITS_OPTIONAL; /* [R / next_n, pages] */
  int64_t page_size SAMEBITS_OPTIONAL;
  int64_t next_n SAMEBITS_OPTIONAL;
  samebits_ties ties SAMEBITS_OPTIONAL;
  samebits_tensor indices SAMEBITS_OPTIONAL; /* int32 [R, k] */
  samebits_tensor values SAMEBITS_OPTIONAL;  /* [R, k] */
  samebits_tensor slots SAMEBITS_OPTIONAL;   /* [R, k] */
} samebits_topk_args;

typedef enum samebits_arithmetic SAMEBITS_ENUM_BASE {
  SAMEBITS_NATIVE,
  SAMEBITS_PORTABLE,
  SAMEBITS_HOPPER
} samebits_arithmetic;

/* logits[row, t] = scale[t] * sum over h of weights[row, h] * max(dot(q[row, h], key[t]), 0). */
typedef struct samebits_paged_mqa_logits_args {
  samebits_tensor q;          /* e4m3 [B, next_n, H, 128] or [B, H, 128] */
  samebits_tensor cache;      /* uint8 [pages, bytes] or [pages, page_size, 1, 132] */
  samebits_tensor weights;    /* float32 [B * next_n, H] */
  samebits_tensor lengths;    /* B * next_n or B values */
  samebits_tensor page_table; /* [B, max_pages] */
  int64_t page_size;
  int64_t width SAMEBITS_OPTIONAL; /* if given, the width that logits must have */
  samebits_arithmetic arithmetic SAMEBITS_OPTIONAL;
  bool fill_tail SAMEBITS_OPTIONAL;
  samebits_tensor logits; /* float32 or bfloat16 [B * next_n, width] */
} samebits_paged_mqa_logits_args;

/* The same logits for prefill: row m covers the keys [starts[m], starts[m] + lengths[m]). */
typedef struct samebits_mqa_logits_args {
  samebits_tensor q;       /* e4m3 [M, H, 128] */
  samebits_tensor keys;    /* e4m3 [N, 128] */
  samebits_tensor scales;  /* float32 [N] */
  samebits_tensor weights; /* float32 [M, H] */
  samebits_tensor starts;  /* [M] */
  samebits_tensor lengths; /* M values */
  samebits_arithmetic arithmetic SAMEBITS_OPTIONAL;
  bool fill_tail SAMEBITS_OPTIONAL;
  samebits_tensor logits; /* float32 or bfloat16 [M, N] */
} samebits_mqa_logits_args;

/* Quantises keys[i] to e4m3 and a scale, into the cache at token slots[i]. */
typedef struct samebits_store_keys_args {
  samebits_tensor cache; /* uint8 [pages, bytes] or [pages, page_size, 1, 132] */
  samebits_tensor keys;  /* float32, bfloat16 or float16 [T, 128] */
  samebits_tensor slots; /* [T] */
  int64_t page_size;
  bool pow2_scale SAMEBITS_OPTIONAL;
} samebits_store_keys_args;

/* topk of the float32 logits, which the caller never sees. Give either cache or keys. */
typedef struct samebits_select_tokens_args {
  samebits_tensor q;       /* as in either logits op, with R rows in all */
  samebits_tensor weights; /* float32 [R, H] */
  samebits_tensor lengths;
  int64_t k;
  samebits_tensor cache SAMEBITS_OPTIONAL;      /* the paged form; it needs page_table and page_size */
  samebits_tensor page_table SAMEBITS_OPTIONAL; /* [R / next_n, pages] */
  int64_t page_size SAMEBITS_OPTIONAL;
  int64_t width SAMEBITS_OPTIONAL;        /* if given, the paged form clamps lengths to it */
  samebits_tensor keys SAMEBITS_OPTIONAL; /* the prefill form; it needs scales and starts */
  samebits_tensor scales SAMEBITS_OPTIONAL;
  samebits_tensor starts SAMEBITS_OPTIONAL;
  samebits_tensor offsets SAMEBITS_OPTIONAL; /* [R] */
  int64_t next_n SAMEBITS_OPTIONAL;          /* the paged form takes it from q */
  samebits_arithmetic arithmetic SAMEBITS_OPTIONAL;
  samebits_ties ties SAMEBITS_OPTIONAL;
  samebits_tensor indices SAMEBITS_OPTIONAL; /* int32 [R, k] */
  samebits_tensor values SAMEBITS_OPTIONAL;  /* float32 [R, k] */
  samebits_tensor slots SAMEBITS_OPTIONAL;   /* [R, k] */
} samebits_select_tokens_args;

/* X(op) for every op. */
/* clang-format off */
#define SAMEBITS_FOR_EACH_OP(X)                                                \
  X(mamba_state_scatter) X(scatter_states) X(gather_states) X(translate_slots) \
  X(topk) X(paged_mqa_logits) X(mqa_logits) X(store_keys) X(select_tokens)
/* clang-format on */

/* samebits_OP runs the op, and samebits_OP_plan gives its workspace size. The context may be null.
 *
 * They are inline, and tell the library which structs the caller was compiled with. A library with other ones
 * reads nothing and returns SAMEBITS_UNSUPPORTED. Other languages call the _versioned functions. */
#define SAMEBITS_DECLARE_OP(op)                                                                            \
  SAMEBITS_API samebits_code samebits_##op##_versioned(int32_t abi_version, size_t args_bytes,             \
                                                       const samebits_##op##_args* args,                   \
                                                       const samebits_context* context);                   \
  static inline samebits_code samebits_##op(const samebits_##op##_args* args,                              \
                                            const samebits_context* context) {                             \
    return samebits_##op##_versioned(SAMEBITS_ABI_VERSION, sizeof(*args), args, context);                  \
  }                                                                                                        \
  SAMEBITS_API samebits_code samebits_##op##_plan_versioned(                                               \
      int32_t abi_version, size_t args_bytes, const samebits_##op##_args* args,                            \
      const samebits_context* context, samebits_plan* plan);                                               \
  static inline samebits_code samebits_##op##_plan(const samebits_##op##_args* args,                       \
                                                   const samebits_context* context, samebits_plan* plan) { \
    return samebits_##op##_plan_versioned(SAMEBITS_ABI_VERSION, sizeof(*args), args, context, plan);       \
  }                                                                                                        \
  SAMEBITS_STATIC_ASSERT(sizeof(samebits_dtype) == 4, "samebits needs 32-bit enums; drop -fshort-enums");

SAMEBITS_FOR_EACH_OP(SAMEBITS_DECLARE_OP)

#ifdef __cplusplus
}
#endif
#endif
