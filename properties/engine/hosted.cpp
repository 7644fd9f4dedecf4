#include "engine/hosted.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "engine/errors.hpp"
#include "engine/json.hpp"

namespace samebits::properties {
namespace {

constexpr std::string_view kOpening = R"({"samebits_hosted_kernel": 1,)";

int32_t narrowed_code(int64_t value) {
  return static_cast<int32_t>(std::clamp<int64_t>(value, INT32_MIN, INT32_MAX));
}

}  // namespace

samebits_kernel HostedKernel::declaration() const {
  return {.name = name.c_str(),
          .op = op.c_str(),
          .run = [](const void*, const samebits_context*) { return SAMEBITS_UNSUPPORTED; },
          .device = static_cast<samebits_device_kind>(narrowed_code(device)),
          .supports = supports.c_str(),
          .level = static_cast<samebits_level>(narrowed_code(level)),
          .accumulator_bits = narrowed_code(accumulator_bits),
          .dirty_tail = dirty_tail != 0};
}

std::optional<HostedKernel> read_hosted_kernel(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
  std::ifstream file(path, std::ios::binary);
  std::string opening(kOpening.size(), '\0'), rest;
  if (!file.read(opening.data(), std::ssize(opening)) || opening != kOpening) return std::nullopt;
  std::getline(file, rest);
  const Json json = Json::parse(opening + rest);
  HostedKernel kernel = {{},
                         json.at("name").string(),
                         json.at("op").string(),
                         json.at("supports").string(),
                         json.at("device").integer(),
                         json.at("level").integer(),
                         json.at("accumulator_bits").integer(),
                         json.at("dirty_tail").integer()};
  for (const Json& word : json.at("command").array()) kernel.command.push_back(word.string());
  if (kernel.command.empty()) refuse("command: expected a program, got none");
  return kernel;
}

}  // namespace samebits::properties
