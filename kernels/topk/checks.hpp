// The rules of topk, which select_tokens shares. They do not look at the address of `scores`.
#pragma once

#include "samebits/topk.hpp"

namespace samebits {

void check_topk(const TopkArgs& args);

}  // namespace samebits
