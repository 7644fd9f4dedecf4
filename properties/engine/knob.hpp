// Knobs: the named integers that describe a case.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "samebits/tensor.hpp"

namespace samebits::properties {

// Values that the generator draws evenly, and how often it draws from them.
struct Band {
  int weight;
  int64_t low, high = low;
};

// A size where kernels change path, and its two neighbours.
constexpr Band around(int weight, int64_t edge) { return {weight, edge - 1, edge + 1}; }

template <class T>
struct Weighted {
  T value;
  int weight;
};

struct Knob {
  enum Role {
    kOption,
    kLayout,  // changes where tensors lie, never their shapes
    kSize,
    kCount  // a size that the generator halves when a case would cost too much
  };
  enum Shrinking {
    kLowered,
    kVaried,  // other values are tried too, if they let the case get smaller
    kKept
  };
  // The values that a kernel takes beside those that its limits list.
  enum Leeway { kNoOther, kSimplest, kLarger, kAny };

  std::string name;
  Role role;
  int64_t least, most;
  int64_t simplest;  // where shrinking leads, and what a recipe that omits the knob means
  std::vector<Band> bands;
  std::vector<std::string> choices = {};  // the names of the values 0, 1, ..., if they have any
  Shrinking shrinking = kLowered;
  Leeway leeway = kNoOther;

  bool is_size() const { return role >= kSize; }
  std::string text(int64_t value) const;
  // The inverse of text(). A value that the knob does not have is an InputError.
  int64_t parse(std::string_view text) const;
};

// A size's simplest value is 1, a number's is its least, and a choice's is its first.
Knob size_knob(std::string name, int64_t least, int64_t most, std::vector<Band> bands);
Knob count_knob(std::string name, int64_t least, int64_t most, std::vector<Band> bands);
Knob number_knob(std::string name, int64_t least, int64_t most, std::vector<Band> bands);
Knob flag_knob(std::string name, int percent_set);
Knob choice_knob(std::string name, const std::vector<Weighted<std::string_view>>& choices);
// TENSOR.dtype
Knob dtype_knob(std::string_view tensor, const std::vector<Weighted<DType>>& dtypes);
Knob index_dtype_knob(std::string_view tensor);

}  // namespace samebits::properties
