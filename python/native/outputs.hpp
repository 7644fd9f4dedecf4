// The outputs that a call leaves to Python, by the rule that `replay` uses for a case file.
#pragma once

#include "arguments.hpp"

namespace samebits::python {

// The call's scalars and the shapes and layouts of its tensors, with no values. The outputs that it wants are
// added.
properties::Case outline_of(const Arguments& arguments);

// Refuses a call that would be invalid once it had those outputs, before any memory is spent on them.
void check_with_outputs(const Arguments& arguments, const properties::Case& outline);

// What to change before calling again, as JSON: [position, value] for a scalar, [position, false] for an
// output to leave out, and [position, dtype, shape] for one to allocate.
std::string changes_for(const Arguments& arguments, const properties::Case& outline);

}  // namespace samebits::python
