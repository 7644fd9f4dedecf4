// Expansion of a recipe into a case.
#pragma once

#include <functional>

#include "engine/noise.hpp"
#include "engine/subject.hpp"

namespace samebits::properties {

// Writes a tensor's dense values. It runs after the op's expand() has returned, so it captures by value.
using Fill = std::function<void(const Tensor& dense, Noise noise)>;

struct TensorPlan {
  std::string_view name;
  DType dtype;
  std::vector<int64_t> shape;
  Fill fill = {};  // without one, an output is poisoned and any other tensor gets random bytes
  int number = 0;
  int outer = -1;  // how many leading dimensions may be padded; by default all but the last, or the only one
  int64_t min_alignment = 1;  // in bytes, of the base address and the outer strides
};

// An op's expand() reads knobs and adds arguments through this. A tensor's layout comes from its knobs:
//   NAME.gap     elements of padding after each outer dimension; 0 makes the tensor contiguous
//   NAME.pitch   the outer strides are rounded up to this many bytes
//   NAME.offset  elements between the tensor and its guard page
//   NAME.order   with a gap: plain, reversed (the outer dimensions), transposed (all of them), spread (every
//                other element), broadcast (stride 0 in the first), sliding (entries that overlap),
//                windows (each row of an entry slides along a longer one)
class Builder {
 public:
  int64_t operator[](std::string_view knob);
  std::string_view choice(std::string_view knob);
  bool is(std::string_view knob, std::string_view value) { return choice(knob) == value; }
  DType dtype(std::string_view tensor);
  Noise noise(std::string_view purpose) const { return Noise(recipe_.seed).fork(purpose); }

  void set(std::string_view scalar, int64_t value) { case_.set_scalar(case_.field(scalar), value); }
  void add(TensorPlan plan);

 private:
  explicit Builder(const Recipe& recipe);
  friend Case expand(const Recipe& recipe, Contents contents);
  friend int64_t elements_of(const Recipe& recipe);
  friend Recipe without_idle_knobs(const Recipe& recipe, const Limits& limits);

  int64_t tensor_knob(std::string_view tensor, std::string_view suffix);
  std::vector<int64_t> strides_for(const TensorPlan& plan);
  void stretch_if_far(Argument& tensor);
  int64_t misalignment_for(const Argument& tensor, int64_t min_alignment);

  struct Pending {
    std::string_view name;
    int number;
    Fill fill;
    bool overlaps;
  };

  const Recipe& recipe_;
  std::vector<bool> was_read_;
  Case case_;
  std::vector<Pending> pending_;
};

// A recipe past the limits on size is an InputError, before any large allocation.
Case expand(const Recipe& recipe, Contents contents = Contents::kWhole);

// Of all the case's tensors, found without expanding them.
int64_t elements_of(const Recipe& recipe);

// The same case, with the knobs that it does not depend on at their simplest.
Recipe without_idle_knobs(const Recipe& recipe, const Limits& limits);

}  // namespace samebits::properties
