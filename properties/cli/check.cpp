// check and replay.
#include <unistd.h>

#include <filesystem>
#include <random>

#include "cli/commands.hpp"
#include "engine/errors.hpp"
#include "engine/files.hpp"
#include "engine/text.hpp"

namespace samebits::cli {
namespace {

using namespace properties;

constexpr std::string_view kEraseLine = "\r\033[K";

void show_progress(const Progress& progress) {
  const std::string total = progress.total > 0 ? fmt::format(" of {}", progress.total) : "";
  const std::string doing = progress.shrinking ? "shrinking" : fmt::format("case {}{}", progress.done, total);
  fmt::print(stderr, "{}{}, {} failing, {:.0f} s", kEraseLine, doing, progress.failures, progress.seconds);
}

// Numbering from 0 and from 1 both cover every case: shard N of N is shard 0.
void set_shard(CheckOptions& options, const std::string& text) {
  about("--shard", [&] {
    const std::vector<std::string> parts = split(text, "/");
    if (parts.size() != 2) refuse("expected I/N, got {}", in_quotes(text));
    const int64_t shard = parse_integer(parts[0]), shards = parse_integer(parts[1]);
    if (shards < 1 || shards > 1'000'000 || shard < 0 || shard > shards)
      refuse("expected I/N with N from 1 to 1000000 and I from 0 to N, got {}", in_quotes(text));
    options.shard = shard % shards, options.shards = shards;
  });
}

void check_outputs(const Arguments& arguments) {
  for (const std::string* path : {&arguments.json, &arguments.junit, &arguments.out})
    if (!path->empty()) check_writable(*path);
  if (!arguments.json.empty() && arguments.json == arguments.junit)
    refuse("--json and --junit name the same file");
}

CheckOptions check_options(const Arguments& arguments) {
  check_outputs(arguments);
  CheckOptions options = {
      .ops = arguments.operands,
      .backends = arguments.backends,
      .seed = static_cast<uint64_t>(arguments.seed ? *arguments.seed : std::random_device()()),
      .limits = arguments.limits,
      .timeout = arguments.timeout};
  if (isatty(STDERR_FILENO)) options.progress = show_progress;
  return options;
}

int deliver(Report report, const Arguments& arguments) {
  report.program = arguments.program;
  if (arguments.timeout != kDefaultTimeout) report.timeout = arguments.timeout;
  if (isatty(STDERR_FILENO)) fmt::print(stderr, "{}", kEraseLine);
  fmt::print("{}", report.text());
  std::fflush(stdout);
  if (!arguments.json.empty()) write_file(arguments.json, report.json());
  if (!arguments.junit.empty()) write_file(arguments.junit, report.junit());
  return report.exit_status();
}

int replay_file(const Suite& suite, const Arguments& arguments) {
  const std::string& path = arguments.operands[0];
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored) && std::ranges::count(suite.ops(), path, &Subject::name))
    refuse("to replay a generated case of {}, give --seed and --case", path);
  if (!arguments.limits.empty()) refuse("--limit is for a generated case, and needs --seed and --case");
  check_outputs(arguments);
  for (const std::string* written : {&arguments.json, &arguments.junit, &arguments.out})
    if (std::filesystem::equivalent(path, *written, ignored))
      refuse("{}: writing it would destroy the case file", printable(*written));
  const auto note = [](const std::string& text) { fmt::print(stderr, "samebits: note: {}\n", text); };
  return deliver(
      properties::replay(suite, path, {arguments.backends, arguments.out, arguments.timeout, note}),
      arguments);
}

}  // namespace

int check(const Suite& suite, const Arguments& arguments) {
  CheckOptions options = check_options(arguments);
  options.cases = arguments.cases, options.seconds = arguments.seconds;
  options.failures = arguments.failures, options.workers = static_cast<int>(arguments.workers);
  if (!arguments.shard.empty()) set_shard(options, arguments.shard);
  if (!arguments.shard.empty() && !arguments.seed)
    refuse("--shard needs --seed, so that all shards divide the same run");
  std::error_code ignored;
  if (std::filesystem::exists(options.failures, ignored) &&
      !std::filesystem::is_directory(options.failures, ignored))
    refuse("--failures: {} is not a folder", printable(options.failures));
  return deliver(properties::check(suite, options), arguments);
}

int replay(const Suite& suite, const Arguments& arguments) {
  if (!arguments.seed || !arguments.case_index) return replay_file(suite, arguments);
  CheckOptions options = check_options(arguments);
  options.first_case = *arguments.case_index, options.cases = 1, options.workers = 1;
  Report report = properties::check(suite, options);
  if (!arguments.out.empty() && report.interrupted_by == 0)
    write_generated_results(suite, options, arguments.out);
  return deliver(std::move(report), arguments);
}

}  // namespace samebits::cli
