# What each release made public has to keep working. Its folder is written once, and never edited.

foreach(option BUILD_COMMAND BUILD_TESTS INSTALL FROM_BUILD CUDA_INCLUDE_DIR HIP_INCLUDE_DIR HIP_PLATFORM)
  if(NOT DEFINED GEMMSMITH_${option})
    message(SEND_ERROR "Version 1.0 has the CMake option GEMMSMITH_${option}")
  endif()
endforeach()

# The C program sees only its own headers, like one that was compiled back then. The C++ wrapper has no binary form.
add_executable(v1_c_program v1/program.c)
target_include_directories(v1_c_program BEFORE PRIVATE v1/include)
target_link_libraries(v1_c_program PRIVATE gemmsmith::gemmsmith gemmsmith::blas)
if(TARGET gemmsmith_cublas)
  target_link_libraries(v1_c_program PRIVATE gemmsmith::cublas)
  target_compile_definitions(v1_c_program PRIVATE WITH_PRELOAD)
endif()

add_executable(v1_cpp_program v1/program.cpp)
target_link_libraries(v1_cpp_program PRIVATE gemmsmith::gemmsmith)
target_compile_options(v1_cpp_program PRIVATE -O0)

set_target_properties(v1_c_program v1_cpp_program PROPERTIES C_STANDARD 99 CXX_STANDARD 17
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_test(NAME Compatibility.c_program COMMAND v1_c_program)
add_test(NAME Compatibility.cpp_program COMMAND v1_cpp_program)
foreach(part headers python command library)
  add_test(NAME Compatibility.${part}
           COMMAND ${PROJECT_SOURCE_DIR}/tests/python/run.sh ${CMAKE_CURRENT_SOURCE_DIR}/test_v1_${part}.py)
endforeach()

get_directory_property(tests TESTS)
set_tests_properties(${tests} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
  "GEMMSMITH_DEVICE=host;PYTHONPATH=${PROJECT_BINARY_DIR}/python;GEMMSMITH_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache")
