#pragma once

#include <optional>

#include "engine/recipe.hpp"

namespace samebits::properties {

// The values that each of an op's knobs may take: what a kernel supports, or what a user wants explored.
class Limits {
 public:
  // `terms` is a list such as "k=1..2048 scores.dtype=float32,bfloat16 *.gap=0 property!=busy".
  explicit Limits(const Subject& op, std::string_view terms = "");

  // Applies one term. False if it names none of this op's knobs.
  bool narrow(std::string_view term);

  const Subject& subject() const { return *subject_; }
  bool allows(size_t knob, int64_t value) const;
  bool allows(std::string_view knob, std::string_view value) const;
  bool is_narrowed(size_t knob) const;
  // A knob that is left with no value. If there is one, the functions below must not be called.
  std::optional<std::string> impossible_knob() const;

  // Whether a kernel with these limits may be given this value, even if it is never generated.
  bool tolerates(size_t knob, int64_t value) const;
  // The least allowed value that is not below `value`, or else the greatest.
  int64_t at_least(size_t knob, int64_t value) const;
  int64_t simplest(size_t knob) const;
  // An allowed value as it is. The others are spread over the allowed ones, and do not pile up at a bound.
  int64_t fold(size_t knob, int64_t value) const;

  bool operator==(const Limits&) const = default;

  struct Interval {
    int64_t low, high;
    auto operator<=>(const Interval&) const = default;
  };

 private:
  const Subject* subject_;
  std::vector<std::vector<Interval>> allowed_;  // per knob: ascending and disjoint
};

// With the terms of each list applied, as far as they name this op's knobs.
Limits narrowed(Limits limits, const std::vector<std::string>& lists);

}  // namespace samebits::properties
