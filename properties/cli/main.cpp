// The samebits command's syntax.
#include <CLI/CLI.hpp>

#include "cli/commands.hpp"
#include "engine/errors.hpp"
#include "engine/interrupt.hpp"
#include "engine/text.hpp"
#include "ops/ops.hpp"

namespace samebits::cli {
namespace {

using namespace properties;

constexpr int kBadUsage = 2;

// CLI11 would read 010 as 8, and take a number past the type's range as the largest.
template <class Integer>
CLI::Option* add_integer(CLI::App& command, const std::string& name, Integer& value, int64_t least,
                         int64_t most, const std::string& help) {
  const auto parse = [&value, knob = number_knob(name, least, most, {})](const std::string& text) {
    value = knob.parse(text);
  };
  return command.add_option_function<std::string>(name, parse, help)->type_name("N");
}

CLI::Option* add_seconds(CLI::App& command, const std::string& name, double& value, const std::string& help) {
  const auto parse = [&value, name](double seconds) {
    if (!(seconds > 0 && seconds <= 1e7))
      refuse("{}: expected more than 0 and at most 1e7 seconds, got {}", name, seconds);
    value = seconds;
  };
  return command.add_option_function<double>(name, parse, help)->type_name("SECONDS");
}

void add_list(CLI::App& command, const std::string& name, const std::string& type,
              std::vector<std::string>& values, const std::string& help) {
  command.add_option(name, values, help + "; may be repeated")->type_name(type)->allow_extra_args(false);
}

void add_kernel_options(CLI::App& command, Arguments& arguments) {
  add_list(command, "--backend", "NAME", arguments.backends, "A backend, or a plug-in's kernel");
  add_list(command, "--kernel", "PLUGIN", arguments.kernels, "A plug-in to load");
  command.add_option("--json", arguments.json, "Write the results as JSON")->type_name("FILE");
}

CLI::Option* add_case_options(CLI::App& command, Arguments& arguments) {
  add_kernel_options(command, arguments);
  command.add_option("--junit", arguments.junit, "Write the results as JUnit XML")->type_name("FILE");
  add_list(command, "--limit", "KNOB=VALUES", arguments.limits, "Generate only such cases, as in k=1..64");
  add_seconds(command, "--timeout", arguments.timeout,
              fmt::format("When a call counts as hung (default {})", kDefaultTimeout));
  return add_integer(command, "--seed", arguments.seed, 0, INT64_MAX,
                     "The seed of the run (check: random by default)");
}

void describe_check(CLI::App& command, Arguments& arguments) {
  command.add_option("OP", arguments.operands, "The ops to check (default: all)");
  add_case_options(command, arguments);
  CLI::Option* cases = add_integer(command, "--cases", arguments.cases, 0, 1'000'000'000'000,
                                   fmt::format("Cases for each op (default {})", kDefaultCases));
  add_seconds(command, "--time", arguments.seconds, "Run for this long instead")->excludes(cases);
  command.add_option("--shard", arguments.shard, "Run one of N parts; number them from 0 or from 1")
      ->type_name("I/N");
  command.add_option("--failures", arguments.failures, "Where failures are saved, and replayed from first")
      ->type_name("DIR")
      ->capture_default_str();
  add_integer(command, "--workers", arguments.workers, 1, 1024,
              "Worker processes for CPU kernels (default: one for each core)");
}

void describe_replay(CLI::App& command, Arguments& arguments) {
  command
      .add_option("FILE_OR_OP", arguments.operands,
                  "A recipe or safetensors file, or an op with --seed and --case")
      ->required()
      ->expected(1);
  CLI::Option* seed = add_case_options(command, arguments);
  seed->needs(add_integer(command, "--case", arguments.case_index, 0, INT64_MAX / 2, "The index of the case")
                  ->needs(seed));
  command.add_option("--out", arguments.out, "Write the first backend's results as safetensors")
      ->type_name("FILE");
}

void describe_bench(CLI::App& command, Arguments& arguments) {
  command.add_option("OP_OR_FILE", arguments.operands, "The ops to time (default: all), or one case file");
  add_kernel_options(command, arguments);
  add_list(command, "--cell", "NAME", arguments.cells, "A shape, as in 8x32768 or 8x32768,k=512");
  add_integer(command, "--threads", arguments.threads, 1, 1024, "Threads for the CPU backends (default 1)");
  command.add_flag("--apart", arguments.apart,
                   "On a GPU, put an empty kernel between the calls, so that none overlap");
}

int run(int argc, char** argv) {
  Suite suite = built_in_suite();
  serve_if_worker(argc, argv, suite);

  Arguments arguments;
  arguments.program = argv[0];
  CLI::App app("Proves that kernels agree with their references, bit for bit.", "samebits");
  app.footer(
      "Exit status: 0 agreed, 1 a failure was found, 2 bad usage or input, 3 nothing ran or a named backend "
      "is unavailable.");
  app.set_version_flag("--version", "samebits " SAMEBITS_VERSION);
  app.require_subcommand(0, 1);
  CLI::App& listing = *app.add_subcommand("list", "Show the ops and backends, or one op's knobs and cells");
  listing.add_option("OP", arguments.operands, "An op to describe")->expected(1);
  add_list(listing, "--kernel", "PLUGIN", arguments.kernels, "A plug-in to load");
  describe_check(*app.add_subcommand("check", "Compare kernels with the reference on generated cases"),
                 arguments);
  describe_replay(*app.add_subcommand("replay", "Run one case again"), arguments);
  describe_bench(*app.add_subcommand("bench", "Time kernels beside their floors"), arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    refuse("{}; see --help", error.what());
  }
  if (app.get_subcommands().empty()) refuse("expected a command: list, check, replay or bench; see --help");

  for (const std::string& plugin : arguments.kernels) suite.load_plugin(plugin);
  stop_on_signals();
  const auto command = app.got_subcommand("list")     ? list
                       : app.got_subcommand("check")  ? check
                       : app.got_subcommand("replay") ? replay
                                                      : bench;
  return command(suite, arguments);
}

}  // namespace
}  // namespace samebits::cli

int main(int argc, char** argv) {
  try {
    return samebits::cli::run(argc, argv);
  } catch (const std::bad_alloc&) {
    std::fputs("samebits: out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "samebits: %s\n", samebits::properties::printable(error.what()).c_str());
  }
  return samebits::cli::kBadUsage;
}
