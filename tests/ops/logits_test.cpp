// Literal answers, and the small inputs on which kernels in use have failed.
#include <cmath>

#include "samebits/reference.hpp"
#include "support/key_codes.hpp"

namespace samebits::tests {
namespace {

// One request, whose table lists the pages in order unless it is given.
KnownCase logits_of(const Codes& q, const Floats& weights, const Codes& cache, int64_t page_size,
                    const Floats& logits, Int32s table = {}, int64_t length = INT64_MAX) {
  const int64_t heads = std::ssize(weights), pages = std::ssize(cache) / (page_size * kCachedTokenBytes);
  if (table.empty()) table = counting(pages);
  KnownCase known("paged_mqa_logits");
  return known.tensor("q", {1, heads, SAMEBITS_HEAD_DIM}, q)
      .tensor("cache", {pages, page_size * kCachedTokenBytes}, cache)
      .tensor("weights", {1, heads}, weights)
      .vector("lengths", Int64s{length})
      .tensor("page_table", {1, std::ssize(table)}, table)
      .scalar("page_size", page_size)
      .output("logits", {1, std::ssize(logits)}, logits);
}

TEST(Logits, WeightsScaleAndRelu) {
  EXPECT_KNOWN(logits_of(vector_of({kOne, kTwo}) + vector_of({kMinusOne}), {3, 5},
                         page_of(vector_of({kTwo, kTwo}) + vector_of({kMinusOne}), {0.5, 4}), 2, {9, 20}));
}

TEST(Logits, BadPagesAndTheTail) {
  const Codes q = vector_of({kOne}), cache = page_of(q, {2});
  EXPECT_KNOWN(logits_of(q, {1}, cache, 1, {-INFINITY, 2, -INFINITY, kUntouched}, {-1, 0, 1}));
  EXPECT_KNOWN(logits_of(q, {1}, cache, 1, {2, -INFINITY}, {0, 0}, 1).scalar("fill_tail", true));
}

TEST(Logits, AllLengthsZero) {
  const Codes q = vector_of({kOne});
  for (const int64_t length : {0, -1})
    EXPECT_KNOWN(logits_of(q, {1}, page_of(q, {2}), 1, {kUntouched}, {0}, length));
}

TEST(Logits, ScalesFollowAllOfAPagesKeys) {
  Codes keys;
  for (int token = 0; token < 64; token++) keys = keys + vector_of({kOne});
  const Floats scales = tabulate<float>(64, [](int64_t token) { return token + 1; });
  EXPECT_KNOWN(logits_of(vector_of({kOne}), {1}, page_of(keys, scales), 64, scales));
}

TEST(Logits, PagesOf132BytesAreNotRounded) {
  EXPECT_KNOWN(logits_of(vector_of({kOne}), {1},
                         page_of(vector_of({kOne}), {1}) + page_of(vector_of({kTwo}), {3}), 1, {6}, {1})
                   .misalign("cache", 0));
}

TEST(Logits, Page2143OfAMillionByteStride) {
  Codes cache(2143 * kCachedTokenBytes);
  EXPECT_KNOWN(logits_of(vector_of({kOne}), {1}, cache + page_of(vector_of({kTwo}), {3}), 1, {6}, {2143})
                   .strides("cache", {1'002'240, 1}));
}

TEST(Logits, All256CodesDecodeExactly) {
  Codes keys;
  for (int code = 0; code < 256; code++) keys = keys + vector_of({static_cast<uint8_t>(code)});
  for (const int sign : {0, 0x80}) {
    const Floats expected = tabulate<float>(256, [=](int64_t code) {
      const int exponent = static_cast<int>(code >> 3 & 15), fraction = static_cast<int>(code & 7);
      if ((code & 0x80) != sign || (code & kNan) == kNan) return 0.0;
      return exponent == 0 ? fraction / 512.0 : std::ldexp(8 + fraction, exponent - 10);
    });
    EXPECT_KNOWN(logits_of(vector_of({static_cast<uint8_t>(kOne | sign)}), {1}, page_of(keys, Floats(256, 1)),
                           256, expected));
  }
}

TEST(Logits, ZerosAndNan) {
  const Codes one = vector_of({kOne}), zero = vector_of({});
  // Padded heads add +0 to a -0, and a negative scale then turns every partial sum.
  EXPECT_KNOWN(logits_of(one, {-1}, page_of(zero + zero, {1, -1}), 2, {0.0f, -0.0f}));
  EXPECT_KNOWN(logits_of(Codes(16 * SAMEBITS_HEAD_DIM), Floats(16, -1), page_of(one, {1}), 1, {-0.0f}));
  EXPECT_KNOWN(logits_of(one, {INFINITY}, page_of(zero + one, {1, 1}), 2, {kTheNan, INFINITY}));
  EXPECT_KNOWN(logits_of(one, {1}, page_of(vector_of({kOne, kNan}) + one, {1, INFINITY}), 2, {0, kTheNan}));
  EXPECT_KNOWN(logits_of(one, {0x1p-140f}, page_of(one, {0.5}), 1, {0x1p-141f}).under(Property::kFloatMode));
}

TEST(Logits, HeadsAreSummedInTheStatedOrder) {
  Codes q;
  for (int head = 0; head < 4; head++) q = q + vector_of({kOne});
  // (2^24 + 1) + (1 + 1) is 2^24 + 2; from left to right it would be 2^24.
  EXPECT_KNOWN(logits_of(q, {0x1p24f, 1, 1, 1}, page_of(vector_of({kOne}), {1}), 1, {0x1p24f + 2}));
}

TEST(Logits, TheTwoArithmeticsDiffer) {
  // Beside 448 * 448, Hopper keeps multiples of 8 and drops the 4; float32 keeps it.
  const Codes both = vector_of({kLargest, kTwo});
  EXPECT_KNOWN(
      logits_of(both, {1}, page_of(both, {1}), 1, {200'708}).scalar("arithmetic", SAMEBITS_PORTABLE));
  EXPECT_KNOWN(logits_of(both, {1}, page_of(both, {1}), 1, {200'704}).scalar("arithmetic", SAMEBITS_HOPPER));
}

TEST(Logits, PortableSumsEvenAndOddProductsApart) {
  // The even products cancel. Added in between, the tiny odd one would be lost.
  const Codes a = vector_of({kLargest, 0x01, kLargest}), b = vector_of({kLargest, 0x01, kLargest | 0x80});
  EXPECT_EQ(reference::dot(a.data(), b.data(), SAMEBITS_PORTABLE), 0x1p-18f);
  EXPECT_KNOWN(logits_of(a, {1}, page_of(b, {1}), 1, {0x1p-18f}).scalar("arithmetic", SAMEBITS_PORTABLE));
}

TEST(Logits, NativeIsHopperOnlyOnSm90) {
  for (const Backend backend : kBackends)
    EXPECT_EQ(native_arithmetic(backend),
              name_of(backend) == "cuda_sm90" ? SAMEBITS_HOPPER : SAMEBITS_PORTABLE);
}

TEST(Logits, AMillionTokens) {
  for (const std::string arithmetic : {"portable", "hopper"})
    EXPECT_EQ(failures_of("paged_mqa_logits",
                          "width=1048577 heads=2 page_size=64 pages=50 pattern=random threads=0 arithmetic=" +
                              arithmetic),
              "");
}

// Generated cases are too small for a GPU's blocks to go round their rings of tiles at many heads.
TEST(Logits, EveryBlockOfAGpuGetsManyTiles) {
  if (const std::string reason = why_unavailable(SAMEBITS_CUDA); !reason.empty()) GTEST_SKIP() << reason;
  const std::string common = " pattern=random arithmetic=hopper threads=0";
  for (const char* rows :
       {"heads=33", "heads=65", "heads=17 next_n=4", "heads=33 next_n=2", "heads=33 next_n=3"})
    EXPECT_EQ(failures_of("paged_mqa_logits",
                          rows + common +
                              " requests=7 width=40000 page_size=48 pages=500 length_pattern=alternating"),
              "")
        << rows;
  for (const char* rows : {"heads=17 rows=49", "heads=33 rows=25", "heads=65 rows=13"})
    EXPECT_EQ(failures_of("mqa_logits", rows + common + " width=40000"), "") << rows;
}

// Key t has the logit t + 1 in every row.
KnownCase prefill_of(int64_t width, const Int64s& starts, const Int64s& lengths, const Floats& logits) {
  const int64_t rows = std::ssize(starts);
  KnownCase known("mqa_logits");
  return known.tensor("q", {rows, 1, SAMEBITS_HEAD_DIM}, ones(rows))
      .tensor("keys", {width, SAMEBITS_HEAD_DIM}, ones(width))
      .vector("scales", tabulate<float>(width, [](int64_t t) { return t + 1; }))
      .tensor("weights", {rows, 1}, Floats(rows, 1))
      .vector("starts", starts)
      .vector("lengths", lengths)
      .output("logits", {rows, width}, logits);
}

TEST(Prefill, ColumnsAreAbsoluteAndBothSidesAreFilled) {
  EXPECT_KNOWN(prefill_of(4, {1}, {2}, {kUntouched, 2, 3, kUntouched}));
  EXPECT_KNOWN(prefill_of(4, {1}, {2}, {-INFINITY, 2, 3, -INFINITY}).scalar("fill_tail", true));
}

TEST(Prefill, TheStartIsClampedFirstAndThenTheLength) {
  const Floats none(3, kUntouched);
  EXPECT_KNOWN(prefill_of(3, {-1}, {2}, {1, 2, kUntouched}));
  EXPECT_KNOWN(prefill_of(3, {INT64_MIN}, {INT64_MAX}, {1, 2, 3}));
  EXPECT_KNOWN(prefill_of(3, {2}, {INT64_MAX}, {kUntouched, kUntouched, 3}));
  EXPECT_KNOWN(prefill_of(3, {3, (int64_t{1} << 32) + 1, 1}, {1, 1, -1}, none + none + none));
}

TEST(Prefill, NeighboursKeepTheirOwnWindows) {
  const Int64s starts = {0, 1, 33, 0, 299, 31}, lengths = {100, 100, 70, 0, 1, 269};
  const Floats expected = tabulate<float>(6 * 300, [&](int64_t i) {
    const int64_t row = i / 300, t = i % 300;
    return t >= starts[row] && t < starts[row] + lengths[row] ? static_cast<float>(t + 1) : kUntouched;
  });
  EXPECT_KNOWN(prefill_of(300, starts, lengths, expected));
  EXPECT_KNOWN(prefill_of(300, starts, lengths, expected).strides("keys", {131, 1}));
}

}  // namespace
}  // namespace samebits::tests
