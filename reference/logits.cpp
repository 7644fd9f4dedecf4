#include "logits.hpp"

#include <cmath>
#include <vector>

#include "dot.hpp"
#include "run.hpp"

namespace samebits::reference {
namespace {

// The dots after the ReLU, and the weights. Heads past the last are +0.
struct Heads {
  float r[SAMEBITS_MAX_HEADS] = {}, w[SAMEBITS_MAX_HEADS] = {};
};

float head_sum(const Heads& heads, int64_t count, float scale) {
  const auto& [r, w] = heads;
  const int64_t padded = (count + 15) / 16 * 16;
  float s[8], p[4];
  for (int c = 0; c < 8; c++) {
    s[c] = std::fma(r[c], w[c], r[c + 8] * w[c + 8]);
    for (int h = c + 16; h < padded; h += 8) s[c] = std::fma(r[h], w[h], s[c]);
  }
  for (int j = 0; j < 4; j++) p[j] = (s[2 * j] + s[2 * j + 1]) * scale;
  return (p[0] + p[1]) + (p[2] + p[3]);
}

float logit(const LogitsRow& row, const std::vector<Operand>& queries, int64_t column,
            Arithmetic arithmetic) {
  const LogitsRow::Token token = row.token(column);
  if (token.key == nullptr) return -INFINITY;
  const Operand key(token.key);
  Heads heads;
  for (int64_t h = 0; h < row.heads; h++) {
    const float product = dot(queries[h], key, arithmetic);
    heads.r[h] = product > 0 ? product : 0;
    heads.w[h] = row.weight(h);
  }
  return head_sum(heads, row.heads, token.scale);
}

}  // namespace

void write_logits(const LogitsRow& row, const Tensor& logits, Arithmetic arithmetic, bool fill_tail) {
  std::vector<Operand> queries;
  queries.reserve(row.heads);
  for (int64_t h = 0; h < row.heads; h++) queries.emplace_back(row.query(h));
  const int64_t first = fill_tail ? 0 : row.start, count = fill_tail ? logits.shape[1] : row.length;
  parallel_for(count, grain_for(8 * row.heads), [&](int64_t i) {
    const int64_t column = first + i;
    store_float(address(logits, {row.row, column}), logits.dtype,
                row.covers(column) ? logit(row, queries, column, arithmetic) : -INFINITY);
  });
}

}  // namespace samebits::reference
