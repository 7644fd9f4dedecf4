#pragma once

#include <functional>

#include "engine/limits.hpp"

namespace samebits::properties {

enum class Attempt { kPasses, kFails, kGiveUp };

// What an attempt takes of the budget: 1, and 1 more for each millisecond that the reference should take.
double steps_for(const Recipe& recipe);

// Looks for a smaller and plainer recipe that still fails, inside the limits. The budget is in steps, of
// which a costly case takes several, so the same answers always lead to the same minimum.
Recipe shrink(const Recipe& failing, const Limits& limits,
              const std::function<Attempt(const Recipe&)>& attempt);

}  // namespace samebits::properties
