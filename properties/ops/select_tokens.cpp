#include <algorithm>

#include "ops/logits_common.hpp"
#include "ops/logits_inputs.hpp"
#include "ops/row_lengths.hpp"
#include "ops/topk_compare.hpp"
#include "ops/topk_outputs.hpp"
#include "samebits/reference_parts.hpp"

namespace samebits::properties {
namespace {

using reference::with_logits_step;

// Those of the three ops, without what only their logits and scores have.
std::vector<Knob> select_knobs() {
  std::vector<Knob> knobs = {choice_knob("form", {{"paged", 3}, {"prefill", 2}})};
  const Subject& topk = topk_subject();
  for (const char* name : {"k", "ties", "outputs", "offsets", "table", "offsets.dtype", "slots.dtype"})
    knobs.push_back(topk.knobs[topk.knob_index(name)]);
  for (const std::vector<Knob>& of_logits : {paged_knobs(), prefill_knobs()})
    for (const Knob& knob : of_logits)
      if (!std::ranges::count(knobs, knob.name, &Knob::name) && knob.name != "rows" &&
          knob.name != "fill_tail" && knob.name != "logits.dtype")
        knobs.push_back(knob);
  return knobs;
}

// Some cases get as many cheap rows as their budget allows, which is more than one chunk of a CPU's.
void make_telling(Recipe& recipe) {
  keep_paged_cheap(recipe);
  if (recipe.seed % 8 == 3) {
    recipe["heads"] = 1;
    recipe["requests"] += 200;
    recipe["width"] = 1000 + recipe["width"] % 3000;
  }
  keep_k_below_width(recipe);
}

void expand_select(Builder& call) {
  const int64_t requests = call["requests"], next_n = call["next_n"];
  set_arithmetic(call);
  if (call.is("form", "paged")) {
    add_paged_inputs(call);
  } else {
    call.set("next_n", next_n > 1 ? next_n : 0);
    add_prefill_inputs(call, requests * next_n);
    if (wants_slots(call)) add_page_table(call, requests, width_of(call));
  }
  add_selection(call, requests * next_n, SAMEBITS_FLOAT32);
}

double select_cost(const Recipe& recipe) {
  return paged_cost(recipe) + static_cast<double>(recipe["requests"] * recipe["next_n"]) *
                                  static_cast<double>(150 * recipe["heads"] + 20 * recipe["k"]);
}

std::vector<InputClass> select_classes() {
  const auto with = with_args<SelectTokensArgs>;
  using Args = const SelectTokensArgs&;
  static constexpr auto kFirstLength = [](Args args) {
    return args.weights.shape[0] > 0 ? reference::selection_length(args, 0) : -1;
  };
  static constexpr auto kHasManyLogits = [](Args args) {
    return with_logits_step(args, [](const auto& step) {
      return step.logits.shape[0] > 4 && element_count(step.logits) > 1 << 18;
    });
  };
  std::vector<InputClass> classes = {
      with_tensor("cache"),
      with_tensor("keys"),
      with_tensor("offsets"),
      with_tensor("values"),
      with_flag("width"),
      with_flag("ties"),
      with("slots of a cache", [](Args args) { return present(args.slots) && present(args.cache); }),
      with("slots of a prefill", [](Args args) { return present(args.slots) && present(args.keys); }),
      with("drafts of a request", [](Args args) { return args.q.rank == 4 && args.q.shape[1] > 1; }),
      with("a first row longer than k", [](Args args) { return kFirstLength(args) > args.k; }),
      with("a first row shorter than k",
           [](Args args) { return kFirstLength(args) >= 0 && kFirstLength(args) < args.k; }),
      with("over 2^18 paged logits", [](Args args) { return present(args.cache) && kHasManyLogits(args); }),
      with("over 2^18 prefill logits", [](Args args) { return present(args.keys) && kHasManyLogits(args); })};
  add_size_classes(classes, "rows", "weights", 0, {-1, 0, 4, 8, 32, 64});
  add_size_classes(classes, "selected", "indices", 1, {0, 512, 1024});
  add_bad_index_classes(classes, "page_table", "cache", 0);
  add_bad_index_classes(classes, "starts", "keys", 0);
  return classes;
}

void add_outputs(Case& call) { add_missing_selection(call, extent_of(call, "weights", 0), SAMEBITS_FLOAT32); }

std::string implied_settings(const Case& call) {
  const auto args = call.args<SelectTokensArgs>();
  const int64_t next_n = args.q.rank == 4 ? args.q.shape[1] : std::max<int64_t>(args.next_n, 1);
  return fmt::format("form={} requests={} next_n={} heads={} width={} offsets={:d}",
                     present(args.cache) ? "paged" : "prefill", args.weights.shape[0] / next_n, next_n,
                     args.weights.shape[1],
                     with_logits_step(args, [](const auto& step) { return step.logits.shape[1]; }),
                     present(args.offsets));
}

void resolve(Case& call, const Limits& limits) {
  resolve_arithmetic(call, limits);
  drop_unsupported_outputs(call, limits);
}

// A cell of paged_mqa_logits, or "QUERIESxKEYS-prefill".
std::optional<std::string> select_cell(std::string_view name) {
  const std::optional<CellName> cell = parse_cell(name);
  const std::optional<std::string> settings =
      cell && cell->suffix == "prefill"
          ? fmt::format("form=prefill requests={} width={} heads=64 windows=causal", cell->first,
                        cell->second)
          : paged_cell(name);
  return settings ? std::optional(*settings + " k=2048") : std::nullopt;
}

std::vector<std::string> select_cells() {
  std::vector<std::string> cells = paged_mqa_logits_subject().cells;
  cells.insert(cells.end(), {"64x4096-prefill", "2048x32768-prefill", "4096x8192-prefill"});
  return cells;
}

Work select_work(const Case& call) {
  return with_logits_step(call.args<SelectTokensArgs>(), [](const auto& step) { return work_of(step); });
}

}  // namespace

const Subject& select_tokens_subject() {
  static const Subject subject({
      .signature = select_tokens_op().signature,
      .reference = untyped<SelectTokensArgs, reference::select_tokens>,
      .knobs = select_knobs(),
      .expand = expand_select,
      .op = &select_tokens_op(),
      .supports = own_arithmetic,
      .cost = select_cost,
      .adjust = make_telling,
      .far = {"cache", "q", "weights", "page_table", "indices", "values", "slots"},
      .batch = {"requests",
                {"q", "weights", "lengths", "page_table", "starts", "offsets", "indices", "values", "slots"},
                "next_n"},
      .classes = select_classes(),
      .compare = compare_selections,
      .add_outputs = add_outputs,
      .implied_settings = implied_settings,
      .resolve = resolve,
      .cells = select_cells(),
      .cell_settings = select_cell,
      .work = select_work,
  });
  return subject;
}

}  // namespace samebits::properties
