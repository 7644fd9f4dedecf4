#include <algorithm>

#include "engine/case_file.hpp"
#include "engine/check.hpp"
#include "engine/errors.hpp"
#include "engine/generator.hpp"
#include "engine/interrupt.hpp"
#include "engine/text.hpp"

namespace samebits::properties {

void replay_into(Row& row, Worker& worker, const CaseFile& file, Job job) {
  const double start = seconds_now();
  job.target = row.target;
  job.resolution = resolution_of(file.call, row.target->limits);
  const std::optional<std::string> unsupported = unsupported_setting(file, *row.target);
  const Outcome outcome =
      unsupported ? Outcome{Verdict::kSkipped, "", "it does not support " + *unsupported} : worker.run(job);
  if (outcome.may_have_damaged_worker()) worker.stop();
  row.count(outcome, seconds_now() - start);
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
