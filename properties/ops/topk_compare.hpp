#pragma once

#include "engine/subject.hpp"

namespace samebits::properties {

// At SAMEBITS_ANY_ORDER, each row may hold any valid set in any order: distinct positions inside the window,
// with exactly the best scores, and the padding last.
Mismatch compare_topk(const Case& call, const Results& expected, const Results& got,
                      const Leniency& leniency);
// The same for select_tokens, whose scores are the reference's logits.
Mismatch compare_selections(const Case& call, const Results& expected, const Results& got,
                            const Leniency& leniency);

}  // namespace samebits::properties
