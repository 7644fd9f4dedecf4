// The references: plain loops over CPU tensors that define each op's one right answer.
#pragma once

#include "samebits/samebits.hpp"

namespace samebits::reference {

// reference::OP(args), for every op. An arithmetic of SAMEBITS_NATIVE means SAMEBITS_PORTABLE here.
#define SAMEBITS_DECLARE_REFERENCE(op) Status op(const samebits_##op##_args& args);
SAMEBITS_FOR_EACH_OP(SAMEBITS_DECLARE_REFERENCE)
#undef SAMEBITS_DECLARE_REFERENCE

// The dot product of two vectors of 128 e4m3 codes. Needs the default floating-point mode.
float dot(const uint8_t* a, const uint8_t* b, Arithmetic arithmetic);

}  // namespace samebits::reference
