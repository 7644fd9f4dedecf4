// The two forms of the logits as the GPU kernels see them: cut into jobs, whose rows share their keys.
//
// Both have:
//   layout             a PagedLogits or a PrefillLogits
//   jobs               how many there are
//   key_alignment      of every key, in bytes: 16, 4 or 1
//   job(index)
//   queries(job)
#pragma once

#include "logits/prefill.hpp"
#include "logits/tile.cuh"

namespace samebits::logits {

// Consecutive rows of one request. A prefill call is one request.
struct Job {
  int64_t request, draft, row;  // `draft` and `row` are the first row's numbers in the request and the call
  int rows;

  // Its `part`-th run of `most` rows, which may be empty.
  __device__ Job part(int part, int most) const {
    const int skipped = min(part * most, rows);
    return {request, draft + skipped, row + skipped, min(most, rows - skipped)};
  }
};

// A short call mostly waits for instructions, so those of unusual calls are kept out of its way.
__device__ __forceinline__ bool usually(bool condition) { return __builtin_expect(condition, true); }

inline int alignment_of(const void* keys, int64_t stride) {
  const uintptr_t bits = reinterpret_cast<uintptr_t>(keys) | stride;
  return bits % kChunkBytes == 0 ? kChunkBytes : bits % 4 == 0 ? 4 : 1;
}

// Where a position lies: a column of the page table, and a token of that page.
struct Place {
  int64_t column;
  uint32_t token;
};

struct PagedCall {
  PagedLogits layout;
  int64_t length_count;  // the values of `lengths`
  int64_t jobs_per_request, jobs;
  int job_rows;  // a request's last job may have fewer
  int key_alignment;

  PagedCall(const PagedMqaLogitsArgs& args, int64_t most_rows)
      : layout(args),
        length_count(element_count(args.lengths)),
        jobs_per_request(ceil_div(layout.next_n, most_rows)),
        jobs(layout.requests * jobs_per_request),
        job_rows(static_cast<int>(ceil_div(layout.next_n, jobs_per_request))),
        key_alignment(alignment_of(layout.cache, layout.page_stride)) {}

  __device__ Job job(int64_t index) const {
    if (usually(jobs_per_request == 1)) return {index, 0, index * job_rows, job_rows};
    const int64_t request = index / jobs_per_request;
    const int64_t draft = (index - request * jobs_per_request) * job_rows;
    return {request, draft, request * layout.next_n + draft,
            static_cast<int>(min(int64_t{job_rows}, layout.next_n - draft))};
  }

  __device__ Queries queries(const Job& job) const {
    return {layout.query(job.request, job.draft, 0),
            layout.q_draft_stride,
            layout.q_head_stride,
            layout.weights_of(job.row),
            layout.weights_stride,
            layout.heads};
  }

  __device__ Place place_of(int64_t position) const {
    const auto page_size = static_cast<uint32_t>(layout.page_size);
    const int64_t column = usually(__popc(page_size) == 1) ? position >> __popc(page_size - 1)
                                                           : static_cast<uint64_t>(position) / page_size;
    return {column, static_cast<uint32_t>(position - column * page_size)};
  }
};

struct PrefillCall {
  PrefillLogits layout;
  int64_t jobs;
  int job_rows;  // the last job may have fewer
  int key_alignment;

  PrefillCall(const MqaLogitsArgs& args, int most_rows)
      : layout(args),
        jobs(ceil_div<int64_t>(layout.rows, most_rows)),
        job_rows(most_rows),
        key_alignment(alignment_of(layout.keys, layout.key_stride)) {}

  __device__ Job job(int64_t index) const {
    const int64_t row = index * job_rows;
    return {0, row, row, static_cast<int>(min(int64_t{job_rows}, layout.rows - row))};
  }

  __device__ Queries queries(const Job& job) const {
    return {layout.query(job.row, 0),   layout.q_row_stride,   layout.q_head_stride,
            layout.weights_of(job.row), layout.weights_stride, layout.heads};
  }
};

}  // namespace samebits::logits
