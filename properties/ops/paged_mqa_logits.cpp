#include <algorithm>
#include <numeric>

#include "ops/logits_common.hpp"
#include "ops/logits_compare.hpp"
#include "ops/logits_inputs.hpp"
#include "ops/logits_values.hpp"
#include "ops/row_lengths.hpp"
#include "samebits/reference_parts.hpp"

namespace samebits::properties {
namespace {

// A GPU's launch follows the buffer's width, so some rows of any head count get a wide one.
void widen_some(Recipe& recipe) {
  if (recipe.seed % 32 == 5) {
    recipe["length"] = 1 + recipe["width"] % 600;
    recipe["bad_indices"] = 0;
    recipe["width"] = 200'000 + recipe["width"] % 64;
  } else {
    keep_paged_cheap(recipe);
  }
}

void expand_logits(Builder& call) {
  set_logits_options(call);
  add_paged_inputs(call);
  call.add({"logits", call.dtype("logits"), {call["requests"] * call["next_n"], width_of(call)}});
}

std::vector<InputClass> logits_classes() {
  const auto with = with_args<PagedMqaLogitsArgs>;
  using Args = const PagedMqaLogitsArgs&;
  std::vector<InputClass> classes = {
      with("next_n over 1", [](Args args) { return args.q.rank == 4 && args.q.shape[1] > 1; }),
      with("pages of 1", [](Args args) { return args.page_size == 1; }),
      with("pages of 64", [](Args args) { return args.page_size == 64; }),
      with("pages of an odd size", [](Args args) { return args.page_size > 1 && args.page_size % 2 == 1; }),
      with("a first row of length 0",
           [](Args args) { return args.logits.shape[0] > 0 && reference::LogitsRow(args, 0).length == 0; })};
  add_logits_classes(classes);
  add_bad_index_classes(classes, "page_table", "cache", 0);
  return classes;
}

void add_logits(Case& call) {
  if (call.find("logits") != nullptr) return;
  const int64_t given = call.scalar<int64_t>("width");
  const int64_t in_table =
      extent_of(call, "page_table", 1) * std::clamp<int64_t>(call.scalar<int64_t>("page_size"), 0, 1 << 29);
  call.add("logits", 0, SAMEBITS_FLOAT32, {extent_of(call, "weights", 0), given > 0 ? given : in_table});
  call.scalar<bool>("fill_tail") = true;
}

std::string implied_settings(const Case& call) {
  const int64_t requests = extent_of(call, "q", 0);
  return fmt::format("requests={} next_n={} heads={} width={}", requests,
                     call.find("q")->shape.size() == 4 ? extent_of(call, "q", 1) : 1,
                     extent_of(call, "weights", 1), extent_of(call, "logits", 1));
}

// The columns of the page table that the longest planned row reaches.
int64_t live_columns(int64_t width, int64_t length, int64_t page_size) {
  return ((length > 0 ? std::min(length, width) : width) + page_size - 1) / page_size;
}

}  // namespace

std::vector<Knob> paged_knobs() {
  return with_length_knobs(
      {{"per_row", 2}, {"per_request", 1}},
      with_logits_knobs(with_cache_knobs({
          count_knob("requests", 0, 1 << 20,
                     {{1, 0},
                      {20, 1},
                      {30, 2, 3},
                      around(10, 4),
                      around(10, 8),
                      around(10, 32),
                      around(10, 64),
                      {6, 10, 300},
                      around(2, 128),
                      around(4, 256),
                      {3, 301, 2500}}),
          size_knob("next_n", 1, 64, {{12, 1}, {4, 2}, {3, 3, 4}, {1, 5, 9}}),
          count_knob("pages", 0, 1 << 24, {{1, 0}, {30, 1, 4}, {50, 5, 30}, {8, 31, 300}}),
          // Deals pages to the live columns alone. With pages=0, the cache has one for each of them.
          number_knob("live_pages", 0, 1, {{1, 0}}),
          flag_knob("give_width", 20),
          flag_knob("q_has_next_n", 50),
          choice_knob("table", {{"exact", 7}, {"longer", 2}, {"shorter", 1}}),
          index_dtype_knob("page_table"),
          order_knob("page_table", {"transposed", "spread", "broadcast"}),
      })));
}

// Most long rows get few heads, and a pool has few more pages than are used.
void keep_paged_cheap(Recipe& recipe) {
  if (recipe["width"] > 3000 && (recipe.seed % 8 != 0 || recipe["width"] > 40'000)) {
    recipe["heads"] = 1 + recipe["heads"] % (recipe["width"] > 200'000 ? 1 : 5);
    recipe["next_n"] = std::min<int64_t>(recipe["next_n"], recipe["width"] > 40'000 ? 1 : 2);
  }
  recipe["pages"] =
      std::min(recipe["pages"], 2 + recipe["requests"] * (1 + recipe["width"] / recipe["page_size"]));
}

void add_paged_inputs(Builder& call) {
  const int64_t requests = call["requests"], next_n = call["next_n"], rows = requests * next_n,
                heads = call["heads"];
  const int64_t page_size = call["page_size"], width = width_of(call);
  const int64_t live = call["live_pages"] ? live_columns(width, call["length"], page_size) : 0;
  const int64_t pages = live > 0 && call["pages"] == 0 ? requests * live : indexed_count(call, "pages");
  call.set("width", call["give_width"] ? width : 0);

  LogitValues values = logit_values(call);
  std::vector<int64_t> q_shape = {requests, heads, SAMEBITS_HEAD_DIM};
  if (next_n > 1 || call["q_has_next_n"]) q_shape.insert(q_shape.begin() + 1, next_n);
  call.add({"q", call.dtype("q"), q_shape, std::move(values.q)});
  add_cache(call, pages, values.cache(page_size));
  call.add({"weights", SAMEBITS_FLOAT32, {rows, heads}, std::move(values.weights)});
  PlannedRows(call, next_n, width, page_size).add_lengths(call, requests);

  // A table too short for the lengths is a kind of bad index.
  const int64_t needed = (width + page_size - 1) / page_size;
  const int64_t columns = call.is("table", "longer")                           ? needed + 2
                          : call.is("table", "shorter") && may_overshoot(call) ? needed / 2
                                                                               : needed;
  const auto page = [=, shuffle = Shuffle(pages, call.noise("pages"))](int64_t i, Noise) {
    return shuffle(live > 0 ? i / columns * live + i % columns % live : i);
  };
  call.add({"page_table", call.dtype("page_table"), {requests, columns}, indices_below(call, pages, page)});
}

double paged_cost(const Recipe& recipe) {
  const auto rows = static_cast<double>(recipe["requests"] * recipe["next_n"]);
  const auto width = static_cast<double>(recipe["width"] + recipe["width_multiple"] + 2);
  // A bad length may cover the whole width.
  const bool is_short = recipe["length"] > 0 && recipe["bad_indices"] == 0;
  const double tokens = is_short ? std::min(static_cast<double>(recipe["length"]), width) : width;
  const int64_t pages =
      recipe["live_pages"] && recipe["pages"] == 0
          ? recipe["requests"] * live_columns(recipe["width"], recipe["length"], recipe["page_size"])
          : recipe["pages"];
  return rows * (4 * width + tokens * static_cast<double>(36 + 8 * recipe["heads"])) +
         30 * static_cast<double>(pages * recipe["page_size"]);
}

// Every request has pages of its own.
std::optional<std::string> paged_cell(std::string_view name) {
  const std::optional<std::string> settings = indexer_cell(name, "requests");
  return settings ? std::optional(*settings + " heads=64 page_size=64 live_pages=1 pages=0") : std::nullopt;
}

// A page that several rows share is read once, and one outside the cache not at all.
Work work_of(const PagedMqaLogitsArgs& args) {
  Work work = {.hopper = args.arithmetic == SAMEBITS_HOPPER};
  std::vector<int64_t> tokens_read(args.cache.shape[0]);
  for (int64_t r = 0; r < args.logits.shape[0]; r++) {
    const reference::LogitsRow row(args, r);
    for (int64_t first = 0; first < row.length; first += args.page_size) {
      const int64_t page = reference::load_index(args.page_table, {r / row.next_n, first / args.page_size});
      if (page < 0 || page >= args.cache.shape[0]) continue;
      const int64_t tokens = std::min(args.page_size, row.length - first);
      work.multiply_adds += tokens * row.heads * SAMEBITS_HEAD_DIM;
      tokens_read[page] = std::max(tokens_read[page], tokens);
    }
  }
  work.read_bytes = std::reduce(tokens_read.begin(), tokens_read.end()) * kCachedTokenBytes;
  return work;
}

const Subject& paged_mqa_logits_subject() {
  static const Subject subject({
      .signature = paged_mqa_logits_op().signature,
      .reference = untyped<PagedMqaLogitsArgs, reference::paged_mqa_logits>,
      .knobs = paged_knobs(),
      .expand = expand_logits,
      .op = &paged_mqa_logits_op(),
      .supports = own_arithmetic,
      .cost = paged_cost,
      .adjust = widen_some,
      .far = {"cache", "logits", "q", "weights", "page_table"},
      .batch = {"requests", {"q", "weights", "lengths", "page_table", "logits"}},
      .classes = logits_classes(),
      .compare = compare_logits<PagedMqaLogitsArgs>,
      .add_outputs = add_logits,
      .implied_settings = implied_settings,
      .resolve = resolve_arithmetic,
      .cells =
          cell_grid({1, 8, 32, 64, 256}, {8192, 32768}, cell_grid({1, 8, 32, 64}, {131072}, {"1x1048576"})),
      .cell_settings = paged_cell,
      .work = [](const Case& call) { return work_of(call.args<PagedMqaLogitsArgs>()); },
  });
  return subject;
}

}  // namespace samebits::properties
