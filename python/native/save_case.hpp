#pragma once

#include "arguments.hpp"

namespace samebits::python {

// Writes a call as a case file. The tensors may be on any device: fetch(name, number, description) is to copy
// the values of each one, and of "expected.NAME" for each name in `expected`, into the host tensor described.
void save_case(const std::string& path, const Arguments& arguments, const std::vector<std::string>& expected,
               TVMFFIObjectHandle fetch);

}  // namespace samebits::python
