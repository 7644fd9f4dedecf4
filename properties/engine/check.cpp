#include "engine/check.hpp"

#include <oneapi/tbb/info.h>

#include <algorithm>
#include <future>
#include <mutex>

#include "engine/case_file.hpp"
#include "engine/errors.hpp"
#include "engine/generator.hpp"
#include "engine/interrupt.hpp"
#include "engine/text.hpp"

namespace samebits::properties {
namespace {

// The rows of one op that have the same limits, and so get the same recipes.
struct Group {
  Limits limits;
  Generator generator;
  std::vector<Row*> rows;
};

// The work for one kind of device. Processes that share a GPU take turns of about half a millisecond, so it
// gets a single worker, which keeps the other cores busy with the cases to come.
struct Lane {
  Worker::Cores cores;
  size_t tasks_ahead;
  std::vector<Group> groups = {};
  std::atomic<int64_t> next = 0;
};

struct Task {
  Row* row;
  int64_t index;
  uint64_t recipe_hash;
  Job job;
};

class Campaign {
 public:
  Campaign(const Suite& suite, const CheckOptions& options)
      : suite_(suite),
        options_(options),
        ops_(suite.ops_named(options.ops)),
        report_(plan_rows(suite, ops_, options.backends)) {
    report_.workers = options.workers > 0 ? options.workers : tbb::info::default_concurrency();
    report_.seed = options.seed;
    if (options.shards > 1) report_.shard = fmt::format("{}/{}", options.shard, options.shards);
    report_.limits = options.limits;
    about("--limit", [&] { form_groups(); });
  }

  Report run() && {
    try {
      if (!options_.failures.empty()) replay_saved();
      on_threads(report_.workers + 1,
                 [&](int thread) { explore(lanes_[thread == 0 ? SAMEBITS_GPU : SAMEBITS_CPU]); });
      shrinking_ = true;
      on_threads(report_.workers, [&](int) { investigate_failures(); });
    } catch (const Interrupted&) {
      report_.interrupted_by = interrupting_signal;
    }
    for (Row& row : report_.rows) save(row);
    report_.seconds = elapsed();
    return std::move(report_);
  }

 private:
  double elapsed() const { return seconds_now() - start_; }

  Limits limits_of(const Target& target) const { return narrowed(target.limits, options_.limits); }

  void form_groups() {
    for (const std::string& term : split(join(options_.limits, " "), " \t\n")) {
      // The ops that run come first: another op's knob of the same name may have other values.
      const auto has_knob = [&](const Subject* op) { return Limits(*op).narrow(term); };
      if (std::ranges::none_of(report_.rows, has_knob,
                               [](const Row& row) { return &row.target->subject(); }) &&
          std::ranges::none_of(ops_, has_knob))
        refuse("{} names no knob of these ops; `samebits list OP` names them", in_quotes(term));
    }
    for (Row& row : report_.rows) {
      const Limits limits = limits_of(*row.target);
      if (const std::optional<std::string> knob = limits.impossible_knob()) {
        row.skip_reason = fmt::format("the limits leave {} with no value", *knob);
        continue;
      }
      std::vector<Group>& groups = lanes_[row.target->device].groups;
      auto group = std::ranges::find(groups, limits, &Group::limits);
      if (group == groups.end()) group = groups.insert(group, {limits, Generator(limits), {}});
      group->rows.push_back(&row);
    }
  }

  void replay_saved() {
    Worker worker(suite_, Worker::kAllCores);
    for (const std::string& path : saved_failures(options_.failures, ops_)) {
      const CaseFile file = read_case_file(path, suite_, Contents::kOutline);
      for (Row& row : report_.rows) {
        if (row.failure || &row.target->subject() != file.call.subject) continue;
        // One that passes leaves no trace, so that the counts are those of the seed.
        Row tried = row;
        replay_into(tried, worker, file, {nullptr, std::nullopt, options_.timeout, path});
        if (tried.failure) row = tried;
      }
    }
  }

  void on_threads(int count, const std::function<void(int)>& body) {
    std::vector<std::future<void>> threads(count);
    for (int i = 0; i < count; i++)
      threads[i] = std::async(std::launch::async, [&, i] {
        try {
          body(i);
        } catch (...) {
          abandoned_ = true;
          throw;
        }
      });
    for (const std::future<void>& thread : threads)
      while (thread.wait_for(std::chrono::milliseconds(200)) == std::future_status::timeout) show_progress();
    for (std::future<void>& thread : threads) thread.get();
  }

  void show_progress() {
    if (!options_.progress) return;
    const std::lock_guard lock(mutex_);
    int64_t done = 0, total = 0;
    for (const Lane& lane : lanes_) {
      done += lane.next;
      if (options_.seconds == 0) total += std::ssize(lane.groups) * options_.cases / options_.shards;
    }
    const auto failures =
        std::ranges::count_if(report_.rows, [](const Row& row) { return row.failure.has_value(); });
    options_.progress(
        {total > 0 ? std::min(done, total) : done, total, static_cast<int>(failures), elapsed(), shrinking_});
  }

  // The lowest failing index is the one reported, however the workers race.
  bool still_matters(const Row& row, int64_t index) {
    const std::lock_guard lock(mutex_);
    return !row.failure || (row.failure->index && index < *row.failure->index);
  }

  bool any_row_matters(const Lane& lane, int64_t index) {
    return std::ranges::any_of(lane.groups, [&](const Group& group) {
      return std::ranges::any_of(group.rows, [&](const Row* row) { return still_matters(*row, index); });
    });
  }

  // Takes the groups in turn, so that a timed run is fair to all ops. False when the run is over.
  bool add_next_case(Lane& lane, std::deque<Task>& tasks) {
    if (lane.groups.empty() || abandoned_) return false;
    const int64_t turn = lane.next++,
                  position = turn / std::ssize(lane.groups) * options_.shards + options_.shard;
    const int64_t index = options_.first_case + position;
    if (options_.seconds > 0 ? elapsed() >= options_.seconds : position >= options_.cases) return false;
    if (!any_row_matters(lane, index)) return false;
    const Group& group = lane.groups[turn % lane.groups.size()];
    const Recipe recipe = group.generator(options_.seed, index);
    for (Row* row : group.rows)
      if (still_matters(*row, index))
        tasks.push_back({row, index, recipe.hash(), {row->target, recipe, options_.timeout}});
    return true;
  }

  void explore(Lane& lane) {
    Worker worker(suite_, lane.cores);
    std::deque<Task> tasks;
    size_t submitted = 0;
    double last = seconds_now();
    for (bool more = true;;) {
      while (more && tasks.size() < lane.tasks_ahead) more = add_next_case(lane, tasks);
      if (tasks.empty()) return;
      for (; submitted < std::min(tasks.size(), lane.tasks_ahead); submitted++)
        worker.submit(tasks[submitted].job);
      const Task task = std::move(tasks.front());
      tasks.pop_front(), submitted--;
      const Outcome outcome = worker.collect(task.job);
      const double start = std::exchange(last, seconds_now());
      count(task, outcome, last - start);
      // A failed CPU kernel may have damaged its process.
      if (outcome.ended_worker || (is_failure(outcome.verdict) && task.row->target->device == SAMEBITS_CPU)) {
        worker.stop();
        submitted = 0;
        std::erase_if(tasks,
                      [&](const Task& waiting) { return !still_matters(*waiting.row, waiting.index); });
      }
    }
  }

  void count(const Task& task, const Outcome& outcome, double seconds) {
    Row& row = *task.row;
    const std::lock_guard lock(mutex_);
    row.count(outcome, seconds);
    if (outcome.verdict != Verdict::kSkipped) row.digest += task.recipe_hash;
    if (is_failure(outcome.verdict) && (!row.failure || task.index < row.failure->index))
      row.failure = {
          .outcome = outcome, .recipe = task.job.recipe, .index = task.index, .seconds_to_catch = elapsed()};
  }

  void investigate_failures() {
    for (int64_t i; !abandoned_ && (i = next_row_++) < std::ssize(report_.rows);) {
      Row& row = report_.rows[i];
      if (row.failure && row.failure->index)
        investigate(*row.failure, suite_, *row.target, limits_of(*row.target), options_.timeout);
    }
  }

  // A failure that cannot be saved is still reported.
  void save(Row& row) {
    try {
      if (row.failure && row.failure->index) record(*row.failure, *row.target, options_.failures);
    } catch (const InputError& error) {
      report_.errors.emplace_back(error.what());
    }
  }

  const double start_ = seconds_now();
  const Suite& suite_;
  const CheckOptions& options_;
  const std::vector<const Subject*> ops_;
  Report report_;
  Lane lanes_[2] = {{Worker::kOneCore, 8}, {Worker::kAllCores, 64}};  // by device kind
  std::mutex mutex_;                                                  // of the rows
  std::atomic<int64_t> next_row_ = 0;
  std::atomic<bool> abandoned_ = false;
  bool shrinking_ = false;
};

}  // namespace

Report check(const Suite& suite, const CheckOptions& options) { return Campaign(suite, options).run(); }

}  // namespace samebits::properties
