#pragma once

#include "arguments.hpp"

namespace samebits::python {

// Takes a value for each field, then the backend's name or None. If an output has to be allocated, nothing
// runs and the result is changes_for() the call. Otherwise it has a bit for each output that was written.
TVMFFIAny run(const Subject& op, Values values);

}  // namespace samebits::python
