cmake_minimum_required(VERSION 3.25)
project(c_consumer C)

find_package(samebits REQUIRED)
add_executable(select select.c)
target_link_libraries(select PRIVATE samebits::kernels)
