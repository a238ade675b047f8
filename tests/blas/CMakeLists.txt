gemmsmith_add_tests(blas_tests SOURCES blas_test.cpp routing_test.cpp triangles_test.cpp
                    LIBRARIES gemmsmith_blas gemmsmith gemmsmith_runtime Threads::Threads)
add_mock(blas_tests blas libblas.so mock_blas.cpp)
target_compile_options(mock_blas PRIVATE -O0)

# The library calls drivers by their binary interface, with integers for their enumerations. A real one bears no types.
set(as_a_driver $<$<BOOL:${GEMMSMITH_SANITIZE}>:-fno-sanitize=function>)

if(TARGET mock_driver)
  add_mock(blas_tests gpu libcuda.so.1 mock_gpu.cpp)
  target_link_libraries(mock_gpu PRIVATE mock_driver)
  target_compile_options(mock_gpu PRIVATE -O0 ${as_a_driver})
  target_compile_definitions(blas_tests PRIVATE GEMMSMITH_MOCK_GPU)
endif()

if(GEMMSMITH_HIP_INCLUDE_DIR AND EXISTS ${GEMMSMITH_HIP_INCLUDE_DIR}/hsa/hsa_ext_amd.h)
  add_mock(blas_tests hsa libhsa-runtime64.so mock_hsa.cpp)
  target_compile_options(mock_hsa PRIVATE ${as_a_driver})
  target_include_directories(mock_hsa SYSTEM PRIVATE ${GEMMSMITH_HIP_INCLUDE_DIR})
  target_compile_definitions(blas_tests PRIVATE GEMMSMITH_MOCK_HSA)
endif()

foreach(run blas.s blas.d blas.c blas.z cblas.s cblas.d cblas.c cblas.z lapack.d pblas.d
            blas.d.passed cblas.z.passed lapack.d.passed)
  string(REPLACE "." ";" arguments ${run})
  add_test(NAME Netlib.${run}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/netlib_test.sh $<TARGET_FILE:gemmsmith_blas> ${arguments})
  set_tests_properties(Netlib.${run} PROPERTIES SKIP_RETURN_CODE 77
                       ENVIRONMENT GEMMSMITH_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)
endforeach()

add_test(NAME Blas.LapackBenchmark
         COMMAND ${PROJECT_SOURCE_DIR}/tests/python/run.sh ${CMAKE_CURRENT_SOURCE_DIR}/test_lapack_benchmark.py)
set_tests_properties(Blas.LapackBenchmark PROPERTIES SKIP_RETURN_CODE 77
                     ENVIRONMENT "BLAS_LIBRARY=$<TARGET_FILE:gemmsmith_blas>;GEMMSMITH_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache")
