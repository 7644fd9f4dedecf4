#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace samebits::properties {

enum class Verdict { kAgrees, kSkipped, kWrong, kNondeterministic, kOutOfBounds, kCrash, kHang };
inline constexpr std::string_view kVerdictNames[] = {"agrees",        "skipped", "wrong", "nondeterministic",
                                                     "out of bounds", "crash",   "hang"};

constexpr std::string_view name_of(Verdict verdict) { return kVerdictNames[static_cast<int>(verdict)]; }
constexpr bool is_failure(Verdict verdict) { return verdict > Verdict::kSkipped; }

// What a trial reached and what it cost.
struct Tally {
  uint64_t classes = 0;     // a bit for each of the subject's input classes
  uint32_t properties = 0;  // a bit for each Property that was tried
  uint32_t kernels = 0;     // a bit for each Backend whose kernel ran
  int64_t elements = 0;
  double kernel_seconds = 0;
  double expansion_seconds = 0, reference_seconds = 0;  // only while they held the kernels up

  Tally& operator+=(const Tally& other) {
    classes |= other.classes, properties |= other.properties, kernels |= other.kernels;
    elements += other.elements, kernel_seconds += other.kernel_seconds;
    expansion_seconds += other.expansion_seconds, reference_seconds += other.reference_seconds;
    return *this;
  }
};

// What became of one case on one target.
struct Outcome {
  Verdict verdict = Verdict::kAgrees;
  std::string rule = {};  // the one that was broken
  std::string detail = {};
  Tally tally = {};
  bool ended_worker = false;
  bool blames_file = false;  // the kernel matched the reference, and a file's expected tensor does not

  bool may_have_damaged_worker() const { return is_failure(verdict) && !blames_file; }
};

}  // namespace samebits::properties
