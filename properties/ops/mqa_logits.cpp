#include <algorithm>

#include "ops/logits_common.hpp"
#include "ops/logits_compare.hpp"
#include "ops/logits_inputs.hpp"
#include "ops/logits_values.hpp"
#include "ops/row_lengths.hpp"
#include "samebits/reference_parts.hpp"

namespace samebits::properties {
namespace {

using reference::LogitsRow;
using reference::Window;

constexpr int64_t kEdge = 64;  // some lengths lie next to it

// Most long rows get few heads, and only a few keys can lie far apart.
void keep_cheap(Recipe& recipe) {
  if (recipe.seed % 64 == 7) recipe.set("far", "keys");
  if (recipe.subject->knobs[recipe.subject->knob_index("far")].text(recipe["far"]) == "keys")
    recipe["width"] = 2 + recipe["width"] % 63;
  if (recipe["width"] > 3000 && (recipe.seed % 8 != 0 || recipe["width"] > 40'000))
    recipe["heads"] = 1 + recipe["heads"] % (recipe["width"] > 200'000 ? 1 : 5);
}

// The queries are a sequence's last tokens, and each sees the keys up to its own.
Window causal_window(int64_t row, int64_t rows, int64_t width) {
  return {0, std::max<int64_t>(width - (rows - 1 - row), 0)};
}

// Causal sequences, one after another.
Window packed_window(int64_t row, int64_t rows, int64_t width, Noise noise) {
  const int64_t rows_each = 1 + noise.below(0, rows / 2 + 1), sequences = (rows + rows_each - 1) / rows_each;
  const int64_t sequence = row / rows_each, start = width * sequence / sequences;
  return {start,
          causal_window(row % rows_each, rows_each, width * (sequence + 1) / sequences - start).length};
}

Window sliding_window(int64_t row, int64_t rows, int64_t width, Noise noise) {
  const int64_t end = causal_window(row, rows, width).length,
                length = std::min(1 + noise.below(0, width), end);
  return {end - length, length};
}

void add_windows(Builder& call, int64_t rows, int64_t width) {
  const std::string_view kind = call.choice("windows");
  const PlannedRows planned(call, 1, width, kEdge, kind == "anywhere");
  const auto window = [=, noise = call.noise("windows")](int64_t row) {
    return kind == "causal"    ? causal_window(row, rows, width)
           : kind == "packed"  ? packed_window(row, rows, width, noise)
           : kind == "sliding" ? sliding_window(row, rows, width, noise)
                               : Window{planned.start(row), planned.length(row)};
  };
  call.add({"starts", call.dtype("starts"), {rows}, indices_below(call, width + 1, [=](int64_t row, Noise) {
              return window(row).start;
            })});
  planned.add_lengths(call, rows, [=](int64_t row) { return window(row).length; });
}

void expand_prefill(Builder& call) {
  set_logits_options(call);
  add_prefill_inputs(call, call["rows"]);
  call.add({"logits", call.dtype("logits"), {call["rows"], width_of(call)}});
}

double prefill_cost(const Recipe& recipe) {
  const auto keys = static_cast<double>(recipe["width"] + recipe["width_multiple"] + 2);
  return keys * (30 + static_cast<double>(recipe["rows"] * (40 + 8 * recipe["heads"]))) +
         150 * static_cast<double>(recipe["rows"] * recipe["heads"]);
}

std::vector<InputClass> prefill_classes() {
  const auto with = with_args<MqaLogitsArgs>;
  using Args = const MqaLogitsArgs&;
  std::vector<InputClass> classes = {
      with("a first row of length 0",
           [](Args args) { return args.q.shape[0] > 0 && LogitsRow(args, 0).length == 0; }),
      with("a window inside the keys",
           [](Args args) {
             if (args.q.shape[0] == 0) return false;
             const LogitsRow row(args, 0);
             return row.start > 0 && row.length > 0 && row.start + row.length < args.keys.shape[0];
           }),
      with("neighbouring windows apart",
           [](Args args) {
             if (args.q.shape[0] < 2) return false;
             const LogitsRow first(args, 0), second(args, 1);
             return first.length > 0 && second.length > 0 && first.start + first.length <= second.start;
           }),
      {"strided keys", [](const Case& call) { return !is_dense(call.find("keys")->laid_out(nullptr)); }}};
  add_logits_classes(classes);
  add_bad_index_classes(classes, "starts", "logits", 1);
  return classes;
}

void add_logits(Case& call) {
  if (call.find("logits") != nullptr) return;
  call.add("logits", 0, SAMEBITS_FLOAT32, {extent_of(call, "q", 0), extent_of(call, "keys", 0)});
  call.scalar<bool>("fill_tail") = true;
}

std::string implied_settings(const Case& call) {
  return fmt::format("rows={} heads={} width={}", extent_of(call, "q", 0), extent_of(call, "q", 1),
                     extent_of(call, "keys", 0));
}

// "QUERIESxKEYS", or "QUERIESxKEYS-hHEADS".
std::optional<std::string> prefill_cell(std::string_view name) {
  const std::optional<CellName> cell = parse_cell(name);
  if (!cell || !(cell->suffix.empty() || cell->suffix.starts_with('h'))) return std::nullopt;
  return fmt::format("rows={} width={} heads={} windows=causal", cell->first, cell->second,
                     cell->suffix.empty() ? "64" : cell->suffix.substr(1));
}

}  // namespace

std::vector<Knob> prefill_knobs() {
  return with_length_knobs(
      {{"per_row", 1}},
      with_logits_knobs({
          count_knob("rows", 0, 1 << 24,
                     {{1, 0},
                      {10, 1},
                      {20, 2, 3},
                      around(15, 4),
                      around(12, 8),
                      around(8, 12),
                      around(5, 16),
                      around(6, 24),
                      around(8, 32),
                      around(8, 64),
                      {12, 10, 300},
                      around(3, 128),
                      {5, 301, 2500},
                      {1, 65'000, 70'000}}),
          choice_knob("windows",
                      {{"causal", 3}, {"packed", 4}, {"sliding", 2}, {"prefixes", 2}, {"anywhere", 6}}),
          dtype_knob("keys", {{SAMEBITS_E4M3, 3}, {SAMEBITS_UINT8, 1}}),
          index_dtype_knob("starts"),
          order_knob("keys", {"broadcast"}),
      }));
}

void add_prefill_inputs(Builder& call, int64_t rows) {
  const int64_t heads = call["heads"], width = width_of(call);
  LogitValues values = logit_values(call);
  call.add({"q", call.dtype("q"), {rows, heads, SAMEBITS_HEAD_DIM}, std::move(values.q)});
  call.add({"keys", call.dtype("keys"), {width, SAMEBITS_HEAD_DIM}, std::move(values.keys)});
  call.add({.name = "scales",
            .dtype = SAMEBITS_FLOAT32,
            .shape = {width},
            .fill = std::move(values.scales),
            .outer = 0});
  call.add({"weights", SAMEBITS_FLOAT32, {rows, heads}, std::move(values.weights)});
  add_windows(call, rows, width);
}

// A key is read once if any window has it.
Work work_of(const MqaLogitsArgs& args) {
  Work work = {.read_bytes = element_count(args.q), .hopper = args.arithmetic == SAMEBITS_HOPPER};
  std::vector<Window> windows;
  for (int64_t r = 0; r < args.q.shape[0]; r++) {
    const LogitsRow row(args, r);
    windows.push_back({row.start, row.length});
    work.multiply_adds += row.length * element_count(args.q, 1);
  }
  std::ranges::sort(windows, {}, &Window::start);
  for (int64_t reached = 0; const auto& [start, length] : windows) {
    work.read_bytes += std::max<int64_t>(start + length - std::max(start, reached), 0) * kCachedTokenBytes;
    reached = std::max(reached, start + length);
  }
  return work;
}

const Subject& mqa_logits_subject() {
  static const Subject subject({
      .signature = mqa_logits_op().signature,
      .reference = untyped<MqaLogitsArgs, reference::mqa_logits>,
      .knobs = prefill_knobs(),
      .expand = expand_prefill,
      .op = &mqa_logits_op(),
      .supports = own_arithmetic,
      .cost = prefill_cost,
      .adjust = keep_cheap,
      .far = {"logits", "keys", "q", "weights"},
      .batch = {"rows", {"q", "weights", "starts", "lengths", "logits"}},
      .classes = prefill_classes(),
      .compare = compare_logits<MqaLogitsArgs>,
      .add_outputs = add_logits,
      .implied_settings = implied_settings,
      .resolve = resolve_arithmetic,
      .cells = {"64x4096", "2048x32768", "4096x8192", "2048x32768-h32"},
      .cell_settings = prefill_cell,
      .work = [](const Case& call) { return work_of(call.args<MqaLogitsArgs>()); },
  });
  return subject;
}

}  // namespace samebits::properties
