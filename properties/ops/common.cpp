#include "ops/common.hpp"

#include <algorithm>

#include "engine/text.hpp"
#include "samebits/reference_parts.hpp"

namespace samebits::properties {

std::optional<CellName> parse_cell(std::string_view name) {
  const size_t dash = std::min(name.find('-'), name.size());
  const std::vector<std::string> numbers = split(name.substr(0, dash), "x");
  if (numbers.size() != 2 || name.find_first_not_of("0123456789x") < dash) return std::nullopt;
  return CellName{numbers[0], numbers[1], std::string(name.substr(std::min(dash + 1, name.size())))};
}

std::vector<std::string> cell_grid(const std::vector<int>& firsts, const std::vector<int>& seconds,
                                   const std::vector<std::string>& more) {
  std::vector<std::string> names;
  for (const int second : seconds)
    for (const int first : firsts) names.push_back(fmt::format("{}x{}", first, second));
  names.insert(names.end(), more.begin(), more.end());
  return names;
}

int64_t extent_of(const Case& call, std::string_view tensor, int dimension) {
  const Argument* found = call.find(tensor);
  if (found == nullptr) return 0;
  const size_t d = dimension < 0 ? found->shape.size() + dimension : dimension;
  return d < found->shape.size() ? found->shape[d] : 0;
}

int64_t distinct_below(const Tensor& indices, int64_t count) {
  std::vector<bool> seen(count);
  for (int64_t i = 0; i < indices.shape[0]; i++)
    if (const int64_t index = reference::load_index(indices, {i}); index >= 0 && index < count)
      seen[index] = true;
  return std::ranges::count(seen, true);
}

InputClass with_dtype(std::string_view tensor, DType dtype) {
  return {fmt::format("{} {}", name_of(dtype), tensor), [=](const Case& call) {
            const Argument* found = call.find(tensor);
            return found != nullptr && found->dtype == dtype;
          }};
}

InputClass with_tensor(std::string_view tensor) {
  return {std::string(tensor), [=](const Case& call) { return call.find(tensor) != nullptr; }};
}

InputClass with_flag(std::string_view scalar) {
  return {std::string(scalar), [=](const Case& call) { return call.scalar_value(call.field(scalar)) != 0; }};
}

void add_size_classes(std::vector<InputClass>& classes, std::string_view what, std::string_view tensor,
                      int dimension, const std::vector<int64_t>& edges) {
  for (size_t i = 0; i < edges.size(); i++) {
    const int64_t low = edges[i] + 1, high = i + 1 < edges.size() ? edges[i + 1] : INT64_MAX;
    const std::string name = high == INT64_MAX ? fmt::format("over {} {}", edges[i], what)
                             : low == high     ? fmt::format("{} {}", low, what)
                                               : fmt::format("{} to {} {}", low, high, what);
    classes.push_back({name, [=](const Case& call) {
                         const int64_t extent = extent_of(call, tensor, dimension);
                         return extent >= low && extent <= high;
                       }});
  }
}

void add_bad_index_classes(std::vector<InputClass>& classes, std::string_view tensor,
                           std::string_view indexed, int dimension) {
  const auto add = [&](std::string name, bool (*test)(int64_t value, int64_t extent)) {
    classes.push_back({std::move(name), [=](const Case& call) {
                         const int64_t extent = extent_of(call, indexed, dimension);
                         return any_index(call, tensor, [=](int64_t value) { return test(value, extent); });
                       }});
  };
  add(fmt::format("negative {}", tensor), [](int64_t value, int64_t) { return value < 0; });
  add(fmt::format("too large {}", tensor), [](int64_t value, int64_t extent) { return value > extent; });
  add(fmt::format("{} past 2^32", tensor), [](int64_t value, int64_t) { return value > UINT32_MAX; });
}

}  // namespace samebits::properties
