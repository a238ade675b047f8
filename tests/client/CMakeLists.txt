find_package(nlohmann_json REQUIRED)

gemmsmith_add_tests(client_tests
  SOURCES command_test.cpp formats_test.cpp library_test.cpp logs_test.cpp operations_test.cpp output_test.cpp promises_test.cpp reader_test.cpp refusal_test.cpp report_test.cpp result_test.cpp tensile_test.cpp
  LIBRARIES gemmsmith_commands nlohmann_json::nlohmann_json)
target_compile_definitions(client_tests PRIVATE GEMMSMITH_COMMAND="$<TARGET_FILE:gemmsmith_command>")
add_dependencies(client_tests gemmsmith_command)

# One emulated architecture stands for all. Its kernels stay in the tests' cache.
set(builtin ${CMAKE_CURRENT_BINARY_DIR}/builtin)
add_test(NAME Builtin.IsGenerated COMMAND gemmsmith_command generate --builtin --arch host:sm_80 -o ${builtin})
set_tests_properties(Builtin.IsGenerated PROPERTIES FIXTURES_SETUP builtin
                     ENVIRONMENT GEMMSMITH_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)
add_test(NAME Builtin.IsCarriedOverByMerge COMMAND gemmsmith_command merge ${builtin} -o ${builtin}-merged)
set_tests_properties(Builtin.IsCarriedOverByMerge PROPERTIES FIXTURES_REQUIRED builtin ENVIRONMENT CXX=absent
                     PASS_REGULAR_EXPRESSION "and the built-in set, [0-9]+ code objects .0 compiled")
add_test(NAME Builtin.PassesTheEdgeCasesWithNoCompilerToBeFound WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
         COMMAND gemmsmith_command run tests/cases/edge.yaml tests/cases/fused.yaml --device host:sm_80 --jit builtin)
set_tests_properties(Builtin.PassesTheEdgeCasesWithNoCompilerToBeFound PROPERTIES FIXTURES_REQUIRED builtin
                     ENVIRONMENT "GEMMSMITH_BUILTIN=${builtin};GEMMSMITH_CACHE_MIB=0;CXX=absent"
                     FAIL_REGULAR_EXPRESSION "left out;[1-9][0-9]* skipped")
