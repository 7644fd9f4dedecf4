#include "ops/row_lengths.hpp"

namespace samebits::properties {
namespace {

enum Pattern { kFull, kNearlyFull, kRagged, kShort, kAlternating, kSkewed, kNearEdge, kZero };

}  // namespace

std::vector<Knob> with_length_knobs(const std::vector<Weighted<std::string_view>>& forms,
                                    std::vector<Knob> knobs) {
  knobs.insert(
      knobs.end(),
      {number_knob("width_multiple", 1, 1 << 16, {{6, 1}, {1, 8}, {1, 64}}), choice_knob("lengths", forms),
       choice_knob("length_pattern", {{"full", 6},
                                      {"nearly_full", 5},
                                      {"ragged", 8},
                                      {"short", 1},
                                      {"alternating", 3},
                                      {"skewed", 2},
                                      {"near_edge", 2},
                                      {"zero", 1}}),
       number_knob("length", 0, INT32_MAX, {{1, 0}}),  // the longest, if not 0, as in a wide buffer
       choice_knob("lengths.shape", {{"flat", 6}, {"grid", 2}, {"row", 1}, {"cube", 1}}),
       index_dtype_knob("lengths"), order_knob("lengths", {"transposed", "spread"})});
  return with_bad_index_knobs(std::move(knobs));
}

int64_t width_of(Builder& knobs) {
  const int64_t multiple = knobs["width_multiple"];
  return (knobs["width"] + multiple - 1) / multiple * multiple;
}

PlannedRows::PlannedRows(Builder& knobs, int64_t next_n, int64_t width, int64_t edge, bool has_starts)
    : next_n_(next_n),
      width_(width),
      edge_(edge),
      has_starts_(has_starts),
      per_request_(knobs.is("lengths", "per_request")),
      has_lengths_(!knobs.is("lengths", "none")),
      pattern_(has_lengths_ ? knobs["length_pattern"] : int64_t{kFull}),
      longest_(has_lengths_ && knobs["length"] > 0 ? knobs["length"] : width),
      noise_(knobs.noise("rows")) {}

int64_t PlannedRows::start(int64_t row) const {
  if (!has_starts_) return 0;
  const Noise noise = noise_.fork("start").fork(per_request_ ? row / next_n_ : row);
  return std::min(width_, noise.chance(0, 30) ? noise.below(1, 5) : noise.below(1, width_ / 2 + 2));
}

int64_t PlannedRows::pattern_length(int64_t number, int64_t room) const {
  constexpr int64_t kSkewedRest = 4096;
  switch (pattern_) {
    case kFull: return room;
    case kNearlyFull: return room - 1 - noise_.below(number, 3);
    case kRagged: return 1 + noise_.below(number, room);
    case kShort: return noise_.below(number, 9);
    case kAlternating: return number % 2 == 0 ? room : noise_.below(number, room / 8 + 1);
    case kSkewed: return number == 0 ? room : kSkewedRest;
    case kNearEdge: return edge_ - 1 + noise_.below(number, 3);
    default: return 0;
  }
}

int64_t PlannedRows::length(int64_t row) const {
  const int64_t room = std::min(longest_, width_ - start(row));
  if (!per_request_) return std::clamp<int64_t>(pattern_length(row, room), 0, room);
  // The first row of a request is next_n - 1 shorter than the last, and only a bad length is negative.
  const int64_t last = std::min(std::max(pattern_length(row / next_n_, room), next_n_ - 1), room);
  return std::max<int64_t>(last - (next_n_ - 1 - row % next_n_), 0);
}

void PlannedRows::add_lengths(Builder& call, int64_t requests,
                              std::function<int64_t(int64_t row)> length_of) const {
  if (!has_lengths_) return;
  if (!length_of) length_of = [rows = *this](int64_t row) { return rows.length(row); };
  const int64_t each = per_request_ ? 1 : next_n_, step = next_n_ / each;
  const std::string_view form = call.choice("lengths.shape");
  const std::vector<int64_t> shape = form == "flat"   ? std::vector{requests * each}
                                     : form == "grid" ? std::vector{requests, each}
                                     : form == "row"  ? std::vector<int64_t>{1, requests * each}
                                                      : std::vector<int64_t>{requests, 1, each};
  const auto value = [=](int64_t i, Noise) { return length_of(i * step + step - 1); };
  call.add({"lengths", call.dtype("lengths"), shape, indices_below(call, width_ + 1, value)});
}

std::optional<std::string> indexer_cell(std::string_view name, std::string_view rows) {
  const std::optional<CellName> cell = parse_cell(name);
  if (!cell || !(cell->suffix.empty() || cell->suffix == "ragged" || cell->suffix == "skewed"))
    return std::nullopt;
  return fmt::format("{}={} width={} length_pattern={}", rows, cell->first, cell->second,
                     cell->suffix.empty() ? "full" : cell->suffix);
}

}  // namespace samebits::properties
