// Selects the two best scores of each row on a GPU, in the stream of the kernel that makes them.
#include <cstdio>
#include <cstdlib>
#include <samebits/samebits.hpp>

namespace {

void require(const samebits::Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", status.message.c_str());
  std::exit(status.code);
}
void require(cudaError_t error) {
  if (error != cudaSuccess) require({SAMEBITS_RUNTIME_ERROR, cudaGetErrorString(error)});
}

__global__ void make_scores(float* scores) { scores[threadIdx.x] = sinf(static_cast<float>(threadIdx.x)); }

}  // namespace

int main() {
  if (const std::string reason = samebits::why_unavailable(SAMEBITS_CUDA); !reason.empty())
    require({SAMEBITS_UNSUPPORTED, reason});
  cudaStream_t stream = nullptr;
  float* scores = nullptr;
  int32_t* indices = nullptr;
  require(cudaStreamCreate(&stream));
  require(cudaMallocManaged(&scores, 6 * sizeof(float)));
  require(cudaMallocManaged(&indices, 4 * sizeof(int32_t)));
  make_scores<<<1, 6, 0, stream>>>(scores);

  const samebits::TopkArgs args = {.scores = samebits::view(scores, {2, 3}, samebits::gpu(0)),
                                   .k = 2,
                                   .indices = samebits::view(indices, {2, 2}, samebits::gpu(0))};
  samebits::Context context = {.stream = stream};
  samebits::Plan plan = {};
  require(samebits::plan_topk(args, context, plan));
  require(cudaMalloc(&context.workspace, plan.workspace_bytes));
  context.workspace_bytes = plan.workspace_bytes;
  require(samebits::topk(args, context));

  require(cudaStreamSynchronize(stream));
  for (int i = 0; i < 4; i++) std::printf("%d ", indices[i]);  // 1 2 0 1
}
