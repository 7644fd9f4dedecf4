#include "bench.hpp"

#include <variant>

#include "engine/builder.hpp"
#include "engine/case_file.hpp"
#include "engine/check.hpp"
#include "engine/errors.hpp"
#include "engine/interrupt.hpp"
#include "engine/json.hpp"
#include "engine/text.hpp"
#include "measure.hpp"

namespace samebits::bench {
namespace {

using namespace properties;

constexpr double kCostliestDefaultCpuCell = 3e8;

struct Cell {
  const Subject* op;
  std::string name;
  std::optional<Recipe> recipe;          // or else the name is a case file's path
  std::optional<CaseFile> outline = {};  // of that file
};

// "8x32768", or with settings of its own: "8x32768,pattern=indexer,k=512".
std::optional<Cell> cell_named(const Subject& op, const std::string& name) {
  const size_t comma = std::min(name.find(','), name.size());
  return about(printable(name), [&]() -> std::optional<Cell> {
    const auto settings = op.cell_settings ? op.cell_settings(name.substr(0, comma)) : std::nullopt;
    if (!settings) return std::nullopt;
    const Recipe recipe(op, *settings + name.substr(comma));
    elements_of(recipe);  // refuses what is too large
    return Cell{&op, name, recipe};
  });
}

Cell cell_in_file(const std::string& path, const Suite& suite) {
  const CaseFile outline = read_case_file(path, suite, Contents::kOutline);
  return {outline.call.subject, path, std::nullopt, outline};
}

std::vector<Cell> cells_of(const std::vector<const Subject*>& ops, const Options& options) {
  std::vector<Cell> cells;
  const auto add = [&](const Subject& op, const std::string& name) {
    const std::optional<Cell> cell = cell_named(op, name);
    if (cell) cells.push_back(*cell);
    return cell.has_value();
  };
  for (const Subject* op : ops)
    for (const std::string& name : options.cells.empty() ? op->cells : std::vector<std::string>())
      add(*op, name);
  for (const std::string& name : options.cells) {
    // With no op named, a standard cell means the ops that have it.
    const auto has_it = [&](const Subject* op) {
      return std::ranges::count(op->cells, name.substr(0, name.find(','))) > 0;
    };
    const bool only_standard = options.ops.empty() && std::ranges::any_of(ops, has_it);
    bool found = false;
    for (const Subject* op : ops) found |= (!only_standard || has_it(op)) && add(*op, name);
    if (!found)
      refuse("unknown cell {}; `samebits list OP` shows how an op's cells are spelled", in_quotes(name));
  }
  return cells;
}

// A kernel's own choice, such as its arithmetic, where the cell leaves a knob open.
Recipe adapted(Recipe recipe, const Target& target, const Cell& cell) {
  for (size_t i = 0; i < recipe.values.size(); i++) {
    const Knob& knob = cell.op->knobs[i];
    const bool open = !knob.is_size() && recipe.values[i] == knob.simplest &&
                      cell.name.find("," + knob.name + "=") == cell.name.npos;
    if (open && !target.limits.tolerates(i, knob.simplest)) recipe.values[i] = target.limits.simplest(i);
  }
  return recipe;
}

class Session {
 public:
  Session(const Suite& suite, const Options& options) : suite_(suite), options_(options) {}

  Result time(const Cell& cell, const Target& target) {
    Result result = {std::string(cell.op->name()), cell.name, target.name};
    const std::optional<Recipe> recipe =
        cell.recipe ? std::optional(adapted(*cell.recipe, target, cell)) : std::nullopt;
    const CaseFile file = cell.outline.value_or(CaseFile{Case(*cell.op), recipe});
    if (const auto setting = unsupported_setting(file, target)) {
      result.skipped = "it does not support " + *setting;
      return result;
    }
    const Source source = recipe ? Source(*recipe) : Source(resolution_of(file.call, target.limits));
    if (!solved_ || source != source_) {
      solved_.reset();
      solved_ = std::make_unique<Solved>(recipe ? Solved(expand(*recipe))
                                                : solve_case_file(cell.name, suite_, target.limits));
      source_ = source;
    }
    std::unique_ptr<Rig>& rig = rigs_[target.device];
    if (!rig)
      rig = target.device == SAMEBITS_GPU ? make_gpu_rig(options_.apart) : make_cpu_rig(options_.threads);
    about(printable(cell.name), [&] { measure(result, *solved_, target, *rig, options_.threads); });
    return result;
  }

 private:
  // Backends come in a row with the same recipe, or resolution of the file, which is then solved once.
  using Source = std::variant<uint64_t, Recipe>;

  const Suite& suite_;
  const Options& options_;
  std::unique_ptr<Rig> rigs_[2];
  Source source_;
  std::unique_ptr<Solved> solved_;
};

Json number_or_null(double value) { return value > 0 ? Json{value} : Json(); }

}  // namespace

Results run(const Suite& suite, const Options& options, const std::function<void(const Result&)>& show) {
  std::vector<const Subject*> ops;
  std::vector<Cell> cells;
  if (options.file.empty()) {
    ops = suite.ops_named(options.ops);
    cells = cells_of(ops, options);
  } else {
    cells = {cell_in_file(options.file, suite)};
    ops = {cells[0].op};
  }
  const Report plan = plan_rows(suite, ops, options.backends, kBuiltInToo);
  Results results = {.lacks_named_backend = plan.lacks_named_backend, .threads = options.threads};
  for (const auto& [backend, reason] : plan.unavailable)
    results.notes.push_back(fmt::format("skipped {}: {}", backend, reason));

  for (const Subject* op : ops)
    if (options.file.empty() && options.cells.empty() && op->cells.empty())
      results.notes.push_back(fmt::format("{} has no standard cells; time a case file of it", op->name()));

  Session session(suite, options);
  bool left_out = false;
  for (const Cell& cell : cells) {
    for (const Row& row : plan.rows) {
      if (&row.target->subject() != cell.op || interrupting_signal != 0) continue;
      if (options.cells.empty() && cell.recipe && row.target->device == SAMEBITS_CPU &&
          cell.op->cost != nullptr && cell.op->cost(*cell.recipe) > kCostliestDefaultCpuCell) {
        left_out = true;
        continue;
      }
      show(results.results.emplace_back(session.time(cell, *row.target)));
    }
  }
  if (left_out) results.notes.emplace_back("the CPU backends time the large cells only if --cell names them");
  return results;
}

int Results::exit_status() const {
  if (std::ranges::any_of(results, [](const Result& one) { return !one.wrong.empty(); })) return 1;
  if (interrupting_signal != 0) return interrupted_exit_status(interrupting_signal);
  return lacks_named_backend ||
                 std::ranges::all_of(results, [](const Result& one) { return !one.skipped.empty(); })
             ? 3
             : 0;
}

std::string Results::json() const {
  Json::Array timed, skipped;
  for (const Result& one : results) {
    Json::Object entry = {{"op", {one.op}}, {"cell", {one.cell}}, {"backend", {one.backend}}};
    if (one.skipped.empty())
      entry.insert(entry.end(), {{"kernel", {one.kernel}},
                                 {"median_us", number_or_null(one.median_us)},
                                 {"least_us", number_or_null(one.least_us)},
                                 {"most_us", number_or_null(one.most_us)},
                                 {"floor_us", number_or_null(one.floor_us)},
                                 {"verified", {one.wrong.empty()}}});
    if (!(one.skipped + one.wrong).empty()) entry.push_back({"reason", {one.skipped + one.wrong}});
    (one.skipped.empty() ? timed : skipped).push_back({entry});
  }
  return Json{Json::Object{{"threads", {int64_t{threads}}}, {"results", {timed}}, {"skipped", {skipped}}}}
             .dump(2) +
         "\n";
}

}  // namespace samebits::bench
