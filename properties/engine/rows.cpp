// Which targets a run tries, and what each has been through.
#include <algorithm>

#include "engine/check.hpp"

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

void Row::count(const Outcome& outcome, double its_seconds) {
  seconds += its_seconds;
  if (outcome.verdict == Verdict::kSkipped) {
    skipped++;
    skip_reason = outcome.detail;
  } else {
    cases++;
    tally += outcome.tally;
  }
}

}  // namespace samebits::properties
