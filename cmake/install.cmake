# `cmake --install` and CPack's archive. Every path in them is relative, so an installation can be moved.
include(CMakePackageConfigHelpers)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME core)

# The build tree has the same layout. Left to itself, CMake pads its run paths with empty entries, each of which means
# the working directory.
function(gemmsmith_set_run_path target)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "${ARGN}" INSTALL_RPATH_USE_LINK_PATH ON
                                             BUILD_WITH_INSTALL_RPATH ON)
endfunction()

# Only where it is needed: a library with a run path no longer searches its program's DT_RPATH, by which conda's Python
# finds an environment's NVRTC.
function(gemmsmith_reach_fetched_cuda target lib)
  if(IS_SYMLINK ${gemmsmith_cuda_link})
    set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH ${lib}/gemmsmith/cuda)
  endif()
endfunction()

gemmsmith_set_run_path(gemmsmith)
gemmsmith_reach_fetched_cuda(gemmsmith $ORIGIN)
set(libraries gemmsmith)
foreach(name blas cublas)
  if(TARGET gemmsmith_${name})
    set_target_properties(gemmsmith_${name} PROPERTIES EXPORT_NAME ${name})
    gemmsmith_set_run_path(gemmsmith_${name} $ORIGIN)
    list(APPEND libraries gemmsmith_${name})
  endif()
endforeach()
install(TARGETS ${libraries} EXPORT gemmsmith LIBRARY DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY runtime/include/gemmsmith DESTINATION include)
gemmsmith_set_run_path(gemmsmith_helper $ORIGIN/..)
gemmsmith_reach_fetched_cuda(gemmsmith_helper $ORIGIN/..)
install(TARGETS gemmsmith_helper RUNTIME DESTINATION lib/gemmsmith)
install(DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gemmsmith/builtin DESTINATION lib/gemmsmith OPTIONAL)

if(TARGET gemmsmith_command)
  gemmsmith_set_run_path(gemmsmith_command $ORIGIN/../lib)
  gemmsmith_reach_fetched_cuda(gemmsmith_command $ORIGIN/../lib)
  install(TARGETS gemmsmith_command RUNTIME DESTINATION bin)
endif()
install(DIRECTORY configs docs examples DESTINATION share/gemmsmith)
install(FILES LICENSE THIRD-PARTY DESTINATION share/gemmsmith)

# A wheel leaves this component out: there the package is on the outside, and holds the rest.
install(DIRECTORY runtime/frontends/python/gemmsmith DESTINATION lib/python COMPONENT python PATTERN __pycache__ EXCLUDE)

install(EXPORT gemmsmith NAMESPACE gemmsmith:: FILE gemmsmith-targets.cmake DESTINATION lib/cmake/gemmsmith)
write_basic_package_version_file(gemmsmith-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/gemmsmith-config.cmake ${PROJECT_BINARY_DIR}/gemmsmith-config-version.cmake
        DESTINATION lib/cmake/gemmsmith)

configure_file(cmake/gemmsmith.pc.in gemmsmith.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gemmsmith.pc DESTINATION lib/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_SYSTEM_NAME linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_SOURCE_GENERATOR "")
  include(CPack)
endif()
