/* How a shared library offers its kernels to `samebits check`, `replay` and `bench`. See docs/plugins.md. */
#ifndef SAMEBITS_PLUGIN_H
#define SAMEBITS_PLUGIN_H

#include "samebits/samebits.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum samebits_level SAMEBITS_ENUM_BASE {
  SAMEBITS_SAME_BITS, /* the reference's bits: canonical top-k, logits in a named arithmetic */
  SAMEBITS_ANY_ORDER  /* top-k: any valid set; logits: any order of summation */
} samebits_level;

/* Cast from a function that takes the op's own argument struct, as samebits_topk does. */
typedef samebits_code (*samebits_kernel_fn)(const void* args, const samebits_context* context);
typedef size_t (*samebits_workspace_fn)(const void* args);

typedef struct samebits_kernel {
  const char* name;
  const char* op;
  samebits_kernel_fn run;
  samebits_device_kind device SAMEBITS_OPTIONAL;
  /* Limits on the op's knobs, as in "scores.dtype=float32 k=1..2048". Null means the whole contract. */
  const char* supports SAMEBITS_OPTIONAL;
  samebits_level level SAMEBITS_OPTIONAL;
  /* For logits in any order: the significant bits that the dot product keeps. 0 means 24, as in float32. */
  int32_t accumulator_bits SAMEBITS_OPTIONAL;
  samebits_workspace_fn workspace_bytes SAMEBITS_OPTIONAL;
  bool checks_arguments SAMEBITS_OPTIONAL; /* whether invalid calls are to be tried too */
  bool dirty_tail SAMEBITS_OPTIONAL;       /* logits: the columns past a row's length may hold anything */
} samebits_kernel;

typedef struct samebits_plugin_table {
  int32_t abi_version;
  int32_t count;
  const samebits_kernel* kernels;
} samebits_plugin_table;

SAMEBITS_API samebits_plugin_table samebits_plugin(void);

/* Exports an array of samebits_kernel. Write it once in a library, at file scope. */
#define SAMEBITS_PLUGIN(kernels)                                                                     \
  samebits_plugin_table samebits_plugin(void) {                                                      \
    const samebits_plugin_table table = {SAMEBITS_ABI_VERSION, sizeof(kernels) / sizeof(*(kernels)), \
                                         kernels};                                                   \
    return table;                                                                                    \
  }

#ifdef __cplusplus
}
#endif
#endif
