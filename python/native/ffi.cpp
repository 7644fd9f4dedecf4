#include "ffi.hpp"

#include "engine/errors.hpp"
#include "engine/text.hpp"

namespace samebits::python {
namespace {

// What follows an object's header.
template <class Cell>
const Cell& cell_of(const TVMFFIAny& value) {
  return *reinterpret_cast<const Cell*>(value.v_obj + 1);
}

std::optional<std::string_view> as_characters(const TVMFFIAny& value, int32_t small, int32_t large) {
  if (value.type_index == small) return std::string_view(value.v_bytes, value.small_str_len);
  if (value.type_index != large) return std::nullopt;
  const auto& [data, size] = cell_of<TVMFFIByteArray>(value);
  return std::string_view(data, size);
}

TVMFFIByteArray byte_array(std::string_view text) { return {text.data(), text.size()}; }

// With no C++ backtrace: collecting one is slow, and its frames would hide the caller's.
void raise(std::string_view kind, std::string_view message) {
  const std::string text = properties::printable(message);
  const TVMFFIByteArray parts[] = {byte_array(kind), byte_array(text), byte_array("")};
  TVMFFIObjectHandle error = nullptr;
  if (TVMFFIErrorCreate(&parts[0], &parts[1], &parts[2], &error) != 0) return;
  TVMFFIErrorSetRaised(error);
  TVMFFIObjectDecRef(error);
}

}  // namespace

std::optional<std::string_view> as_text(const TVMFFIAny& value) {
  return as_characters(value, kTVMFFISmallStr, kTVMFFIStr);
}

std::optional<std::string_view> as_bytes(const TVMFFIAny& value) {
  if (value.type_index != kTVMFFIByteArrayPtr) return as_characters(value, kTVMFFISmallBytes, kTVMFFIBytes);
  const auto& [data, size] = *static_cast<const TVMFFIByteArray*>(value.v_ptr);
  return std::string_view(data, size);
}

std::optional<Values> as_sequence(const TVMFFIAny& value) {
  if (value.type_index != kTVMFFIArray) return std::nullopt;
  const auto& sequence = cell_of<TVMFFISeqCell>(value);
  return Values(static_cast<const TVMFFIAny*>(sequence.data), sequence.size);
}

const DLTensor* as_tensor(const TVMFFIAny& value) {
  return value.type_index == kTVMFFITensor ? &cell_of<DLTensor>(value) : nullptr;
}

std::string_view kind_of(const TVMFFIAny& value) {
  if (as_text(value)) return "a string";
  if (as_tensor(value) != nullptr || as_bytes(value)) return "a tensor";
  switch (value.type_index) {
    case kTVMFFINone: return "None";
    case kTVMFFIInt: return "an integer";
    case kTVMFFIBool: return "a bool";
    case kTVMFFIFloat: return "a float";
    case kTVMFFIArray: return "a sequence";
    default: return "another kind of object";
  }
}

TVMFFIAny integer_value(int64_t integer) {
  TVMFFIAny value = {};
  value.type_index = kTVMFFIInt;
  value.v_int64 = integer;
  return value;
}

TVMFFIAny text_value(std::string_view text) {
  const TVMFFIByteArray characters = byte_array(text);
  TVMFFIAny value = {};
  must_succeed(TVMFFIStringFromByteArray(&characters, &value));
  return value;
}

int raise_current_exception() {
  try {
    throw;
  } catch (const AlreadyRaised&) {
    return -1;
  } catch (const TypeError& error) {
    raise("TypeError", error.what());
  } catch (const properties::InputError& error) {
    raise("ValueError", error.what());
  } catch (const std::bad_alloc&) {
    raise("MemoryError", "samebits: out of memory");
  } catch (const std::exception& error) {
    raise("RuntimeError", error.what());
  }
  return -1;
}

}  // namespace samebits::python
