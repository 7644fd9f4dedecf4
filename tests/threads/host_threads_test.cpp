// Several host threads call the CPU kernels at once, on the same inputs. This is a program of its own so that
// ThreadSanitizer's build stays small.
#include <gtest/gtest.h>
#include <oneapi/tbb/global_control.h>

#include <map>
#include <thread>

#include "engine/builder.hpp"
#include "engine/compare.hpp"
#include "engine/generator.hpp"
#include "engine/variations.hpp"
#include "samebits/properties.hpp"

namespace samebits::tests {
namespace {

using namespace properties;

constexpr int kCallers = 3, kPoolThreads = 4, kGeneratedCases = 20;

// For each op, cells that between them reach every way in which its threads share the work.
std::vector<std::string> large_cells(std::string_view op) {
  const std::map<std::string_view, std::vector<std::string>> cells = {
      {"mamba_state_scatter", {"small-tracked,layers=4,duplicates=some"}},
      {"scatter_states", {"20x131072,duplicates=some", "140000x16,duplicates=some"}},
      {"gather_states", {"3x1048576", "1000x4096"}},
      {"translate_slots", {"140000"}},
      {"topk", {"2x1100000", "60x9000-ragged"}},
      {"paged_mqa_logits", {"3x8000-ragged,heads=16", "4x300000,length=100,heads=1,pages=8,fill_tail=1"}},
      {"mqa_logits", {"12x3000-h16"}},
      {"store_keys", {"3000,duplicates=some"}},
      {"select_tokens", {"70x16000,length=900,heads=1,pages=64,outputs=slots", "40x30000-prefill,heads=1"}}};
  return cells.at(op);
}

Recipe recipe_of(const Subject& op, const std::string& cell) {
  const size_t comma = std::min(cell.find(','), cell.size());
  return Recipe(op, op.cell_settings(cell.substr(0, comma)).value_or("") + cell.substr(comma));
}

// A new thread for each task, so that no pool's own locks order them.
void on_new_threads(void* most_tasks, int32_t count, void (*task)(void*, int32_t), void* closure) {
  int32_t& most = *static_cast<int32_t*>(most_tasks);
  most = std::max(most, count);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int32_t i = 0; i < count; i++) threads.emplace_back(task, closure, i);
}

void expect_right(const Solved& solved, const Target& target, const Executor& executor) {
  const Results results = solved.call.untouched_results();
  const Bytes args = solved.call.bind(&results);
  Context context = {.executor = executor};
  Plan plan = {};
  ASSERT_TRUE(target.plan(args.data(), context, plan).ok());
  Bytes workspace(plan.workspace_bytes);
  context.workspace = workspace.data(), context.workspace_bytes = workspace.size();
  ASSERT_TRUE(target.run(args.data(), context).ok());
  EXPECT_EQ(first_difference(solved.call, solved.expected, results), std::nullopt);
}

// Returns the most tasks that a call gave to the plain executor.
int32_t call_at_once(const Suite& suite, const Recipe& recipe, const Subject& op, bool plain) {
  const Solved solved(expand(recipe));
  int32_t most_tasks[kCallers] = {};
  {
    std::vector<std::jthread> callers;
    for (int32_t& most : most_tasks)
      callers.emplace_back([&] {
        for (const Target* target : suite.targets_from({&op}, Target::kBuiltIn)) {
          if (target->device != SAMEBITS_CPU || target->inherits_kernel()) continue;
          SCOPED_TRACE(fmt::format("{} on {}: {}", op.name(), target->name, recipe.text()));
          if (target->why_unavailable().empty())
            expect_right(solved, *target, plain ? Executor{on_new_threads, &most, kPoolThreads} : Executor{});
        }
      });
  }
  return std::ranges::max(most_tasks);
}

void call_every_op_at_once(bool plain) {
  const Suite suite = built_in_suite();
  for (const Subject* op : suite.ops()) {
    for (const std::string& cell : large_cells(op->name())) {
      EXPECT_EQ(call_at_once(suite, recipe_of(*op, cell), *op, plain) > 1, plain)
          << op->name() << " " << cell;
    }
    const Generator generator(suite.target(*op, "generic").limits);
    for (int index = 0; index < kGeneratedCases; index++)
      call_at_once(suite, generator(1, index), *op, plain);
  }
}

TEST(HostThreads, WithAPlainExecutor) {
  // ThreadSanitizer cannot see into oneTBB, which the reference uses.
  const tbb::global_control serial(tbb::global_control::max_allowed_parallelism, 1);
  call_every_op_at_once(true);
}

TEST(HostThreads, WithOneTbb) { call_every_op_at_once(false); }

TEST(HostThreads, ASmallCallWakesNoThread) {
  const Suite suite = built_in_suite();
  for (const auto& [name, cell] : {std::pair{"mamba_state_scatter", "small,layers=1"},
                                   {"scatter_states", "32x24576"},
                                   {"gather_states", "32x24576"},
                                   {"translate_slots", "32768"},
                                   {"topk", "32x1000"},
                                   {"store_keys", "256"}})
    EXPECT_EQ(call_at_once(suite, recipe_of(suite.op(name), cell), suite.op(name), true), 0) << name;
}

}  // namespace
}  // namespace samebits::tests
