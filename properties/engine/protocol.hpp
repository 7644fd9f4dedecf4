// What a worker and its parent say to each other. They are the same build of this library, so plain bytes
// will do.
#pragma once

#include "engine/outcome.hpp"
#include "engine/suite.hpp"

namespace samebits::properties {

inline constexpr std::string_view kWorkerFlag = "--samebits-worker";
inline constexpr int kWorkerSocket = 3, kWorkerBlackbox = 4;

struct Job {
  const Target* target;
  std::optional<Recipe> recipe;  // or else the case is in the file at `path`
  double patience;               // the seconds that a call may take, beside what the reference's time adds
  std::string path = {};
  std::string results_path = {};  // where to write what the kernel wrote, if anywhere
  uint64_t resolution = 0;        // see resolution_of(); a worker reads the file again only when this changes
};

struct Reply {
  Outcome outcome;
  std::string error = {};  // why the job could not be tried at all
};

// These give false or nothing once the other side has gone.
bool send_job(int socket, const Job& job, const Suite& suite);
std::optional<Job> receive_job(int socket, const Suite& suite);
bool send_reply(int socket, const Reply& reply);
std::optional<Reply> receive_reply(int socket);

}  // namespace samebits::properties
