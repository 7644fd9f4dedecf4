#include <bit>

#include "cuda/launch.cuh"
#include "states/engines.hpp"
#include "states/winners.cuh"

namespace samebits::states {
namespace {

constexpr int kThreads = 256;

// A call lasts as long as its longest run of collisions, so the table is very sparse while that costs little.
uint64_t most_entries(const Writes& writes) {
  constexpr int64_t kCheapEntries = 1 << 19;
  return std::bit_ceil<uint64_t>(std::max(2 * writes.count(), std::min(16 * writes.count(), kCheapEntries)));
}

__device__ int64_t thread_number() { return int64_t{blockIdx.x} * kThreads + threadIdx.x; }

__global__ void __launch_bounds__(kThreads) clear_table(unsigned long long* entries, int64_t count) {
  let_next_kernel_start();
  wait_for_previous_kernel();
  if (thread_number() < count) entries[thread_number()] = 0;
}

__global__ void __launch_bounds__(kThreads)
    fill_table(const __grid_constant__ Writes writes, Limits limits, WinnerTable table) {
  let_next_kernel_start();
  wait_for_previous_kernel();
  // Late writes go first, so that most duplicates see that they have lost and need no atomic.
  const int64_t number = writes.count() - 1 - thread_number();
  if (number < 0) return;
  const Write write = writes(position_after(writes, 0, number));
  if (!limits.admit(write)) return;
  const unsigned long long claim = table.claim_of(number, write.slot);
  for (uint64_t i = table.home_of(write.slot);; i = (i + 1) & table.mask) {
    unsigned long long entry = *static_cast<volatile unsigned long long*>(table.entries + i);
    if (entry == 0 && !table.direct) {
      entry = atomicCAS(table.entries + i, 0, claim);
      if (entry == 0) return;
    }
    if (!table.is_for(writes, entry, write.slot)) continue;
    if (entry < claim) atomicMax(table.entries + i, claim);
    return;
  }
}

}  // namespace

size_t winner_table_bytes(const Writes& writes) {
  return most_entries(writes) * sizeof(*WinnerTable::entries);
}

size_t cuda_workspace_bytes(const Copies& copies) {
  return copies.count > 0 && needs_winner_table(copies.writes) ? winner_table_bytes(copies.writes) : 0;
}

WinnerTable find_winners(const Writes& writes, const Limits& limits, const Resources& resources,
                         bool overlap) {
  const uint64_t most = most_entries(writes), entries = std::min<uint64_t>(most, limits.slots);
  const WinnerTable table = {reinterpret_cast<unsigned long long*>(resources.workspace), most - 1,
                             static_cast<uint64_t>(limits.slots) <= most};
  const auto shape = [&](int64_t threads) {
    return LaunchShape{.grid = static_cast<unsigned>(ceil_div<int64_t>(threads, kThreads)),
                       .block = kThreads,
                       .overlap = overlap};
  };
  launch<clear_table>(shape(entries), resources, table.entries, entries);
  launch<fill_table>(shape(writes.count()), resources, writes, limits, table);
  return table;
}

}  // namespace samebits::states
