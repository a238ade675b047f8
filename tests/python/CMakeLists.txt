# One test for each file, so that ctest shows which were skipped for want of a GPU or a framework.
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  add_test(NAME python.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${file})
  set_tests_properties(python.${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
    "PYTHONPATH=${PROJECT_BINARY_DIR}/python;GEMMSMITH_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache")
endforeach()
