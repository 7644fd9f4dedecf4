// Running CPU work on the context's executor, in the standard floating-point mode.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "samebits/context.hpp"

namespace samebits {

// Round to nearest even, keep subnormals and trap nothing, whatever the thread had set, for one scope.
class StandardFloatMode {
 public:
  StandardFloatMode();
  ~StandardFloatMode();
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

 private:
  uint64_t saved_;
};

// The caller's executor, or one on the current oneTBB arena, or without oneTBB the calling thread.
Executor executor_or_default(const Executor& given);

// How many workers a job deserves, if waking one only pays for `work_per_worker` or more.
inline int workers_for(const Executor& executor, int64_t work, int64_t work_per_worker) {
  return static_cast<int>(std::clamp<int64_t>(work / work_per_worker, 1, executor.threads));
}

// Which worker makes the writes to a place. It is a hash, so that any pattern of places spreads.
inline int owner_of(uint64_t place, int workers) {
  return static_cast<int>((place * 0x9E3779B97F4A7C15 >> 32) * workers >> 32);
}

// Calls body(worker) for each worker in [0, workers). They may run one after another, in any order, so none
// may wait for another. A single worker runs on the calling thread.
template <class Body>
void for_each_worker(const Executor& executor, int workers, const Body& body) {
  if (workers <= 1) return body(0);
  const auto task = [](void* closure, int32_t worker) {
    const StandardFloatMode float_mode;  // a pool's threads keep modes of their own
    (*static_cast<const Body*>(closure))(worker);
  };
  executor.parallel_for(executor.pool, workers, task, const_cast<Body*>(&body));
}

// Calls body(worker, item) for each item in [0, items); a free worker takes the next item.
template <class Body>
void for_each_item(const Executor& executor, int workers, int64_t items, const Body& body) {
  if (workers <= 1) {
    for (int64_t item = 0; item < items; item++) body(0, item);
    return;
  }
  std::atomic<int64_t> next = 0;
  for_each_worker(executor, static_cast<int>(std::min<int64_t>(workers, items)), [&](int worker) {
    for (int64_t item; (item = next.fetch_add(1, std::memory_order_relaxed)) < items;) body(worker, item);
  });
}

}  // namespace samebits
