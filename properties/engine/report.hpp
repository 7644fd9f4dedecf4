// What a run found.
#pragma once

#include "engine/failure.hpp"

namespace samebits::properties {

// One target's part.
struct Row {
  const Target* target;
  std::vector<std::string> heirs = {};  // the higher tiers that run this same kernel
  int64_t cases = 0, skipped = 0;       // a skipped case is not among the cases
  std::string skip_reason = {};
  uint64_t digest = 0;  // the sum of the recipes' hashes, so the shards' digests add up to the whole run's
  Tally tally = {};
  double seconds = 0;  // summed over the workers
  std::optional<Failure> failure = {};

  void count(const Outcome& outcome, double its_seconds);

  Verdict verdict() const;
  std::vector<std::string> classes(bool reached) const;
  std::vector<std::string> properties() const;
  // The tiers whose kernels ran, if the target is built in.
  std::vector<std::string> kernels() const;
};

struct Report {
  std::vector<Row> rows;
  std::vector<std::pair<std::string, std::string>> unavailable = {};  // backends, and why
  bool lacks_named_backend = false;
  std::optional<uint64_t> seed = {};
  std::string shard = {};
  double seconds = 0;
  int workers = 0;
  int interrupted_by = 0;                // a signal
  std::vector<std::string> errors = {};  // that did not end the run
  // What a replay needs beside the case and the backend.
  std::string program = "samebits";
  std::vector<std::string> limits = {};
  std::optional<double> timeout = {};  // unless it is the default

  int exit_status() const;
  // The command for each way of replaying a row's failure.
  std::vector<std::string> replay_commands(const Row& row) const;

  std::string text() const;
  std::string failure_text(const Row& row) const;
  std::string json() const;
  std::string junit() const;
};

}  // namespace samebits::properties
