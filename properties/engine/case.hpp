// A call in full: every value, where each tensor is to lie, and the conditions to run under.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/bytes.hpp"
#include "engine/conditions.hpp"
#include "samebits/op.hpp"

namespace samebits::properties {

class Subject;

inline constexpr std::byte kPoison{0xA5};  // what an output holds before the call
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
inline constexpr int64_t kMaxCaseBytes = 128 << 20;
#else
inline constexpr int64_t kMaxCaseBytes = int64_t{8} << 30;
#endif

enum class Guard { kEnd, kStart };
inline constexpr std::string_view kGuardNames[] = {"end", "start"};

struct Layout {
  std::vector<int64_t> strides;
  int64_t misalignment = 0;   // the base address, modulo kMaxAlignment
  Guard guard = Guard::kEnd;  // the side that lies against an unmapped page
};

struct Argument {
  const Field* field;
  int number = 0;  // within an array of tensors
  DType dtype;
  std::vector<int64_t> shape;
  Layout layout = {};
  Bytes values = {};                   // dense and row-major, as they are before the call
  std::optional<Bytes> recorded = {};  // a case file's expected.NAME

  std::string name() const { return numbered(field->name, number); }
  Tensor dense_view(const std::byte* data) const { return view(data, dtype, shape); }
  Tensor laid_out(const std::byte* data, Device device = kCpu) const {
    return strided(view(data, dtype, shape, device), layout.strides);
  }
  int64_t elements() const { return element_count(dense_view(nullptr)); }
  int64_t bytes() const { return elements() * bytes_of(dtype); }
  bool is_index() const {
    return field->kind == Field::kInput && (dtype == SAMEBITS_INT32 || dtype == SAMEBITS_INT64);
  }
  // Whether a description of the case lists the values.
  bool is_shown() const { return is_index() && elements() <= 8; }
};

// An outline of a case has values only in the tensors that are shown, so it is cheap at any size.
enum class Contents { kWhole, kOutline };

// What a call leaves in each tensor of a case, dense. An input's entry is empty.
using Results = std::vector<Bytes>;

// A scalar of any kind in an argument struct, as an integer.
int64_t scalar_in(const void* args, const Field& field);

struct Case {
  explicit Case(const Subject& op);

  const Field& field(std::string_view name) const;
  template <class T>
  T& scalar(std::string_view name) {
    return field(name).in<T>(scalars.data());
  }
  int64_t scalar_value(const Field& field) const { return scalar_in(scalars.data(), field); }
  void set_scalar(const Field& field, int64_t value);

  const Argument* find(std::string_view name, int number = 0) const;
  // Adds a dense, aligned tensor with no values yet. Too large a shape, or case, is an InputError.
  Argument& add(std::string_view name, int number, DType dtype, std::vector<int64_t> shape);
  int64_t elements() const;
  int64_t bytes() const;

  // The written tensors as they are before the call.
  Results untouched_results() const;
  // The op's argument struct over the dense values, with the written tensors in `results` if that is given.
  Bytes bind(const Results* results = nullptr) const;
  template <class Args>
  Args args(const Results* results = nullptr) const {
    return *reinterpret_cast<const Args*>(bind(results).data());
  }

  // Of all that a kernel is given.
  uint64_t hash() const;
  // One line for each tensor, and one for the scalars.
  std::string describe() const;

  const Subject* subject;
  Bytes scalars;  // the argument struct, with every tensor absent
  std::vector<Argument> tensors;
  Conditions conditions;
  int64_t most_bytes = kMaxCaseBytes;  // what add() allows
};

}  // namespace samebits::properties
