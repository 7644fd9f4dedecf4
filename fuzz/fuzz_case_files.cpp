// Any bytes are either refused with an InputError, or are a case that runs and survives being saved.
#include <sys/mman.h>

#include "engine/case_file.hpp"
#include "engine/files.hpp"
#include "engine/trial.hpp"
#include "samebits/properties.hpp"

using namespace samebits::properties;

namespace {

constexpr int64_t kLargestToRun = 64 << 10;

void require(bool condition, std::string_view what) {
  if (condition) return;
  fmt::print(stderr, "{}\n", what);
  std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const Suite suite = built_in_suite();
  static const std::string path = fmt::format("/proc/self/fd/{}", memfd_create("case", 0));
  static Blackbox blackbox;
  static Tester tester(blackbox);
  write_file(path, {reinterpret_cast<const char*>(data), size});
  std::optional<Case> call;
  try {
    call = read_case_file(path, suite).call;
  } catch (const InputError&) {
    return 0;
  }
  require(read_case_file(path, suite, Contents::kOutline).call.describe() == call->describe(),
          "the outline is of another case");
  if (call->bytes() > kLargestToRun) return 0;
  write_tensors(path, *call);
  require(read_case_file(path, suite).call.hash() == call->hash(), "the case changed when it was saved");

  const Target& target = suite.target(*call->subject, "generic");
  call->conditions.runs = 1;
  for (Argument& tensor : call->tensors) tensor.recorded.reset();
  Solved solved(std::move(*call));
  poison_written_outputs(solved);
  const Outcome outcome = tester.run(solved, target, kDefaultTimeout);
  require(!is_failure(outcome.verdict), outcome.detail);
  return 0;
}
