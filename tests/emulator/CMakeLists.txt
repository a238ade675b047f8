gemmsmith_add_tests(emulator_tests
  SOURCES bench.cpp faults_test.cpp instructions_test.cpp matrices_test.cpp matrix_cores_test.cpp
  LIBRARIES gemmsmith_runtime)
# Probes include the kernels' headers as generated units do.
target_include_directories(emulator_tests PRIVATE ${PROJECT_SOURCE_DIR}/generator/kernels)
