# A parent that has not enabled C++, and so links with the C compiler.
cmake_minimum_required(VERSION 3.25)
project(only_c C)

add_subdirectory(${SOURCE} samebits EXCLUDE_FROM_ALL)
add_executable(select ${SOURCE}/examples/c_consumer/select.c)
target_link_libraries(select PRIVATE samebits::kernels)
