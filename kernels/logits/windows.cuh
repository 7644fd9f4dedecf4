// Which keys the rows of a call cover, as one block sees it. For either form of call:
//   stage(), then a block barrier    comes first
//   of_row(job, i)
//   of_job(index)                    a window that holds those of all its rows; {0, 0} if they are empty
//   of_job_in_warp(index)            the same, for all lanes of a warp together
#pragma once

#include "logits/calls.cuh"

namespace samebits::logits {

template <class Call>
class Windows;

template <>
class Windows<PrefillCall> {
 public:
  struct Storage {};

  __device__ Windows(const PrefillCall& call, Storage&) : call_(call) {}

  template <int kBlockThreads>
  __device__ void stage() const {}

  __device__ KeyWindow of_row(const Job& job, int i) const { return call_.layout.window(job.row + i); }

  __device__ KeyWindow of_job(int64_t index) const {
    const Job job = call_.job(index);
    KeyWindow all = kNothing;
    const auto add_row = [&](int i) { all = joined(all, of_row(job, i)); };
    const RowLengths& lengths = call_.layout.lengths;
    if (lengths.layout.rank == 1 && lengths.rows_per_value == 1 && lengths.values) {
      // Knowing that, the compiler leaves no branch between the rows' loads.
#pragma unroll 4
      for (int i = 0; i < job.rows; i++) add_row(i);
    } else {
#pragma unroll 1
      for (int i = 0; i < job.rows; i++) add_row(i);
    }
    return {min(all.begin, all.end), all.end};
  }

  // A job has at most a row for each lane.
  __device__ KeyWindow of_job_in_warp(int64_t index) const {
    const Job job = call_.job(index);
    KeyWindow all = joined(kNothing, of_row(job, min(static_cast<int>(lane_index()), job.rows - 1)));
#pragma unroll
    for (int bit = 1; bit < kLanes; bit *= 2)
      all = {min(all.begin, __shfl_xor_sync(kAllLanes, all.begin, bit)),
             max(all.end, __shfl_xor_sync(kAllLanes, all.end, bit))};
    return {min(all.begin, all.end), all.end};
  }

 private:
  static constexpr KeyWindow kNothing = {INT64_MAX, 0};

  __device__ static KeyWindow joined(KeyWindow all, KeyWindow row) {
    return row.begin < row.end ? KeyWindow{min(all.begin, row.begin), max(all.end, row.end)} : all;
  }

  const PrefillCall& call_;
};

// Unless they are many, the block works from its own copy of the lengths. It can take that copy while the
// previous kernel still runs, and need only compare it afterwards.
template <>
class Windows<PagedCall> {
  static constexpr int kMostStaged = 256;

 public:
  struct Storage {
    int64_t lengths[kMostStaged];  // see value()
  };

  __device__ Windows(const PagedCall& call, Storage& storage) : call_(call), storage_(storage) {}

  __device__ bool is_staged() const { return call_.length_count <= kMostStaged; }

  template <int kBlockThreads>
  __device__ void stage() const {
    for_each_staged<kBlockThreads>([&](int i) { storage_.lengths[i] = value(i); });
  }

  // Whether the thread's part of the copy differs from the tensor.
  template <int kBlockThreads>
  __device__ bool is_stale() const {
    bool stale = false;
    for_each_staged<kBlockThreads>([&](int i) { stale |= storage_.lengths[i] != value(i); });
    return stale;
  }

  __device__ KeyWindow of_row(const Job& job, int i) const {
    const PagedLogits& paged = call_.layout;
    const bool per_request = paged.lengths.rows_per_value > 1;
    const int64_t index = per_request ? job.request : job.row + i;
    const int64_t later_rows = per_request ? paged.next_n - 1 - job.draft - i : 0;
    return {0, clamp_to((usually(is_staged()) ? storage_.lengths[index] : value(index)) - later_rows,
                        paged.longest)};
  }

  __device__ KeyWindow of_job(int64_t index) const {
    const Job job = call_.job(index);
    // Rows that share a request's length grow by one each.
    int i = call_.layout.lengths.rows_per_value > 1 ? job.rows - 1 : 0;
    int64_t longest = 0;
#pragma unroll 1
    do longest = max(longest, of_row(job, i).end);
    while (++i < job.rows);
    return {0, longest};
  }
  __device__ KeyWindow of_job_in_warp(int64_t index) const { return of_job(index); }

 private:
  // A negative length is 0, so that a count of rows can be taken from it.
  __device__ int64_t value(int64_t index) const {
    const RowLengths& lengths = call_.layout.lengths;
    const MergedShape& layout = lengths.layout;
    const int64_t offset = usually(layout.rank == 1) ? index * layout.strides[0] : layout.offset_of(index);
    return max(lengths.values.at_offset(offset), int64_t{0});
  }

  template <int kBlockThreads, class Body>
  __device__ void for_each_staged(const Body& body) const {
    const int count = is_staged() ? static_cast<int>(call_.length_count) : 0;
#pragma unroll
    for (int first = 0; first < kMostStaged; first += kBlockThreads)
      if (const int i = first + threadIdx.x; i < count) body(i);
  }

  const PagedCall& call_;
  Storage& storage_;
};

}  // namespace samebits::logits
