// Runs a kernel on the caller's threads, as a build without oneTBB must to use several.
#include <cstdio>
#include <numeric>
#include <samebits/samebits.hpp>
#include <thread>
#include <vector>

namespace {

// An engine would hand the tasks to its thread pool, which `pool` is there to point to.
void parallel_for(void* /*pool*/, int32_t count, void (*task)(void* closure, int32_t i), void* closure) {
  std::vector<std::jthread> threads(count);
  for (int32_t i = 0; i < count; i++) threads[i] = std::jthread(task, closure, i);
}

}  // namespace

int main() {
  constexpr int64_t kLength = 1'000'000;
  std::vector<float> scores(kLength);
  std::iota(scores.begin(), scores.end(), 0.0f);
  int32_t indices[2] = {};
  const samebits::TopkArgs args = {.scores = samebits::view(scores.data(), {1, kLength}),
                                   .k = 2,
                                   .indices = samebits::view(indices, {1, 2})};

  samebits::Context context = {.executor = {.parallel_for = parallel_for, .pool = nullptr, .threads = 4}};
  samebits::Plan plan = {};
  samebits::Status status = samebits::plan_topk(args, context, plan);
  std::vector<std::byte> workspace(plan.workspace_bytes);
  context.workspace = workspace.data();
  context.workspace_bytes = workspace.size();
  if (status.ok()) status = samebits::topk(args, context);
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.message.c_str());

  std::printf("%d %d\n", indices[0], indices[1]);  // 999998 999999
  return status.code;
}
