#include "engine/knob.hpp"

#include <algorithm>

#include "engine/errors.hpp"
#include "engine/text.hpp"

namespace samebits::properties {

std::string Knob::text(int64_t value) const {
  return choices.empty() ? std::to_string(value) : choices[value];
}

int64_t Knob::parse(std::string_view text) const {
  return about(name, [&]() -> int64_t {
    if (!choices.empty()) {
      const auto found = std::ranges::find(choices, text);
      if (found == choices.end()) refuse("expected one of {}, got {}", join(choices), in_quotes(text));
      return found - choices.begin();
    }
    const int64_t value = parse_integer(text);
    if (value < least || value > most) refuse("expected {} to {}, got {}", least, most, value);
    return value;
  });
}

Knob size_knob(std::string name, int64_t least, int64_t most, std::vector<Band> bands) {
  return {std::move(name), Knob::kSize, least, most, std::max<int64_t>(least, 1), std::move(bands)};
}

Knob count_knob(std::string name, int64_t least, int64_t most, std::vector<Band> bands) {
  Knob knob = size_knob(std::move(name), least, most, std::move(bands));
  knob.role = Knob::kCount;
  return knob;
}

Knob number_knob(std::string name, int64_t least, int64_t most, std::vector<Band> bands) {
  return {std::move(name), Knob::kOption, least, most, least, std::move(bands), {}, Knob::kVaried};
}

Knob flag_knob(std::string name, int percent_set) {
  return number_knob(std::move(name), 0, 1, {{100 - percent_set, 0}, {percent_set, 1}});
}

Knob choice_knob(std::string name, const std::vector<Weighted<std::string_view>>& choices) {
  Knob knob = number_knob(std::move(name), 0, std::ssize(choices) - 1, {});
  for (const auto& [choice, weight] : choices) {
    knob.bands.push_back({weight, std::ssize(knob.choices)});
    knob.choices.emplace_back(choice);
  }
  return knob;
}

Knob dtype_knob(std::string_view tensor, const std::vector<Weighted<DType>>& dtypes) {
  std::vector<Weighted<std::string_view>> names;
  names.reserve(dtypes.size());
  for (const auto& [dtype, weight] : dtypes) names.push_back({name_of(dtype), weight});
  return choice_knob(fmt::format("{}.dtype", tensor), names);
}

Knob index_dtype_knob(std::string_view tensor) {
  return dtype_knob(tensor, {{SAMEBITS_INT32, 1}, {SAMEBITS_INT64, 1}});
}

}  // namespace samebits::properties
