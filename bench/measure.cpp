#include "measure.hpp"

#include <oneapi/tbb/task_arena.h>

#include "engine/compare.hpp"
#include "engine/errors.hpp"
#include "engine/runs.hpp"

namespace samebits::bench {
namespace {

using namespace properties;

// Copies of a case's tensors, in the case's own layout.
class Sets {
 public:
  Sets(const Case& call, Rig& rig) : call_(call), rig_(rig) {
    for (const Argument& tensor : call.tensors) {
      offsets_.push_back(pitch_ + tensor.layout.misalignment);
      pitch_ = (offsets_.back() + span_bytes(tensor.laid_out(nullptr)) + kMaxAlignment) & -kMaxAlignment;
    }
    if (pitch_ > 2 * kMaxCaseBytes)
      refuse("its strides span {} GiB, which is too much to time", pitch_ >> 30);
    const int count = rig.sets_for(pitch_);
    memory_ = rig.allocate(pitch_ * count);
    for (size_t i = 0; i < call.tensors.size(); i++) write(call.tensors[i], memory_.get() + offsets_[i]);
    for (int set = 0; set < count; set++) {
      std::byte* base = memory_.get() + set * pitch_;
      if (set > 0) rig.copy(base, memory_.get(), pitch_);
      Bytes& args = args_.emplace_back(call.scalars);
      for (size_t i = 0; const Argument& tensor : call.tensors)
        tensor.field->in<Tensor>(args.data(), tensor.number) =
            tensor.laid_out(base + offsets_[i++], rig.device());
    }
  }

  int64_t bytes_each() const { return pitch_; }
  const void* args(int set) const { return args_[set].data(); }

  properties::Results read_results() const {
    properties::Results results(call_.tensors.size());
    for (size_t i = 0; i < results.size(); i++) {
      const Argument& tensor = call_.tensors[i];
      if (!tensor.field->is_written() || tensor.values.empty()) continue;
      Bytes image(span_bytes(tensor.laid_out(nullptr)));
      rig_.copy(image.data(), memory_.get() + offsets_[i], image.size());
      if (is_dense(tensor.laid_out(nullptr))) {
        results[i] = std::move(image);
        continue;
      }
      results[i].resize(tensor.values.size());
      gather(results[i].data(), tensor.laid_out(image.data()));
    }
    return results;
  }

 private:
  void write(const Argument& tensor, std::byte* to) const {
    if (tensor.values.empty()) return;
    if (is_dense(tensor.laid_out(nullptr))) return rig_.copy(to, tensor.values.data(), tensor.values.size());
    Bytes image(span_bytes(tensor.laid_out(nullptr)));
    scatter(tensor.laid_out(image.data()), tensor.values.data());
    rig_.copy(to, image.data(), image.size());
  }

  const Case& call_;
  Rig& rig_;
  std::vector<int64_t> offsets_;
  int64_t pitch_ = 0;
  Memory memory_;
  std::vector<Bytes> args_;
};

}  // namespace

void measure(Result& result, const Solved& solved, const Target& target, Rig& rig, int threads) {
  Plan plan = {};
  {
    const Sets sets(solved.call, rig);
    Context context = {.stream = rig.stream()};
    Status status =
        tbb::task_arena(threads).execute([&] { return target.plan(sets.args(0), context, plan); });
    const Memory workspace = rig.allocate(plan.workspace_bytes);
    context.workspace = workspace.get(), context.workspace_bytes = plan.workspace_bytes;
    const auto call = [&](int set) {
      if (status.ok()) status = target.run(sets.args(set), context);
    };
    const Samples samples = status.ok() ? rig.time(sets.bytes_each(), call) : Samples();
    if (!status.ok()) {
      (status.code == SAMEBITS_UNSUPPORTED ? result.skipped : result.wrong) = status.message;
      return;
    }
    result.median_us = samples.median(), result.least_us = samples.front(), result.most_us = samples.back();
    result.wrong = judge(solved.call, solved.expected, sets.read_results(), target.leniency).value_or("");
  }
  const bool built_in = target.origin == Target::kBuiltIn;
  result.kernel = built_in ? name_of(plan.kernel) : target.name;
  if (const auto work = target.subject().work)
    result.floor_us = rig.floor_us(work(solved.call), built_in ? plan.kernel : best_backend(rig.device()));
}

}  // namespace samebits::bench
