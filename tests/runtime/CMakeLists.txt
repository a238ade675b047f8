gemmsmith_add_tests(runtime_tests
  SOURCES cache_test.cpp check_test.cpp compile_test.cpp library_test.cpp overlap_test.cpp plan_test.cpp
  LIBRARIES gemmsmith_runtime)

gemmsmith_add_tests(api_tests SOURCES api_test.cpp gpu_test.cpp LIBRARIES gemmsmith gemmsmith_cuda_driver Threads::Threads)

# Plain C, and not linked to the library, which it loads itself.
add_executable(loading_test loading_test.c)
target_include_directories(loading_test PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)
target_compile_options(loading_test PRIVATE -pedantic)
target_link_libraries(loading_test PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(loading_test PROPERTIES C_STANDARD 99 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(loading_test gemmsmith)
add_test(NAME Library.LoadsQuietlyAndWorksAfterFork COMMAND loading_test $<TARGET_FILE:gemmsmith>)

add_test(NAME Library.ExportsExactlyItsHeader
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/exports_test.sh $<TARGET_FILE:gemmsmith>
                 ${PROJECT_SOURCE_DIR}/runtime/include/gemmsmith/gemmsmith.h)
