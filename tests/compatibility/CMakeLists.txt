# What each release made public has to keep working. Its folder is written once, and never edited.

foreach(option BUILD_COMMAND BUILD_TESTS INSTALL FROM_BUILD CUDA_INCLUDE_DIR HIP_INCLUDE_DIR HIP_PLATFORM BUILTIN_ARCHS)
  if(NOT DEFINED GEMMSMITH_${option})
    message(SEND_ERROR "A release has the CMake option GEMMSMITH_${option}")
  endif()
endforeach()

foreach(release v1 v1.1)
  string(REPLACE "." "_" name ${release})

  # The C program sees only its own headers, like one that was compiled back then. The C++ wrapper has no binary form.
  add_executable(${name}_c_program ${release}/program.c)
  target_include_directories(${name}_c_program BEFORE PRIVATE ${release}/include)
  target_link_libraries(${name}_c_program PRIVATE gemmsmith::blas)
  add_executable(${name}_cpp_program ${release}/program.cpp)

  foreach(program ${name}_c_program ${name}_cpp_program)
    target_link_libraries(${program} PRIVATE gemmsmith::gemmsmith)
    target_compile_options(${program} PRIVATE -O0)
    set_target_properties(${program} PROPERTIES C_STANDARD 99 CXX_STANDARD 17
                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    add_test(NAME Compatibility.${program} COMMAND ${program} ${CMAKE_CURRENT_SOURCE_DIR}/${release}/library)
  endforeach()
endforeach()

if(TARGET gemmsmith_cublas)
  target_link_libraries(v1_c_program PRIVATE gemmsmith::cublas)
  target_compile_definitions(v1_c_program PRIVATE WITH_PRELOAD)
endif()

foreach(part all_headers all_commands all_libraries v1_command v1_python v1_1_command v1_1_python v1_1_torch)
  add_test(NAME Compatibility.${part}
           COMMAND ${PROJECT_SOURCE_DIR}/tests/python/run.sh ${CMAKE_CURRENT_SOURCE_DIR}/test_${part}.py)
endforeach()

get_directory_property(tests TESTS)
set_tests_properties(${tests} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
  "GEMMSMITH_DEVICE=host;PYTHONPATH=${PROJECT_BINARY_DIR}/python;GEMMSMITH_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache")
