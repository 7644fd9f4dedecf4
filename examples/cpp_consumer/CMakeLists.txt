cmake_minimum_required(VERSION 3.25)
project(cpp_consumer CXX)

find_package(samebits REQUIRED)
add_executable(select select.cpp)
target_link_libraries(select PRIVATE samebits::kernels)

find_package(Threads REQUIRED)
add_executable(own_threads own_threads.cpp)
target_link_libraries(own_threads PRIVATE samebits::kernels Threads::Threads)
