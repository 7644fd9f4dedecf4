#include <set>

#include "ops/state_pools.hpp"
#include "samebits/reference_parts.hpp"

namespace samebits::properties {
namespace {

std::vector<Knob> mamba_knobs() {
  return with_pool_knobs({
      count_knob("layers", 0, 4096, {{1, 0}, {30, 1, 3}, {15, 4, 9}, {4, 10, 40}}),
      count_knob("depth", 0, 256, {{1, 0}, {50, 1, 5}, {4, 6, 17}}),
      size_knob("pairs", 1, SAMEBITS_MAX_STATE_PAIRS, {{45, 1}, {40, 2}, {10, 3, 5}, {3, 6, 15}, {2, 16}}),
      size_knob("sets", 1, SAMEBITS_MAX_INDEX_SETS, {{5, 1}, {4, 2}, {1, 3}, {1, 4}}),
      entry_knob("entry.1"),  // of every pair but the first
      flag_knob("pairs_differ", 40),
      choice_knob("sources", {{"one_each", 6}, {"more", 2}, {"fewer", 1}}),
      flag_knob("rows", 40),
      number_knob("masked", 0, 100,
                  {{1, 0}, {1, 70}}),  // the percentage of -1 steps in every set but the first
      state_dtype_knob("dst"),
      state_dtype_knob("dst.1"),
      choice_knob("convert_from", {{"none", 7}, {"float32", 3}, {"float16", 1}, {"bfloat16", 1}}),
      index_dtype_knob("slots"),
      index_dtype_knob("steps"),
      index_dtype_knob("rows"),
      flag_knob("sets_differ", 30),
      order_knob("dst", {"reversed"}),
      order_knob("src", {"reversed", "transposed", "spread", "broadcast", "sliding", "windows"}),
  });
}

// Random bits seldom fall inside float16's range, and almost never halfway between two results.
void fill_to_round(const Tensor& tensor, Noise noise) {
  const std::span words(static_cast<uint32_t*>(tensor.data), element_count(tensor));
  noise.fill(std::as_writable_bytes(words));
  for (uint32_t& word : words) {
    const uint32_t near_float16 = (word & 0x807FFFFF) | (100 + (word >> 23 & 0xFF) * 45 / 256) << 23;
    const uint32_t kind = word >> 2 & 3, special = word & (word & 1 ? 0x80000000 : 0x8000FFFF);
    word = (word & 0x3F0) == 0 ? special | (word & 2 ? 0x7F800000 : 0)
           : kind == 0         ? (word & 0xFFFF0000) | 0x8000
           : kind == 1         ? (near_float16 & 0xFFFFE000) | 0x1000
           : kind == 2         ? near_float16
                               : word;
  }
}

DType source_dtype(Builder& call, DType dst) {
  if (dst != SAMEBITS_FLOAT32 && dst != SAMEBITS_FLOAT16 && dst != SAMEBITS_BFLOAT16) return dst;
  constexpr DType kChoices[] = {SAMEBITS_FLOAT32, SAMEBITS_FLOAT16, SAMEBITS_BFLOAT16};
  return call["convert_from"] == 0 ? dst : kChoices[call["convert_from"] - 1];
}

struct Pool {
  int64_t layers, capacity, sources, depth;
};

void add_pair(Builder& call, int pair, Pool pool) {
  if (pair > 0 && call["pairs_differ"]) {
    // Smaller only where indices may be out of range anyway.
    const Noise noise = call.noise("pair").fork(pair);
    const int64_t least = may_overshoot(call) ? -2 : 0;
    for (int i = 0; int64_t* size : {&pool.layers, &pool.capacity, &pool.sources, &pool.depth})
      *size = std::max<int64_t>(*size + least + noise.below(i++, 3), 0);
  }
  const int64_t entry = pair == 0 ? call["entry"] : call["entry.1"] + (pair - 1) / 2;
  const DType dst = call.dtype(pair % 2 == 0 ? "dst" : "dst.1"),
              src = pair % 3 == 2 ? dst : source_dtype(call, dst);
  const Fill values = src == SAMEBITS_FLOAT32 && dst != src ? fill_to_round : Fill();
  call.add({"dst", dst, with_entry(call, {pool.layers, pool.capacity}, entry), {}, pair, 2});
  call.add({"src", src, with_entry(call, {pool.layers, pool.sources, pool.depth}, entry), values, pair, 3});
}

void add_set(Builder& call, int set, const Pool& pool) {
  const int64_t requests = call["requests"], masked = set > 0 ? call["masked"] : 0;
  const auto dtype = [&](std::string_view tensor) {
    const bool swapped = set % 2 == 1 && call["sets_differ"];
    return (call.dtype(tensor) == SAMEBITS_INT32) != swapped ? SAMEBITS_INT32 : SAMEBITS_INT64;
  };
  const auto step = [masked, depth = pool.depth](int64_t i, Noise noise) {
    return noise.fork("mask").chance(i, masked) ? -1 : noise.below(i, depth);
  };
  const IndexSource slot = slot_source(call, pool.capacity, set * requests);
  call.add({"slots", dtype("slots"), {requests}, indices_below(call, pool.capacity, slot), set});
  call.add({"steps", dtype("steps"), {requests}, indices_below(call, pool.depth, step), set});
}

void expand_mamba(Builder& call) {
  const int64_t requests = call["requests"];
  Pool pool = {call["layers"], capacity_for(call, requests * call["sets"]), requests,
               indexed_count(call, "depth")};
  if (call.is("sources", "more")) pool.sources += 3;
  if (call.is("sources", "fewer") && (call["rows"] || may_overshoot(call))) pool.sources = (requests + 1) / 2;
  for (int pair = 0; pair < call["pairs"]; pair++) add_pair(call, pair, pool);
  for (int set = 0; set < call["sets"]; set++) add_set(call, set, pool);
  if (call["rows"]) call.add({"rows", call.dtype("rows"), {requests}, indices_below(call, pool.sources)});
}

double mamba_cost(const Recipe& recipe) {
  const auto entries =
      static_cast<double>(recipe["entry"] + 8 + (recipe["pairs"] - 1) * (recipe["entry.1"] + 8));
  const int64_t per_layer =
      recipe["requests"] * (10 * recipe["sets"] + 2 * recipe["depth"]) + 4 * recipe["capacity"];
  return entries * static_cast<double>(per_layer) *
         static_cast<double>(std::max<int64_t>(recipe["layers"], 1));
}

std::vector<InputClass> mamba_classes() {
  std::vector<InputClass> classes = pool_classes("dst", 1, "slots");
  add_bad_index_classes(classes, "steps", "src", 2);
  add_bad_index_classes(classes, "rows", "src", 1);
  classes.insert(
      classes.end(),
      {{"16 pairs", [](const Case& call) { return call.find("dst", 15) != nullptr; }},
       {"2 index sets", [](const Case& call) { return call.find("slots", 1) && !call.find("slots", 2); }},
       {"4 index sets", [](const Case& call) { return call.find("slots", 3) != nullptr; }},
       {"conversion", [](const Case& call) { return call.find("dst")->dtype != call.find("src")->dtype; }},
       {"strided src entries",
        [](const Case& call) { return !is_dense(call.find("src")->laid_out(nullptr), 3); }}});
  return classes;
}

std::optional<std::string> mamba_cell(std::string_view name) {
  const bool tracked = name.ends_with("-tracked");
  const std::string both =
      fmt::format("pairs=2 dst.1.dtype=bfloat16 steps.dtype=int64 sets={} masked=70 ", tracked ? 2 : 1);
  name.remove_suffix(tracked ? std::string_view("-tracked").size() : 0);
  if (name == "small")
    return both + "layers=32 requests=48 capacity=49 depth=5 dst.dtype=bfloat16 entry=4096 entry.1=512";
  if (name == "model") return both + "layers=36 requests=32 capacity=33 depth=4 entry=262144 entry.1=12288";
  return std::nullopt;
}

// Only the writes that win need be done.
Work mamba_work(const Case& call) {
  const auto args = call.args<MambaStateScatterArgs>();
  Work work;
  for (int pair = 0; pair < SAMEBITS_MAX_STATE_PAIRS && present(args.dst[pair]); pair++) {
    const Tensor &dst = args.dst[pair], &src = args.src[pair];
    std::set<uint64_t> written;
    for (int set = 0; set < SAMEBITS_MAX_INDEX_SETS && present(args.slots[set]); set++) {
      for (int64_t i = 0; i < args.slots[set].shape[0]; i++) {
        const uint64_t slot = reference::load_index(args.slots[set], {i}),
                       step = reference::load_index(args.steps[set], {i});
        const uint64_t row = present(args.rows) ? reference::load_index(args.rows, {i}) : i;
        if (std::cmp_less(slot, dst.shape[1]) && std::cmp_less(row, src.shape[1]) &&
            std::cmp_less(step, src.shape[2]))
          written.insert(slot);
      }
    }
    work.copied_bytes += std::ssize(written) * dst.shape[0] * element_count(dst, 2) *
                         (bytes_of(dst.dtype) + bytes_of(src.dtype)) / 2;
  }
  return work;
}

}  // namespace

const Subject& mamba_state_scatter_subject() {
  static const Subject subject({
      .signature = mamba_state_scatter_op().signature,
      .reference = untyped<MambaStateScatterArgs, reference::mamba_state_scatter>,
      .knobs = mamba_knobs(),
      .expand = expand_mamba,
      .op = &mamba_state_scatter_op(),
      .cost = mamba_cost,
      .far = {"dst", "dst:1", "src", "src:1", "src:2"},
      .classes = mamba_classes(),
      .cells = {"small", "small-tracked", "model", "model-tracked"},
      .cell_settings = mamba_cell,
      .work = mamba_work,
  });
  return subject;
}

}  // namespace samebits::properties
