#include "engine/trial.hpp"

#include <fmt/core.h>

#include "engine/compare.hpp"
#include "engine/hostile_threads.hpp"

namespace samebits::properties {
namespace {

constexpr double kPatiencePerReferenceSecond = 50;

// Ends a trial early.
struct Stop {
  Outcome outcome;
};

std::string last_clause(const std::string& message) {
  const size_t colon = message.rfind(": ");
  return colon == message.npos ? message : message.substr(colon + 2);
}

void require_ok(const Status& status) {
  if (status.code == SAMEBITS_UNSUPPORTED) throw Stop{{Verdict::kSkipped, "", last_clause(status.message)}};
  if (!status.ok())
    throw Stop{{status.code == SAMEBITS_INVALID_ARGUMENT ? Verdict::kWrong : Verdict::kCrash,
                "a valid call succeeds", status.message}};
}

}  // namespace

std::string_view rule_of(Property property) {
  constexpr std::string_view kRules[] = {"the result is the reference's",
                                         "the result is the same again, whatever ran before",
                                         "a request's result is the same in another batch",
                                         "the result is the same at another alignment",
                                         "the result is the same with any number of threads",
                                         "the result is the same under flush-to-zero and any rounding mode",
                                         "a captured graph gives the right result on new contents",
                                         "the result is the same beside a busy stream",
                                         "an invalid call is refused, with nothing written"};
  static_assert(std::size(kRules) == std::size(kPropertyNames));
  return kRules[static_cast<int>(property)];
}

class Tester::Trial {
 public:
  Trial(Tester& tester, const Solved& solved, const Target& target, double patience)
      : tester_(tester),
        solved_(solved),
        target_(target),
        patience_(patience + kPatiencePerReferenceSecond * solved.reference_seconds),
        gpu_(target.device == SAMEBITS_GPU ? &the_gpu() : nullptr),
        noise_(Noise(solved.call.conditions.seed).fork("trial")),
        pool_{noise_} {}

  void run() {
    const Conditions& conditions = solved_.call.conditions;
    threads_ = conditions.threads;
    pool_.hostile_float_mode = false;
    begin(Property::kAgreement);
    Stage stage = prepare(solved_.call);
    verify(stage, solved_, direct(stage));
    check_recorded();

    // Running again means something for every kernel.
    begin(target_.why_not(conditions.property).empty() ? conditions.property : Property::kRepeat);
    switch (property_) {
      case Property::kAgreement: return;
      case Property::kRepeat: return after_decoys(stage);
      case Property::kBatch: return in_smaller_batch();
      case Property::kAlignment: return at_other_alignments();
      case Property::kThreads: return with_other_threads();
      case Property::kFloatMode: return in_hostile_float_mode(stage);
      case Property::kGraph: return from_graph(stage);
      case Property::kBusy:
        return verify(stage, solved_, [&] { return gpu_->run_beside_busy_stream(direct(stage)); });
      case Property::kRefusal: return with_damaged_arguments(stage);
    }
  }

  Tally tally;

 private:
  void begin(Property property) {
    tester_.blackbox_.property = property_ = property;
    tally.properties |= 1u << static_cast<int>(property);
  }

  Context context_on(const Stage& stage) {
    Context context = stage.context();
    if (gpu_ == nullptr) context.executor = pool_.executor(threads_);
    return context;
  }

  Launch direct(const Stage& stage) {
    return [this, &stage] { return target_.run(stage.args().data(), context_on(stage)); };
  }

  // A crash or a hang inside this is the kernel's.
  Status watched(const Launch& launch) {
    const double start = seconds_now();
    tester_.blackbox_.deadline = start + patience_;
    Status status = launch();
    tester_.blackbox_.deadline = 0;
    tally.kernel_seconds += seconds_now() - start;
    return status;
  }

  Stage prepare(const Case& call, int64_t shift = 0) {
    constexpr uint8_t kDirt[] = {0xFF, 0x01, 0x7F, 0xA5};
    Stage stage(call, tester_.slots_, gpu_, shift);
    Plan plan = {};
    require_ok(watched([&] { return target_.plan(stage.args().data(), context_on(stage), plan); }));
    tally.kernels |= 1u << plan.kernel;
    stage.add_workspace(plan.workspace_bytes, target_.origin == Target::kOutside ? kMaxAlignment : 1);
    stage.dirty_workspace(std::byte{kDirt[noise_.below(0, std::ssize(kDirt))]});
    stage.record_regions(tester_.blackbox_);
    return stage;
  }

  Status call(const Stage& stage, const Case& contents, const Launch& launch) {
    stage.load(contents);
    Status status = watched(launch);
    // A GPU kernel runs, or hangs, while the results are awaited. That time is not counted as the kernel's.
    tester_.blackbox_.deadline = gpu_ ? seconds_now() + patience_ : 0;
    stage.fetch();
    tester_.blackbox_.deadline = 0;
    return status;
  }

  static std::optional<Results> read_unless(const Stage& stage, const Results& expected) {
    std::optional<Results> results = stage.results_unless(expected);
    if (std::optional<Outcome> failure = stage.find_damage()) throw Stop{std::move(*failure)};
    return results;
  }

  void verify(const Stage& stage, const Solved& solved, const Launch& launch,
              std::string_view circumstance = "") {
    require_ok(call(stage, solved.call, launch));
    std::optional<Results> other = read_unless(stage, solved.expected);
    const Mismatch mismatch =
        other ? judge(solved.call, solved.expected, *other, target_.leniency) : Mismatch();
    if (property_ == Property::kAgreement)
      tester_.results_ = other ? &(tester_.other_results_ = std::move(*other)) : &solved.expected;
    if (!mismatch) return;
    throw Stop{{property_ == Property::kAgreement ? Verdict::kWrong : Verdict::kNondeterministic,
                std::string(rule_of(property_)), fmt::format("{}{}", circumstance, *mismatch)}};
  }

  void check_recorded() {
    const Case& call = solved_.call;
    for (size_t i = 0; i < call.tensors.size(); i++) {
      // By now the kernel has matched the reference as closely as it claims to.
      const std::optional<Bytes>& recorded = call.tensors[i].recorded;
      if (const Mismatch mismatch =
              recorded ? first_difference(call.tensors[i], *recorded, solved_.expected[i]) : Mismatch())
        throw Stop{{.verdict = Verdict::kWrong,
                    .rule = "the result is the file's expected." + call.tensors[i].name(),
                    .detail = *mismatch,
                    .blames_file = true}};
    }
  }

  void after_decoys(const Stage& stage) {
    for (const auto make_decoy : {decoy_with_halved_indices, decoy_with_negated_floats}) {
      require_ok(call(stage, make_decoy(solved_.call), direct(stage)));
      verify(stage, solved_, direct(stage));
    }
  }

  void in_smaller_batch() {
    const std::optional<Solved> part = smaller_batch(solved_, noise_);
    if (!part) {
      tally.properties &= ~(1u << static_cast<int>(property_));
      return;
    }
    const Stage stage = prepare(part->call);
    const Argument& leading = *part->call.find(target_.subject().batch.tensors.front());
    verify(stage, *part, direct(stage), fmt::format("in a batch of {}: ", leading.shape[0]));
  }

  void at_other_alignments() {
    // No op asks for more than 4 bytes beside its elements' size.
    const int64_t step = std::max<int64_t>(solved_.call.conditions.alignment, 4);
    for (const int64_t shift : {step, 2 * step * (1 + noise_.below(1, 16))}) {
      const Stage stage = prepare(solved_.call, shift);
      verify(stage, solved_, direct(stage), fmt::format("with the tensors moved by {} bytes: ", shift));
    }
  }

  void with_other_threads() {
    for (const int64_t threads : {0, 1, 3, 16}) {
      threads_ = threads;
      const Stage stage = prepare(solved_.call);
      verify(stage, solved_, direct(stage),
             threads ? fmt::format("with {} threads: ", threads) : "on oneTBB: ");
    }
  }

  void in_hostile_float_mode(const Stage& stage) {
    pool_.hostile_float_mode = true;
    verify(stage, solved_, [&] {
      const HostileFloatMode mode(noise_);
      return direct(stage)();
    });
  }

  void from_graph(const Stage& stage) {
    const Case decoy = decoy_with_halved_indices(solved_.call);
    const Launch replay = [&] { return gpu_->replay_graph(); };
    require_ok(call(stage, decoy, direct(stage)));  // as an engine warms up
    require_ok(call(stage, decoy, [&] { return gpu_->capture(direct(stage)); }));
    require_ok(call(stage, decoy, replay));
    verify(stage, solved_, replay);
  }

  void with_damaged_arguments(const Stage& stage) {
    Bytes args = stage.args();
    Context context = context_on(stage);
    const std::string how = damage(solved_.call, args.data(), context, noise_.fork("damage"));
    const Status status = call(stage, solved_.call, [&] { return target_.run(args.data(), context); });
    const Results untouched = solved_.call.untouched_results();
    const std::optional<Results> other = read_unless(stage, untouched);
    const Mismatch written = other ? first_difference(solved_.call, untouched, *other) : Mismatch();
    if (status.ok() || written)
      throw Stop{{Verdict::kWrong, std::string(rule_of(property_)),
                  fmt::format("with {}: {}", how, written.value_or("the call was accepted"))}};
  }

  Tester& tester_;
  const Solved& solved_;
  const Target& target_;
  const double patience_;
  Gpu* const gpu_;
  const Noise noise_;
  ShuffledPool pool_;
  int64_t threads_ = 0;
  Property property_ = Property::kAgreement;
};

Outcome Tester::run(const Solved& solved, const Target& target, double patience) {
  results_ = nullptr;
  Trial trial(*this, solved, target, patience);
  Outcome outcome;
  try {
    for (int64_t run = 0; run < solved.call.conditions.runs; run++) trial.run();
  } catch (Stop& stop) {
    outcome = std::move(stop.outcome);
  } catch (const GpuFault& fault) {
    outcome = fault.out_of_bounds
                  ? Outcome{Verdict::kOutOfBounds, "a kernel touches only its tensors", fault.what()}
                  : Outcome{Verdict::kCrash, "a kernel ends without a fault", fault.what()};
    outcome.ended_worker = true;
  }
  blackbox_.deadline = 0;
  outcome.tally = trial.tally;
  return outcome;
}

}  // namespace samebits::properties
