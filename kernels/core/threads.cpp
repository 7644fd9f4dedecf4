#include "core/threads.hpp"

#if SAMEBITS_WITH_TBB
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#endif

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "core/checks.hpp"

namespace samebits {
namespace {

#if defined(__x86_64__)
constexpr uint64_t kStandardMode = 0x1F80;  // MXCSR with every exception masked
uint64_t read_mode() { return _mm_getcsr(); }
void write_mode(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr uint64_t kStandardMode = 0;  // FPCR
uint64_t read_mode() {
  uint64_t mode;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void write_mode(uint64_t mode) { asm volatile("msr fpcr, %0" ::"r"(mode) : "memory"); }
#else
#error "samebits runs on x86-64 and aarch64"
#endif

#if SAMEBITS_WITH_TBB
void tbb_parallel_for(void* /*pool*/, int32_t count, void (*task)(void*, int32_t), void* closure) {
  tbb::parallel_for(0, count, [=](int32_t i) { task(closure, i); }, tbb::static_partitioner());
}
Executor default_executor() { return {tbb_parallel_for, nullptr, tbb::this_task_arena::max_concurrency()}; }
#else
void serial_for(void* /*pool*/, int32_t count, void (*task)(void*, int32_t), void* closure) {
  for (int32_t i = 0; i < count; i++) task(closure, i);
}
Executor default_executor() { return {serial_for, nullptr, 1}; }
#endif

}  // namespace

StandardFloatMode::StandardFloatMode() : saved_(read_mode()) { write_mode(kStandardMode); }
StandardFloatMode::~StandardFloatMode() { write_mode(saved_); }

Executor executor_or_default(const Executor& given) {
  if (given.parallel_for == nullptr) return default_executor();
  check_range("executor.threads", given.threads, 1);
  return given;
}

}  // namespace samebits
