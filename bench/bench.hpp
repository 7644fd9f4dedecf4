// Times kernels beside their floors. docs/performance.md has the method.
#pragma once

#include "engine/suite.hpp"

namespace samebits::bench {

struct Options {
  std::vector<std::string> ops = {};  // none means all
  std::string file = {};              // a case file, in place of ops and cells
  std::vector<std::string> backends =
      {};                               // none means all; plug-ins' kernels are added unless some are named
  std::vector<std::string> cells = {};  // none means the standard ones
  int threads = 1;
  bool apart = false;  // GPU: no call overlaps the one before
};

struct Result {
  std::string op, cell, backend;
  std::string kernel = {};  // the tier whose kernel ran
  double median_us = 0, least_us = 0, most_us = 0, floor_us = 0;
  std::string skipped = {}, wrong = {};  // why, if so
};

struct Results {
  std::vector<Result> results = {};
  std::vector<std::string> notes = {};
  bool lacks_named_backend = false;
  int threads = 1;

  int exit_status() const;
  std::string json() const;
};

// Calls `show` as each result comes. Bad options are an InputError, before anything is timed.
Results run(const properties::Suite& suite, const Options& options,
            const std::function<void(const Result&)>& show);

}  // namespace samebits::bench
