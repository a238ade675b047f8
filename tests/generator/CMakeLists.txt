# The tests of the kernels draw on the same problems.
add_library(gemmsmith_test_problems STATIC problems.cpp)
target_compile_options(gemmsmith_test_problems PRIVATE -O1)
target_link_libraries(gemmsmith_test_problems PUBLIC gemmsmith_generator gemmsmith_spec)

gemmsmith_add_tests(generator_tests
  SOURCES candidates_test.cpp canonical_test.cpp epilogue_test.cpp planning_test.cpp solution_test.cpp
  LIBRARIES gemmsmith_test_problems)
