gemmsmith_add_tests(blas_tests SOURCES blas_test.cpp LIBRARIES gemmsmith_blas gemmsmith Threads::Threads)

foreach(run blas.s blas.d blas.c blas.z cblas.s cblas.d cblas.c cblas.z lapack.d pblas.d)
  string(REPLACE "." ";" arguments ${run})
  add_test(NAME Netlib.${run}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/netlib_test.sh $<TARGET_FILE:gemmsmith_blas> ${arguments})
  set_tests_properties(Netlib.${run} PROPERTIES SKIP_RETURN_CODE 77
                       ENVIRONMENT GEMMSMITH_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)
endforeach()
