// The four commands. Each returns the exit status, and throws an InputError on bad usage or input.
#pragma once

#include <optional>

#include "engine/check.hpp"

namespace samebits::cli {

// The command line, as it was typed.
struct Arguments {
  std::string program;
  std::vector<std::string> operands, backends, kernels, limits, cells;
  std::optional<int64_t> seed, case_index;
  int64_t cases = properties::kDefaultCases, workers = 0, threads = 1;
  bool apart = false;
  double seconds = 0, timeout = properties::kDefaultTimeout;
  std::string shard, failures = "samebits-failures", json, junit, out;
};

int list(const properties::Suite& suite, const Arguments& arguments);
int check(const properties::Suite& suite, const Arguments& arguments);
int replay(const properties::Suite& suite, const Arguments& arguments);
int bench(const properties::Suite& suite, const Arguments& arguments);

}  // namespace samebits::cli
