// Small pieces that several ops' descriptions use.
#pragma once

#include <fmt/core.h>

#include "engine/builder.hpp"
#include "engine/indices.hpp"
#include "ops/ops.hpp"
#include "samebits/reference.hpp"

namespace samebits::properties {

inline constexpr int64_t kMillion = 1 << 20;

// A benchmark cell named "AxB" or "AxB-SUFFIX".
struct CellName {
  std::string first, second, suffix;
};
std::optional<CellName> parse_cell(std::string_view name);
// Each of the first numbers with each of the second.
std::vector<std::string> cell_grid(const std::vector<int>& firsts, const std::vector<int>& seconds,
                                   const std::vector<std::string>& more = {});

// A dimension of a tensor, counted from the end if negative; 0 if there is no such tensor or dimension.
int64_t extent_of(const Case& call, std::string_view tensor, int dimension);

// How many different values of a one-dimensional index tensor are in [0, count).
int64_t distinct_below(const Tensor& indices, int64_t count);

InputClass with_dtype(std::string_view tensor, DType dtype);
InputClass with_tensor(std::string_view tensor);
InputClass with_flag(std::string_view scalar);
template <class Args>
InputClass with_args(std::string name, bool (*test)(const Args&)) {
  return {std::move(name), [test](const Case& call) { return test(call.args<Args>()); }};
}
// Adds a class for each edge: some dimension of a tensor is past that edge, and not past the next.
void add_size_classes(std::vector<InputClass>& classes, std::string_view what, std::string_view tensor,
                      int dimension, const std::vector<int64_t>& edges);
// Negative values, values past a dimension of `indexed`, and values that need all 64 bits.
void add_bad_index_classes(std::vector<InputClass>& classes, std::string_view tensor,
                           std::string_view indexed, int dimension);

}  // namespace samebits::properties
