#include "select/chain.hpp"

#include "core/dispatch.hpp"

namespace samebits::selection {
namespace {

constexpr int64_t kGpuLogits = 120 << 20;      // a GPU needs many rows at a time to be busy
constexpr int64_t kLogitsPerThread = 1 << 18;  // these stay in a core's cache
constexpr int64_t kLeastCpuRows = 4;           // so many share one decoding of the keys
constexpr int64_t kRowAlignment = 32;          // in logits

// Some whole requests, or some rows of one. No window reaches past `width`.
struct Chunk {
  int64_t first, rows, width;
};

Tensor narrowed(Tensor tensor, int dimension, int64_t first, int64_t count) {
  if (!present(tensor)) return tensor;
  if (tensor.data != nullptr && element_count(tensor) > 0)
    tensor.data =
        static_cast<std::byte*>(tensor.data) + first * tensor.strides[dimension] * bytes_of(tensor.dtype);
  tensor.shape[dimension] = count;
  return tensor;
}

// The workspace holds a chunk's logits, each row's length, and then the two ops' own.
class Chain {
 public:
  Chain(Backend backend, const SelectTokensArgs& args, const Resources& resources)
      : args_(args),
        resources_(resources),
        backend_(backend),
        on_cpu_(device_kind_of(backend) == SAMEBITS_CPU),
        rows_(rows_of(args)),
        next_n_(is_paged(args) || present(args.page_table) ? next_n_of(args) : 1),
        width_(width_of(args)),
        workspace_(resources.workspace) {
    const int64_t stride = stride_for(width_);
    const int64_t threads = resources.executor.threads;
    const int64_t most_rows = on_cpu_
                                  ? std::max({threads * kLogitsPerThread / stride, threads, kLeastCpuRows})
                                  : std::max<int64_t>(kGpuLogits / stride, 1);
    is_whole_ = rows_ <= most_rows;
    room_ = std::min(rows_, most_rows) * stride;
    resources_.chained = true;
    if (is_paged(args)) resources_.cache_pages = args.cache.shape[0];
    if (workspace_ != nullptr) resources_.workspace += own_bytes();
  }

  size_t workspace_bytes() const { return own_bytes() + bytes_of_steps(); }

  void run() const {
    if (!is_whole_) spread_lengths();
    for (Chunk chunk = {}; advance(chunk);)
      for_each_step(chunk, [&](const Dispatcher& op, const Plan& plan, const void* step) {
        op.launch(plan.kernel, step, resources_);
      });
  }

 private:
  static int64_t stride_for(int64_t width) { return round_up(std::max<int64_t>(width, 1), kRowAlignment); }

  int32_t* row_lengths() const {
    return workspace_ == nullptr ? nullptr : reinterpret_cast<int32_t*>(workspace_ + room_ * sizeof(float));
  }
  size_t own_bytes() const {
    return round_up(room_ * sizeof(float) + (is_whole_ ? 0 : rows_ * sizeof(int32_t)), kWorkspaceAlignment);
  }

  void spread_lengths() const {
    const SpreadLengths spread = {rows_, width_, RowLengths(args_.lengths, rows_, next_n_), row_lengths()};
#if SAMEBITS_WITH_CUDA
    if (!on_cpu_) return spread_on_gpu(spread, resources_, backend_ == SAMEBITS_CUDA_SM90);
#endif
    for (int64_t row = 0; row < rows_; row++) spread(row);
  }

  // A CPU sees the lengths, and so fits more short rows into a chunk.
  int64_t end_of_window(int64_t row) const {
    const IndexView starts(args_.starts);
    return row_lengths()[row] == 0
               ? 0
               : std::min((starts ? clamp_to(starts(row), width_) : 0) + row_lengths()[row], width_);
  }

  Chunk fitting_from(int64_t first) const {
    if (is_whole_ || !on_cpu_) return {first, std::min(room_ / stride_for(width_), rows_ - first), width_};
    Chunk chunk = {first, 0, 0};
    for (; first + chunk.rows < rows_; chunk.rows++) {
      const int64_t width = std::max(chunk.width, end_of_window(first + chunk.rows));
      if ((chunk.rows + 1) * stride_for(width) > room_) break;
      chunk.width = width;
    }
    return chunk;
  }

  bool advance(Chunk& chunk) const {
    const int64_t first = chunk.first + chunk.rows, rest_of_request = next_n_ - first % next_n_;
    if (first == rows_) return false;
    chunk = fitting_from(first);
    if (chunk.rows > rest_of_request)
      chunk.rows = rest_of_request < next_n_ ? rest_of_request : chunk.rows / next_n_ * next_n_;
    return true;
  }

  SelectTokensArgs args_of(const Chunk& chunk) const {
    if (is_whole_) return args_;
    SelectTokensArgs part = args_;
    for (Tensor* of_rows :
         {&part.weights, &part.starts, &part.offsets, &part.indices, &part.values, &part.slots})
      *of_rows = narrowed(*of_rows, 0, chunk.first, chunk.rows);
    part.lengths = narrowed(view(row_lengths(), {rows_}, args_.q.device), 0, chunk.first, chunk.rows);
    part.next_n = std::min(next_n_, chunk.rows);
    const int64_t request = chunk.first / next_n_, requests = chunk.rows / part.next_n;
    part.page_table = narrowed(part.page_table, 0, request, requests);
    part.q = part.q.rank == 4
                 ? narrowed(narrowed(part.q, 0, request, requests), 1, chunk.first % next_n_, part.next_n)
                 : narrowed(part.q, 0, chunk.first, chunk.rows);
    part.keys = narrowed(part.keys, 0, 0, chunk.width);
    part.scales = narrowed(part.scales, 0, 0, chunk.width);
    return part;
  }

  template <class Visit>
  void for_each_step(const Chunk& chunk, const Visit& visit) const {
    const SelectTokensArgs part = args_of(chunk);
    const Tensor logits =
        strided(view(workspace_, SAMEBITS_FLOAT32, {chunk.rows, chunk.width}, args_.q.device),
                {stride_for(chunk.width), 1});
    const auto take = [&](const Op& op, const auto& step) {
      const auto& dispatcher = static_cast<const Dispatcher&>(op);
      visit(dispatcher, dispatcher.choose_kernel(backend_, &step, resources_), &step);
    };
    if (is_paged(part))
      take(paged_mqa_logits_op(), paged_step(part, logits));
    else
      take(mqa_logits_op(), prefill_step(part, logits));
    take(topk_op(), topk_step(part, logits));
  }

  size_t bytes_for(const Chunk& chunk) const {
    size_t most = 0;
    for_each_step(chunk, [&](const Dispatcher&, const Plan& plan, const void*) {
      most = std::max(most, plan.workspace_bytes);
    });
    return most;
  }

  size_t bytes_of_steps() const {
    // A CPU's chunks follow the lengths, and none needs more than all the rows at once would.
    if (on_cpu_) return bytes_for({0, rows_, width_});
    size_t most = 0;
    for (Chunk chunk = {}; advance(chunk);) most = std::max(most, bytes_for(chunk));
    return most;
  }

  const SelectTokensArgs& args_;
  Resources resources_;  // of the steps
  const Backend backend_;
  const bool on_cpu_;
  const int64_t rows_, next_n_, width_;
  std::byte* const workspace_;  // null while it is being sized
  bool is_whole_;               // all rows make one chunk
  int64_t room_;                // in logits
};

bool has_no_output(const SelectTokensArgs& args) { return args.k == 0 || rows_of(args) == 0; }

}  // namespace

size_t chain_workspace_bytes(Backend backend, const SelectTokensArgs& args, const Resources& resources) {
  return has_no_output(args) ? 0 : Chain(backend, args, resources).workspace_bytes();
}

void run_chain(Backend backend, const SelectTokensArgs& args, const Resources& resources) {
  if (!has_no_output(args)) Chain(backend, args, resources).run();
}

}  // namespace samebits::selection
