#include "engine/variations.hpp"

#include <algorithm>

#include "engine/blackbox.hpp"
#include "engine/errors.hpp"

namespace samebits::properties {
namespace {

// Requests [first, first + count) of `requests`.
struct Cut {
  int64_t first, count, requests;

  Bytes of(const Bytes& values) const {
    const size_t each = values.size() / requests;
    return Bytes(std::span(values).subspan(first * each, count * each));
  }

  Argument of(const Argument& whole) const {
    Argument part = {whole.field, whole.number, whole.dtype, whole.shape, whole.layout, of(whole.values)};
    if (!whole.shape.empty() && whole.shape[0] % requests == 0) {
      part.shape[0] = whole.shape[0] / requests * count;
    } else {  // a tensor that is read in row-major order, whatever its shape
      part.shape = {whole.elements() / requests * count};
      part.layout.strides = {1};
    }
    return part;
  }
};

template <class T, class Change>
void change_each(Bytes& values, const Change& change) {
  for (T& value : std::span(reinterpret_cast<T*>(values.data()), values.size() / sizeof(T)))
    value = change(value);
}

void run_reference(const Case& call, Results& results) {
  if (const Status status = call.subject->reference(call.bind(&results).data()); !status.ok())
    refuse("{}", status.message);
}

}  // namespace

Solved::Solved(Case unsolved) : call(std::move(unsolved)), expected(call.untouched_results()) {
  const double start = seconds_now();
  run_reference(call, expected);
  reference_seconds = seconds_now() - start;
}

void poison_written_outputs(Solved& solved) {
  std::vector<Argument>& tensors = solved.call.tensors;
  std::vector<size_t> supplied;
  for (size_t i = 0; i < tensors.size(); i++)
    if (tensors[i].field->kind == Field::kOutput &&
        find_other_than(kPoison, tensors[i].values) < tensors[i].values.size())
      supplied.push_back(i);
  if (supplied.empty()) return;
  // A byte is written if its result does not depend on what it held.
  Results other = solved.call.untouched_results();
  for (const size_t i : supplied) change_each<std::byte>(other[i], [](std::byte byte) { return ~byte; });
  run_reference(solved.call, other);
  for (const size_t i : supplied) {
    const std::span<std::byte> values = tensors[i].values, first = solved.expected[i], second = other[i];
    for (size_t at = 0; at < values.size(); at++) values[at] = first[at] == second[at] ? kPoison : values[at];
  }
}

std::optional<Solved> smaller_batch(const Solved& whole, Noise noise) {
  const auto& [knob, batched, divisor] = whole.call.subject->batch;
  const int64_t rows_per_request = divisor.empty() ? 1 : whole.call.scalar_value(whole.call.field(divisor));
  const int64_t requests =
      whole.call.find(batched.front())->shape.at(0) / std::max<int64_t>(rows_per_request, 1);
  if (requests < 2) return std::nullopt;
  const int64_t count = noise.chance(0, 50) ? requests - 1 : 1 + noise.below(1, requests - 1);
  const Cut cut = {noise.below(2, requests - count + 1), count, requests};
  Solved part(Case(*whole.call.subject), {});
  part.call.scalars = whole.call.scalars, part.call.conditions = whole.call.conditions;
  for (size_t i = 0; i < whole.call.tensors.size(); i++) {
    const Argument& tensor = whole.call.tensors[i];
    const bool is_cut = std::ranges::count(batched, tensor.field->name) > 0;
    part.call.tensors.push_back(is_cut ? cut.of(tensor) : Argument(tensor));
    part.expected.push_back(is_cut ? cut.of(whole.expected[i]) : Bytes(whole.expected[i]));
  }
  return part;
}

Case decoy_with_halved_indices(const Case& call) {
  Case decoy = call;
  const auto halve = [](auto index) { return index > 0 ? index - index / 2 : index; };
  for (Argument& tensor : decoy.tensors) {
    if (tensor.is_index() && tensor.dtype == SAMEBITS_INT32) change_each<int32_t>(tensor.values, halve);
    if (tensor.is_index() && tensor.dtype == SAMEBITS_INT64) change_each<int64_t>(tensor.values, halve);
  }
  return decoy;
}

Case decoy_with_negated_floats(const Case& call) {
  Case decoy = call;
  for (Argument& tensor : decoy.tensors) {
    if (tensor.dtype == SAMEBITS_FLOAT32)
      change_each<uint32_t>(tensor.values, [](uint32_t bits) { return bits ^ 1u << 31; });
    if (tensor.dtype == SAMEBITS_FLOAT16 || tensor.dtype == SAMEBITS_BFLOAT16)
      change_each<uint16_t>(tensor.values, [](uint16_t bits) { return bits ^ 1u << 15; });
  }
  return decoy;
}

std::string damage(const Case& call, void* args, Context& context, Noise noise) {
  const auto view_of = [&](const Argument& tensor) -> Tensor& {
    return tensor.field->in<Tensor>(args, tensor.number);
  };
  const Argument& victim = call.tensors[noise.below(0, std::ssize(call.tensors))];
  const Argument& other = call.tensors[noise.below(1, std::ssize(call.tensors))];
  Tensor& tensor = view_of(victim);
  const int64_t d = noise.below(2, tensor.rank);
  const bool has_data = victim.elements() > 0;
  const std::string name = victim.name();

  switch (noise.below(3, 9)) {
    case 0:
      if (victim.field->need != Field::kRequired || victim.number > 0) break;
      tensor = {};
      return name + " absent";
    case 1:
      if (tensor.rank == 0) break;
      tensor.shape[d] = -1;
      return "a negative extent in " + name;
    case 2:
      if (tensor.rank == 0) break;
      tensor.strides[d] = -1;
      return "a negative stride in " + name;
    case 3:
      if (!has_data) break;
      tensor.data = nullptr;
      return "a null pointer in " + name;
    case 4:
      if (!has_data || bytes_of(tensor.dtype) == 1) break;
      tensor.data = static_cast<std::byte*>(tensor.data) + 1;
      return name + " at an odd address";
    case 5:
      if (call.tensors.size() < 2) break;
      tensor.device = tensor.device.kind == SAMEBITS_CPU ? gpu() : kCpu;
      return name + " on another device";
    case 6:
      if (&other == &victim || !has_data || other.elements() == 0 || !victim.field->is_written()) break;
      tensor.data = view_of(other).data;
      return name + " at the address of " + other.name();
    case 7:
      if (context.workspace_bytes == 0) break;
      context.workspace_bytes--;
      return "a workspace one byte too small";
    default: break;
  }
  tensor.rank = SAMEBITS_MAX_RANK + 1;
  return fmt::format("{} of rank {}", name, tensor.rank);
}

}  // namespace samebits::properties
