// Every destination byte belongs to one worker, which makes its writes in order. So the last one wins with no
// search for duplicates and no workspace.
#include "states/cpu.hpp"

#include <span>

#include "core/threads.hpp"
#include "states/cpu_lines.hpp"
#include "states/engines.hpp"

namespace samebits::states {
namespace {

constexpr int64_t kCacheLine = 64;
constexpr int64_t kBytesPerWorker = 512 << 10;
constexpr int64_t kLeastPieceBytes = 2048;  // a write is cut among the workers if each gets this much
constexpr int kBatch = 256;                 // writes whose indices are read at a time
constexpr int64_t kPrefetchBytes = 4096, kMostRowsAhead = 32;
constexpr int64_t kNoSource = -1;

struct Range {
  int64_t first, end;
};

// One of `parts` nearly equal parts of [0, count), cut at multiples of `unit`.
Range part_of(int64_t count, int part, int parts, int64_t unit) {
  const int64_t size = round_up(ceil_div<int64_t>(count, parts), unit);
  return {std::min(part * size, count), std::min((part + 1) * size, count)};
}

// One worker's part of a pair.
struct Share {
  Range requests;
  Range elements;  // of a write, counted through all its lines
  int owner = 0, owners = 1;

  // By the page, so that neighbouring small slots share a worker.
  bool owns(int64_t dst_offset) const { return owner_of(dst_offset >> 12, owners) == owner; }
};

Share share_of(const Writes& writes, const Pair& pair, int worker, int workers) {
  const int64_t elements = pair.lines * pair.line.elements;
  const Range all_requests = {0, writes.requests}, all_elements = {0, elements};
  if (workers == 1) return {all_requests, all_elements};
  if (writes.gathers && writes.requests >= 8 * workers)
    return {part_of(writes.requests, worker, workers, 1), all_elements};
  if (pair.bytes_per_write() >= kLeastPieceBytes * workers)
    return {all_requests, part_of(elements, worker, workers, kCacheLine)};
  return {all_requests, all_elements, worker, workers};
}

// Lists the writes that are the share's and are not skipped, without a branch on any index.
int resolve(const Writes& writes, int set, Range requests, const Pair& pair, const Share& share,
            Offsets* __restrict moves) {
  int count = 0;
  for (int64_t request = requests.first; request < requests.end; request++) {
    const Write write = writes({set, request});
    const bool admitted = pair.limits.admit(write), made = admitted | writes.gathers;
    const int64_t if_admitted = -int64_t{admitted}, if_made = -int64_t{made};
    const Offsets at =
        pair.offsets_of({write.slot & if_made, write.row & if_admitted, write.step & if_admitted});
    moves[count] = {at.dst, at.src | (kNoSource & ~if_admitted)};
    count += made & share.owns(at.dst);
  }
  return count;
}

// Calls copy(dst, src) for each move, or zeroes `bytes` at dst, while the rows that come next are fetched.
template <class Copy>
void make_moves(std::span<const Offsets> moves, std::byte* dst, const std::byte* src, int64_t bytes,
                int64_t src_bytes, const Copy& copy) {
  const size_t ahead = std::clamp<int64_t>(kPrefetchBytes / bytes, 1, kMostRowsAhead);
  const int64_t dst_head = std::min(bytes, kPrefetchBytes), src_head = std::min(src_bytes, kPrefetchBytes);
  for (size_t i = 0; i < moves.size(); i++) {
    if (i + ahead < moves.size() && moves[i + ahead].src != kNoSource) {
      const Offsets next = moves[i + ahead];
      for (int64_t b = 0; b < src_head; b += kCacheLine) __builtin_prefetch(src + next.src + b);
      for (int64_t b = 0; b < dst_head; b += kCacheLine) __builtin_prefetch(dst + next.dst + b, 1);
    }
    if (moves[i].src == kNoSource)
      std::memset(dst + moves[i].dst, 0, bytes);
    else
      copy(dst + moves[i].dst, src + moves[i].src);
  }
}

// Copies the same part of the same line for every move. `convert` is null if bits are kept.
void copy_line(std::span<const Offsets> moves, const Pair& pair, int64_t number, Range part,
               DenseCopy convert) {
  const Line& line = pair.line;
  const Offsets at = pair.offsets_of_line(number);
  const int64_t elements = part.end - part.first, bytes = elements * line.dst_bytes;
  const int64_t skipped = part.first * line.dst_bytes;
  std::byte* dst = pair.dst + at.dst + skipped;
  const std::byte* src = pair.src + at.src + (line.dense ? part.first * line.src_bytes : 0);
  const auto run = [&](const auto& copy) {
    make_moves(moves, dst, src, bytes, line.dense ? elements * line.src_bytes : kCacheLine, copy);
  };

  if (!line.dense) {
    const auto copy = with_element(line.kind, []<class Element>(Element) { return &copy_matrix<Element>; });
    run([&](std::byte* to, const std::byte* from) { copy(to - skipped, from, line, part.first, part.end); });
  } else if (convert != nullptr) {
    run([=](std::byte* to, const std::byte* from) { convert(to, from, elements); });
  } else if (bytes == 4) {
    run([](std::byte* to, const std::byte* from) { std::memcpy(to, from, 4); });
  } else if (bytes == 8) {
    run([](std::byte* to, const std::byte* from) { std::memcpy(to, from, 8); });
  } else {
    run([=](std::byte* to, const std::byte* from) { std::memcpy(to, from, bytes); });
  }
}

void copy_share(const Writes& writes, const Pair& pair, const Share& share, DenseCopy convert) {
  if (share.elements.first == share.elements.end) return;
  const int64_t length = pair.line.elements;
  Offsets moves[kBatch];
  for (int set = 0; set < writes.sets; set++) {
    for (int64_t first = share.requests.first; first < share.requests.end; first += kBatch) {
      const Range batch = {first, std::min(first + kBatch, share.requests.end)};
      const size_t count = resolve(writes, set, batch, pair, share, moves);
      if (count == 0) continue;
      for (int64_t line = share.elements.first / length; line * length < share.elements.end; line++) {
        const Range part = {std::max<int64_t>(share.elements.first - line * length, 0),
                            std::min(share.elements.end - line * length, length)};
        copy_line({moves, count}, pair, line, part, convert);
      }
    }
  }
}

DenseCopy generic_converter(ElementKind kind) {
  return with_element(kind, []<class Element>(Element) -> DenseCopy {
    if constexpr (Element::kConverts) return copy_dense<Element>;
    return nullptr;
  });
}

}  // namespace

void copy_on_cpu(const Copies& copies, const Executor& executor, DenseCopy (*converter)(ElementKind)) {
  const std::span<const Pair> pairs(copies.pairs, copies.count);
  const int workers = workers_for(executor, bytes_written(copies.writes, pairs), kBytesPerWorker);
  for_each_worker(executor, workers, [&](int worker) {
    for (const Pair& pair : pairs)
      copy_share(copies.writes, pair, share_of(copies.writes, pair, worker, workers),
                 converter(pair.line.kind));
  });
}

void copy_generic(const Copies& copies, const Resources& resources) {
  copy_on_cpu(copies, resources.executor, generic_converter);
}

}  // namespace samebits::states
