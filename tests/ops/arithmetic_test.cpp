// How far each arithmetic is from the exact sum. docs/arithmetic.md quotes what this prints.
#include <cmath>
#include <numeric>

#include "samebits/reference.hpp"
#include "samebits/reference_parts.hpp"
#include "support/known_case.hpp"

namespace samebits::tests {
namespace {

constexpr int64_t kTokens = 16384, kHeads = 64, kSelected = 2048;

Floats normal_values(int64_t count, Noise noise) {
  return tabulate<float>(count, [&](int64_t i) {
    const auto uniform = [&](int64_t position) {
      return (static_cast<double>(noise(position) >> 11) + 0.5) * 0x1p-53;
    };
    return std::sqrt(-2 * std::log(uniform(2 * i))) * std::cos(2 * M_PI * uniform(2 * i + 1));
  });
}

// Normal vectors, quantised by store_keys into one page.
struct Vectors {
  Vectors(int64_t count, Noise noise)
      : page(count * kCachedTokenBytes), scales(count), values(count * SAMEBITS_HEAD_DIM) {
    const Floats drawn = normal_values(count * SAMEBITS_HEAD_DIM, noise);
    const Int32s slots = counting(count);
    EXPECT_TRUE(reference::store_keys({view(page.data(), {1, std::ssize(page)}),
                                       view(drawn.data(), {count, SAMEBITS_HEAD_DIM}),
                                       view(slots.data(), {count}), count})
                    .ok());
    std::memcpy(scales.data(), &page[values.size()], count * sizeof(float));
    for (size_t i = 0; i < values.size(); i++)
      values[i] = reference::load_float(reinterpret_cast<const std::byte*>(&page[i]), SAMEBITS_E4M3);
  }

  Codes page;
  Floats scales;
  std::vector<double> values;
};

// The dots are exact in double precision, and the head sum is within 2^-46 of its terms.
std::vector<double> exact_logits(const Vectors& q, const Vectors& keys, const Floats& weights) {
  return tabulate<double>(kTokens, [&](int64_t t) {
    double sum = 0;
    for (int64_t h = 0; h < kHeads; h++) {
      const double* query = &q.values[h * SAMEBITS_HEAD_DIM];
      sum += weights[h] * std::max(std::inner_product(query, query + SAMEBITS_HEAD_DIM,
                                                      &keys.values[t * SAMEBITS_HEAD_DIM], 0.0),
                                   0.0);
    }
    return sum * keys.scales[t];
  });
}

struct Errors {
  double typical = 0, largest = 0;  // as fractions of the exact logits' root mean square
  int tokens_missed = 0;            // of the best kSelected
};

Errors errors_of(const Floats& logits, const std::vector<double>& exact) {
  const auto cut_of = [](auto values) {
    std::ranges::nth_element(values, values.end() - kSelected);
    return values[kTokens - kSelected];
  };
  const double cut = cut_of(logits), exact_cut = cut_of(exact);
  const double size = std::sqrt(std::inner_product(exact.begin(), exact.end(), exact.begin(), 0.0) / kTokens);
  Errors errors;
  for (int64_t t = 0; t < kTokens; t++) {
    const double error = std::abs(logits[t] - exact[t]) / size;
    errors.typical = std::hypot(errors.typical, error / std::sqrt(kTokens));
    errors.largest = std::max(errors.largest, error);
    errors.tokens_missed += exact[t] >= exact_cut && logits[t] < cut;
  }
  return errors;
}

TEST(Arithmetic, ErrorAgainstTheExactSum) {
  const Vectors q(kHeads, Noise(1)), keys(kTokens, Noise(2));
  Floats weights = normal_values(kHeads, Noise(3)), logits(kTokens);
  for (int64_t h = 0; h < kHeads; h++) weights[h] *= q.scales[h];
  const std::vector<double> exact = exact_logits(q, keys, weights);
  const Int32s start = {0}, length = {kTokens};

  for (const auto& [arithmetic, bound] : {std::pair{SAMEBITS_PORTABLE, 2e-6}, {SAMEBITS_HOPPER, 2e-3}}) {
    ASSERT_TRUE(reference::mqa_logits({.q = view(q.page.data(), {1, kHeads, SAMEBITS_HEAD_DIM}),
                                       .keys = view(keys.page.data(), {kTokens, SAMEBITS_HEAD_DIM}),
                                       .scales = view(keys.scales.data(), {kTokens}),
                                       .weights = view(weights.data(), {1, kHeads}),
                                       .starts = view(start.data(), {1}),
                                       .lengths = view(length.data(), {1}),
                                       .arithmetic = arithmetic,
                                       .logits = view(logits.data(), {1, kTokens})})
                    .ok());
    const Errors errors = errors_of(logits, exact);
    fmt::print("{}: typical {:.1e}, largest {:.1e}, {} of the best {} missed\n", kArithmeticNames[arithmetic],
               errors.typical, errors.largest, errors.tokens_missed, kSelected);
    EXPECT_LT(errors.largest, bound);
  }
}

}  // namespace
}  // namespace samebits::tests
