# A project that uses samebits, built with fast-math by ci/consumers. With -DSOURCE=FOLDER it adds that folder, and
# otherwise it finds an installed package.
cmake_minimum_required(VERSION 3.25)
project(consumers CXX)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)  # first, so that samebits meets nvcc's default architecture
endif()

if(SOURCE)
  add_subdirectory(${SOURCE} samebits EXCLUDE_FROM_ALL)
else()
  find_package(samebits 0.1 REQUIRED)
endif()

add_library(linked_kernels MODULE linked_kernels.cpp)
target_link_libraries(linked_kernels PRIVATE samebits::kernels)
target_link_options(linked_kernels PRIVATE LINKER:--no-undefined)

if(TARGET samebits::reference)
  add_executable(same_bits same_bits.cpp)
  target_link_libraries(same_bits PRIVATE samebits::kernels samebits::reference)
  if(CMAKE_CUDA_COMPILER)
    set_source_files_properties(same_bits.cpp PROPERTIES LANGUAGE CUDA COMPILE_OPTIONS -std=c++20)
  endif()
endif()
