if(NOT TARGET gemmsmith_cublas)
  return()
endif()
foreach(name cublas cublasLt)
  find_library(GEMMSMITH_${name}_LIBRARY NAMES ${name} lib${name}.so.13 lib${name}.so.12
               HINTS ${GEMMSMITH_CUDA_INCLUDE_DIR}/.. PATH_SUFFIXES lib64 lib)
  if(NOT GEMMSMITH_${name}_LIBRARY)
    message(STATUS "No lib${name} found: the cuBLAS preload is not tested")
    return()
  endif()
endforeach()

add_library(cublas_mock_code OBJECT mock.cpp)
# The public headers are for clang-tidy, which reads fixture.hpp by itself with these options.
target_include_directories(cublas_mock_code PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runtime/include)
target_link_libraries(cublas_mock_code PRIVATE gemmsmith_cuda_headers)
set_target_properties(cublas_mock_code PROPERTIES CXX_VISIBILITY_PRESET default)

# One copy is preloaded over the real cuBLAS. The other has its name, and is loaded as a plug-in would load it.
add_library(cublas_mock SHARED $<TARGET_OBJECTS:cublas_mock_code>)
add_library(cublas_namesake MODULE $<TARGET_OBJECTS:cublas_mock_code>)
target_link_options(cublas_namesake PRIVATE LINKER:-soname,libcublas.so.13)
set_target_properties(cublas_mock cublas_namesake PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_executable(cublas_tests operations_test.cpp preload_test.cpp)
target_include_directories(cublas_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(cublas_tests PRIVATE -O0)
target_link_libraries(cublas_tests PRIVATE gemmsmith gemmsmith_cuda GTest::gtest_main ${CMAKE_DL_LIBS}
                                           ${GEMMSMITH_cublas_LIBRARY} ${GEMMSMITH_cublasLt_LIBRARY})
set_target_properties(cublas_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(cublas_tests cublas_mock gemmsmith_cublas)

# Linking the preload ahead of the mock does what LD_PRELOAD would.
gemmsmith_add_tests(cublas_stream_tests
  SOURCES routing_test.cpp stream_test.cpp
  LIBRARIES gemmsmith gemmsmith_cublas cublas_mock mock_driver gemmsmith_runtime ${GEMMSMITH_cublasLt_LIBRARY})

set(cache GEMMSMITH_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)
set(preload LD_PRELOAD=$<TARGET_FILE:gemmsmith_cublas>)
add_test(NAME Preload.OverTheMock
         COMMAND env ${cache} ${preload}:$<TARGET_FILE:cublas_mock> GEMMSMITH_DEVICE=host $<TARGET_FILE:cublas_tests>)
add_test(NAME Preload.OverCublas COMMAND env ${cache} ${preload} GEMMSMITH_DEVICE=cuda $<TARGET_FILE:cublas_tests>)
set_tests_properties(Preload.OverCublas PROPERTIES SKIP_REGULAR_EXPRESSION "\\[  SKIPPED \\]")

add_test(NAME Preload.RecordsTunesAndRunsAgain
         COMMAND env ${cache} ${CMAKE_CURRENT_SOURCE_DIR}/loop_test.sh $<TARGET_FILE:gemmsmith_command>
                 $<TARGET_FILE:gemmsmith_cublas> $<TARGET_FILE:cublas_namesake>)
