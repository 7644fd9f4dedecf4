# The install rules. The components are kernels, reference, properties and command.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/samebits)

# Each library has an export file of its own, so that a consumer needs only the packages of those it links.
function(samebits_install_library name)
  set_target_properties(samebits_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS samebits_${name} EXPORT ${name} COMPONENT ${name} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${name} NAMESPACE samebits:: FILE samebits-${name}.cmake DESTINATION ${package_dir} COMPONENT ${name})
  install(DIRECTORY ${name}/include/samebits TYPE INCLUDE COMPONENT ${name})
endfunction()

samebits_install_library(kernels)
if(SAMEBITS_TBB)
  samebits_install_library(reference)
endif()
if(SAMEBITS_HARNESS)
  samebits_install_library(properties)
  set(engine_headers ${CMAKE_INSTALL_INCLUDEDIR}/samebits/properties)
  target_include_directories(samebits_properties INTERFACE $<INSTALL_INTERFACE:${engine_headers}>)
  install(DIRECTORY properties/engine properties/ops DESTINATION ${engine_headers} COMPONENT properties
          FILES_MATCHING PATTERN *.hpp)

  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_property(TARGET samebits APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
  install(TARGETS samebits COMPONENT command)
endif()

configure_file(cmake/samebits-config.cmake.in samebits-config.cmake @ONLY)
write_basic_package_version_file(samebits-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/samebits-config.cmake ${PROJECT_BINARY_DIR}/samebits-config-version.cmake
        DESTINATION ${package_dir} COMPONENT kernels)

# The pkg-config file finds its prefix from its own place. With only a static library to link, its dependencies
# are not private.
set(pc_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pc_to_include ${pc_dir} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(pc_requires "")
set(pc_libraries "")
if(NOT SAMEBITS_SHARED)
  if(SAMEBITS_TBB)
    set(pc_requires tbb)
  endif()
  if(SAMEBITS_CUDA)
    set(pc_libraries " -L${CUDAToolkit_LIBRARY_DIR} -l${samebits_cudart} -ldl -lrt -lpthread")
  endif()
  string(APPEND pc_libraries " -lstdc++ -lm")
endif()
configure_file(cmake/samebits.pc.in samebits.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/samebits.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT kernels)
