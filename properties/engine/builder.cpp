#include "engine/builder.hpp"

#include <algorithm>
#include <numeric>

#include "engine/errors.hpp"
#include "engine/footprint.hpp"
#include "engine/limits.hpp"
#include "engine/runs.hpp"
#include "engine/text.hpp"

namespace samebits::properties {
namespace {

constexpr double kMaxCost = 1e12;
// Far enough past 2^32 that an offset which wraps lands on an unmapped page.
constexpr int64_t kFarOffset = (int64_t{1} << 32) + (1 << 23);
constexpr int64_t kMostFarRows = 128;  // each is a mapping of its own on a GPU

int64_t round_up(int64_t value, int64_t multiple) { return (value + multiple - 1) / multiple * multiple; }

}  // namespace

Builder::Builder(const Recipe& recipe)
    : recipe_(recipe), was_read_(recipe.values.size()), case_(*recipe.subject) {
  const Subject& op = *recipe.subject;
  case_.conditions = conditions_from(*this, recipe.seed);
  op.expand(*this);
  if (op.cost != nullptr && op.cost(recipe) > kMaxCost)
    refuse("the reference would take about {:.0f} s, past the limit of {:.0f} s", op.cost(recipe) / 1e9,
           kMaxCost / 1e9);
  check_footprint(case_);
}

int64_t Builder::operator[](std::string_view knob) {
  const size_t index = recipe_.subject->knob_index(knob);
  was_read_[index] = true;
  return recipe_.values[index];
}

std::string_view Builder::choice(std::string_view knob) {
  return recipe_.subject->knobs[recipe_.subject->knob_index(knob)].choices.at((*this)[knob]);
}

DType Builder::dtype(std::string_view tensor) {
  const std::string_view name = choice(std::string(tensor).append(".dtype"));
  return static_cast<DType>(std::ranges::find(kDTypes, name, &DTypeInfo::name) - kDTypes);
}

int64_t Builder::tensor_knob(std::string_view tensor, std::string_view suffix) {
  return (*this)[std::string(tensor).append(suffix)];
}

std::vector<int64_t> Builder::strides_for(const TensorPlan& plan) {
  const int rank = static_cast<int>(plan.shape.size());
  const int outer = std::min(plan.outer >= 0 ? plan.outer : std::max(rank - 1, 1), rank);
  const int64_t element = bytes_of(plan.dtype), gap = tensor_knob(plan.name, ".gap");
  const std::string order_name = std::string(plan.name).append(".order");
  const std::string_view order =
      gap > 0 && recipe_.subject->find_knob(order_name) ? choice(order_name) : "plain";
  const int64_t pitch_bytes =
      std::lcm(tensor_knob(plan.name, ".pitch"),
               std::max(plan.min_alignment, gap > 0 ? case_.conditions.alignment : 1));
  const int64_t pitch = std::lcm(pitch_bytes, element) / element;

  std::vector<int> outermost_first(rank);
  std::iota(outermost_first.begin(), outermost_first.end(), 0);
  const int flipped = order == "transposed" ? rank : order == "reversed" ? outer : 0;
  std::reverse(outermost_first.begin(), outermost_first.begin() + flipped);

  const bool windows = order == "windows" && outer > 0 && outer < rank;
  std::vector<int64_t> strides(rank);
  int64_t stride = order == "spread" ? 2 : 1;
  for (int place = rank - 1; place >= 0; place--) {
    if (place < outer && place < rank - 1)
      stride = round_up(stride + gap, pitch);
    else if (place < outer && gap > 0)
      stride += 1 + (gap - 1) % 3;  // between single elements, a wide gap would only cost time
    strides[outermost_first[place]] = stride;
    int64_t extent = plan.shape[outermost_first[place]];
    if (windows && place == rank - 1) extent += plan.shape[outer - 1] - 1;
    if (windows && place == outer - 1) extent = 1;
    if (__builtin_mul_overflow(stride, std::max<int64_t>(extent, 1), &stride) || stride > kMaxSpanBytes)
      refuse("{}: its gaps take it past the limit of {} GiB of addresses", plan.name, kMaxSpanBytes >> 30);
  }
  if (rank > 0 && order == "broadcast") strides[0] = 0;
  if (windows || (outer > 0 && order == "sliding")) strides[outer - 1] = strides[rank - 1];
  return strides;
}

// Puts the last index of the dimension that `far` names past 2^32 elements.
void Builder::stretch_if_far(Argument& tensor) {
  const std::string_view far = choice("far"), name = far.substr(0, far.find(':'));
  if (name != tensor.field->name || tensor.number > 0 || tensor.elements() == 0) return;
  const size_t d = name == far ? 0 : parse_integer(far.substr(name.size() + 1));
  if (d >= tensor.shape.size() || tensor.shape[d] < 2 || tensor.shape[d] > kMostFarRows) return;
  int64_t& stride = tensor.layout.strides[d];
  const int64_t keeps_alignment = std::lcm(tensor_knob(name, ".pitch"), kMaxAlignment);
  if (stride > 0) stride += round_up(kFarOffset / (tensor.shape[d] - 1) + 1, keeps_alignment);
}

int64_t Builder::misalignment_for(const Argument& tensor, int64_t min_alignment) {
  const int64_t element = bytes_of(tensor.dtype),
                slack = tensor_knob(tensor.field->name, ".offset") * element;
  const int64_t alignment = std::max({case_.conditions.alignment, min_alignment, element});
  const int64_t from_page =
      tensor.layout.guard == Guard::kStart ? slack : -slack - span_bytes(tensor.laid_out(nullptr));
  return from_page & (kMaxAlignment - 1) & -alignment;
}

void Builder::add(TensorPlan plan) {
  Argument& tensor = case_.add(plan.name, plan.number, plan.dtype, plan.shape);
  tensor.layout.strides = strides_for(plan);
  const bool overlaps = may_overlap(tensor);
  if (!overlaps) stretch_if_far(tensor);
  tensor.layout.guard = static_cast<Guard>((*this)["guard"]);
  tensor.layout.misalignment = misalignment_for(tensor, plan.min_alignment);
  pending_.push_back({tensor.field->name, plan.number, std::move(plan.fill), overlaps});
}

Case expand(const Recipe& recipe, Contents contents) {
  Builder builder(recipe);
  for (const auto& [name, number, fill, overlaps] : builder.pending_) {
    auto& tensor = const_cast<Argument&>(*builder.case_.find(name, number));
    if (contents == Contents::kOutline && !tensor.is_shown()) continue;
    const Noise noise = builder.noise(name).fork(number);
    tensor.values.resize(tensor.bytes());
    if (tensor.values.empty()) continue;
    if (fill)
      fill(tensor.dense_view(tensor.values.data()), noise);
    else if (tensor.field->kind == Field::kOutput)
      std::memset(tensor.values.data(), static_cast<int>(kPoison), tensor.values.size());
    else
      noise.fill(tensor.values);
    if (overlaps) tensor.values = settled_values(tensor);
  }
  return std::move(builder.case_);
}

int64_t elements_of(const Recipe& recipe) { return Builder(recipe).case_.elements(); }

Recipe without_idle_knobs(const Recipe& recipe, const Limits& limits) {
  const Builder builder(recipe);
  Recipe plain = recipe;
  for (size_t i = 0; i < plain.values.size(); i++)
    if (!builder.was_read_[i]) plain.values[i] = limits.simplest(i);
  return plain;
}

}  // namespace samebits::properties
