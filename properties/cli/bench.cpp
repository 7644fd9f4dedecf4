#include "bench.hpp"

#include <filesystem>

#include "cli/commands.hpp"
#include "engine/errors.hpp"
#include "engine/files.hpp"
#include "engine/text.hpp"

namespace samebits::cli {
namespace {

using namespace properties;

constexpr const char* kColumns = "{:<20} {:<18} {:<14} {:>11} {:>11} {:>8}{}\n";

void show(const bench::Result& result) {
  const std::string remark = !result.skipped.empty() ? "  skipped: " + result.skipped
                             : !result.wrong.empty() ? "  WRONG: " + join(split(result.wrong, "\n"), "; ")
                             : result.kernel != result.backend ? "  the kernel of " + result.kernel
                                                               : "";
  const auto number = [](double value) { return value > 0 ? fmt::format("{:.2f}", value) : "-"; };
  fmt::print(kColumns, result.op, printable(result.cell), result.backend, number(result.median_us),
             number(result.floor_us), number(result.floor_us > 0 ? result.median_us / result.floor_us : 0),
             printable(remark));
  std::fflush(stdout);
}

bool names_a_file(const Suite& suite, const std::string& operand) {
  std::error_code ignored;
  return !std::ranges::count(suite.ops(), operand, &Subject::name) &&
         (std::filesystem::exists(operand, ignored) || operand.find_first_of("./") != operand.npos);
}

}  // namespace

int bench(const Suite& suite, const Arguments& arguments) {
  bench::Options options = {
      arguments.operands, "", arguments.backends, arguments.cells, static_cast<int>(arguments.threads),
      arguments.apart};
  if (std::ranges::any_of(options.ops,
                          [&](const std::string& operand) { return names_a_file(suite, operand); })) {
    if (options.ops.size() > 1 || !options.cells.empty())
      refuse("a case file is timed alone, with no other file, op or --cell");
    options.file = std::exchange(options.ops, {})[0];
  }
  std::error_code ignored;
  if (!arguments.json.empty()) check_writable(arguments.json);
  if (std::filesystem::equivalent(options.file, arguments.json, ignored))
    refuse("--json would overwrite the case file");
  bool first = true;
  const bench::Results results = bench::run(suite, options, [&](const bench::Result& result) {
    if (std::exchange(first, false))
      fmt::print(kColumns, "op", "cell", "backend", "median us", "floor us", "x floor", "");
    show(result);
  });
  for (const std::string& note : results.notes) fmt::print("{}\n", note);
  if (!arguments.json.empty()) write_file(arguments.json, results.json());
  return results.exit_status();
}

}  // namespace samebits::cli
