cmake_minimum_required(VERSION 3.25)
project(cuda_consumer CXX CUDA)

find_package(samebits REQUIRED)
add_executable(select select.cu)
target_link_libraries(select PRIVATE samebits::kernels)
target_compile_options(select PRIVATE -std=c++20)  # CMake before 3.25.2 does not ask nvcc for it
