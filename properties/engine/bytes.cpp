#include "engine/bytes.hpp"

#include <sys/mman.h>

#include <algorithm>

namespace samebits::properties {

void prefer_huge_pages(void* data, size_t bytes) {
  constexpr size_t kHugePage = 2 << 20, kLeastBytes = 32 << 20;
  if (bytes > kLeastBytes && std::align(kHugePage, kHugePage, data, bytes))
    madvise(data, bytes & -kHugePage, MADV_HUGEPAGE);  // only a hint, so it may fail
}

size_t find_other_than(std::byte value, std::span<const std::byte> bytes) {
  if (bytes.empty() ||
      (bytes[0] == value && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0))
    return bytes.size();
  return std::ranges::find_if(bytes, [=](std::byte one) { return one != value; }) - bytes.begin();
}

}  // namespace samebits::properties
