// Selects the two best scores of each row.
#include <cstdio>
#include <samebits/samebits.hpp>
#include <vector>

int main() {
  const std::vector<float> scores = {0.1f, 0.7f, 0.3f, 0.9f, 0.8f, 0.2f};
  std::vector<int32_t> indices(4);
  const samebits::TopkArgs args = {.scores = samebits::view(scores.data(), {2, 3}),
                                   .k = 2,
                                   .indices = samebits::view(indices.data(), {2, 2})};

  samebits::Plan plan = {};
  samebits::Status status = samebits::plan_topk(args, {}, plan);
  std::vector<std::byte> workspace(plan.workspace_bytes);
  if (status.ok())
    status = samebits::topk(args, {.workspace = workspace.data(), .workspace_bytes = workspace.size()});
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.message.c_str());

  for (const int32_t index : indices) std::printf("%d ", index);  // 1 2 0 1
  return status.code;
}
