// A kernel that lets the next one in its stream start early, and only writes long afterwards.
#pragma once

#include <cstddef>

namespace samebits::tests {

void late_copy(void* to, const void* from, size_t bytes, void* stream);

}  // namespace samebits::tests
