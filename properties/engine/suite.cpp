#include "engine/suite.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>

#include "engine/errors.hpp"
#include "engine/hosted.hpp"
#include "engine/text.hpp"

namespace samebits::properties {
namespace {

Status needs_nothing(const void* /*args*/, const Context& /*context*/, Plan& plan) {
  plan = {};
  return {};
}

Target built_in(const Subject& subject, Backend backend) {
  const auto forced = [backend](Context context) {
    context.backend = backend;
    return context;
  };
  return {std::string(name_of(backend)),
          Target::kBuiltIn,
          Limits(subject, subject.supports ? subject.supports(backend) : ""),
          [op = subject.op, forced](const void* args, const Context& context) {
            return op->run(args, forced(context));
          },
          [op = subject.op, forced](const void* args, const Context& context, Plan& plan) {
            return op->plan(args, forced(context), plan);
          },
          device_kind_of(backend),
          backend};
}

void check_declaration(const samebits_kernel& kernel, const Subject& subject) {
  if (kernel.run == nullptr) refuse("run: expected a function, got a null pointer");
  if (kernel.device != SAMEBITS_CPU && kernel.device != SAMEBITS_GPU)
    refuse("device: expected SAMEBITS_CPU or SAMEBITS_GPU, got code {}", int{kernel.device});
  if (kernel.level != SAMEBITS_SAME_BITS && kernel.level != SAMEBITS_ANY_ORDER)
    refuse("level: expected SAMEBITS_SAME_BITS or SAMEBITS_ANY_ORDER, got code {}", int{kernel.level});
  if (kernel.level == SAMEBITS_ANY_ORDER && subject.compare == nullptr)
    refuse("level: {} has one right answer, so expected SAMEBITS_SAME_BITS", subject.name());
  if (kernel.accumulator_bits != 0 && (kernel.accumulator_bits < 11 || kernel.accumulator_bits > 64))
    refuse("accumulator_bits: expected 11 to 64, got {}", kernel.accumulator_bits);
}

Target outside(const samebits_kernel& kernel, const Subject& subject) {
  check_declaration(kernel, subject);
  Limits limits = about("supports", [&] { return Limits(subject, kernel.supports ? kernel.supports : ""); });
  if (const auto knob = limits.impossible_knob()) refuse("supports: it leaves {} with no value", *knob);
  return {
      kernel.name,
      Target::kOutside,
      std::move(limits),
      [run = kernel.run](const void* args, const Context& context) -> Status {
        const samebits_code code = run(args, &context);
        if (code == SAMEBITS_UNSUPPORTED) return {code, "the kernel declined"};
        return {code, code == SAMEBITS_OK ? "" : fmt::format("the kernel returned code {}", int{code})};
      },
      [bytes = kernel.workspace_bytes](const void* args, const Context& /*context*/, Plan& plan) -> Status {
        plan = {SAMEBITS_AUTO, bytes ? bytes(args) : 0};
        return {};
      },
      kernel.device,
      SAMEBITS_AUTO,
      {kernel.level, kernel.accumulator_bits ? kernel.accumulator_bits : 24, kernel.dirty_tail},
      kernel.checks_arguments};
}

// Names go into file names and commands.
bool is_plain_name(const char* name) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
  const std::string_view text = name ? name : "";
  return !text.empty() && text.size() <= 100 && text[0] != '-' &&
         text.find_first_not_of(kLetters) == text.npos;
}

}  // namespace

std::string Target::why_unavailable() const {
  if (origin == kBuiltIn) return samebits::why_unavailable(backend);
  return device == SAMEBITS_GPU ? samebits::why_unavailable(SAMEBITS_CUDA) : "";
}

std::string_view Target::why_not(Property property) const {
  const Batch& batch = subject().batch;
  switch (property) {
    case Property::kThreads:
    case Property::kFloatMode: return device == SAMEBITS_CPU ? "" : "it is for CPU kernels";
    case Property::kGraph:
    case Property::kBusy: return device == SAMEBITS_GPU ? "" : "it is for GPU kernels";
    case Property::kRefusal: return checks_arguments ? "" : "the kernel does not check its arguments";
    case Property::kBatch:
      if (batch.tensors.empty()) return "the op's results depend on the whole batch";
      return limits.is_narrowed(subject().knob_index(batch.knob)) ? "the kernel takes only some batch sizes"
                                                                  : "";
    default: return "";
  }
}

void Suite::add_op(const Subject& op) {
  ops_.push_back(&op);
  targets_.push_back({"reference", Target::kReference, Limits(op),
                      [&op](const void* args, const Context& /*context*/) { return op.reference(args); },
                      needs_nothing});
  if (op.op == nullptr) return;
  for (const Backend backend : kBackends) targets_.push_back(built_in(op, backend));
}

void Suite::add_kernel(const samebits_kernel& kernel) {
  if (!is_plain_name(kernel.name))
    refuse("a kernel's name: expected up to 100 letters, digits, '_', '.' and '-', got {}",
           in_quotes(kernel.name ? kernel.name : ""));
  about(kernel.name, [&] {
    const Subject& subject = op(kernel.op ? kernel.op : "");
    for (const Target& other : targets_)
      if (other.name == kernel.name && &other.subject() == &subject)
        refuse("{} already has a kernel of this name", subject.name());
    targets_.push_back(outside(kernel, subject));
  });
}

void Suite::load_library(const std::string& path) {
  // A bare name would make dlopen search the system's libraries.
  void* library = dlopen(std::filesystem::path(".").append(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) refuse("cannot load the plug-in: {}", dlerror());
  const auto entry = reinterpret_cast<decltype(&samebits_plugin)>(dlsym(library, "samebits_plugin"));
  if (entry == nullptr) refuse("not a plug-in: it has no samebits_plugin function; see SAMEBITS_PLUGIN");
  const samebits_plugin_table table = entry();
  if (table.abi_version != SAMEBITS_ABI_VERSION)
    refuse("expected ABI version {}, got {}; rebuild the plug-in", SAMEBITS_ABI_VERSION, table.abi_version);
  if (table.count < 1 || table.kernels == nullptr) refuse("the plug-in has no kernels");
  for (const samebits_kernel& kernel : std::span(table.kernels, table.count)) add_kernel(kernel);
}

void Suite::add_hosted(const HostedKernel& hosted) {
  if (!host_command_.empty()) refuse("a run takes only one hosted kernel");
  add_kernel(hosted.declaration());
  host_command_ = hosted.command;
  Target& target = targets_.back();
  target.run = [host = host, &op = target.subject()](const void* args, const Context& context) -> Status {
    if (!host) return {SAMEBITS_UNSUPPORTED, "a hosted kernel runs only under check and replay"};
    return host(op.signature, args, context);
  };
}

void Suite::load_plugin(const std::string& path) {
  const size_t known = targets_.size();
  about(printable(path), [&] {
    if (const std::optional<HostedKernel> hosted = read_hosted_kernel(path))
      add_hosted(*hosted);
    else
      load_library(path);
  });
  for (size_t i = known; i < targets_.size(); i++) targets_[i].plugin = path;
  plugins_.push_back(path);
}

const Subject& Suite::op(std::string_view name) const {
  std::vector<std::string> names;
  for (const Subject* op : ops_) {
    if (op->name() == name) return *op;
    names.emplace_back(op->name());
  }
  refuse("unknown op {}; expected one of {}", in_quotes(name), join(names));
}

const Target& Suite::target(const Subject& op, std::string_view name) const {
  return *targets_named({&op}, {std::string(name)}).front();
}

std::vector<const Subject*> Suite::ops_named(const std::vector<std::string>& names) const {
  std::vector<const Subject*> named;
  for (const std::string& name : names)
    if (!std::ranges::count(named, &op(name))) named.push_back(&op(name));
  return names.empty() ? ops_ : named;
}

std::vector<const Target*> Suite::targets_named(const std::vector<const Subject*>& ops,
                                                const std::vector<std::string>& names) const {
  std::vector<const Target*> named;
  std::vector<std::string> known;
  for (const Subject* op : ops) {
    for (const Target& target : targets_)
      if (&target.subject() == op && !std::ranges::count(known, target.name)) known.push_back(target.name);
    for (const std::string& name : names)
      for (const Target& target : targets_)
        if (&target.subject() == op && target.name == name && !std::ranges::count(named, &target))
          named.push_back(&target);
  }
  for (const std::string& name : names)
    if (!std::ranges::count(known, name))
      refuse("unknown backend {}; expected one of {}", in_quotes(name), join(known));
  return named;
}

std::vector<const Target*> Suite::targets_from(const std::vector<const Subject*>& ops,
                                               Target::Origin origin) const {
  std::vector<const Target*> found;
  for (const Subject* op : ops)
    for (const Target& target : targets_)
      if (&target.subject() == op && target.origin == origin) found.push_back(&target);
  return found;
}

}  // namespace samebits::properties
