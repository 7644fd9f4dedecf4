#include <algorithm>
#include <cmath>

#include "ops/topk_compare.hpp"
#include "ops/topk_outputs.hpp"
#include "ops/topk_scores.hpp"
#include "samebits/reference_parts.hpp"

namespace samebits::properties {
namespace {

std::vector<Knob> topk_knobs() {
  return with_length_knobs(
      {{"none", 2}, {"per_row", 6}, {"per_request", 2}},
      with_score_knobs({
          count_knob("rows", 0, 1 << 24,
                     {{1, 0},
                      {25, 1},
                      {20, 2, 3},
                      around(10, 4),
                      around(10, 8),
                      {8, 10, 30},
                      around(8, 32),
                      around(8, 64),
                      {5, 34, 105},
                      {3, 106, 300},
                      around(2, 132),
                      {3, 301, 3000},
                      {1, 65'000, 70'000}}),
          size_knob("width", 0, INT32_MAX,
                    {{8, 0},
                     {150, 1, 40},
                     {130, 41, 600},
                     {200, 601, 5000},
                     around(5, 64),
                     around(10, 512),
                     around(15, 1024),
                     around(25, 2048),
                     around(25, 4096),
                     {200, 5001, 20'000},
                     around(45, 8192),
                     around(40, 16384),
                     around(40, 32768),
                     {70, 20'001, 140'000},
                     around(15, 65536),
                     around(15, 131'072),
                     {12, 140'001, 600'000},
                     around(4, 524'288),
                     around(4, kMillion),
                     {10, kMillion, 1'300'000}}),
          size_knob("k", 0, SAMEBITS_MAX_K,
                    {{2, 0},
                     {36, 1, 8},
                     {40, 9, 300},
                     {14, 512},
                     {10, 1024},
                     {50, 2048},
                     {6, 2049, 2051},
                     {6, 4096},
                     around(3, 4608),
                     {20, 301, 5000},
                     {5, 5001, 65535},
                     {2, SAMEBITS_MAX_K}}),
          size_knob("next_n", 1, 64, {{12, 1}, {3, 2}, {2, 3, 4}, {1, 5, 9}}),
          dtype_knob("scores", {{SAMEBITS_FLOAT32, 3}, {SAMEBITS_BFLOAT16, 1}, {SAMEBITS_FLOAT16, 1}}),
          choice_knob("ties", {{kTiesNames[0], 2}, {kTiesNames[1], 1}}),
          choice_knob("outputs", {{"indices", 10},
                                  {"indices+values", 4},
                                  {"indices+slots", 2},
                                  {"slots", 2},
                                  {"slots+values", 1},
                                  {"all", 2}}),
          flag_knob("starts", 25),
          flag_knob("offsets", 20),
          number_knob("page_size", 1, 1 << 30, {{2, 1}, {2, 2, 7}, {6, 64}, {1, 256}, {2, 8, 300}}),
          choice_knob("table", {{"exact", 6}, {"longer", 1}, {"shorter", 2}, {"huge_pages", 2}}),
          index_dtype_knob("starts"),
          index_dtype_knob("offsets"),
          index_dtype_knob("page_table"),
          index_dtype_knob("slots"),
          order_knob("scores", {"broadcast"}),
          order_knob("page_table", {"transposed", "spread", "broadcast"}),
      }));
}

// A row no longer than k has nothing to select, and only subnormal scores feel the floating-point mode.
void make_telling(Recipe& recipe) {
  if (recipe["property"] == static_cast<int>(Property::kFloatMode) && recipe.seed % 3 != 0)
    recipe.set("pattern", "near_zero");
  keep_k_below_width(recipe);
}

void expand_topk(Builder& call) {
  const int64_t next_n = call["next_n"], requests = (call["rows"] + next_n - 1) / next_n,
                rows = requests * next_n;
  const int64_t width = width_of(call), k = call["k"];
  const PlannedRows planned(call, next_n, width, k, call["starts"]);
  call.set("next_n", next_n > 1 ? next_n : 0);
  call.add({"scores", call.dtype("scores"), {rows, width}, scores_for(call, planned)});
  planned.add_lengths(call, requests);
  if (call["starts"])
    call.add({"starts", call.dtype("starts"), {rows}, indices_below(call, width + 1, [=](int64_t row, Noise) {
                return planned.start(row);
              })});
  add_selection(call, rows, call.dtype("scores"));
  if (wants_slots(call)) add_page_table(call, requests, width);
}

double topk_cost(const Recipe& recipe) {
  const int64_t width = recipe["width"] + recipe["width_multiple"], k = recipe["k"];
  return static_cast<double>(recipe["rows"] + recipe["next_n"] - 1) *
         static_cast<double>(200 + 10 * width + 40 * std::min(k, width) + 8 * k);
}

// Looks at the first few rows.
InputClass with_row(std::string name,
                    std::function<bool(const TopkArgs&, int64_t row, reference::Window)> test) {
  return {std::move(name), [test = std::move(test)](const Case& call) {
            const auto args = call.args<TopkArgs>();
            for (int64_t row = 0; row < std::min<int64_t>(args.scores.shape[0], 4); row++)
              if (test(args, row, reference::topk_window(args, row))) return true;
            return false;
          }};
}

InputClass with_lengths(int64_t low, int64_t high) {
  return with_row(fmt::format("a row of {} to {} scores", low, high),
                  [=](const TopkArgs& args, int64_t, reference::Window window) {
                    return window.length >= low && window.length <= high && window.length > args.k;
                  });
}

// Judges a row that is longer than k by three of its scores.
InputClass with_scores(std::string name, int64_t least_length,
                       bool (*test)(float first, float middle, float last)) {
  return with_row(std::move(name), [=](const TopkArgs& args, int64_t row, reference::Window window) {
    const auto score = [&](int64_t position) {
      return reference::load_float(reference::address(args.scores, {row, window.start + position}),
                                   args.scores.dtype);
    };
    return window.length > std::max(args.k, least_length) &&
           test(score(0), score(window.length / 2), score(window.length - 1));
  });
}

std::vector<InputClass> topk_classes() {
  using reference::Window;
  const auto close = [](float a, float b, float c) {
    return a != b && std::abs(a - b) + std::abs(b - c) < std::abs(a) / 128;
  };
  std::vector<InputClass> classes = {
      with_dtype("scores", SAMEBITS_FLOAT32),
      with_dtype("scores", SAMEBITS_BFLOAT16),
      with_dtype("scores", SAMEBITS_FLOAT16),
      with_tensor("starts"),
      with_tensor("offsets"),
      with_tensor("values"),
      with_tensor("slots"),
      with_row("a row shorter than k",
               [](const TopkArgs& args, int64_t, Window window) { return window.length < args.k; }),
      with_row("a row of exactly k", [](const TopkArgs& args, int64_t,
                                        Window window) { return window.length == args.k && args.k > 0; }),
      with_row("a row of k + 1",
               [](const TopkArgs& args, int64_t, Window window) { return window.length == args.k + 1; }),
      with_row("ties to the highest",
               [](const TopkArgs& args, int64_t, Window) { return args.ties == SAMEBITS_TIES_HIGHEST; }),
      with_row("lengths per request",
               [](const TopkArgs& args, int64_t, Window) {
                 return present(args.lengths) && element_count(args.lengths) < args.scores.shape[0];
               }),
      with_lengths(2, 8192),
      with_lengths(8193, 16384),
      with_lengths(16385, 32768),
      with_lengths(32769, 1'000'000),
      with_lengths(1'000'001, INT32_MAX),
      with_scores("over 4096 close scores", 4096, close),
      with_scores("over 16384 close scores", 16384, close),
      with_scores("over 16384 equal scores", 16384,
                  [](float a, float b, float c) { return a == b && b == c; }),
      with_scores("NaN", 0, [](float a, float b, float c) { return a != a || b != b || c != c; }),
      with_scores("-inf", 0, [](float a, float b, float c) { return std::min({a, b, c}) == -INFINITY; }),
      with_scores("-0", 0, [](float a, float b, float) {
        return (a == 0 && std::signbit(a)) || (b == 0 && std::signbit(b));
      })};
  add_size_classes(classes, "rows", "scores", 0, {-1, 0, 4, 8, 32, 64});
  add_size_classes(classes, "selected", "indices", 1, {0, 512, 1024, 2048, 4096});
  add_bad_index_classes(classes, "lengths", "scores", 1);
  add_bad_index_classes(classes, "starts", "scores", 1);
  return classes;
}

void add_outputs(Case& call) {
  const Argument* scores = call.find("scores");
  if (scores != nullptr) add_missing_selection(call, extent_of(call, "scores", 0), scores->dtype);
}

std::string implied_settings(const Case& call) {
  return fmt::format("rows={} width={} starts={:d} offsets={:d}{}", extent_of(call, "scores", 0),
                     extent_of(call, "scores", 1), call.find("starts") != nullptr,
                     call.find("offsets") != nullptr, call.find("lengths") ? "" : " lengths=none");
}

std::optional<std::string> topk_cell(std::string_view name) {
  const std::optional<std::string> settings = indexer_cell(name, "rows");
  return settings ? std::optional(*settings + " lengths=per_row k=2048") : std::nullopt;
}

Work topk_work(const Case& call) {
  const auto args = call.args<TopkArgs>();
  Work work;
  for (int64_t row = 0; row < args.scores.shape[0]; row++)
    work.read_bytes += reference::topk_window(args, row).length * bytes_of(args.scores.dtype);
  // Rows may share their addresses.
  work.read_bytes = std::min(work.read_bytes, span_bytes(call.find("scores")->laid_out(nullptr)));
  return work;
}

}  // namespace

const Subject& topk_subject() {
  static const Subject subject({
      .signature = topk_op().signature,
      .reference = untyped<TopkArgs, reference::topk>,
      .knobs = topk_knobs(),
      .expand = expand_topk,
      .op = &topk_op(),
      .cost = topk_cost,
      .adjust = make_telling,
      .far = {"scores", "indices", "values", "slots", "page_table"},
      .batch = {"rows",
                {"scores", "lengths", "starts", "offsets", "page_table", "indices", "values", "slots"},
                "next_n"},
      .classes = topk_classes(),
      .compare = compare_topk,
      .add_outputs = add_outputs,
      .implied_settings = implied_settings,
      .resolve = drop_unsupported_outputs,
      .cells = cell_grid({1, 8, 32, 64, 256}, {8192, 32768, 131072},
                         {"1x1048576", "64x1048576", "2048x32768", "32x131072-ragged", "256x131072-ragged",
                          "64x131072-skewed"}),
      .cell_settings = topk_cell,
      .work = topk_work,
  });
  return subject;
}

}  // namespace samebits::properties
