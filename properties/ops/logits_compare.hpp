#pragma once

#include "engine/subject.hpp"

namespace samebits::properties {

// At SAMEBITS_ANY_ORDER, a logit must be exact if every order of summation gives the exact value, and
// otherwise inside a bound that every order keeps. docs/plugins.md derives it.
template <class Args>
Mismatch compare_logits(const Case& call, const Results& expected, const Results& got,
                        const Leniency& leniency);

}  // namespace samebits::properties
