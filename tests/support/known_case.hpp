// Calls written out in full, with their right answers, and tried on the reference and every available
// backend.
#pragma once

#include <gmock/gmock.h>

#include <bit>
#include <cstring>

#include "samebits/properties.hpp"

namespace samebits::tests {

using namespace properties;

const Suite& suite();

using Shape = std::vector<int64_t>;
using Int32s = std::vector<int32_t>;
using Int64s = std::vector<int64_t>;
using Floats = std::vector<float>;
using Bits32 = std::vector<uint32_t>;
using Bits16 = std::vector<uint16_t>;
using Codes = std::vector<uint8_t>;

// {f(0), f(1), ...}
template <class T, class Function>
std::vector<T> tabulate(int64_t count, const Function& function) {
  std::vector<T> values(count);
  for (int64_t i = 0; i < count; i++) values[i] = static_cast<T>(function(i));
  return values;
}

inline Int32s counting(int64_t count, int64_t first = 0) {
  return tabulate<int32_t>(count, [=](int64_t i) { return first + i; });
}

template <class T>
std::vector<T> operator+(std::vector<T> a, const std::vector<T>& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

class KnownCase {
 public:
  explicit KnownCase(std::string_view op) : call(suite().op(op)) {
    call.conditions.property = Property::kRepeat;
  }

  // A name may be numbered, as in "dst.1".
  template <class Values>
  KnownCase& tensor(const std::string& name, DType dtype, const Shape& shape, const Values& values) {
    return add(name, dtype, shape, std::as_bytes(std::span(values)));
  }
  template <class T>
  KnownCase& tensor(const std::string& name, const Shape& shape, const std::vector<T>& values) {
    return tensor(name, dtype_of<T>(), shape, values);
  }
  template <class T>
  KnownCase& vector(const std::string& name, const std::vector<T>& values) {
    return tensor(name, {std::ssize(values)}, values);
  }
  // A poisoned output, and what it must hold afterwards.
  template <class T>
  KnownCase& output(const std::string& name, DType dtype, const Shape& shape,
                    const std::vector<T>& expected) {
    return tensor(name, dtype, shape, std::vector(expected.size() * sizeof(T), kPoison))
        .expect(name, expected);
  }
  template <class T>
  KnownCase& output(const std::string& name, const Shape& shape, const std::vector<T>& expected) {
    return output(name, dtype_of<T>(), shape, expected);
  }
  template <class T>
  KnownCase& expect(const std::string& name, const std::vector<T>& expected) {
    named(name).recorded.emplace(std::as_bytes(std::span(expected)));
    return *this;
  }
  KnownCase& scalar(std::string_view name, int64_t value);
  KnownCase& strides(const std::string& name, const Shape& strides);
  KnownCase& misalign(const std::string& name, int64_t bytes);
  KnownCase& under(Property property);

  // Empty if all agree.
  std::string failures() const;

  Case call;

 private:
  KnownCase& add(const std::string& name, DType dtype, const Shape& shape, std::span<const std::byte> values);
  Argument& named(const std::string& name);
};

// Of a generated case, whose answer is the reference's.
std::string failures_of(std::string_view op, std::string_view settings);

#define EXPECT_KNOWN(known) EXPECT_EQ((known).failures(), "")

}  // namespace samebits::tests
