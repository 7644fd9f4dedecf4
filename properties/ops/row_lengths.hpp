// The widths and lengths of the indexer's rows.
#pragma once

#include "ops/common.hpp"

namespace samebits::properties {

// Adds width_multiple, lengths, length_pattern, length, lengths.shape, lengths.dtype and the knobs for bad
// indices. `forms` are the choices of `lengths`, among none, per_row and per_request.
std::vector<Knob> with_length_knobs(const std::vector<Weighted<std::string_view>>& forms,
                                    std::vector<Knob> knobs);

// The width knob, rounded up as width_multiple says.
int64_t width_of(Builder& knobs);

// The columns that each row is meant to have, before any length is spoiled.
class PlannedRows {
 public:
  // Some lengths lie next to `edge`. With `has_starts`, windows begin anywhere.
  PlannedRows(Builder& knobs, int64_t next_n, int64_t width, int64_t edge, bool has_starts = false);

  int64_t start(int64_t row) const;
  int64_t length(int64_t row) const;

  // With `length_of`, the rows get those lengths in place of the planned ones.
  void add_lengths(Builder& call, int64_t requests, std::function<int64_t(int64_t row)> length_of = {}) const;

 private:
  int64_t pattern_length(int64_t number, int64_t room) const;

  int64_t next_n_, width_, edge_;
  bool has_starts_, per_request_, has_lengths_;
  int64_t pattern_, longest_;
  Noise noise_;
};

// For the cells "ROWSxWIDTH", "-ragged" and "-skewed". `rows` names the knob.
std::optional<std::string> indexer_cell(std::string_view name, std::string_view rows);

}  // namespace samebits::properties
