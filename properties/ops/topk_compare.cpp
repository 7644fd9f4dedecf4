#include "ops/topk_compare.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/compare.hpp"
#include "engine/text.hpp"
#include "samebits/reference_parts.hpp"

namespace samebits::properties {
namespace {

using namespace reference;

// What the outputs say of one token. An absent output says 0.
struct Token {
  int64_t index = 0, slot = 0;
  uint32_t value = 0;
  int64_t position = -1;  // if it is known; no part of the comparison

  bool operator<(const Token& other) const {
    return std::tie(index, slot, value) < std::tie(other.index, other.slot, other.value);
  }
};
using Tokens = std::vector<Token>;

Tokens without(const Tokens& tokens, const Tokens& removed) {
  Tokens rest;
  std::set_difference(tokens.begin(), tokens.end(), removed.begin(), removed.end(), std::back_inserter(rest));
  return rest;
}

uint32_t bits_at(const std::byte* score, DType dtype) {
  return dtype == SAMEBITS_FLOAT32 ? load<uint32_t>(score) : load<uint16_t>(score);
}

// The first `count` of a row, sorted.
template <class Args>
Tokens returned_tokens(const Args& args, int64_t row, int64_t count) {
  Tokens tokens(count);
  for (int64_t i = 0; i < count; i++)
    tokens[i] = {present(args.indices) ? load_index(args.indices, {row, i}) : 0,
                 present(args.slots) ? load_index(args.slots, {row, i}) : 0,
                 present(args.values) ? bits_at(address(args.values, {row, i}), args.values.dtype) : 0};
  std::sort(tokens.begin(), tokens.end());
  return tokens;
}

class RowJudge {
 public:
  // For select_tokens, `args` is one row of the `whole` call.
  RowJudge(const TopkArgs& args, int64_t row, const SelectTokensArgs* whole = nullptr)
      : args_(args),
        whole_(whole),
        row_(row),
        window_(topk_window(args, row)),
        selected_(std::min(args.k, window_.length)) {}

  // The tokens missed, the intruders and the cut. With `any_ties`, a tie at the cut may go to any position.
  // The row must have selected something.
  Mismatch explain(bool any_ties) const {
    const auto [sure, ties, cut] = rank_tokens(any_ties);
    Tokens returned = returned_tokens(args_, row_, selected_);
    for (Token& token : returned) token.position = position_of(token);
    const Tokens missed = without(sure, returned), intruders = without(without(returned, sure), ties);
    if (missed.empty() && intruders.empty()) return std::nullopt;
    return fmt::format("of {} scores, is cut at {}\nmissed {}\nintruders {}", window_.length,
                       describe_value(score_at(cut), args_.scores.dtype), list(missed), list(intruders));
  }

 private:
  const std::byte* score_at(int64_t position) const {
    return address(args_.scores, {row_, window_.start + position});
  }

  uint32_t score_bits(int64_t position) const { return bits_at(score_at(position), args_.scores.dtype); }

  int64_t slot_at(int64_t position) const {
    const int64_t slot = topk_slot(args_, row_, position);
    return whole_ != nullptr ? cached_slot(*whole_, slot) : slot;
  }

  Token token_at(int64_t position) const {
    return {present(args_.indices) ? topk_index(args_, row_, position) : 0,
            present(args_.slots) ? slot_at(position) : 0, present(args_.values) ? score_bits(position) : 0,
            position};
  }

  int64_t position_of(const Token& returned) const {
    const int64_t position = static_cast<uint32_t>(returned.index - topk_index(args_, row_, 0));
    return present(args_.indices) && position < window_.length ? position : -1;
  }

  struct Ranking {
    Tokens sure, ties;
    int64_t cut;  // a position with the lowest selected score
  };

  Ranking rank_tokens(bool any_ties) const {
    std::vector<float> scores(window_.length);
    for (int64_t p = 0; p < window_.length; p++) scores[p] = load_float(score_at(p), args_.scores.dtype);
    std::vector<float> ranked = scores;
    std::ranges::nth_element(ranked, ranked.begin() + selected_ - 1, ranks_above);
    const float cut = ranked[selected_ - 1];

    Ranking ranking = {};
    for (int64_t p = 0; p < window_.length; p++)
      if (!ranks_above(cut, scores[p]))
        (ranks_above(scores[p], cut) ? ranking.sure : ranking.ties).push_back(token_at(p));
    auto& [sure, ties, position] = ranking;
    position = ties.front().position;
    if (const int64_t needed = selected_ - std::ssize(sure); !any_ties || needed == std::ssize(ties)) {
      if (args_.ties == SAMEBITS_TIES_HIGHEST) std::ranges::reverse(ties);
      sure.insert(sure.end(), ties.begin(), ties.begin() + needed);
      ties.clear();
    }
    std::sort(sure.begin(), sure.end());
    std::sort(ties.begin(), ties.end());
    return ranking;
  }

  std::string describe(const Token& token) const {
    std::string text = token.position >= 0
                           ? fmt::format("position {} with {}", token.position,
                                         describe_value(score_at(token.position), args_.scores.dtype))
                       : present(args_.indices) ? fmt::format("index {}, outside the window", token.index)
                                                : "a token";
    if (present(args_.slots)) text += fmt::format(" at slot {}", token.slot);
    if (present(args_.values) && (token.position < 0 || token.value != score_bits(token.position)))
      text += fmt::format(" given the value {:#x}", token.value);
    return text;
  }

  std::string list(const Tokens& tokens) const {
    constexpr size_t kMostShown = 3;
    if (tokens.empty()) return "none";
    std::vector<std::string> shown;
    for (const Token& token : std::span(tokens).first(std::min(tokens.size(), kMostShown)))
      shown.push_back(describe(token));
    if (tokens.size() > kMostShown) shown.emplace_back("...");
    return fmt::format("{}: {}", tokens.size(), join(shown, "; "));
  }

  const TopkArgs& args_;
  const SelectTokensArgs* whole_;
  int64_t row_;
  Window window_;
  int64_t selected_;
};

// The first difference in columns [first, k) of a row of any output.
Mismatch difference_in_row(const Case& call, const Results& expected, const Results& got, int64_t row,
                           int64_t first) {
  for (size_t i = 0; i < call.tensors.size(); i++) {
    const Argument& tensor = call.tensors[i];
    if (!tensor.field->is_written()) continue;
    const int64_t k = tensor.shape[1], size = bytes_of(tensor.dtype);
    const auto begin = expected[i].begin(), end = begin + (row + 1) * k * size;
    const int64_t from = (row * k + first) * size;
    const auto different = std::mismatch(begin + from, end, got[i].begin() + from).first;
    if (different != end) return describe_difference(tensor, (different - begin) / size, expected[i], got[i]);
  }
  return std::nullopt;
}

int64_t length_of(const TopkArgs& args, int64_t row) { return topk_window(args, row).length; }
int64_t length_of(const SelectTokensArgs& args, int64_t row) { return selection_length(args, row); }

Mismatch explain(const TopkArgs& args, int64_t row, bool any_ties) {
  return RowJudge(args, row).explain(any_ties);
}
Mismatch explain(const SelectTokensArgs& args, int64_t row, bool any_ties) {
  std::vector<float> logits;
  return RowJudge(selection_of_row(args, row, logits), 0, &args).explain(any_ties);
}

template <class Args>
Mismatch compare_rows(const Case& call, const Results& expected, const Results& got,
                      const Leniency& leniency) {
  const auto args = call.args<Args>(&got), right = call.args<Args>(&expected);
  const bool any_order = leniency.level == SAMEBITS_ANY_ORDER;
  for (int64_t row = 0; row < (present(args.indices) ? args.indices : args.slots).shape[0]; row++) {
    const Mismatch difference = difference_in_row(call, expected, got, row, 0);
    if (!difference) continue;
    const int64_t selected = std::min(args.k, length_of(args, row));
    // The right tokens in another order need no second look at the scores, which may be dear.
    Mismatch wrong_set =
        without(returned_tokens(right, row, selected), returned_tokens(args, row, selected)).empty()
            ? std::nullopt
            : explain(args, row, any_order);
    if (wrong_set) wrong_set = fmt::format("row {}, {}", row, *wrong_set);
    if (!any_order)
      return *difference + "\n" +
             wrong_set.value_or("the row has the right tokens, but not their order or padding");
    if (wrong_set) return wrong_set;
    if (Mismatch padding = difference_in_row(call, expected, got, row, selected)) return padding;
  }
  return std::nullopt;
}

}  // namespace

Mismatch compare_topk(const Case& call, const Results& expected, const Results& got,
                      const Leniency& leniency) {
  return compare_rows<TopkArgs>(call, expected, got, leniency);
}

Mismatch compare_selections(const Case& call, const Results& expected, const Results& got,
                            const Leniency& leniency) {
  return compare_rows<SelectTokensArgs>(call, expected, got, leniency);
}

}  // namespace samebits::properties
