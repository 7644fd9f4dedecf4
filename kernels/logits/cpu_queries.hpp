// The rows of a span, decoded once for all its tokens.
#pragma once

#include "logits/cpu_head_sum.hpp"

namespace samebits::cpu_logits {
namespace {

// Operands has kWords per head, kBlockHeads that it scores at once, and decode_query(const uint8_t*, float*).
// If it has kHeadsInOrderOfSum, heads 8 to 15 and their weights come before 0 to 7, as in the head sum.
template <class Operands>
class Queries {
 public:
  struct alignas(kCacheLine) Head {
    float words[Operands::kWords];
  };

  static int most_rows(int heads) {
    return std::min(kRoom / round_up(heads, Operands::kBlockHeads), kMostRows);
  }

  SAMEBITS_TIER explicit Queries(const Span& span) : heads_(round_up(span.heads, Operands::kBlockHeads)) {
    for (int index = 0; index < span.row_count; index++) {
      rows_[index].load(span, span.rows[index]);
      Head* own = decoded_ + index * heads_;
      for (int head = 0; head < span.heads; head++)
        Operands::decode_query(span.rows[index].query + head * span.head_stride, own[place_of(head)].words);
      for (int head = span.heads; head < heads_; head++) own[place_of(head)] = {};
      float* weights = rows_[index].weights;
      if (kInOrderOfSum) std::swap_ranges(weights, weights + kHeadChains, weights + kHeadChains);
    }
  }

  // Padded with zero queries to whole blocks.
  int heads() const { return heads_; }
  const Head* of(int index) const { return decoded_ + index * heads_; }
  const Row& row(int index) const { return rows_[index]; }

 private:
  static constexpr bool kInOrderOfSum = requires { Operands::kHeadsInOrderOfSum; };
  static int place_of(int head) { return kInOrderOfSum && head < kHeadPadding ? head ^ kHeadChains : head; }

  // In heads: about 64 KB of stack, which holds one row of any size.
  static constexpr int kRoom = round_up(SAMEBITS_MAX_HEADS * kDim / Operands::kWords, Operands::kBlockHeads);

  Head decoded_[kRoom];
  Row rows_[kMostRows];
  int heads_;
};

}  // namespace
}  // namespace samebits::cpu_logits
