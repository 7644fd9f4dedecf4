#include "engine/case_file.hpp"

#include <algorithm>

#include "engine/errors.hpp"
#include "engine/files.hpp"
#include "engine/footprint.hpp"
#include "engine/text.hpp"

namespace samebits::properties {
namespace {

constexpr uint64_t kLargestRecipe = 1 << 20;

bool is_recipe(std::string_view start) {
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF"))
    if (start.size() > 8 && start[8] != '{') refuse("it is UTF-16 text; save the recipe as UTF-8");
  if (start.starts_with("PK\x03\x04"))
    refuse("it is a zip archive, as torch.save writes; use safetensors.torch.save_file");
  if (start.starts_with("version https")) refuse("it is a Git LFS pointer, not the file itself");
  // A safetensors file begins with a small 64-bit number, and text has no zero bytes.
  return start.substr(0, 8).find('\0') == start.npos;
}

Case resolved(Case call, const Limits& limits) {
  if (call.subject->resolve != nullptr) call.subject->resolve(call, limits);
  return call;
}

}  // namespace

CaseFile read_case_file(const std::string& path, const Suite& suite, Contents contents) {
  return about(printable(path), [&] {
    InputFile file(path);
    if (file.size == 0) refuse("it is empty");
    const std::string start = file.read_text(std::min<uint64_t>(file.size, 16));
    if (!is_recipe(start)) return read_tensors(path, suite, contents);
    if (file.size > kLargestRecipe)
      refuse("it is no safetensors file, and a recipe of {} bytes is past the limit of {} MiB", file.size,
             kLargestRecipe >> 20);
    return read_recipe(start + file.read_text(file.size - start.size()), suite, contents);
  });
}

Solved solve_case_file(const std::string& path, const Suite& suite, const Limits& limits) {
  Case call = resolved(read_case_file(path, suite).call, limits);
  return about(printable(path), [&] {
    Solved solved(std::move(call));
    poison_written_outputs(solved);
    return solved;
  });
}

uint64_t resolution_of(Case outline, const Limits& limits) {
  return resolved(std::move(outline), limits).hash();
}

void check_call(const Case& call) {
  check_footprint(call);
  if (call.subject->op == nullptr) return;
  Bytes args = call.scalars;
  uintptr_t address = 0;  // never read
  for (const Argument& tensor : call.tensors) {
    address += 2 * kMaxSpanBytes;
    tensor.field->in<Tensor>(args.data(), tensor.number) =
        tensor.laid_out(reinterpret_cast<const std::byte*>(address + tensor.layout.misalignment));
  }
  if (const Status status = call.subject->op->check(args.data()); !status.ok()) refuse("{}", status.message);
}

}  // namespace samebits::properties
