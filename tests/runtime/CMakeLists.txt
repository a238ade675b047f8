gemmsmith_add_tests(runtime_tests
  SOURCES cache_test.cpp check_test.cpp compile_test.cpp library_test.cpp modes_test.cpp overlap_test.cpp plan_test.cpp
  LIBRARIES gemmsmith_runtime)

gemmsmith_add_tests(api_tests SOURCES api_test.cpp gpu_test.cpp operations_test.cpp sharing_test.cpp
                    LIBRARIES gemmsmith gemmsmith_cuda Threads::Threads)

# add_mock(TESTS FOLDER FILE SOURCE): a library that TESTS finds as GEMMSMITH_MOCKS/FOLDER/FILE.
function(add_mock tests folder file source)
  add_library(mock_${folder} SHARED ${source})
  target_include_directories(mock_${folder} PRIVATE ${PROJECT_SOURCE_DIR})
  set_target_properties(mock_${folder} PROPERTIES PREFIX "" OUTPUT_NAME ${file} SUFFIX "" CXX_VISIBILITY_PRESET default
                                                  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/mocks/${folder})
  target_compile_definitions(${tests} PRIVATE GEMMSMITH_MOCKS="${PROJECT_BINARY_DIR}/tests/mocks")
  add_dependencies(${tests} mock_${folder})
endfunction()

if(GEMMSMITH_HIP_INCLUDE_DIR AND GEMMSMITH_HIP_PLATFORM STREQUAL amd)
  gemmsmith_add_tests(hip_tests SOURCES hip_test.cpp LIBRARIES gemmsmith_hip)
  add_mock(hip_tests hip libamdhip64.so mock_hip.cpp)
  target_compile_options(mock_hip PRIVATE ${gemmsmith_hip_options})
endif()

if(GEMMSMITH_CUDA_INCLUDE_DIR)
  add_library(mock_driver OBJECT mock_driver.cpp)
  target_include_directories(mock_driver PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(mock_driver PRIVATE -O0)
  target_link_libraries(mock_driver PUBLIC gemmsmith_cuda_headers)
  target_link_options(mock_driver INTERFACE LINKER:-soname,libcuda.so.1 LINKER:--export-dynamic)
  set_target_properties(mock_driver PROPERTIES CXX_VISIBILITY_PRESET default)
  gemmsmith_add_tests(driver_tests SOURCES driver_test.cpp LIBRARIES gemmsmith gemmsmith_runtime mock_driver)

  gemmsmith_add_tests(cuda_versions_tests SOURCES cuda_versions_test.cpp LIBRARIES gemmsmith_cuda mock_driver)
  foreach(major 12 13)
    add_mock(cuda_versions_tests nvrtc${major} libnvrtc.so.${major} mock_nvrtc.cpp)
    target_compile_definitions(mock_nvrtc${major} PRIVATE MOCK_MAJOR=${major})
    target_link_libraries(mock_nvrtc${major} PRIVATE gemmsmith_cuda_headers)
  endforeach()
endif()

# Plain C, and not linked to the library, which it loads itself.
add_executable(loading_test loading_test.c)
target_include_directories(loading_test PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)
target_compile_options(loading_test PRIVATE -pedantic)
target_link_libraries(loading_test PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(loading_test PROPERTIES C_STANDARD 99 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(loading_test gemmsmith)
add_test(NAME Library.LoadsQuietlyAndWorksAfterFork COMMAND loading_test $<TARGET_FILE:gemmsmith>)
set_tests_properties(Library.LoadsQuietlyAndWorksAfterFork PROPERTIES ENVIRONMENT MALLOC_PERTURB_=85)  # spoils freed memory

add_test(NAME Library.ExportsExactlyItsHeader
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/exports_test.sh $<TARGET_FILE:gemmsmith>
                 ${PROJECT_SOURCE_DIR}/runtime/include/gemmsmith/gemmsmith.h)
