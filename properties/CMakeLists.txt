find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS engine/*.cpp ops/*.cpp)
if(SAMEBITS_CUDA)
  list(FILTER sources EXCLUDE REGEX "gpu_absent")
  list(APPEND sources engine/gpu.cu engine/gpu_mapping.cu)
endif()
add_library(samebits_properties STATIC ${sources})
add_library(samebits::properties ALIAS samebits_properties)
samebits_set_options(samebits_properties)
# g++ 12 sees a use before initialisation in RapidCheck's Maybe.
set_source_files_properties(engine/shrink.cpp PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
target_include_directories(samebits_properties
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/.>)
target_link_libraries(samebits_properties
  PUBLIC samebits::reference fmt::fmt
  PRIVATE rapidcheck $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> pugixml::pugixml TBB::tbb ${CMAKE_DL_LIBS})
if(SAMEBITS_CUDA AND SAMEBITS_SHARED)
  target_link_libraries(samebits_properties PRIVATE CUDA::${samebits_cudart})
endif()

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(samebits ${cli_sources})
samebits_set_options(samebits)
target_compile_definitions(samebits PRIVATE SAMEBITS_VERSION="${PROJECT_VERSION}")
target_link_libraries(samebits PRIVATE samebits::properties samebits_bench CLI11::CLI11)

# The loader runs a target_clones resolver before ThreadSanitizer has started.
set_source_files_properties(engine/noise.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
