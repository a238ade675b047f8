# The loader of the CUDA driver, which the client's harness uses too.
if(GEMMSMITH_CUDA_INCLUDE_DIR)
  add_library(gemmsmith_cuda_driver STATIC cuda/driver.cpp)
  target_link_libraries(gemmsmith_cuda_driver PUBLIC gemmsmith_compile)
  set(cuda_sources cuda/device.cpp cuda/tensor_map.cpp)
else()
  add_library(gemmsmith_cuda_driver INTERFACE)
  target_link_libraries(gemmsmith_cuda_driver INTERFACE gemmsmith_compile)
  set(cuda_sources cuda/absent.cpp)
endif()

add_subdirectory(hip)
add_subdirectory(host)

# All below the C API, for tests that look inside.
add_library(gemmsmith_runtime STATIC
  call_check.cpp disk_cache.cpp handle.cpp kernel_cache.cpp plan.cpp recorder.cpp selection.cpp selector.cpp
  settings.cpp ${cuda_sources})
add_subdirectory(library)
target_link_libraries(gemmsmith_runtime PUBLIC gemmsmith_generator gemmsmith_cuda_driver gemmsmith_hip gemmsmith_host Threads::Threads)

add_library(gemmsmith SHARED c_api/handle.cpp c_api/plan.cpp c_api/problem.cpp c_api/status.cpp)
add_library(gemmsmith::gemmsmith ALIAS gemmsmith)
target_include_directories(gemmsmith PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_definitions(gemmsmith PRIVATE GEMMSMITH_VERSION="${PROJECT_VERSION}")
target_link_libraries(gemmsmith PRIVATE gemmsmith_runtime gemmsmith_private_libstdcxx)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/c_api/exports.map)
target_link_options(gemmsmith PRIVATE LINKER:--version-script=${exports})
set_target_properties(gemmsmith PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})

add_subdirectory(gemm)
add_subdirectory(blas)
add_subdirectory(cublas)
add_subdirectory(python)

add_custom_target(gemmsmith_libraries DEPENDS gemmsmith_blas $<TARGET_NAME_IF_EXISTS:gemmsmith_cublas>)
add_dependencies(gemmsmith_libraries gemmsmith_python)
