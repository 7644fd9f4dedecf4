// The logits of any call, in either arithmetic: a persistent grid of one-warpgroup blocks, each with its own
// key streams.
#pragma once

#include "cuda/devices.hpp"
#include "cuda/launch.cuh"
#include "logits/key_stream.cuh"
#include "logits/scorer.cuh"

namespace samebits::logits {

// The math's memory follows it.
template <class Call>
struct alignas(kSharedAlignment) StreamStorage {
  typename KeyStream<Call>::Storage streams[kWarps];
  typename Windows<Call>::Storage windows;
  ScheduleStorage schedule;
};

template <class Math, class Call, class Output>
__device__ __forceinline__ void stream_span(const Call& call, const Output& output,
                                            const Windows<Call>& windows, const Span& span) {
  auto& storage = block_storage<StreamStorage<Call>>();
  const Job job = call.job(span.job);
  KeyStream<Call> stream(call, storage.streams[uniform(warp_index())], job, span);
  Scorer<Math, Call, Output> scorer(call, output, &storage + 1);
  scorer.load(job);
  wait_for_copies<1>();  // the page numbers
  stream.start();
  scorer.open(windows, job, span);
  scorer.template begin<kStreamStages>();
#pragma unroll 1
  for (int offset = 0; offset < span.tokens; offset += kTileTokens) {
    const unsigned cached = stream.front_cached();
    scorer.score(offset, [=](unsigned token) { return cached >> owner_of(token) & 1; }, stream.front());
    stream.pop();
  }
  scorer.end();
}

template <class Math, int kBlocks, class Call, class Output>
__global__ void __launch_bounds__(kThreads, kBlocks)
    stream_logits(const __grid_constant__ Call call, const __grid_constant__ Output output,
                  const __grid_constant__ Schedule schedule) {
  auto& storage = block_storage<StreamStorage<Call>>();
  const Windows<Call> windows(call, storage.windows);
  SpanWalk<Call> walk(schedule, windows);
  wait_for_previous_kernel();
  let_next_kernel_start();
  windows.template stage<kThreads>();
  __syncthreads();
  walk.template start<kThreads>(storage.schedule);
  for (Span span; (span = walk.next()).tokens > 0;) stream_span<Math>(call, output, windows, span);
  output.finish(call, windows, kThreads);
}

struct StreamOptions {
  int switch_tiles;  // see Schedule
  bool overlap;      // see LaunchShape
};

// Launches kBlocks blocks per multiprocessor, or as many as fit.
template <class Math, int kBlocks, class Call, class Output>
void launch_stream(const Call& call, const Output& output, StreamOptions options,
                   const Resources& resources) {
  const size_t bytes = sizeof(StreamStorage<Call>) + Math::shared_bytes(call.layout.heads);
  const size_t fit = gpu_properties(resources.gpu_index).shared_bytes / (bytes + kReservedSharedBytes);
  const auto resident = static_cast<int64_t>(std::clamp<size_t>(fit, 1, kBlocks)) * resources.multiprocessors;
  const Schedule schedule = {call.jobs, options.switch_tiles};
  launch<stream_logits<Math, kBlocks, Call, Output>>({.grid = schedule.blocks(call.layout.width, resident),
                                                      .block = kThreads,
                                                      .shared_bytes = bytes,
                                                      .overlap = options.overlap},
                                                     resources, call, output, schedule);
}

}  // namespace samebits::logits
