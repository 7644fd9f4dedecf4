// A report's facts, and its text.
#include "engine/report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/interrupt.hpp"
#include "engine/table.hpp"
#include "engine/text.hpp"

namespace samebits::properties {
namespace {

std::string remark(const Row& row) {
  std::vector<std::string> remarks;
  if (row.skipped > 0 && row.cases > 0) remarks.push_back(fmt::format("{} more skipped", row.skipped));
  if (!row.skip_reason.empty()) remarks.push_back(row.skip_reason);
  if (!row.heirs.empty()) remarks.push_back("also the kernel of " + join(row.heirs));
  const std::vector<std::string> kernels = row.kernels();
  if (!kernels.empty() && kernels != std::vector{row.target->name})
    remarks.push_back("ran the kernel of " + join(kernels));
  return join(remarks, "; ");
}

std::string labelled(std::string_view label, std::string_view text) {
  std::string lines;
  for (const std::string& line : split(printable(text), "\n"))
    lines += fmt::format("  {:<8} {}\n", lines.empty() ? label : "", line);
  return lines;
}

std::string closing_line(const Report& report) {
  int64_t cases = 0, failures = 0;
  for (const Row& row : report.rows) cases += row.cases, failures += row.failure.has_value();
  std::string line = fmt::format("{} case{} in {:.1f} s", cases, cases == 1 ? "" : "s", report.seconds);
  if (report.seed) line += fmt::format(", seed {}", *report.seed);
  if (!report.shard.empty()) line += ", shard " + report.shard;
  line += failures > 0 ? fmt::format(": {} FAILED", failures) : cases > 0 ? ": all agree" : ": nothing ran";
  if (report.interrupted_by != 0) line += " (interrupted)";
  return line + "\n";
}

}  // namespace

Verdict Row::verdict() const {
  return failure ? failure->outcome.verdict : cases > 0 ? Verdict::kAgrees : Verdict::kSkipped;
}

std::vector<std::string> Row::classes(bool reached) const {
  std::vector<std::string> names;
  for (size_t i = 0; i < target->subject().classes.size(); i++)
    if ((tally.classes >> i & 1) == reached) names.push_back(target->subject().classes[i].name);
  return names;
}

std::vector<std::string> Row::properties() const {
  std::vector<std::string> names;
  for (size_t i = 0; i < std::size(kPropertyNames); i++)
    if (tally.properties >> i & 1) names.emplace_back(kPropertyNames[i]);
  return names;
}

std::vector<std::string> Row::kernels() const {
  std::vector<std::string> names;
  for (const Backend backend : kBackends)
    if (tally.kernels >> backend & 1) names.emplace_back(samebits::name_of(backend));
  return names;
}

int Report::exit_status() const {
  if (std::ranges::any_of(rows, [](const Row& row) { return row.failure.has_value(); })) return 1;
  if (interrupted_by != 0) return interrupted_exit_status(interrupted_by);
  return lacks_named_backend || std::ranges::all_of(rows, [](const Row& row) { return row.cases == 0; }) ? 3
                                                                                                         : 0;
}

std::vector<std::string> Report::replay_commands(const Row& row) const {
  std::vector<std::string> commands;
  const auto add = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {program, "replay"});
    words.insert(words.end(), {"--backend", row.target->name});
    if (!row.target->plugin.empty()) words.insert(words.end(), {"--kernel", row.target->plugin});
    if (timeout) words.insert(words.end(), {"--timeout", fmt::format("{}", *timeout)});
    std::ranges::transform(words, words.begin(), shell_word);
    commands.push_back(join(words, " "));
  };
  if (!row.failure) return commands;
  for (const std::string& file : {row.failure->file, row.failure->tensors_file})
    if (!file.empty()) add({file.starts_with('-') ? fmt::format("./{}", file) : file});
  if (seed && row.failure->index) {
    std::vector<std::string> words = {std::string(row.target->subject().name()), "--seed",
                                      std::to_string(*seed), "--case", std::to_string(*row.failure->index)};
    for (const std::string& limit : limits) words.insert(words.end(), {"--limit", limit});
    add(words);
  }
  return commands;
}

std::string Report::failure_text(const Row& row) const {
  if (!row.failure) return "";
  const Failure& failure = *row.failure;
  std::string text =
      fmt::format("{} on {}: {}\n", row.target->subject().name(), row.target->name, name_of(row.verdict()));
  text += labelled("rule", failure.outcome.rule) + labelled("found", failure.outcome.detail);
  if (failure.is_flaky())
    text += labelled("flaky", fmt::format("it failed {} of {} runs", failure.failed_runs, failure.runs));
  text += labelled("case", failure.description);
  if (failure.recipe) text += labelled("recipe", failure.recipe->text());
  if (failure.index && failure.attempts > 0)
    text += labelled("shrunk", fmt::format("from case {}, in {} attempts", *failure.index, failure.attempts));
  return text + labelled("replay", join(replay_commands(row), "\n"));
}

std::string Report::text() const {
  Table table = {{"op", "backend", "cases", "input classes", "verdict", ""}, {2, 3}};
  std::string notes, failures;
  for (const Row& row : rows) {
    const std::string op(row.target->subject().name());
    table.add({op, row.target->name, std::to_string(row.cases),
               fmt::format("{}/{}", row.classes(true).size(), row.target->subject().classes.size()),
               std::string(name_of(row.verdict())), printable(remark(row))});
    if (row.failure) failures.append("\n").append(failure_text(row));
  }
  for (const auto& [backend, reason] : unavailable) notes += fmt::format("skipped {}: {}\n", backend, reason);
  for (const std::string& error : errors) notes += fmt::format("error: {}\n", printable(error));
  return (rows.empty() ? "" : table.text()) + failures + "\n" + notes + closing_line(*this);
}

}  // namespace samebits::properties
