gemmsmith_add_tests(kernel_tests
  SOURCES compile_test.cpp covering.cpp faults_test.cpp fusion_test.cpp general_test.cpp halves_test.cpp
          indices_test.cpp modular_test.cpp numbers_test.cpp operations_test.cpp pairs_test.cpp
          presum_test.cpp results_test.cpp traits.cpp
  LIBRARIES gemmsmith_test_problems gemmsmith_harness)

find_program(GEMMSMITH_NVCC nvcc HINTS ${GEMMSMITH_CUDA_INCLUDE_DIR}/../bin)
if(GEMMSMITH_CUDA_INCLUDE_DIR AND GEMMSMITH_NVCC)
  set(nvcc ${GEMMSMITH_NVCC})
endif()
add_test(NAME Explain.PrintsSourceThatNvccCompiles
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/nvcc_test.sh $<TARGET_FILE:gemmsmith_command> ${nvcc})
set_tests_properties(Explain.PrintsSourceThatNvccCompiles PROPERTIES SKIP_RETURN_CODE 77)
