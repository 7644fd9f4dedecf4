// The memory that holds a tensor's dense values.
#pragma once

#include <cstring>
#include <memory>
#include <span>
#include <vector>

namespace samebits::properties {

// For memory that is about to be filled. Faulting a large case in by small pages takes longer than its
// kernels.
void prefer_huge_pages(void* data, size_t bytes);

// An allocator that leaves new bytes as they are: zeroing them would cost as much as filling them.
template <class T>
struct Uninitialized : std::allocator<T> {
  T* allocate(size_t count) {
    T* data = std::allocator<T>::allocate(count);
    prefer_huge_pages(data, count * sizeof(T));
    return data;
  }
  template <class U>
  void construct(U* /*place*/) {}
};

// With that allocator, std::vector would copy byte by byte.
struct Bytes : std::vector<std::byte, Uninitialized<std::byte>> {
  Bytes() = default;
  explicit Bytes(size_t size) : vector(size) {}
  explicit Bytes(std::span<const std::byte> bytes) : vector(bytes.size()) {
    if (!empty()) std::memcpy(data(), bytes.data(), size());
  }
  Bytes(const Bytes& other) : Bytes(std::span(other)) {}
  Bytes(Bytes&&) = default;
  Bytes& operator=(Bytes other) noexcept {
    swap(other);
    return *this;
  }
};

// The place of the first byte that is not `value`, or else the size.
size_t find_other_than(std::byte value, std::span<const std::byte> bytes);

}  // namespace samebits::properties
