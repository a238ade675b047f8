add_executable(gemmsmith_builtin_set builtin_set.cpp)
target_link_libraries(gemmsmith_builtin_set PRIVATE gemmsmith_fit)

set(lapack_modules lapack_switch)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND lapack_modules wheel_lapack)
endif()
foreach(name ${lapack_modules})
  add_library(${name} MODULE ${name}.c)
  set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET default
                                           LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/benchmark)
endforeach()
target_link_libraries(lapack_switch PRIVATE ${CMAKE_DL_LIBS})

find_package(benchmark QUIET)
if(NOT benchmark_FOUND)
  message(STATUS "No Google Benchmark found: building without gemmsmith_benchmarks")
  return()
endif()

add_executable(gemmsmith_benchmarks host_costs.cpp)
target_link_libraries(gemmsmith_benchmarks PRIVATE gemmsmith_c_api benchmark::benchmark)

# Distributions ship it only as a shared library. A copy lets the build tree run where it is not installed. In lib/
# itself, CMake would warn that it hides the original.
get_target_property(benchmark_type benchmark::benchmark TYPE)
if(benchmark_type STREQUAL "SHARED_LIBRARY")
  set(folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/benchmark)
  set_property(TARGET gemmsmith_benchmarks APPEND PROPERTY BUILD_RPATH $ORIGIN/../lib/benchmark)
  add_custom_command(TARGET gemmsmith_benchmarks POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:benchmark::benchmark>
            ${folder}/$<TARGET_SONAME_FILE_NAME:benchmark::benchmark>)
endif()
