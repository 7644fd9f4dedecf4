// What the dispatcher hands a kernel beside its arguments, which are already checked.
#pragma once

#include <cstddef>
#include <cstdint>

#include "samebits/context.hpp"

namespace samebits {

inline constexpr size_t kWorkspaceAlignment = 256;

struct Resources {
  std::byte* workspace;  // as much as the kernel asked for: aligned, dirty, and null while it is being sized
  Executor executor;     // CPU: never empty, with at least one thread
  void* stream;          // GPU: its device is the current one
  int gpu_index;
  int multiprocessors;

  // What select_tokens tells its steps.
  bool chained = false;               // the logits and topk take turns
  uint64_t cache_pages = UINT64_MAX;  // topk gives no slot in a later page
};

}  // namespace samebits
