add_library(samebits_bench STATIC bench.cpp measure.cpp cpu_rig.cpp cpu_peaks.cpp $<$<BOOL:${SAMEBITS_CUDA}>:gpu_rig.cu>)
samebits_set_options(samebits_bench)
# The floors are launched just as the kernels are.
target_include_directories(samebits_bench PUBLIC . PRIVATE ../kernels)
target_link_libraries(samebits_bench PUBLIC samebits::properties PRIVATE TBB::tbb)
if(SAMEBITS_CUDA AND SAMEBITS_SHARED)
  target_sources(samebits_bench PRIVATE ../kernels/cuda/devices.cpp)  # the shared library hides its copy
  target_link_libraries(samebits_bench PRIVATE CUDA::${samebits_cudart})
endif()
