// What the package calls: functions for tvm-ffi, and a plain one for the harness's workers.
#include <cstdio>

#include "describe.hpp"
#include "engine/worker.hpp"
#include "ops/ops.hpp"
#include "outputs.hpp"
#include "run.hpp"
#include "save_case.hpp"

namespace samebits::python {
namespace {

const properties::Suite& suite() {
  static const properties::Suite built_in = properties::built_in_suite();
  return built_in;
}

std::string text_of(const TVMFFIAny& value) {
  if (const std::optional<std::string_view> text = as_text(value)) return std::string(*text);
  throw TypeError("expected a string, got " + std::string(kind_of(value)));
}

const Subject& op_named(const TVMFFIAny& name) { return suite().op(text_of(name)); }

// describe() -> JSON
TVMFFIAny describe(void* /*self*/, Values /*values*/) { return text_value(describe_suite(suite())); }

TVMFFIAny run_bound(void* op, Values values) { return run(*static_cast<const Subject*>(op), values); }

// bind(op) -> run(), for that op
TVMFFIAny bind(void* /*self*/, Values values) {
  TVMFFIAny function = {};
  function.type_index = kTVMFFIFunction;
  must_succeed(TVMFFIFunctionCreate(const_cast<Subject*>(&op_named(values[0])), exported<run_bound>, nullptr,
                                    &function.v_ptr));
  return function;
}

// changes(op, fields...) -> changes_for() a call that is not checked, and whose tensors need not exist
TVMFFIAny changes(void* /*self*/, Values values) {
  const Arguments arguments(op_named(values[0]), values.subspan(1));
  return text_value(changes_for(arguments, outline_of(arguments)));
}

// save(path as bytes, op, names of the expected tensors, fetch, fields...)
TVMFFIAny save(void* /*self*/, Values values) {
  std::vector<std::string> expected;
  for (const TVMFFIAny& name : as_sequence(values[2]).value_or(Values())) expected.push_back(text_of(name));
  save_case(std::string(as_bytes(values[0]).value_or("")), Arguments(op_named(values[1]), values.subspan(4)),
            expected, values[3].v_ptr);
  return {};
}

}  // namespace
}  // namespace samebits::python

// tvm-ffi finds a module's functions under this prefix.
#define SAMEBITS_EXPORT(name)                                                                         \
  extern "C" [[gnu::visibility("default")]] int __tvm_ffi_##name(void* self, const TVMFFIAny* values, \
                                                                 int32_t count, TVMFFIAny* result) {  \
    return samebits::python::exported<samebits::python::name>(self, values, count, result);           \
  }

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
SAMEBITS_EXPORT(describe)
SAMEBITS_EXPORT(bind)
SAMEBITS_EXPORT(changes)
SAMEBITS_EXPORT(save)
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

// Runs the Python kernel on describe_call()'s JSON. Unless it gives SAMEBITS_OK, it writes the reason.
using PythonKernel = samebits_code (*)(const char* call, void* stream, char* reason, size_t capacity);

// The main() of a worker that hosts a Python kernel. It returns only if it could not start.
extern "C" [[gnu::visibility("default")]] void samebits_serve(int argc, char** argv, PythonKernel kernel) {
  using namespace samebits;
  try {
    properties::Suite suite = properties::built_in_suite();
    suite.host = [kernel](const Signature& signature, const void* args, const Context& context) -> Status {
      char reason[4096] = {};
      const std::string call = python::describe_call(signature, args);
      const samebits_code code = kernel(call.c_str(), context.stream, reason, sizeof reason - 1);
      return {code, reason};
    };
    properties::serve_if_worker(argc, argv, std::move(suite));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "samebits: %s\n", error.what());
  }
}
