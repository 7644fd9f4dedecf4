// Values and errors in tvm-ffi's C ABI. Its C++ layer is left out, so that one build runs with any 0.1
// release.
#pragma once

#include <tvm/ffi/c_api.h>

#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace samebits::python {

using Values = std::span<const TVMFFIAny>;

// The harness's InputError becomes a ValueError, this a TypeError, and any other exception a RuntimeError.
struct TypeError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A function that was called through tvm-ffi has already raised its error.
struct AlreadyRaised {};

inline void must_succeed(int code) {
  if (code != 0) throw AlreadyRaised();
}

// Nothing if the value has another type.
std::optional<std::string_view> as_text(const TVMFFIAny& value);
std::optional<std::string_view> as_bytes(const TVMFFIAny& value);
std::optional<Values> as_sequence(const TVMFFIAny& value);
const DLTensor* as_tensor(const TVMFFIAny& value);

// "an integer", for a message.
std::string_view kind_of(const TVMFFIAny& value);

TVMFFIAny integer_value(int64_t integer);
TVMFFIAny text_value(std::string_view text);

// Hands the exception in flight to Python, and gives what a failed function returns.
int raise_current_exception();

// Gives `Function` the signature that tvm-ffi calls.
template <TVMFFIAny (*Function)(void* self, Values values)>
int exported(void* self, const TVMFFIAny* values, int32_t count, TVMFFIAny* result) {
  try {
    *result = Function(self, Values(values, count));
    return 0;
  } catch (...) {
    return raise_current_exception();
  }
}

}  // namespace samebits::python
