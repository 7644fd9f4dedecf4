// A program built with fast-math, and so run with subnormals flushed, gets exact subnormal logits and their
// exact top-k from the reference and from every backend. nvcc compiles it where there is one.
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <samebits/reference.hpp>

namespace {

using namespace samebits;

constexpr int64_t kTokens = 64, kDim = SAMEBITS_HEAD_DIM;
constexpr uint8_t kOne = 0x38;  // in e4m3

// Every dot is 1, and the one weight is 3. So token t's logit is 3 times its scale, which has the bits t.
// Token 0's scale is a NaN instead.
struct Memory {
  uint8_t q[kDim] = {kOne}, keys[kTokens][kDim] = {};
  uint32_t scales[kTokens] = {};
  float weight = 3;
  int32_t length = kTokens, page = 0;
  std::array<uint32_t, kTokens> logits = {};
  std::array<int32_t, 2> indices = {};
  std::byte workspace[1 << 20] = {};
};

void require(const Status& status) {
  if (status.ok()) return;
  std::printf("%s\n", status.message.c_str());
  std::exit(1);
}

// SAMEBITS_AUTO stands for the reference.
bool is_right(Backend backend, void* place) {
  Memory& m = *new (place) Memory;
  for (uint32_t t = 0; t < kTokens; t++) m.keys[t][0] = kOne, m.scales[t] = t;
  m.scales[0] = 0xFFC00001;
  const Device device = {device_kind_of(backend), 0};
  const PagedMqaLogitsArgs logits = {.q = view(m.q, {1, 1, kDim}, device),
                                     .cache = view(m.keys[0], {1, kTokens * kCachedTokenBytes}, device),
                                     .weights = view(&m.weight, {1, 1}, device),
                                     .lengths = view(&m.length, {1}, device),
                                     .page_table = view(&m.page, {1, 1}, device),
                                     .page_size = kTokens,
                                     .logits = view(m.logits.data(), SAMEBITS_FLOAT32, {1, kTokens}, device)};
  const TopkArgs best = {.scores = logits.logits, .k = 2, .indices = view(m.indices.data(), {1, 2}, device)};
  const Context context = {
      .backend = backend, .workspace = m.workspace, .workspace_bytes = sizeof(m.workspace)};
  require(backend == SAMEBITS_AUTO ? reference::paged_mqa_logits(logits) : paged_mqa_logits(logits, context));
  require(backend == SAMEBITS_AUTO ? reference::topk(best) : topk(best, context));
#ifdef __NVCC__
  if (device.kind == SAMEBITS_GPU && cudaDeviceSynchronize() != cudaSuccess) return false;
#endif
  bool right = m.indices[0] == 0 && m.indices[1] == kTokens - 1 && m.logits[0] == 0x7FFFFFFF;
  for (uint32_t t = 1; t < kTokens; t++) right &= m.logits[t] == 3 * t;
  std::printf("%s: %s\n", backend == SAMEBITS_AUTO ? "reference" : name_of(backend).data(),
              right ? "right" : "WRONG");
  return right;
}

bool flushes_subnormals() {
  volatile float tiny = 1e-30f;
  volatile float product = tiny * 1e-10f;
  // Unoptimised, this also hands the linker a std::isnan that is always false, for any library to be given.
  return product == 0 && !std::isnan(product);
}

}  // namespace

int main() {
  if (!flushes_subnormals()) require({SAMEBITS_UNSUPPORTED, "this program must be linked with -ffast-math"});
  static Memory host;
  bool right = is_right(SAMEBITS_AUTO, &host);
  for (const Backend backend : kBackends) {
    if (!why_unavailable(backend).empty()) continue;
    if (device_kind_of(backend) == SAMEBITS_CPU) right &= is_right(backend, &host);
#ifdef __NVCC__
    void* managed = nullptr;
    if (device_kind_of(backend) == SAMEBITS_GPU)
      right &= cudaMallocManaged(&managed, sizeof(Memory)) == cudaSuccess && is_right(backend, managed);
#endif
  }
  return right && flushes_subnormals() ? 0 : 1;
}
