// Selects the two best scores of each row on a GPU, in the stream of the kernel that makes them.
#include <cstdio>
#include <samebits/samebits.hpp>

__global__ void make_scores(float* scores) { scores[threadIdx.x] = sinf(static_cast<float>(threadIdx.x)); }

int main() {
  if (const std::string reason = samebits::why_unavailable(SAMEBITS_CUDA); !reason.empty()) {
    std::fprintf(stderr, "%s\n", reason.c_str());
    return SAMEBITS_UNSUPPORTED;
  }
  cudaStream_t stream = nullptr;
  float* scores = nullptr;
  int32_t* indices = nullptr;
  cudaStreamCreate(&stream);
  cudaMallocManaged(&scores, 6 * sizeof(float));
  cudaMallocManaged(&indices, 4 * sizeof(int32_t));
  make_scores<<<1, 6, 0, stream>>>(scores);

  const samebits::TopkArgs args = {.scores = samebits::view(scores, {2, 3}, samebits::gpu(0)),
                                   .k = 2,
                                   .indices = samebits::view(indices, {2, 2}, samebits::gpu(0))};
  samebits::Context context = {.stream = stream};
  samebits::Plan plan = {};
  samebits::Status status = samebits::plan_topk(args, context, plan);
  cudaMalloc(&context.workspace, plan.workspace_bytes);
  context.workspace_bytes = plan.workspace_bytes;
  if (status.ok()) status = samebits::topk(args, context);

  if (const cudaError_t error = cudaStreamSynchronize(stream))
    status = {SAMEBITS_RUNTIME_ERROR, cudaGetErrorString(error)};
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.message.c_str());
  for (int i = 0; status.ok() && i < 4; i++) std::printf("%d ", indices[i]);  // 1 2 0 1
  return status.code;
}
