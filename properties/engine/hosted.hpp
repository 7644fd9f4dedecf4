// A hosted kernel is one that only another program can call, as Python calls a Triton kernel. That program
// links this library and serves as the worker.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "samebits/plugin.h"

namespace samebits::properties {

// The first line of its file is a JSON object with these members. The rest is for the program to read.
struct HostedKernel {
  std::vector<std::string> command;
  std::string name, op, supports;
  int64_t device, level, accumulator_bits, dirty_tail;

  // It points into this object, and its function declines every call.
  samebits_kernel declaration() const;
};

// Nothing if the file is of another kind, or cannot be read. A damaged one is an InputError.
std::optional<HostedKernel> read_hosted_kernel(const std::string& path);

}  // namespace samebits::properties
