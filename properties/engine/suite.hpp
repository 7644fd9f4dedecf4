// The ops that a program knows, and the kernels that it can test.
#pragma once

#include <deque>

#include "engine/limits.hpp"
#include "engine/subject.hpp"

namespace samebits::properties {

// One implementation of one op.
struct Target {
  enum Origin { kReference, kBuiltIn, kOutside };

  std::string name;
  Origin origin;
  Limits limits;  // of the cases to generate
  std::function<Status(const void* args, const Context&)> run;
  std::function<Status(const void* args, const Context&, Plan&)> plan;
  samebits_device_kind device = SAMEBITS_CPU;
  Backend backend = SAMEBITS_AUTO;  // of a built-in
  Leniency leniency = {};
  bool checks_arguments = true;
  std::string plugin = {};  // the path that it was loaded from, if any

  const Subject& subject() const { return limits.subject(); }
  bool inherits_kernel() const { return origin == kBuiltIn && !subject().op->has_kernel(backend); }
  // Empty if it can run here.
  std::string why_unavailable() const;
  // Empty if the property means something for this target.
  std::string_view why_not(Property property) const;
};

struct HostedKernel;

class Suite {
 public:
  // Adds the op's reference and built-in backends too. The subject must outlive the suite.
  void add_op(const Subject& op);
  void add_kernel(const samebits_kernel& kernel);
  // Adds each kernel of a plug-in: a shared library, or the file of a hosted kernel.
  void load_plugin(const std::string& path);

  const std::vector<const Subject*>& ops() const { return ops_; }
  const std::deque<Target>& targets() const { return targets_; }
  const std::vector<std::string>& plugins() const { return plugins_; }
  // The program that workers must run, with its arguments, if a kernel is hosted.
  const std::vector<std::string>& host_command() const { return host_command_; }

  // An unknown name is an InputError.
  const Subject& op(std::string_view name) const;
  const Target& target(const Subject& op, std::string_view name) const;
  // All the ops if there are no names.
  std::vector<const Subject*> ops_named(const std::vector<std::string>& names) const;
  // Each name must belong to a target of one of these ops.
  std::vector<const Target*> targets_named(const std::vector<const Subject*>& ops,
                                           const std::vector<std::string>& names) const;
  std::vector<const Target*> targets_from(const std::vector<const Subject*>& ops,
                                          Target::Origin origin) const;

  // How that program calls the hosted kernel. It sets this before it serves.
  std::function<Status(const Signature&, const void* args, const Context&)> host;

 private:
  void load_library(const std::string& path);
  void add_hosted(const HostedKernel& hosted);

  std::vector<const Subject*> ops_;
  std::deque<Target> targets_;
  std::vector<std::string> plugins_, host_command_;
};

}  // namespace samebits::properties
