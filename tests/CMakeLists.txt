find_package(GTest REQUIRED)
find_package(pugixml REQUIRED)
include(GoogleTest)

# The tests find these, the command and the plug-ins beside themselves, so they run from a bundle too.
file(GLOB data_files CONFIGURE_DEPENDS data/*.safetensors cases/*)
foreach(path ${data_files})
  cmake_path(GET path FILENAME name)
  configure_file(${path} ${PROJECT_BINARY_DIR}/share/${name} COPYONLY)
endforeach()

add_library(misdeclared MODULE support/misdeclared.c)
set_target_properties(misdeclared PROPERTIES PREFIX "")
target_include_directories(misdeclared PRIVATE ${PROJECT_SOURCE_DIR}/kernels/include)
samebits_set_options(misdeclared)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp ops/*.cpp harness/*.cpp)
add_executable(samebits_tests ${sources})
samebits_set_options(samebits_tests)
# Tests spend their time in the libraries, and compile twice as fast this way.
target_compile_options(samebits_tests PRIVATE -O0)
target_include_directories(samebits_tests PRIVATE .)
set_source_files_properties(ops/topk_cpu_paths_test.cpp PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/kernels)
target_link_libraries(samebits_tests PRIVATE samebits::properties GTest::gmock pugixml::pugixml)
add_dependencies(samebits_tests samebits mutants translate misdeclared)
gtest_discover_tests(samebits_tests DISCOVERY_MODE PRE_TEST)

add_library(consumer_tests OBJECT consumers/linked_kernels.cpp consumers/same_bits.cpp)
samebits_set_options(consumer_tests)
target_link_libraries(consumer_tests PRIVATE samebits::reference)
if(SAMEBITS_INSTALL AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME consumers.installed COMMAND ${PROJECT_SOURCE_DIR}/ci/consumers --build ${PROJECT_BINARY_DIR} installed)
endif()
add_test(NAME docs.snippets COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/snippets.cmake)
