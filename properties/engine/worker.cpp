#include "engine/worker.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <system_error>

#include "engine/errors.hpp"
#include "engine/interrupt.hpp"
#include "engine/text.hpp"
#include "engine/trial.hpp"

namespace samebits::properties {
namespace {

int must(int result, const char* action) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), action);
  return result;
}

// Out of the way of the descriptors that a worker expects.
int moved_up(int descriptor) {
  const int moved = must(fcntl(descriptor, F_DUPFD_CLOEXEC, kWorkerBlackbox + 1), "cannot start a worker");
  close(descriptor);
  return moved;
}

std::vector<std::string> worker_command(const Suite& suite, Worker::Cores cores) {
  static const std::string program = std::filesystem::read_symlink("/proc/self/exe");
  const char* launcher = std::getenv("SAMEBITS_LAUNCHER");
  std::vector<std::string> words = split(launcher ? launcher : "", " ");
  if (suite.host_command().empty()) words.push_back(program);
  words.insert(words.end(), suite.host_command().begin(), suite.host_command().end());
  words.insert(words.end(), {std::string(kWorkerFlag), std::to_string(cores)});
  words.insert(words.end(), suite.plugins().begin(), suite.plugins().end());
  return words;
}

// Where an address lies, if it is near enough to a buffer for the access to have been meant for it.
std::string locate(const Blackbox& blackbox, uintptr_t address) {
  std::string place = "an address far from any of them";
  uintptr_t nearest = kGuardBytes;
  for (const auto& [name, begin, end] : std::span(blackbox.regions, blackbox.region_count)) {
    const uintptr_t distance = address < begin ? begin - address : address >= end ? address - end : 0;
    if (distance >= nearest) continue;
    nearest = distance;
    place = describe_offset(static_cast<int64_t>(address - begin), static_cast<int64_t>(end - begin), name);
  }
  return place;
}

std::string circumstance(Property property) {
  if (property == Property::kAgreement) return "";
  return fmt::format(", while checking that {}", rule_of(property));
}

}  // namespace

Worker::Worker(const Suite& suite, Cores cores)
    : suite_(suite),
      cores_(cores),
      blackbox_file_(moved_up(must(memfd_create("samebits", MFD_CLOEXEC), "cannot start a worker"))) {
  must(ftruncate(blackbox_file_, sizeof(Blackbox)), "cannot start a worker");
  void* shared = mmap(nullptr, sizeof(Blackbox), PROT_READ | PROT_WRITE, MAP_SHARED, blackbox_file_, 0);
  must(shared == MAP_FAILED ? -1 : 0, "cannot start a worker");
  blackbox_ = new (shared) Blackbox();
}

Worker::~Worker() {
  stop();
  munmap(blackbox_, sizeof(Blackbox));
  close(blackbox_file_);
}

// By exec: a fork after oneTBB has run is silently single-threaded, and CUDA does not survive one.
void Worker::start() {
  new (blackbox_) Blackbox();
  int ends[2];
  must(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), "cannot start a worker");
  socket_ = ends[0];
  const int theirs = moved_up(ends[1]);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, theirs, kWorkerSocket);
  posix_spawn_file_actions_adddup2(&files, blackbox_file_, kWorkerBlackbox);
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO,
                                   STDOUT_FILENO);  // a kernel's prints stay out of reports
  // A terminal or a scheduler signals every process, and the parent decides when to stop.
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int signal : kStopSignals) sigaddset(&blocked, signal);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  std::vector<std::string> words = worker_command(suite_, cores_);
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  const int error = posix_spawnp(&process_, argv[0], &files, &attributes, argv.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  close(theirs);
  if (error != 0) {
    close(socket_);
    process_ = 0;
    refuse("cannot start {}: {}", in_quotes(words[0]), std::strerror(error));
  }
  starts_++;
}

int Worker::reap() {
  int status = 0;
  waiting_ = 0;
  close(socket_);
  waitpid(std::exchange(process_, 0), &status, 0);
  return status;
}

void Worker::stop() {
  if (waiting_ > 0) kill_process();
  if (process_ != 0) reap();
}

void Worker::kill_process() {
  kill(process_, SIGKILL);
  reap();
}

// False if a kernel overran its deadline.
bool Worker::await_reply() {
  constexpr int kPollMilliseconds = 50;
  int overdue = 0;
  for (pollfd waiting = {socket_, POLLIN, 0}; interrupting_signal == 0;) {
    if (poll(&waiting, 1, kPollMilliseconds) > 0) return true;
    const double now = seconds_now(), deadline = blackbox_->deadline;
    overdue = deadline != 0 && now > deadline ? overdue + 1 : 0;
    if (overdue > 3) return false;  // not at once: the whole run may just have been suspended
  }
  return true;
}

Outcome Worker::autopsy(int status) const {
  const std::string when = circumstance(blackbox_->property);
  constexpr uintptr_t kNullPointers = 1 << 16;
  if (blackbox_->fault_address >= kNullPointers && blackbox_->deadline != 0)
    return {Verdict::kOutOfBounds, "a kernel touches only its tensors",
            fmt::format("it touched {}{}", locate(*blackbox_, blackbox_->fault_address), when)};
  const std::string how = WIFSIGNALED(status)
                              ? fmt::format("signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)))
                              : fmt::format("exit status {}", WEXITSTATUS(status));
  if (!blackbox_->serving) refuse("a worker ended with {} before its first case", how);
  return {Verdict::kCrash, "a kernel ends without a fault",
          fmt::format("the worker ended with {}{}", how,
                      blackbox_->deadline != 0 ? when : ", outside a kernel call")};
}

void Worker::submit(const Job& job) {
  if (process_ == 0) start();
  send_job(socket_, job, suite_);  // if the process has gone, collect() finds out why
  waiting_++;
}

Outcome Worker::collect(const Job& job) {
  waiting_--;
  const bool in_time = await_reply();
  if (interrupting_signal != 0) {
    kill_process();
    throw Interrupted();
  }
  Outcome outcome;
  if (!in_time) {
    kill_process();
    outcome = {Verdict::kHang, "a kernel ends",
               fmt::format("a call took over {:g} s{}", job.patience, circumstance(blackbox_->property))};
  } else if (std::optional<Reply> reply = receive_reply(socket_)) {
    if (!reply->error.empty() || reply->outcome.ended_worker) kill_process();
    if (!reply->error.empty()) refuse("{}", reply->error);
    return std::move(reply->outcome);
  } else {
    outcome = autopsy(reap());
  }
  outcome.ended_worker = true;
  return outcome;
}

}  // namespace samebits::properties
