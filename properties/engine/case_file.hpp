// Case files, in their two forms. docs/case-files.md has the formats.
#pragma once

#include "engine/suite.hpp"
#include "engine/variations.hpp"

namespace samebits::properties {

inline constexpr int64_t kFormatVersion = 1;

struct CaseFile {
  Case call;
  std::optional<Recipe> recipe = {};
  std::vector<std::string> ignored_metadata = {};
};

// Either form. What is damaged, invalid or past the limits is an InputError that names the file and the
// cause. An outline leaves out the checks that need the values.
CaseFile read_case_file(const std::string& path, const Suite& suite, Contents contents = Contents::kWhole);

CaseFile read_recipe(std::string_view json, const Suite& suite, Contents contents);
CaseFile read_tensors(const std::string& path, const Suite& suite, Contents contents);

// The file's case as a kernel with these limits is to be given it, and the answer.
Solved solve_case_file(const std::string& path, const Suite& suite, const Limits& limits);
// The same number for all limits that get the same case from the file with this outline.
uint64_t resolution_of(Case outline, const Limits& limits);

// `call` is the recipe's expansion.
void write_recipe(const std::string& path, const Recipe& recipe, const Case& call);
void write_tensors(const std::string& path, const Case& call);
// Only the outputs and in-place arguments.
void write_results(const std::string& path, const Case& call, const Results& results);

// Refuses a case that is no valid call, as it would lie in memory.
void check_call(const Case& call);

// The setting of a case that a kernel does not support, if one is known.
std::optional<std::string> unsupported_setting(const CaseFile& file, const Target& target);

}  // namespace samebits::properties
