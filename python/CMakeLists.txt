find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
execute_process(COMMAND ${Python_EXECUTABLE} -m tvm_ffi.config --includedir OUTPUT_VARIABLE tvm_ffi_headers
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

# It links neither Python nor PyTorch, and finds tvm-ffi's functions in the process that loads it.
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
add_library(samebits_python MODULE ${sources})
samebits_set_options(samebits_python)
target_compile_definitions(samebits_python PRIVATE SAMEBITS_VERSION="${PROJECT_VERSION}")
target_include_directories(samebits_python SYSTEM PRIVATE ${tvm_ffi_headers})
target_link_libraries(samebits_python PRIVATE samebits::properties)
target_link_options(samebits_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)

# The component `python` is a wheel's compiled part: the library, the command, and the shared libraries that a
# machine may lack.
set_property(TARGET samebits samebits_python APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../lib")
set(component COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS samebits samebits_python RUNTIME_DEPENDENCY_SET bundled
        RUNTIME DESTINATION _samebits/bin ${component} LIBRARY DESTINATION _samebits/lib ${component})
install(RUNTIME_DEPENDENCY_SET bundled PRE_INCLUDE_REGEXES "^lib(tbb|fmt|pugixml)" PRE_EXCLUDE_REGEXES "."
        LIBRARY DESTINATION _samebits/lib ${component})
if(NOT SKBUILD)
  install(DIRECTORY samebits _samebits DESTINATION . ${component} PATTERN __pycache__ EXCLUDE)
endif()

# The tests run on that component, installed in the build folder. Without cached bytecode, each of their
# processes would compile PyTorch's sources anew.
if(SAMEBITS_TESTS)
  set(site ${CMAKE_CURRENT_BINARY_DIR}/site)
  add_test(NAME python.clean COMMAND ${CMAKE_COMMAND} -E rm -rf ${site})
  add_test(NAME python.install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --component python --prefix ${site})
  set_tests_properties(python.clean python.install PROPERTIES FIXTURES_SETUP python)
  set_tests_properties(python.install PROPERTIES DEPENDS python.clean)
  file(GLOB test_files CONFIGURE_DEPENDS tests/test_*.py)
  foreach(path ${test_files})
    cmake_path(GET path STEM name)
    add_test(NAME python.${name} COMMAND ${Python_EXECUTABLE} -m pytest -p no:cacheprovider ${path})
    set_tests_properties(python.${name} PROPERTIES FIXTURES_REQUIRED python SKIP_REGULAR_EXPRESSION "= [0-9]+ skipped in"
                         ENVIRONMENT "PYTHONPATH=${site};PYTHONDONTWRITEBYTECODE=")
  endforeach()
endif()
