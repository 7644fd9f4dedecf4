// From Python's values to an op's argument struct.
#pragma once

#include "engine/subject.hpp"
#include "ffi.hpp"

namespace samebits::python {

using properties::Subject;

// Reads a value for each of the op's fields, in their order.
//
// A tensor comes through DLPack, or as bytes that hold int64s: its address, DType, whether it is writable,
// its extents, and its strides. An output may also be True (make it), None (make it if the op's rule does) or
// False.
class Arguments {
 public:
  static constexpr size_t kMostBytes = 8192;

  Arguments(const Subject& op, Values values);

  void* data() { return bytes_; }
  const void* data() const { return bytes_; }

  const Subject& op;
  Device device = kCpu;  // of the first tensor
  // A bit for each field that is an output, counted from the first such field.
  uint32_t given = 0, wanted = 0, demanded = 0;

 private:
  void read_tensors(const Field& field, const TVMFFIAny& value);
  void read_tensor(const Field& field, int number, const TVMFFIAny& value);
  void read_scalar(const Field& field, const TVMFFIAny& value);
  [[noreturn]] void refuse_type(std::string_view name, std::string_view expected,
                                const TVMFFIAny& value) const;

  bool has_tensor_ = false;
  alignas(Tensor) std::byte bytes_[kMostBytes];
};

// Throws what a failed status means in Python.
void require_ok(const Status& status);

}  // namespace samebits::python
