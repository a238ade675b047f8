if(NOT GEMMSMITH_INSTALL)
  return()
endif()
foreach(way archive pip fetch wheels stamp)
  add_test(NAME Package.${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package_test.sh ${PROJECT_BINARY_DIR} ${way})
  set_tests_properties(Package.${way} PROPERTIES SKIP_RETURN_CODE 77
                       ENVIRONMENT GEMMSMITH_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)
endforeach()
