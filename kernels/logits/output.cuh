// Where the GPU kernels' logits go. The kernels take any class with the public members of StoredLogits.
#pragma once

#include "cuda/pipeline.cuh"
#include "logits/schedule.cuh"

namespace samebits::logits {

// Puts the logits into the call's tensor.
class StoredLogits {
 public:
  // What a lane keeps of one of its rows during a span. Offsets count from the span's start.
  struct Row {
    uint8_t* logits;
    unsigned first, count;  // the offsets in the row's window
  };

  // A lane with nothing to put gives an empty window, and any row.
  template <class Call>
  __device__ Row open(const Call& call, int64_t row, const KeyWindow& window, const Span& span) const {
    const auto& layout = call.layout;
    const auto first = static_cast<unsigned>(clamp_to(window.begin - span.begin, span.tokens));
    const auto end = static_cast<unsigned>(clamp_to(window.end - span.begin, span.tokens));
    const int64_t element = row * layout.logits_stride + span.begin;
    return {static_cast<uint8_t*>(layout.logits) + element * (layout.bfloat16 ? 2 : 4), first, end - first};
  }

  // All lanes of a warp call it for each tile. The logits come from additions, which give no NaN but
  // 0x7FFFFFFF on a GPU. Those outside their row's window may be anything.
  template <class Call, int kRows, int kTokens>
  __device__ void put(const Call& call, const Row (&rows)[kRows], const unsigned (&offsets)[kTokens],
                      const float (&logits)[kRows][kTokens]) const {
    const auto put_as = [&](const auto& convert) {
#pragma unroll
      for (int i = 0; i < kRows; i++) {
        auto* first = reinterpret_cast<decltype(convert(0))*>(rows[i].logits) + offsets[0];
#pragma unroll
        for (int j = 0; j < kTokens; j++)
          stream_out_if(offsets[j] - rows[i].first < rows[i].count, first + (offsets[j] - offsets[0]),
                        convert(logits[i][j]));
      }
    };
    if (call.layout.bfloat16)
      put_as([](float logit) { return to_bfloat16(logit); });
    else
      put_as([](float logit) { return logit; });
  }

  // For the first `threads` threads of every block, after their last span.
  template <class Call>
  __device__ void finish(const Call& call, const Windows<Call>& windows, int threads) const {
    constexpr int64_t kPiece = 8192;
    const auto& layout = call.layout;
    if (!layout.fill_tail) return;
    const int64_t pieces = ceil_div(layout.width, kPiece);  // of a row
    for (int64_t piece = blockIdx.x; piece < call.jobs * pieces; piece += gridDim.x) {
      const int64_t column = piece / call.jobs;
      const int64_t begin = column * kPiece, end = min(begin + kPiece, layout.width);
      const Job job = call.job(piece - column * call.jobs);
#pragma unroll 1
      for (int i = 0; i < job.rows; i++) {
        const KeyWindow window = windows.of_row(job, i);
        mask(layout, job.row + i, begin, min(end, window.begin), threads);
        mask(layout, job.row + i, max(begin, window.end), end, threads);
      }
    }
  }

 private:
  template <class Layout>
  __device__ static void mask(const Layout& layout, int64_t row, int64_t begin, int64_t end, int threads) {
    for (int64_t column = begin + threadIdx.x; column < end; column += threads)
      layout.store(row, column, kMaskedLogit);
  }
};

}  // namespace samebits::logits
