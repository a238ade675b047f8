# add_example_test(NAME DEVICE PROGRAM ARGUMENT...): the examples check their own results.
function(add_example_test name device program)
  if(NOT TARGET ${program})
    return()
  endif()
  add_test(NAME Example.${name} COMMAND ${program} ${ARGN})
  set_tests_properties(Example.${name} PROPERTIES SKIP_RETURN_CODE 77
                       ENVIRONMENT "GEMMSMITH_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache;GEMMSMITH_DEVICE=${device}")
endfunction()

add_example_test(Convolution host convolution)
add_example_test(LuOnTheHostDevice host lu_host 53 8)
add_example_test(LuOnCuda cuda lu_cuda)
add_example_test(LuOnHip hip lu_hip)
add_example_test(CholeskyOnTheHostDevice host cholesky_host 100 40)
add_example_test(CholeskyOnCuda cuda cholesky_cuda 1000 192)
add_example_test(CholeskyOnHip hip cholesky_hip 1000 192)
