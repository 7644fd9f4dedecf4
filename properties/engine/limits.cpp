#include "engine/limits.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "engine/errors.hpp"
#include "engine/subject.hpp"
#include "engine/text.hpp"

namespace samebits::properties {
namespace {

using Intervals = std::vector<Limits::Interval>;

Intervals without(const Intervals& intervals, const Intervals& holes) {
  Intervals rest = intervals;
  for (const auto& hole : holes) {
    Intervals pieces;
    for (const auto& [low, high] : rest) {
      if (low < hole.low) pieces.push_back({low, std::min(high, hole.low - 1)});
      if (high > hole.high) pieces.push_back({std::max(low, hole.high + 1), high});
    }
    rest = pieces;
  }
  return rest;
}

// "4", "1..8", "16.." or "..8". A range may reach past what the knob has.
Limits::Interval parse_interval(const Knob& knob, std::string_view text) {
  const size_t dots = text.find("..");
  if (dots == text.npos || !knob.choices.empty()) return {knob.parse(text), knob.parse(text)};
  return about(knob.name, [&]() -> Limits::Interval {
    const std::string_view low = text.substr(0, dots), high = text.substr(dots + 2);
    return {low.empty() ? INT64_MIN : parse_integer(low), high.empty() ? INT64_MAX : parse_integer(high)};
  });
}

}  // namespace

Limits::Limits(const Subject& op, std::string_view terms) : subject_(&op) {
  for (const Knob& knob : op.knobs) allowed_.push_back({{knob.least, knob.most}});
  for (const std::string& term : split(terms, " \t\n"))
    if (!narrow(term)) op.refuse_knob(term.substr(0, term.find_first_of("!=")));
}

bool Limits::narrow(std::string_view term) {
  const size_t equals = term.find('=');
  if (equals == term.npos || equals == 0) refuse("expected KNOB=VALUES, got {}", in_quotes(term));
  const bool excludes = term[equals - 1] == '!';
  const std::string pattern(term.substr(0, equals - excludes));
  bool matched = false;
  for (size_t i = 0; i < allowed_.size(); i++) {
    const Knob& knob = subject_->knobs[i];
    if (fnmatch(pattern.c_str(), knob.name.c_str(), 0) != 0) continue;
    matched = true;
    Intervals listed;
    for (const std::string& item : split(term.substr(equals + 1), ",")) {
      listed.push_back(parse_interval(knob, item));
      if (listed.back().low > listed.back().high)
        refuse("{}: {} is an empty range", knob.name, in_quotes(item));
    }
    allowed_[i] = without(allowed_[i], excludes ? listed : without(allowed_[i], listed));
  }
  return matched;
}

bool Limits::allows(size_t knob, int64_t value) const {
  return std::ranges::any_of(allowed_[knob],
                             [&](Interval one) { return value >= one.low && value <= one.high; });
}

bool Limits::allows(std::string_view knob, std::string_view value) const {
  const size_t i = subject_->knob_index(knob);
  return allows(i, subject_->knobs[i].parse(value));
}

bool Limits::is_narrowed(size_t knob) const {
  return allowed_[knob] != Intervals{{subject_->knobs[knob].least, subject_->knobs[knob].most}};
}

std::optional<std::string> Limits::impossible_knob() const {
  for (size_t i = 0; i < allowed_.size(); i++)
    if (allowed_[i].empty()) return subject_->knobs[i].name;
  return std::nullopt;
}

bool Limits::tolerates(size_t knob, int64_t value) const {
  const Knob& described = subject_->knobs[knob];
  return allows(knob, value) || described.leeway == Knob::kAny ||
         (described.leeway == Knob::kSimplest && value == described.simplest) ||
         (described.leeway == Knob::kLarger && value >= allowed_[knob].front().low);
}

int64_t Limits::at_least(size_t knob, int64_t value) const {
  for (const auto& [low, high] : allowed_[knob])
    if (value <= high) return std::max(value, low);
  return allowed_[knob].back().high;
}

int64_t Limits::simplest(size_t knob) const { return at_least(knob, subject_->knobs[knob].simplest); }

int64_t Limits::fold(size_t knob, int64_t value) const {
  if (allows(knob, value)) return value;
  int64_t count = 0;
  for (const auto& [low, high] : allowed_[knob]) count += high - low + 1;
  int64_t rank = (value - subject_->knobs[knob].least) % count;
  for (const auto& [low, high] : allowed_[knob]) {
    if (rank <= high - low) return low + rank;
    rank -= high - low + 1;
  }
  return value;
}

Limits narrowed(Limits limits, const std::vector<std::string>& lists) {
  for (const std::string& term : split(join(lists, " "), " \t\n")) limits.narrow(term);
  return limits;
}

}  // namespace samebits::properties
