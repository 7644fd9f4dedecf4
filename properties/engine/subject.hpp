// What the harness knows of an op. docs/adding-an-op.md walks through it.
#pragma once

#include <functional>
#include <unordered_map>

#include "engine/case.hpp"
#include "engine/knob.hpp"
#include "engine/recipe.hpp"
#include "samebits/plugin.h"

namespace samebits::properties {

class Builder;
class Limits;

// A kind of input that every default run must reach.
struct InputClass {
  std::string name;
  std::function<bool(const Case&)> holds;
};

// How far a kernel says its results may be from the reference's bits.
struct Leniency {
  samebits_level level = SAMEBITS_SAME_BITS;
  int accumulator_bits = 24;
  bool dirty_tail = false;
};

// What is wrong with some results, in words, if anything is.
using Mismatch = std::optional<std::string>;

// The least that a call must do. A benchmark's floor is the time that this takes.
struct Work {
  int64_t read_bytes = 0, copied_bytes = 0, multiply_adds = 0;
  bool hopper = false;  // whether those are in the arithmetic of Hopper's tensor cores
};

// Tensors whose leading parts belong to one request each, and can be cut into a smaller batch.
struct Batch {
  std::string_view knob = {};
  std::vector<std::string_view> tensors = {};  // the first one's first dimension counts the requests
  std::string_view rows_per_request = {};      // a scalar by which to divide that count, if there is one
};

struct OpDescription {
  Signature signature;
  // Refuses invalid arguments, and otherwise writes the one right answer.
  Status (*reference)(const void* args);
  std::vector<Knob> knobs;
  void (*expand)(Builder&);

  // The rest is optional.

  // The built-in kernels and their argument checks.
  const Op* op = nullptr;
  // The limits of a built-in backend's own kernel, as Limits reads them.
  std::string_view (*supports)(Backend) = nullptr;
  // Roughly the nanoseconds that the reference takes. Without it, no case is too costly to generate.
  double (*cost)(const Recipe&) = nullptr;
  // Relates knobs that were drawn independently.
  void (*adjust)(Recipe&) = nullptr;
  // "TENSOR" or "TENSOR:DIMENSION", for each stride that may reach past 2^32 elements. The first is drawn
  // most.
  std::vector<std::string_view> far = {};
  Batch batch = {};
  std::vector<InputClass> classes = {};
  // Judges results whose bits are not the expected ones. Without it, any difference is wrong.
  Mismatch (*compare)(const Case&, const Results& expected, const Results& got, const Leniency&) = nullptr;
  // The next three see shapes and scalars, and must not read a tensor's values.
  // Adds the outputs that a case file left out.
  void (*add_outputs)(Case&) = nullptr;
  // Settings that a case file's tensors imply, beyond their dtypes and the scalars, to hold against a
  // kernel's limits.
  std::string (*implied_settings)(const Case&) = nullptr;
  // Fits what a case file leaves open, such as the native arithmetic, to a kernel with these limits.
  void (*resolve)(Case&, const Limits&) = nullptr;

  // The standard benchmark cells, the settings of the recipe that any cell's name means, and its floor.
  std::vector<std::string> cells = {};
  std::optional<std::string> (*cell_settings)(std::string_view name) = nullptr;
  Work (*work)(const Case&) = nullptr;
};

// Gives a function of an op's own struct the signature that OpDescription::reference has.
template <class Args, Status (*Function)(const Args&)>
Status untyped(const void* args) {
  return Function(*static_cast<const Args*>(args));
}

// A description, with the knobs and input classes that all ops share.
class Subject : public OpDescription {
 public:
  explicit Subject(OpDescription description);
  Subject(const Subject&) = delete;
  Subject& operator=(const Subject&) = delete;

  std::string_view name() const { return signature.name; }
  std::optional<size_t> find_knob(std::string_view name) const;
  // An unknown name is an InputError.
  size_t knob_index(std::string_view name) const;
  [[noreturn]] void refuse_knob(std::string_view name) const;

 private:
  std::unordered_map<std::string_view, size_t> knob_indices_;
};

// TENSOR.order, for a tensor whose strides are freer than padded rows. See Builder for the choices.
Knob order_knob(std::string_view tensor, const std::vector<std::string_view>& beside_plain);

}  // namespace samebits::properties
