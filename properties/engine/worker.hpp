// Kernels run in a worker process, so that a crash, a CUDA fault or a hang is a verdict like any other.
#pragma once

#include <sys/types.h>

#include "engine/blackbox.hpp"
#include "engine/protocol.hpp"

namespace samebits::properties {

// A worker is this same program, started again, or a hosted kernel's. Call this first in main(), with the
// suite as it is before any plug-in is loaded. In a worker it never returns.
void serve_if_worker(int argc, char** argv, Suite suite);

// The parent's side. The process starts with the first job, and again after a job that ended it.
// It must not outlive the thread that gives it jobs.
class Worker {
 public:
  enum Cores { kOneCore, kAllCores };  // for expanding cases and for the reference

  explicit Worker(const Suite& suite, Cores cores = kOneCore);
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  // May throw InputError or Interrupted.
  Outcome run(const Job& job) {
    submit(job);
    return collect(job);
  }
  // The same in two halves, so that a few jobs can wait and the process never does. They are collected in
  // order. Those still waiting are lost when an outcome has ended_worker set.
  void submit(const Job& job);
  Outcome collect(const Job& job);
  // The next job gets a new process, and any that are waiting are lost.
  void stop();
  int starts() const { return starts_; }

 private:
  void start();
  bool await_reply();
  int reap();
  void kill_process();
  Outcome autopsy(int status) const;

  const Suite& suite_;
  Cores cores_;
  int blackbox_file_, socket_ = -1, starts_ = 0, waiting_ = 0;
  Blackbox* blackbox_;
  pid_t process_ = 0;
};

}  // namespace samebits::properties
