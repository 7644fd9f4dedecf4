// Signatures and calls as JSON, for the package's Python code to walk.
#pragma once

#include "engine/suite.hpp"

namespace samebits::python {

// {"version", "dtypes": [NAME...], "ops": {OP: [{"name", "kind", "optional", "count", "choices"}...]}}
std::string describe_suite(const properties::Suite& suite);

// {"address", "dtype", "shape", "strides"}
std::string describe_tensor(const Tensor& tensor);

// {NAME: VALUE...}. A tensor field has a list of the tensors that are present, and an optional integer of 0
// is null.
std::string describe_call(const Signature& signature, const void* args);

}  // namespace samebits::python
