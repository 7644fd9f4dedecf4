#include "engine/failure.hpp"

#include <algorithm>
#include <filesystem>

#include "engine/builder.hpp"
#include "engine/case_file.hpp"
#include "engine/errors.hpp"
#include "engine/generator.hpp"
#include "engine/shrink.hpp"
#include "engine/text.hpp"

namespace samebits::properties {
namespace {

namespace fs = std::filesystem;

constexpr int kRateRuns = 20, kFlakyRateRuns = 200;

bool is_mismatch(Verdict verdict) {
  return verdict == Verdict::kWrong || verdict == Verdict::kNondeterministic;
}

struct Rate {
  int failed = 0, runs = 0;
  Outcome outcome = {};  // of a failed run

  // Enough for a miss to be as rare as e^-failures_wanted.
  int64_t runs_for(int failures_wanted) const {
    return failed == runs ? 1 : std::min(failures_wanted * runs / std::max(failed, 1), 2000);
  }
};

class Investigation {
 public:
  Investigation(const Suite& suite, const Target& target, const Limits& limits, double patience,
                Verdict verdict)
      : worker_(suite),
        target_(target),
        limits_(limits),
        patience_(patience),
        verdict_(verdict),
        // A GPU worker takes about a second to start, and a hang takes its whole timeout.
        most_starts_(target.device == SAMEBITS_GPU || verdict == Verdict::kHang ? 30 : 300) {}

  void run(Failure& failure, Recipe first) {
    bring_near(first);
    // This rate only guides the shrinker, so a large case gets fewer runs. The minimum's is measured in full.
    constexpr double kStepsForFirstRate = 200;
    Rate rate =
        measure(first, std::clamp(static_cast<int>(kStepsForFirstRate / steps_for(first)), 3, kRateRuns));
    if (rate.failed == 0) find_repeatable(first, rate);
    Recipe recipe = without_idle_knobs(first, limits_);
    // Again with a new worker for every attempt, if the minimum only failed thanks to the attempts before it.
    for (const bool isolated : {false, true}) {
      if (rate.failed == 0) break;
      const Recipe smallest = shrink_at(first, rate, isolated);
      if (const Rate final_rate = measure(smallest); final_rate.failed > 0) {
        recipe = smallest, rate = final_rate;
        break;
      }
    }
    if (bring_near(recipe)) return run(failure, recipe);
    recipe["runs"] = rate.runs_for(20);
    failure.recipe = recipe;
    if (rate.failed > 0) failure.outcome = rate.outcome;
    failure.failed_runs = rate.failed, failure.runs = rate.runs;
    failure.attempts = attempts_, failure.restarts = worker_.starts();
    if (failure.is_flaky() && failure.outcome.verdict == Verdict::kWrong)
      failure.outcome.verdict = Verdict::kNondeterministic;
  }

 private:
  // A flaky mismatch is seen now on the first call and now on a later one.
  bool is_same_kind(Verdict verdict, bool flaky) const {
    return verdict == verdict_ || (flaky && is_mismatch(verdict) && is_mismatch(verdict_));
  }

  Outcome attempt(const Recipe& recipe, double patience) {
    attempts_++;
    return worker_.run({&target_, recipe, patience});
  }

  // `steady_runs` failures out of as many runs are enough.
  Rate measure(Recipe recipe, int steady_runs = kRateRuns) {
    recipe["runs"] = 1;
    worker_.stop();
    Rate rate;
    while (rate.runs < (rate.failed == 0           ? kRateRuns
                        : rate.failed == rate.runs ? steady_runs
                                                   : kFlakyRateRuns)) {
      const Outcome outcome = attempt(recipe, patience_);
      rate.runs++;
      if (is_failure(outcome.verdict) && rate.failed++ == 0) rate.outcome = outcome;
      if (outcome.ended_worker) break;
    }
    // The first sighting may have come in a worker that an earlier case had damaged.
    if (!confirmed_ && rate.failed > 0) confirmed_ = true, verdict_ = rate.outcome.verdict;
    return rate;
  }

  // An ignored stride leaves a tensor's pages if the rows are far apart, but only in cases that fill a page.
  // With a small gap it gives a wrong result, in the smallest of cases. Returns whether it found one.
  bool bring_near(Recipe& recipe) {
    const Subject& op = *recipe.subject;
    const std::string far = op.knobs[op.knob_index("far")].text(recipe["far"]);
    if (verdict_ != Verdict::kOutOfBounds || far == "none") return false;
    const std::string gap = fmt::format("{}.gap", far.substr(0, far.find(':')));
    if (!limits_.allows("far", "none") || !limits_.allows(gap, "1")) return false;
    Recipe near = recipe;
    near.set("far", "none"), near.set(gap, "1");
    if (attempt(near, patience_).verdict != Verdict::kWrong) return false;
    recipe = near, verdict_ = Verdict::kWrong;
    return true;
  }

  // A failure that does not recur may have needed what an earlier case left behind. The repeat property
  // brings its own earlier calls, so look among its cases, beginning with this one.
  void find_repeatable(Recipe& recipe, Rate& rate) {
    constexpr int kCasesToTry = 500;
    const Limits repeating = narrowed(limits_, {"property=repeat"});
    if (repeating.impossible_knob()) return;
    const Generator generator(repeating);
    for (int index = 0; index < kCasesToTry && worker_.starts() < most_starts_ / 2; index++) {
      Recipe candidate = index == 0 ? recipe : generator(recipe.seed, index);
      candidate.set("property", "repeat");
      if (!is_failure(attempt(candidate, patience_).verdict)) continue;
      if (const Rate found = measure(candidate); found.failed > 0) {
        recipe = candidate, rate = found;
        return;
      }
    }
  }

  Recipe shrink_at(Recipe recipe, const Rate& rate, bool isolated) {
    constexpr int kStartsForMeasuring = 3;
    recipe["runs"] = rate.runs_for(5);
    // A CPU call that is merely slow costs one wrong step here, and the minimum is confirmed with full
    // patience.
    const double patience =
        verdict_ == Verdict::kHang && target_.device == SAMEBITS_CPU ? patience_ / 10 : patience_;
    return shrink(recipe, limits_, [&](const Recipe& candidate) {
      if (worker_.starts() + kStartsForMeasuring >= most_starts_) return Attempt::kGiveUp;
      if (isolated) worker_.stop();
      return is_same_kind(attempt(candidate, patience).verdict, rate.failed < rate.runs) ? Attempt::kFails
                                                                                         : Attempt::kPasses;
    });
  }

  Worker worker_;
  const Target& target_;
  const Limits& limits_;
  const double patience_;
  Verdict verdict_;
  const int most_starts_;
  bool confirmed_ = false;
  int attempts_ = 0;
};

}  // namespace

void investigate(Failure& failure, const Suite& suite, const Target& target, const Limits& limits,
                 double patience) {
  if (failure.recipe)
    Investigation(suite, target, limits, patience, failure.outcome.verdict).run(failure, *failure.recipe);
}

void record(Failure& failure, const Target& target, const std::string& folder) {
  if (!failure.recipe) return;
  const Case call = expand(*failure.recipe);
  failure.description = call.describe();
  failure.elements = call.elements();
  if (folder.empty()) return;
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) refuse("{}: cannot make this folder: {}", printable(folder), error.message());
  const std::string stem = fs::path(folder) / fmt::format("{}-{}-{:08x}", target.subject().name(),
                                                          target.name, failure.recipe->hash() >> 32);
  write_recipe(stem + ".json", *failure.recipe, call);
  failure.file = stem + ".json";
  write_tensors(stem + ".safetensors", call);
  failure.tensors_file = stem + ".safetensors";
}

std::vector<std::string> saved_failures(const std::string& folder, const std::vector<const Subject*>& ops) {
  std::vector<std::string> paths;
  std::error_code missing;
  for (const fs::path& path : fs::directory_iterator(folder, missing)) {
    const std::string name = path.filename();
    const bool of_an_op = std::ranges::any_of(
        ops, [&](const Subject* op) { return name.starts_with(fmt::format("{}-", op->name())); });
    const bool lone_tensors =
        path.extension() == ".safetensors" && !fs::exists(fs::path(path).replace_extension(".json"));
    if (of_an_op && (path.extension() == ".json" || lone_tensors)) paths.push_back(path);
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace samebits::properties
