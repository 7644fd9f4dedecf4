#include "engine/protocol.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

namespace samebits::properties {
namespace {

// The socket keeps the boundaries between messages, so each is one system call.
class Message {
 public:
  template <class T>
  void put(const T& value) {
    put_bytes(&value, sizeof value);
  }
  void put(const std::string& text) {
    const size_t count = std::min(text.size(), kLongestText);
    put(count);
    put_bytes(text.data(), count);
  }
  template <class T>
  void take(T& value) {
    take_bytes(&value, sizeof value);
  }
  void take(std::string& text) {
    size_t count = 0;
    take(count);
    text.resize(count);
    take_bytes(text.data(), count);
  }

  bool send(int socket) const { return ::send(socket, bytes_.data(), at_, MSG_NOSIGNAL) > 0; }
  bool receive(int socket) {
    // A peer that died with unread messages is reported once, ahead of what it had sent.
    ssize_t count = recv(socket, bytes_.data(), bytes_.size(), 0);
    if (count < 0 && errno == ECONNRESET) count = recv(socket, bytes_.data(), bytes_.size(), 0);
    return count > 0;
  }

 private:
  static constexpr size_t kLongestText = 8192;

  void put_bytes(const void* from, size_t count) {
    std::memcpy(&bytes_.at(at_ + count) - count, from, count);
    at_ += count;
  }
  void take_bytes(void* to, size_t count) {
    std::memcpy(to, &bytes_.at(at_ + count) - count, count);
    at_ += count;
  }

  std::array<char, 4 * kLongestText> bytes_;
  size_t at_ = 0;
};

// One list for both directions. The binding stops compiling when Outcome gains a member.
void for_each_part(auto& reply, const auto& visit) {
  auto& [verdict, rule, detail, tally, ended_worker, blames_file] = reply.outcome;
  visit(verdict), visit(rule), visit(detail), visit(tally), visit(ended_worker), visit(blames_file);
  visit(reply.error);
}

}  // namespace

bool send_job(int socket, const Job& job, const Suite& suite) {
  const auto found =
      std::ranges::find_if(suite.targets(), [&](const Target& one) { return &one == job.target; });
  Message message;
  message.put(static_cast<size_t>(found - suite.targets().begin()));
  message.put(job.patience);
  message.put(job.path);
  message.put(job.results_path);
  message.put(job.resolution);
  message.put(job.recipe.has_value());
  if (job.recipe) {
    message.put(job.recipe->seed);
    for (const int64_t value : job.recipe->values) message.put(value);
  }
  return message.send(socket);
}

std::optional<Job> receive_job(int socket, const Suite& suite) {
  Message message;
  if (!message.receive(socket)) return std::nullopt;
  size_t target = 0;
  bool has_recipe = false;
  message.take(target);
  Job job = {&suite.targets().at(target), std::nullopt, 0};
  message.take(job.patience);
  message.take(job.path);
  message.take(job.results_path);
  message.take(job.resolution);
  message.take(has_recipe);
  if (has_recipe) {
    Recipe& recipe = job.recipe.emplace(job.target->subject());
    message.take(recipe.seed);
    for (int64_t& value : recipe.values) message.take(value);
  }
  return job;
}

bool send_reply(int socket, const Reply& reply) {
  Message message;
  for_each_part(reply, [&](const auto& part) { message.put(part); });
  return message.send(socket);
}

std::optional<Reply> receive_reply(int socket) {
  Message message;
  if (!message.receive(socket)) return std::nullopt;
  Reply reply;
  for_each_part(reply, [&](auto& part) { message.take(part); });
  return reply;
}

}  // namespace samebits::properties
