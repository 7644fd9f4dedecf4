#include <algorithm>

#include "engine/case_file.hpp"
#include "engine/check.hpp"
#include "engine/errors.hpp"
#include "engine/generator.hpp"
#include "engine/interrupt.hpp"
#include "engine/text.hpp"

namespace samebits::properties {

Report plan_rows(const Suite& suite, const std::vector<const Subject*>& ops,
                 const std::vector<std::string>& backends, WithPlugins with_plugins) {
  std::vector<const Target*> targets = suite.targets_named(ops, backends);
  if (backends.empty() && (suite.plugins().empty() || with_plugins == kBuiltInToo))
    targets = suite.targets_from(ops, Target::kBuiltIn);
  // A benchmark compares, so it keeps the plug-ins' kernels unless some of them are named.
  if (backends.empty() ||
      (with_plugins == kBuiltInToo && !std::ranges::count(targets, Target::kOutside, &Target::origin)))
    std::ranges::copy(suite.targets_from(ops, Target::kOutside), std::back_inserter(targets));
  Report report;
  for (const Target* target : targets) {
    if (const std::string reason = target->why_unavailable(); !reason.empty()) {
      if (!std::ranges::count(report.unavailable, std::pair(target->name, reason)))
        report.unavailable.emplace_back(target->name, reason);
      report.lacks_named_backend |= !backends.empty();
    } else if (backends.empty() && target->inherits_kernel() && !report.rows.empty()) {
      report.rows.back().heirs.push_back(target->name);
    } else {
      report.rows.push_back({target});
    }
  }
  return report;
}

void replay_into(Row& row, Worker& worker, const CaseFile& file, Job job) {
  const double start = seconds_now();
  job.target = row.target;
  job.resolution = resolution_of(file.call, row.target->limits);
  const std::optional<std::string> unsupported = unsupported_setting(file, *row.target);
  const Outcome outcome =
      unsupported ? Outcome{Verdict::kSkipped, "", "it does not support " + *unsupported} : worker.run(job);
  if (outcome.may_have_damaged_worker()) worker.stop();
  row.seconds += seconds_now() - start;
  if (outcome.verdict == Verdict::kSkipped) {
    row.skipped++;
    row.skip_reason = outcome.detail;
    return;
  }
  row.cases++;
  row.tally += outcome.tally;
  if (is_failure(outcome.verdict))
    row.failure = {.outcome = outcome,
                   .recipe = file.recipe,
                   .description = file.call.describe(),
                   .file = job.path,
                   .elements = file.call.elements()};
}

void write_generated_results(const Suite& suite, const CheckOptions& options, const std::string& path) {
  const Target& target =
      suite.target(suite.op(options.ops.at(0)), options.backends.empty() ? "reference" : options.backends[0]);
  const Limits limits = narrowed(target.limits, options.limits);
  if (!target.why_unavailable().empty() || limits.impossible_knob()) return;
  Worker(suite, Worker::kAllCores)
      .run({&target, Generator(limits)(options.seed, options.first_case), options.timeout, "", path});
}

Report replay(const Suite& suite, const std::string& path, const ReplayOptions& options) {
  const double start = seconds_now();
  const CaseFile file = read_case_file(path, suite, Contents::kOutline);  // the worker alone needs the values
  const Subject& op = *file.call.subject;
  for (const std::string& key : file.ignored_metadata)
    if (options.note)
      options.note(
          fmt::format("the metadata {} is no argument of {}, and is ignored", in_quotes(key), op.name()));

  Report report = plan_rows(suite, {&op}, options.backends);
  if (options.backends.empty()) report.rows.insert(report.rows.begin(), {&suite.target(op, "reference")});
  const std::string first = options.backends.empty() ? "reference" : options.backends.front();
  try {
    Worker worker(suite, Worker::kAllCores);
    for (Row& row : report.rows) {
      replay_into(
          row, worker, file,
          {nullptr, std::nullopt, options.timeout, path, row.target->name == first ? options.out : ""});
      report.lacks_named_backend |= row.cases == 0 && !options.backends.empty();
    }
  } catch (const Interrupted&) {
    report.interrupted_by = interrupting_signal;
  }
  // With a plug-in, the reference's agreement with itself is no pass.
  report.lacks_named_backend |= !suite.plugins().empty() && options.backends.empty() &&
                                std::ranges::count(report.rows, 1, &Row::cases) < 2;
  report.workers = 1;
  report.seconds = seconds_now() - start;
  return report;
}

}  // namespace samebits::properties
