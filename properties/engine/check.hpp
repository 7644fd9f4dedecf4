// The two jobs of the harness: exploring generated cases, and replaying one.
#pragma once

#include "engine/report.hpp"

namespace samebits::properties {

inline constexpr int64_t kDefaultCases = 3000;
inline constexpr double kDefaultTimeout = 3;

struct Progress {
  int64_t done, total;  // cases; the total is 0 in a timed run
  int failures;
  double seconds;
  bool shrinking;
};

struct CheckOptions {
  std::vector<std::string> ops = {};       // none means all
  std::vector<std::string> backends = {};  // none means the plug-ins' kernels, or without plug-ins all
  uint64_t seed = 0;
  int64_t first_case = 0, cases = kDefaultCases;  // for each op
  double seconds = 0;                             // if not 0, it ends the run in place of `cases`
  int64_t shard = 0, shards = 1;                  // the cases whose index is `shard` modulo `shards`
  std::vector<std::string> limits = {};
  std::string failures = {};  // the folder to replay first and to save in, if any
  int workers = 0;            // for CPU kernels; 0 means one for each core
  double timeout = kDefaultTimeout;
  std::function<void(const Progress&)> progress = {};
};

struct ReplayOptions {
  std::vector<std::string> backends = {};  // none means the reference, and what check would run
  std::string out = {};                    // for the results of the first backend
  double timeout = kDefaultTimeout;
  std::function<void(const std::string&)> note = {};
};

// Bad options and bad files are InputErrors.
Report check(const Suite& suite, const CheckOptions& options);
Report replay(const Suite& suite, const std::string& path, const ReplayOptions& options);

// Writes the first backend's results for the first case of one op, as it is before any shrinking.
void write_generated_results(const Suite& suite, const CheckOptions& options, const std::string& path);

// A report with an empty row for each target that is to run.
enum WithPlugins { kOutsideOnly, kBuiltInToo };
Report plan_rows(const Suite& suite, const std::vector<const Subject*>& ops,
                 const std::vector<std::string>& backends, WithPlugins with_plugins = kOutsideOnly);

struct CaseFile;
// Tries a case file, given its outline, on a row's target if that supports it. The job's target is ignored.
void replay_into(Row& row, Worker& worker, const CaseFile& file, Job job);

}  // namespace samebits::properties
