// The built-in ops.
#pragma once

#include "engine/suite.hpp"

namespace samebits::properties {

#define SAMEBITS_DECLARE_SUBJECT(op) const Subject& op##_subject();
SAMEBITS_FOR_EACH_OP(SAMEBITS_DECLARE_SUBJECT)
#undef SAMEBITS_DECLARE_SUBJECT

inline Suite built_in_suite() {
  Suite suite;
#define SAMEBITS_ADD_SUBJECT(op) suite.add_op(op##_subject());
  SAMEBITS_FOR_EACH_OP(SAMEBITS_ADD_SUBJECT)
#undef SAMEBITS_ADD_SUBJECT
  return suite;
}

}  // namespace samebits::properties
