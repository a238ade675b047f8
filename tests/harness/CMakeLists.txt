gemmsmith_add_tests(harness_tests
  SOURCES baseline_test.cpp numbers_test.cpp operation_stand_in.cpp operations_test.cpp stand_in.cpp timing_test.cpp
          validation_test.cpp
  LIBRARIES gemmsmith_harness gemmsmith_spec)
