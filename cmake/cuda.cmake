# Turns CUDA on. The variables set here hold in this project's folders alone.

# A parent's architectures count from sm_80 up: its list may be no more than nvcc's default, which is older.
set(architectures ${CMAKE_CUDA_ARCHITECTURES})
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(architectures $ENV{CUDAARCHS})
endif()
list(FILTER architectures INCLUDE REGEX "^([89][0-9]|[1-9][0-9][0-9]|native)")
if(NOT architectures)
  # sm_90 machine code too, so that an H100 compiles nothing at run time; PTX serves later cards.
  set(architectures 80-real 90)
endif()
set(CMAKE_CUDA_ARCHITECTURES ${architectures})

enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)

# PyTorch's CMake files put architectures among the flags, and the Hopper kernels compile for one alone.
string(REGEX REPLACE "(^| )(-gencode|--generate-code|-arch|--gpu-architecture)[ =]+[^ ]+" "" CMAKE_CUDA_FLAGS
                     "${CMAKE_CUDA_FLAGS}")
set(CMAKE_CUDA_SEPARABLE_COMPILATION OFF)

string(TOLOWER "${CMAKE_CUDA_RUNTIME_LIBRARY}" runtime)
if(runtime STREQUAL "shared")
  set(samebits_cudart cudart)
else()
  set(samebits_cudart cudart_static)
endif()
