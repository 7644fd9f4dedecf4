// The worker's side.
#include <malloc.h>
#include <oneapi/tbb/task_arena.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>
#include <future>

#include "engine/builder.hpp"
#include "engine/case_file.hpp"
#include "engine/errors.hpp"
#include "engine/text.hpp"
#include "engine/trial.hpp"
#include "engine/worker.hpp"

namespace samebits::properties {
namespace {

Blackbox* blackbox = nullptr;

// The handler is reset on entry, so returning repeats the access and ends the process.
void record_fault(int signal, siginfo_t* info, void* /*context*/) {
  if (info->si_code > 0)
    blackbox->fault_address = reinterpret_cast<uintptr_t>(info->si_addr);
  else
    raise(signal);  // it was sent, so nothing will repeat
}

void prepare_process() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core_dumps = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core_dumps);
  // Cases come and go by the thousand, and fresh pages for each would cost more than the kernels.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  mallopt(M_ARENA_MAX, 1);

  blackbox = static_cast<Blackbox*>(
      mmap(nullptr, sizeof(Blackbox), PROT_READ | PROT_WRITE, MAP_SHARED, kWorkerBlackbox, 0));
  if (blackbox == MAP_FAILED) refuse("{} is for samebits' own use", kWorkerFlag);
  struct sigaction action = {};
  action.sa_sigaction = record_fault;
  action.sa_flags = SA_SIGINFO | SA_RESETHAND;
  for (const int signal : {SIGSEGV, SIGBUS}) sigaction(signal, &action, nullptr);
}

uint64_t classes_of(const Case& call) {
  uint64_t classes = 0;
  for (size_t i = 0; i < call.subject->classes.size(); i++)
    classes |= uint64_t{call.subject->classes[i].holds(call)} << i;
  return classes;
}

struct Prepared {
  Solved solved;
  uint64_t classes;
};

Prepared prepare(const Job& job, const Suite& suite) {
  Solved solved = job.recipe ? about(job.recipe->text(), [&] { return Solved(expand(*job.recipe)); })
                             : solve_case_file(job.path, suite, job.target->limits);
  const uint64_t classes = classes_of(solved.call);
  return {std::move(solved), classes};
}

// Targets usually come in a row with the same case, which is then expanded and solved once.
bool is_same_case(const Job& a, const Job& b) {
  return a.recipe == b.recipe && a.path == b.path && a.resolution == b.resolution;
}

class Server {
 public:
  Server(const Suite& suite, Worker::Cores cores)
      : suite_(suite),
        works_ahead_(cores == Worker::kAllCores),
        arena_(works_ahead_ ? tbb::task_arena::automatic : 1),
        tester_(*blackbox) {}

  void run() {
    blackbox->serving = true;
    while (!waiting_.empty() || accept()) {
      for (pollfd socket = {kWorkerSocket, POLLIN, 0}; works_ahead_ && poll(&socket, 1, 0) > 0 && accept();) {
      }
      send_reply(kWorkerSocket, reply_to(waiting_.front()));
      waiting_.pop_front();
    }
  }

 private:
  struct Accepted {
    Job job;
    std::shared_future<Prepared> prepared;
    double preparing_seconds = 0;  // on this thread
  };

  // With all cores, the other threads prepare the waiting cases while this one runs kernels.
  bool accept() {
    std::optional<Job> job = receive_job(kWorkerSocket, suite_);
    if (!job) return false;
    if (latest_ && is_same_case(latest_->job, *job)) {
      waiting_.push_back({std::move(*job), latest_->prepared});
      return true;
    }
    const double start = seconds_now();
    const auto task =
        std::make_shared<std::packaged_task<Prepared()>>([this, job = *job] { return prepare(job, suite_); });
    latest_ = {std::move(*job), task->get_future()};
    if (!waiting_.empty())
      arena_.enqueue([task] { (*task)(); });
    else
      arena_.execute(*task);
    latest_->preparing_seconds = seconds_now() - start;
    waiting_.push_back(*latest_);
    return true;
  }

  Outcome answer(const Accepted& accepted) {
    const double start = seconds_now();
    const auto& [solved, classes] = accepted.prepared.get();
    const double delay = accepted.preparing_seconds + seconds_now() - start;
    const Job& job = accepted.job;
    Outcome outcome = tester_.run(solved, *job.target, job.patience);
    outcome.tally.classes = classes;
    outcome.tally.elements = solved.call.elements();
    outcome.tally.reference_seconds = std::min(solved.reference_seconds, delay);
    outcome.tally.expansion_seconds = delay - outcome.tally.reference_seconds;
    if (!job.results_path.empty() && tester_.results() != nullptr)
      write_results(job.results_path, solved.call, *tester_.results());
    return outcome;
  }

  Reply reply_to(const Accepted& accepted) {
    try {
      return {answer(accepted)};
    } catch (const std::bad_alloc&) {
      return {{}, "out of memory"};
    } catch (const std::exception& error) {
      if (blackbox->deadline == 0) return {{}, error.what()};
      return {{Verdict::kCrash,
               "a kernel ends without a fault",
               fmt::format("it threw: {}", error.what()),
               {},
               true}};
    }
  }

  const Suite& suite_;
  const bool works_ahead_;
  tbb::task_arena arena_;
  Tester tester_;
  std::deque<Accepted> waiting_;
  std::optional<Accepted> latest_;
};

}  // namespace

void serve_if_worker(int argc, char** argv, Suite suite) {
  if (argc < 3 || argv[1] != kWorkerFlag) return;
  prepare_process();
  for (int i = 3; i < argc; i++) suite.load_plugin(argv[i]);
  Server server(suite, static_cast<Worker::Cores>(parse_integer(argv[2])));
  server.run();
  std::exit(0);
}

}  // namespace samebits::properties
