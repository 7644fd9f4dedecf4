#include "arguments.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "engine/errors.hpp"
#include "engine/text.hpp"

namespace samebits::python {
namespace {

using properties::refuse;

// DLPack's code for each DType. The bits follow from its size.
constexpr int kDLPackCodes[] = {-1,       kDLBool,   kDLUInt,  kDLInt,   kDLUInt,          kDLInt,
                                kDLUInt,  kDLInt,    kDLUInt,  kDLInt,   kDLFloat8_e4m3fn, kDLFloat8_e5m2,
                                kDLFloat, kDLBfloat, kDLFloat, kDLFloat, kDLComplex};
static_assert(std::size(kDLPackCodes) == std::size(kDTypes));

DType dtype_from(DLDataType dtype) {
  for (size_t i = 0; i < std::size(kDTypes) && dtype.lanes == 1; i++)
    if (kDLPackCodes[i] == dtype.code && kDTypes[i].bytes * 8 == dtype.bits) return static_cast<DType>(i);
  return SAMEBITS_ABSENT;
}

// Too high a rank is kept, for the op to refuse.
Tensor view_of(void* data, DType dtype, int rank, const int64_t* shape, const int64_t* strides,
               Device device) {
  const Tensor dense = view(data, dtype, Extents(shape, rank), device);
  return strides != nullptr ? strided(dense, Extents(strides, rank)) : dense;
}

bool is_host(DLDevice device) { return device.device_type == kDLCPU || device.device_type == kDLCUDAHost; }

}  // namespace

Arguments::Arguments(const Subject& subject, Values values) : op(subject) {
  const std::span<const Field> fields = op.signature.fields;
  if (values.size() != fields.size() || op.signature.args_bytes > kMostBytes)
    throw std::logic_error(fmt::format("{}: the binding does not match its fields", op.name()));
  std::memset(bytes_, 0, op.signature.args_bytes);
  uint32_t output = 1;
  for (size_t i = 0; i < fields.size(); i++) {
    const Field& field = fields[i];
    const TVMFFIAny& value = values[i];
    const bool is_none = value.type_index == kTVMFFINone;
    if (field.kind == Field::kOutput) {
      if (is_none) {
        wanted |= output;
      } else if (value.type_index == kTVMFFIBool) {
        if (value.v_int64 != 0) wanted |= output, demanded |= output;
      } else {
        read_tensor(field, 0, value);
        given |= output;
      }
      output <<= 1;
    } else if (!is_none || field.need == Field::kRequired) {
      field.is_tensor() ? read_tensors(field, value) : read_scalar(field, value);
    }
  }
}

void Arguments::read_tensors(const Field& field, const TVMFFIAny& value) {
  const std::optional<Values> several = field.count > 1 ? as_sequence(value) : std::nullopt;
  if (!several) return read_tensor(field, 0, value);
  if (several->empty() || std::ssize(*several) > field.count)
    refuse("{}: {}: expected 1 to {} tensors, got {}", op.name(), field.name, field.count, several->size());
  for (int i = 0; i < std::ssize(*several); i++) read_tensor(field, i, (*several)[i]);
}

void Arguments::read_tensor(const Field& field, int number, const TVMFFIAny& value) {
  Tensor& tensor = field.in<Tensor>(data(), number);
  const auto name = [&] { return fmt::format("{}: {}", op.name(), numbered(field.name, number)); };
  if (const DLTensor* from = as_tensor(value)) {
    if (!is_host(from->device) && from->device.device_type != kDLCUDA)
      refuse("{}: expected a tensor on the CPU or a CUDA GPU, got DLPack device type {}", name(),
             int{from->device.device_type});
    tensor =
        view_of(static_cast<std::byte*>(from->data) + from->byte_offset, dtype_from(from->dtype), from->ndim,
                from->shape, from->strides, is_host(from->device) ? kCpu : gpu(from->device.device_id));
  } else if (const std::optional<std::string_view> bytes = as_bytes(value)) {
    constexpr int kHeaderWords = 3;
    std::vector<int64_t> words(bytes->size() / sizeof(int64_t));
    std::memcpy(words.data(), bytes->data(), words.size() * sizeof(int64_t));
    const int rank = static_cast<int>(std::ssize(words) - kHeaderWords) / 2;
    if (field.is_written() && words.at(2) == 0)
      refuse("{}: expected a writable array, got a read-only one", name());
    tensor = view_of(reinterpret_cast<void*>(words[0]), static_cast<DType>(words[1]), rank,
                     words.data() + kHeaderWords, words.data() + kHeaderWords + rank, kCpu);
  } else {
    refuse_type(numbered(field.name, number), "a tensor", value);
  }
  if (!present(tensor)) {
    std::vector<std::string> names;
    for (const DTypeInfo& dtype : std::span(kDTypes).subspan(1)) names.emplace_back(dtype.name);
    throw TypeError(fmt::format("{}: expected one of the dtypes {}", name(), properties::join(names)));
  }
  if (!std::exchange(has_tensor_, true)) device = tensor.device;
}

void Arguments::read_scalar(const Field& field, const TVMFFIAny& value) {
  if (field.kind == Field::kInteger) {
    if (value.type_index != kTVMFFIInt) refuse_type(field.name, "a 64-bit integer", value);
    field.in<int64_t>(data()) = value.v_int64;
  } else if (field.kind == Field::kBoolean) {
    if (value.type_index != kTVMFFIBool && value.type_index != kTVMFFIInt)
      refuse_type(field.name, "a bool", value);
    field.in<bool>(data()) = value.v_int64 != 0;
  } else {
    const std::optional<std::string_view> text = as_text(value);
    if (!text) refuse_type(field.name, "a string", value);
    const auto found = std::ranges::find(field.choices, *text);
    if (found == field.choices.end())
      refuse("{}: {}: expected {}, got {}", op.name(), field.name, fmt::join(field.choices, " or "),
             properties::in_quotes(*text));
    field.in<int32_t>(data()) = static_cast<int32_t>(found - field.choices.begin());
  }
}

void Arguments::refuse_type(std::string_view name, std::string_view expected, const TVMFFIAny& value) const {
  throw TypeError(fmt::format("{}: {}: expected {}, got {}", op.name(), name, expected, kind_of(value)));
}

void require_ok(const Status& status) {
  if (status.code == SAMEBITS_RUNTIME_ERROR) throw std::runtime_error(status.message);
  if (!status.ok()) refuse("{}", status.message);
}

}  // namespace samebits::python
