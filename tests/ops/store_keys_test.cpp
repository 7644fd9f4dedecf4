// Literal answers for store_keys.
#include <cmath>

#include "support/key_codes.hpp"

namespace samebits::tests {
namespace {

constexpr uint8_t kOld = 0x11;  // what the cache held

// 128 values, which begin with these.
template <class T>
std::vector<T> key_of(std::vector<T> first) {
  first.resize(SAMEBITS_HEAD_DIM);
  return first;
}

template <class T>
KnownCase store_of(DType dtype, const std::vector<T>& keys, const Int64s& slots, int64_t page_size,
                   const Codes& cache) {
  const int64_t page_bytes = page_size * kCachedTokenBytes;
  KnownCase known("store_keys");
  return known.tensor("cache", {std::ssize(cache) / page_bytes, page_bytes}, Codes(cache.size(), kOld))
      .expect("cache", cache)
      .tensor("keys", dtype, {std::ssize(slots), SAMEBITS_HEAD_DIM}, keys)
      .vector("slots", slots)
      .scalar("page_size", page_size);
}

KnownCase one_key(const Floats& values, const Codes& codes, float scale) {
  return store_of(SAMEBITS_FLOAT32, key_of(values), {0}, 1, page_of(vector_of(codes), {scale}));
}

TEST(StoreKeys, TheLargestMagnitudeBecomes448) {
  EXPECT_KNOWN(one_key({2, -896, 4, -0.0f}, {kOne, 0xFE, kTwo, 0x80}, 2));
  const Codes page = page_of(vector_of({kOne, 0xFE}), {2});
  EXPECT_KNOWN(store_of(SAMEBITS_BFLOAT16, key_of(Bits16{0x4000, 0xC460}), {0}, 1, page));
  EXPECT_KNOWN(store_of(SAMEBITS_FLOAT16, key_of(Bits16{0x4000, 0xE300}), {0}, 1, page));
}

TEST(StoreKeys, EveryCodeAndEveryTie) {
  const auto value = [](int code) {
    return code < 8 ? code / 512.0f : std::ldexp(8.0f + code % 8, code / 8 - 10);
  };
  // The scale is 3, so that no reciprocal is exact.
  for (int code = 0; code < kLargest; code++) {
    const float tie = 3 * (value(code) + value(code + 1)) / 2;
    const auto below = static_cast<uint8_t>(code), above = static_cast<uint8_t>(code + 1);
    const uint8_t even = code % 2 == 0 ? below : above;
    EXPECT_KNOWN(one_key({3 * 448, 3 * value(code), tie, -tie, tie * (1 - 0x1p-21f), tie * (1 + 0x1p-21f)},
                         {kLargest, below, even, static_cast<uint8_t>(even | 0x80), below, above}, 3));
  }
}

TEST(StoreKeys, SmallKeysShareTheLeastScale) {
  EXPECT_KNOWN(one_key({}, {}, 1e-4f / 448));
  EXPECT_KNOWN(one_key({5e-5f, -0x1p-140f}, {0x76, 0x80}, 1e-4f / 448).under(Property::kFloatMode));
  // The least float16 is 2^-24, and the scale is 2^-22.
  EXPECT_KNOWN(store_of(SAMEBITS_FLOAT16, key_of(Bits16{1}), {0}, 1, page_of(vector_of({0x28}), {0x1p-22f}))
                   .scalar("pow2_scale", true));
}

TEST(StoreKeys, APowerOfTwoStaysAndTheNextValueDoubles) {
  EXPECT_KNOWN(one_key({448, 1}, {kLargest, kOne}, 1).scalar("pow2_scale", true));
  EXPECT_KNOWN(one_key({std::nextafter(448.0f, 449.0f), 2}, {0x76, kOne}, 2).scalar("pow2_scale", true));
  EXPECT_KNOWN(one_key({std::numeric_limits<float>::max()}, {0x78}, 0x1p120f).scalar("pow2_scale", true));
}

TEST(StoreKeys, NanAndInfinity) {
  EXPECT_KNOWN(one_key({NAN, -NAN, 448, 1}, {kNan, kNan, kLargest, kOne}, 1));
  for (const bool pow2_scale : {false, true})
    EXPECT_KNOWN(one_key({INFINITY, -INFINITY, 5, -5}, {kNan, kNan, 0, 0x80}, INFINITY)
                     .scalar("pow2_scale", pow2_scale));
}

TEST(StoreKeys, TheLastWriteWinsAndBadSlotsAreSkipped) {
  const Floats keys = tabulate<float>(6 * SAMEBITS_HEAD_DIM, [](int64_t i) {
    return i % SAMEBITS_HEAD_DIM ? 0 : 448 * (1 + i / SAMEBITS_HEAD_DIM);
  });
  const Codes old(SAMEBITS_HEAD_DIM, kOld), key = vector_of({kLargest});
  const float old_scale = std::bit_cast<float>(kOld * 0x01010101u);
  EXPECT_KNOWN(store_of(SAMEBITS_FLOAT32, keys, {3, 0, 3, -1, 4, (int64_t{1} << 32) + 1}, 2,
                        page_of(key + old, {2, old_scale}) + page_of(old + key, {old_scale, 3})));
}

}  // namespace
}  // namespace samebits::tests
