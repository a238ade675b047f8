add_executable(gemmsmith_stress
  background.cpp check.cpp coverage.cpp draw.cpp form.cpp main.cpp memcheck.cpp operation_form.cpp random.cpp soak.cpp
  trial.cpp ../kernels/covering.cpp ../kernels/traits.cpp)
target_compile_options(gemmsmith_stress PRIVATE -O1)
target_link_libraries(gemmsmith_stress PRIVATE gemmsmith_test_problems gemmsmith_tune)
add_dependencies(gemmsmith_stress gemmsmith_helper)

foreach(name PassesOnTheHostDevice DrawsEveryOperation SanitizesEveryFamily FailsOnAWrongResult FailsOnACrash)
  add_test(NAME Stress.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/stress_test.sh ${name}
                                       $<TARGET_FILE:gemmsmith_stress> $<TARGET_FILE:gemmsmith_command>)
endforeach()
