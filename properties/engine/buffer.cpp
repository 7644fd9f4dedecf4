#include "engine/buffer.hpp"

#include <algorithm>
#include <bit>

#include "engine/runs.hpp"

namespace samebits::properties {
namespace {

constexpr int64_t kMargin = 1024, kLargestCachedSlot = 64 << 20;

// A few sizes, so that slots are reused, but always the same one for a tensor, so that a failure recurs.
int64_t slot_bytes_for(int64_t span) {
  const int64_t needed = span + kMargin + kMaxAlignment;
  if (needed > kLargestCachedSlot) return (needed + kGuardBytes - 1) & -kGuardBytes;
  return std::max(static_cast<int64_t>(std::bit_ceil<uint64_t>(needed)), kGuardBytes);
}

std::shared_ptr<Slot> map_slot(int64_t bytes, const std::vector<ByteRange>& used, Gpu* gpu) {
  return std::make_shared<Slot>(
      Slot{map_host_memory(bytes, used), gpu ? gpu->map_memory(bytes, used) : nullptr});
}

std::optional<int64_t> find_changed(std::byte canary, const std::byte* base, ByteRange range) {
  if (range.size() <= 0) return std::nullopt;
  const int64_t at =
      range.begin + static_cast<int64_t>(find_other_than(canary, {base + range.begin, base + range.end}));
  return at < range.end ? std::optional(at) : std::nullopt;
}

}  // namespace

// Read as a number, a canary is large and finite in every format, so a stray load changes the result.
Buffer::Buffer(const Argument& tensor, const Layout& layout, size_t position, SlotCache& cache, Gpu* gpu)
    : gpu_(gpu),
      on_host_(tensor.laid_out(nullptr)),
      span_(span_bytes(on_host_)),
      has_gaps_(!is_dense(on_host_)),
      canary_(static_cast<std::byte>(0x7B - position % 12)),
      watched_(islands_of(tensor)) {
  const int64_t bytes = slot_bytes_for(span_);
  const int64_t base = layout.guard == Guard::kStart
                           ? layout.misalignment
                           : ((bytes - span_ - layout.misalignment) & -kMaxAlignment) + layout.misalignment;
  for (ByteRange& range : watched_)
    range = {std::max(range.begin - kMargin, -base), std::min(range.end + kMargin, bytes - base)};

  if (bytes <= kLargestCachedSlot) {
    std::shared_ptr<Slot>& cached = cache[{gpu != nullptr, position, bytes}];
    if (!cached) cached = map_slot(bytes, {{0, bytes}}, gpu);
    slot_ = cached;
  } else {
    std::vector<ByteRange> used = watched_;
    for (ByteRange& range : used) range = {range.begin + base, range.end + base};
    slot_ = map_slot(bytes, used, gpu);
  }
  on_host_.data = slot_->host->begin() + base;
}

Tensor Buffer::view() const {
  if (gpu_ == nullptr) return on_host_;
  Tensor tensor = on_host_;
  tensor.data = slot_->device->begin() + (host() - slot_->host->begin());
  tensor.device = gpu();
  return tensor;
}

void Buffer::add_transfers(std::vector<Transfer>& transfers) const {
  auto* device = static_cast<std::byte*>(view().data);
  for (const ByteRange& range : watched_)
    if (range.size() > 0)
      transfers.push_back({host() + range.begin, device + range.begin, static_cast<size_t>(range.size())});
}

void Buffer::write(const Bytes& values) const {
  const auto paint = [&](ByteRange range) {
    std::memset(host() + range.begin, static_cast<int>(canary_), range.size());
  };
  if (has_gaps_) {
    std::ranges::for_each(watched_, paint);
  } else {
    paint({watched_.front().begin, 0});
    paint({span_, watched_.back().end});
  }
  if (!values.empty()) scatter(on_host_, values.data());
}

void Buffer::read(Bytes& values) const {
  values.resize(element_count(on_host_) * bytes_of(on_host_.dtype));
  gather(values.data(), on_host_);
}

bool Buffer::holds(const Bytes& values) const {
  bool same = true;
  for_each_run(on_host_, [&, base = host(), dense = values.data()](int64_t at, int64_t from, auto count) {
    same &= std::memcmp(base + at, dense + from, count) == 0;
  });
  return same;
}

std::optional<int64_t> Buffer::find_broken_canary() const {
  if (!has_gaps_) {
    const std::optional<int64_t> before = find_changed(canary_, host(), {watched_.front().begin, 0});
    return before ? before : find_changed(canary_, host(), {span_, watched_.back().end});
  }
  for_each_run(on_host_, [base = host(), canary = static_cast<int>(canary_)](
                             int64_t at, int64_t, auto count) { std::memset(base + at, canary, count); });
  for (const ByteRange& range : watched_)
    if (const std::optional<int64_t> found = find_changed(canary_, host(), range)) return found;
  return std::nullopt;
}

void Buffer::make_scratch() { watched_ = {{watched_.front().begin, 0}, {span_, watched_.back().end}}; }

void Buffer::write_scratch(std::byte dirt) const {
  write({});
  if (gpu_ != nullptr)
    gpu_->fill(static_cast<std::byte*>(view().data), dirt, span_);
  else
    std::memset(host(), static_cast<int>(dirt), span_);
}

}  // namespace samebits::properties
