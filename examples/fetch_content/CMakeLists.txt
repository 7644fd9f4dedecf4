# Configure with -DSAMEBITS_URL=URL, the git URL of samebits.
cmake_minimum_required(VERSION 3.25)
project(fetch_content CXX)

include(FetchContent)
set(SAMEBITS_HARNESS OFF)  # or it is built too, where its packages are installed
FetchContent_Declare(samebits GIT_REPOSITORY ${SAMEBITS_URL} GIT_TAG main)
FetchContent_MakeAvailable(samebits)
add_executable(select ../cpp_consumer/select.cpp)
target_link_libraries(select PRIVATE samebits::kernels)
